//! Trees that no pass should make.

use super::{Fault, Form, verify};
use crate::ir::{Op, Scalar};
use crate::kir::{Buffer, Builtin, Element, Expr, For, Function, Index, Purpose, Role, Space, Stmt, Type, Which};
use crate::program::KernelId;

fn fault(form: Form, body: impl FnOnce(&mut Function) -> Vec<Stmt>) -> Option<Fault> {
    let mut function = Function::new(Purpose::Kernel(KernelId::new(0)), 64, Scalar::Bool);
    function.body = body(&mut function);
    verify(&function, form).err()
}

#[test]
fn a_barrier_may_depend_on_the_block_but_not_on_the_thread() {
    let under = |builtin: Builtin| {
        fault(Form::Final, |function| {
            let (bound, counter) = (function.new_var("bound", Type::Index), function.new_var("counter", Type::Index));
            vec![Stmt::let_index(bound, builtin), For::below(counter, bound).around(vec![Stmt::Barrier])]
        })
    };
    assert_eq!(under(Builtin::Block(0)), None);
    assert_eq!(under(Builtin::Thread(0)), Some(Fault::Divergent("a barrier")));
}

#[test]
fn no_thread_leaves_a_function_that_has_a_barrier() {
    let body = vec![Stmt::Require(Expr::Const(false.into())), Stmt::Barrier];
    assert_eq!(fault(Form::Open, |_| body), Some(Fault::Divergent("a barrier")));
}

#[test]
fn a_declaration_ends_with_its_list() {
    let found = fault(Form::Open, |function| {
        let inner = function.new_var("inner", Type::Index);
        vec![Role::Plain.around(vec![Stmt::let_index(inner, 1)]), Stmt::Evaluate(inner.into())]
    });
    assert_eq!(found, Some(Fault::Undeclared("inner".into())));
}

/// In C, the new variable would already hide the old one.
#[test]
fn a_variable_is_not_declared_in_terms_of_itself() {
    let found = fault(Form::Open, |function| {
        let x = function.new_var("x", Type::Index);
        vec![Stmt::let_index(x, 1), Role::Plain.around(vec![Stmt::let_index(x, Index::from(x) + 1)])]
    });
    assert_eq!(found, Some(Fault::Redeclared("x".into())));
}

#[test]
fn a_store_has_the_type_and_rank_of_its_buffer() {
    let store = |subscripts: usize, ty: Scalar| {
        fault(Form::Final, |function| {
            let buffer = function.buffers.push(Buffer::new("row".into(), Scalar::U8, Space::Private, vec![4]));
            let to = Element::new(buffer, vec![Index::Const(0); subscripts]);
            vec![Stmt::declare(buffer), Stmt::Store { to, value: Expr::integer(ty, 1) }]
        })
    };
    assert_eq!(store(1, Scalar::U8), None);
    assert_eq!(store(2, Scalar::U8), Some(Fault::Rank("row".into())));
    assert!(matches!(store(1, Scalar::I8), Some(Fault::Type { .. })));
}

#[test]
fn an_expression_fails_in_one_place_at_most() {
    let negated = |value: Expr| Expr::Checked { op: Op::Neg, args: vec![value], ty: Scalar::I32 };
    let twice = negated(negated(Expr::integer(Scalar::I32, 1)));
    assert_eq!(fault(Form::Open, |_| vec![Stmt::Evaluate(twice)]), Some(Fault::UnorderedFailures));
}

#[test]
fn an_emitter_gets_no_node_that_a_pass_should_have_replaced() {
    let points = |_: &mut Function| vec![Role::Points(Which::All).around(Vec::new())];
    assert_eq!(fault(Form::Open, points), None);
    assert_eq!(fault(Form::Final, points), Some(Fault::Unlowered("a scope over points")));

    let check = |_: &mut Function| vec![Stmt::Check(Expr::Const(true.into()))];
    assert_eq!(fault(Form::Open, check), None);
    assert_eq!(fault(Form::Final, check), Some(Fault::Undeclared("failed".into())));
}
