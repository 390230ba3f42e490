//! What isl-rs does not bind, or binds wrongly.
#![allow(unsafe_code)]

use crate::decline::{Decline, Result};
use crate::interrupt::Interrupt;
use isl_rs::{ASTExpr, ASTNode, ASTNodeType, Context, PwAff, Schedule, Set};
use std::ffi::c_ulong;

// isl-rs holds pointers as integers. Each function of a build takes ownership of its last argument.
unsafe extern "C" {
    fn isl_ast_build_from_context(context: usize) -> usize;
    fn isl_ctx_set_max_operations(context: usize, operations: c_ulong);
    fn isl_ast_node_get_type(node: usize) -> i32;
    fn isl_ast_build_free(build: usize) -> usize;
    fn isl_ast_build_node_from_schedule(build: usize, schedule: usize) -> usize;
    fn isl_ast_build_expr_from_pw_aff(build: usize, function: usize) -> usize;
    fn isl_ast_build_expr_from_set(build: usize, set: usize) -> usize;
}

/// A context in which every operation fails once the interrupt is raised.
pub(super) struct Interruptible {
    context: Context,
    pub(super) interrupt: Interrupt,
}

impl Interruptible {
    pub(super) fn new(interrupt: &Interrupt) -> Self {
        let context = Context::alloc();
        let address = context.ptr;
        // `isl_ctx_abort` leaves an error without a message, which isl-rs would read through a null pointer.
        // SAFETY: `drop` removes the stopper before the context is freed. The call only sets a word that isl polls.
        interrupt.set_stopper(Some(Box::new(move || unsafe { isl_ctx_set_max_operations(address, 1) })));
        Self { context, interrupt: interrupt.clone() }
    }
}

impl std::ops::Deref for Interruptible {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

impl Drop for Interruptible {
    fn drop(&mut self) {
        self.interrupt.set_stopper(None);
    }
}

/// isl numbers these from one, and isl-rs from zero.
pub(super) fn node_type(node: &ASTNode) -> ASTNodeType {
    // SAFETY: the node is live, and is only read.
    match unsafe { isl_ast_node_get_type(node.ptr) } {
        number @ 1..=5 => ASTNodeType::from_i32(number - 1),
        _ => ASTNodeType::Error,
    }
}

/// Makes code that may assume a condition on the parameters.
pub(super) struct AstBuild(usize);

fn checked(pointer: usize) -> Result<usize> {
    if pointer == 0 { Err(Decline::bug("isl could not build an AST")) } else { Ok(pointer) }
}

impl AstBuild {
    pub(super) fn new(mut context: Set) -> Result<Self> {
        context.do_not_free_on_drop();
        // SAFETY: the set is live, and its wrapper has given it up.
        checked(unsafe { isl_ast_build_from_context(context.ptr) }).map(Self)
    }

    pub(super) fn code(&self, mut schedule: Schedule) -> Result<ASTNode> {
        schedule.do_not_free_on_drop();
        // SAFETY: both are live, and the schedule's wrapper has given it up.
        let ptr = checked(unsafe { isl_ast_build_node_from_schedule(self.0, schedule.ptr) })?;
        Ok(ASTNode { ptr, should_free_on_drop: true })
    }

    pub(super) fn value(&self, mut function: PwAff) -> Result<ASTExpr> {
        function.do_not_free_on_drop();
        // SAFETY: both are live, and the function's wrapper has given it up.
        let ptr = checked(unsafe { isl_ast_build_expr_from_pw_aff(self.0, function.ptr) })?;
        Ok(ASTExpr { ptr, should_free_on_drop: true })
    }

    pub(super) fn test(&self, mut set: Set) -> Result<ASTExpr> {
        set.do_not_free_on_drop();
        // SAFETY: both are live, and the set's wrapper has given it up.
        let ptr = checked(unsafe { isl_ast_build_expr_from_set(self.0, set.ptr) })?;
        Ok(ASTExpr { ptr, should_free_on_drop: true })
    }
}

impl Drop for AstBuild {
    fn drop(&mut self) {
        // SAFETY: this value owns the build.
        unsafe { isl_ast_build_free(self.0) };
    }
}
