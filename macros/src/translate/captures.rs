//! What a region uses from outside, and the weakest way to take hold of each.

use super::names::Name;
use offload_descriptor::{self as tree, CaptureId, ExprKind, IndexVec, Literal, Stmt};
use proc_macro2::TokenStream;
use quote::quote;
use std::collections::BTreeSet;

/// How the user's code uses a place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    /// Handed on by value: a `&mut` may be written through later.
    Pass,
    /// Borrowed mutably, or assigned through an index or a dereference.
    Modify,
    /// The target of `+=` and its kin.
    Update,
    /// The target of `=`.
    Overwrite,
}

impl Use {
    /// The use of `a` that follows from this use of `a[i]`, `a.x` or `*a`.
    pub fn of_container(self) -> Self {
        match self {
            Self::Read | Self::Pass => Self::Read,
            Self::Modify | Self::Update | Self::Overwrite => Self::Modify,
        }
    }
}

/// How the expansion gets a pointer. The borrowed modes are ordered by strength.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Shared,
    Passed,
    Exclusive,
    Assigned,
    /// A variable that is assigned before any read, so may be uninitialised: never borrowed, only written back.
    /// Unless it is surely assigned, `written` tells whether it was.
    Output {
        written: Option<CaptureId>,
    },
    Flag,
    Result,
}

pub struct Capture {
    pub name: String,
    pub tokens: TokenStream,
    /// The shorter paths whose fields this one goes through.
    pub owners: Vec<TokenStream>,
    pub mode: Mode,
    /// The root's identity, if it may be a variable.
    root: Option<Name>,
    /// Every use so far is a plain assignment, or follows one.
    write_first: bool,
}

#[derive(Default)]
pub struct Captures {
    pub list: IndexVec<CaptureId, Capture>,
    /// Captures that are assigned on every path to the point being translated.
    pub assigned: BTreeSet<CaptureId>,
}

impl Captures {
    pub fn add(&mut self, root: Option<Name>, tokens: TokenStream, owners: Vec<TokenStream>, how: Use) -> CaptureId {
        let name = tokens.to_string().replace(' ', "");
        let known = self.list.position(|capture| capture.name == name && capture.root == root);
        let write_first = owners.is_empty() && root.is_some();
        let id = known
            .unwrap_or_else(|| self.list.push(Capture { name, tokens, owners, mode: Mode::Shared, root, write_first }));
        let capture = &mut self.list[id];
        capture.mode = capture.mode.max(match how {
            Use::Read => Mode::Shared,
            Use::Pass => Mode::Passed,
            Use::Modify => Mode::Exclusive,
            Use::Update | Use::Overwrite => Mode::Assigned,
        });
        if how == Use::Overwrite {
            self.assigned.insert(id);
        }
        capture.write_first &= self.assigned.contains(&id);
        id
    }

    pub fn add_result(&mut self) -> CaptureId {
        self.add_hidden("the region's value".into(), Mode::Result)
    }

    fn add_hidden(&mut self, name: String, mode: Mode) -> CaptureId {
        self.list.push(Capture { name, tokens: quote!(), owners: Vec::new(), mode, root: None, write_first: false })
    }

    /// Turns the variables that are assigned before any read into outputs.
    pub fn settle_outputs(&mut self, body: &mut tree::Expr) {
        for id in self.list.indices().filter(|&id| self.list[id].write_first).collect::<Vec<_>>() {
            let written = (!self.assigned.contains(&id))
                .then(|| self.add_hidden(format!("{}_written", self.list[id].name), Mode::Flag));
            if let Some(flag) = written {
                flag_assignments(body, id, flag);
            }
            self.list[id].mode = Mode::Output { written };
        }
    }
}

/// Rewrites each `output = value` to `{ output = value; flag = true; }`.
fn flag_assignments(expr: &mut tree::Expr, output: CaptureId, flag: CaptureId) {
    expr.for_each_child(&mut |child| flag_assignments(child, output, flag));
    if let ExprKind::Assign { target, op: None, .. } = &expr.kind
        && assigns(target, output)
    {
        let node = |kind| tree::Expr { kind, span: expr.span };
        let (target, value) = (node(ExprKind::Capture(flag)), node(ExprKind::Literal(Literal::Bool(true))));
        let raise = node(ExprKind::Assign { target: target.into(), op: None, value: value.into() });
        expr.kind = ExprKind::Block(vec![Stmt::Expr(expr.clone()), Stmt::Expr(raise)], None);
    }
}

fn assigns(target: &tree::Expr, capture: CaptureId) -> bool {
    match &target.kind {
        ExprKind::Capture(id) => *id == capture,
        ExprKind::Tuple(parts) => parts.iter().any(|part| assigns(part, capture)),
        _ => false,
    }
}
