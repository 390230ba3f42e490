//! Walks over the tree. A node's parts are listed here alone, so a new kind of node needs no change to most passes.

use super::{Access, BufferId, Element, Expr, For, Index, Role, Stmt, Term, Tile, TileCopy, VarId, Which};
use std::collections::BTreeSet;

/// The parts of each node, once for `&` and once for `&mut`.
macro_rules! parts {
    ($bodies:ident, $exprs:ident, $element:ident, $indices:ident $(, $mutable:tt)?) => {
        impl Stmt {
            /// The lists of statements directly inside this one.
            pub fn $bodies(&$($mutable)? self) -> Vec<&$($mutable)? Vec<Stmt>> {
                match self {
                    Self::If { then, otherwise, .. } => vec![then, otherwise],
                    Self::For(each) => vec![&$($mutable)? each.body],
                    Self::While { body, .. } | Self::Scope { body, .. } | Self::Block { body, .. } => vec![body],
                    _ => Vec::new(),
                }
            }

            /// The expressions directly in this statement, with the test of its element.
            pub fn $exprs(&$($mutable)? self) -> Vec<&$($mutable)? Expr> {
                let (value, element) = match self {
                    Self::Let { value, .. }
                    | Self::Mutable { value, .. }
                    | Self::Assign { value, .. }
                    | Self::Evaluate(value)
                    | Self::If { condition: value, .. }
                    | Self::While { condition: value, .. }
                    | Self::Check(value)
                    | Self::Require(value) => (Some(value), None),
                    Self::Store { to, value } => (Some(value), Some(to)),
                    Self::StoreVector { values, .. } => return Vec::from_iter(values),
                    Self::Update(update) => (None, Some(&$($mutable)? update.to)),
                    _ => (None, None),
                };
                let mut exprs = Vec::from_iter(value);
                if let Some(Element { in_range: Some(test), .. }) = element {
                    exprs.push(test);
                }
                exprs
            }

            /// The element that this statement itself names.
            pub fn $element(&$($mutable)? self) -> Option<&$($mutable)? Element> {
                match self {
                    Self::Store { to: element, .. }
                    | Self::StoreVector { to: element, .. }
                    | Self::LoadVector { from: element, .. } => Some(element),
                    Self::Update(update) => Some(&$($mutable)? update.to),
                    Self::Copy(copy) => Some(&$($mutable)? copy.home),
                    _ => None,
                }
            }

            /// The indices directly in this statement, with the subscripts of its element.
            pub fn $indices(&$($mutable)? self) -> Vec<&$($mutable)? Index> {
                match self {
                    Self::For(each) => {
                        let For { first, condition, step, .. } = &$($mutable)? **each;
                        vec![first, condition, step]
                    }
                    Self::Scope { role: Role::Points(Which::InLaunch(condition)), .. } => vec![condition],
                    Self::Copy(copy) => {
                        let TileCopy { tile: Tile { dims, .. }, wanted, home: Element { subscripts, .. }, .. } =
                            &$($mutable)? **copy;
                        let corner = IntoIterator::into_iter(dims).map(|dim| &$($mutable)? dim.first);
                        corner.chain([wanted]).chain(subscripts).collect()
                    }
                    _ => self.$element().into_iter().flat_map(|element| &$($mutable)? element.subscripts).collect(),
                }
            }
        }

        impl Expr {
            /// The expressions directly in this one, with the test of its element.
            pub fn $exprs(&$($mutable)? self) -> Vec<&$($mutable)? Expr> {
                let (mut exprs, element): (Vec<&$($mutable)? Expr>, _) = match self {
                    Self::Const(_) | Self::Var(_) | Self::Index(_) | Self::Count(_) | Self::Test(_) | Self::Burn(_) => {
                        (Vec::new(), None)
                    }
                    Self::Wrapping(_, terms) => {
                        (IntoIterator::into_iter(terms).flat_map(|term| &$($mutable)? term.factors).collect(), None)
                    }
                    Self::Convert(_, value) | Self::Shuffle { value, .. } | Self::Opaque(value) => (vec![value], None),
                    Self::Op { args, .. } | Self::Checked { args, .. } | Self::All(args) => (Vec::from_iter(args), None),
                    Self::Choice(parts) => (Vec::from_iter(&$($mutable)? **parts), None),
                    Self::Load(element) | Self::Address(element, _) => (Vec::new(), Some(element)),
                    Self::Atomic { element, value, .. } | Self::Claim { shadow: element, owner: value, .. } => {
                        (vec![value], Some(element))
                    }
                };
                if let Some(Element { in_range: Some(test), .. }) = element {
                    exprs.push(test);
                }
                exprs
            }

            /// The element that this expression itself names.
            pub fn $element(&$($mutable)? self) -> Option<&$($mutable)? Element> {
                match self {
                    Self::Load(element)
                    | Self::Address(element, _)
                    | Self::Atomic { element, .. }
                    | Self::Claim { shadow: element, .. } => Some(element),
                    _ => None,
                }
            }

            /// The indices directly in this expression, with the subscripts of its element.
            pub fn $indices(&$($mutable)? self) -> Vec<&$($mutable)? Index> {
                match self {
                    Self::Index(index) | Self::Count(index) | Self::Test(index) => vec![index],
                    _ => self.$element().into_iter().flat_map(|element| &$($mutable)? element.subscripts).collect(),
                }
            }
        }
    };
}

parts!(bodies, exprs, element, indices);
parts!(bodies_mut, exprs_mut, element_mut, indices_mut, mut);

impl Stmt {
    /// The variables that this statement reads, leaving out the statements inside it.
    pub fn vars(&self) -> BTreeSet<VarId> {
        let mut vars = vars_in(self.indices());
        vars.extend(self.exprs().into_iter().flat_map(Expr::vars));
        match self {
            Self::While { fuel: Some(var), .. } => _ = vars.insert(*var),
            Self::Update(update) => _ = vars.insert(update.value),
            _ => {}
        }
        vars
    }
}

impl Expr {
    /// Visits this expression, then those inside it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Self)) {
        visit(self);
        for part in self.exprs() {
            part.walk(visit);
        }
    }

    /// Whether this expression, or any inside it, passes `test`.
    pub fn any(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self) || self.exprs().into_iter().any(|part| part.any(test))
    }

    /// The variables that this expression reads, in its indices too.
    pub fn vars(&self) -> BTreeSet<VarId> {
        let mut vars = BTreeSet::new();
        self.walk(&mut |part| {
            if let Self::Var(var) | Self::Burn(var) = part {
                vars.insert(*var);
            }
            vars.extend(vars_in(part.indices()));
        });
        vars
    }

    /// Visits the expressions inside this one, then itself.
    pub fn walk_mut(&mut self, visit: &mut dyn FnMut(&mut Self)) {
        for part in self.exprs_mut() {
            part.walk_mut(visit);
        }
        visit(self);
    }
}

/// Visits each statement, then those inside it.
pub fn walk<'a>(body: &'a [Stmt], visit: &mut dyn FnMut(&'a Stmt)) {
    for stmt in body {
        visit(stmt);
        for inside in stmt.bodies() {
            walk(inside, visit);
        }
    }
}

pub fn walk_mut(body: &mut [Stmt], visit: &mut dyn FnMut(&mut Stmt)) {
    for stmt in body {
        visit(stmt);
        for inside in stmt.bodies_mut() {
            walk_mut(inside, visit);
        }
    }
}

/// Visits each expression, however deep.
pub fn walk_exprs<'a>(body: &'a [Stmt], visit: &mut dyn FnMut(&'a Expr)) {
    walk(body, &mut |stmt| {
        for expr in stmt.exprs() {
            expr.walk(visit);
        }
    });
}

/// Visits each element that a statement or an expression names, however deep.
pub fn walk_elements_mut(body: &mut [Stmt], visit: &mut dyn FnMut(&mut Element)) {
    walk_mut(body, &mut |stmt| {
        if let Some(element) = stmt.element_mut() {
            visit(element);
        }
        for expr in stmt.exprs_mut() {
            expr.walk_mut(&mut |part| part.element_mut().into_iter().for_each(&mut *visit));
        }
    });
}

/// Puts other variables in the place of some, wherever they are declared, assigned or read.
pub fn rename(body: &mut [Stmt], renamed: &dyn Fn(VarId) -> Option<VarId>) {
    let in_place = |var: &mut VarId| *var = renamed(*var).unwrap_or(*var);
    let in_index = |index: &mut Index| {
        *index =
            index.substituted(&|term| if let Term::Var(var) = term { renamed(var).map(Index::from) } else { None });
    };
    walk_mut(body, &mut |stmt| {
        match stmt {
            Stmt::Let { var, .. } | Stmt::Mutable { var, .. } | Stmt::Assign { var, .. } => in_place(var),
            Stmt::For(each) => in_place(&mut each.counter),
            Stmt::While { fuel, .. } => fuel.iter_mut().for_each(in_place),
            Stmt::Update(update) => in_place(&mut update.value),
            Stmt::LoadVector { vars, .. } => vars.iter_mut().for_each(in_place),
            _ => {}
        }
        stmt.indices_mut().into_iter().for_each(in_index);
        for expr in stmt.exprs_mut() {
            expr.walk_mut(&mut |part| {
                if let Expr::Var(var) | Expr::Burn(var) = part {
                    in_place(var);
                }
                part.indices_mut().into_iter().for_each(in_index);
            });
        }
    });
}

/// Replaces each statement by what `replace` makes of it, from the inside out. It does not see its own results.
pub fn rewrite(body: Vec<Stmt>, replace: &mut dyn FnMut(Stmt) -> Vec<Stmt>) -> Vec<Stmt> {
    let mut rewritten = Vec::new();
    for mut stmt in body {
        for inside in stmt.bodies_mut() {
            *inside = rewrite(std::mem::take(inside), replace);
        }
        rewritten.extend(replace(stmt));
    }
    rewritten
}

/// Whether any statement, however deep, passes `test`.
pub fn any(body: &[Stmt], test: &dyn Fn(&Stmt) -> bool) -> bool {
    body.iter().any(|stmt| test(stmt) || stmt.bodies().into_iter().any(|inside| any(inside, test)))
}

/// Whether any expression, however deep, passes `test`.
pub fn any_expr(body: &[Stmt], test: &dyn Fn(&Expr) -> bool) -> bool {
    any(body, &|stmt| stmt.exprs().into_iter().any(|expr| expr.any(test)))
}

/// Whether the threads that run `body` wait for each other somewhere in it.
pub fn synchronises(body: &[Stmt]) -> bool {
    any(body, &|stmt| *stmt == Stmt::Barrier) || any_expr(body, &|expr| matches!(expr, Expr::Shuffle { .. }))
}

/// The number of statements and expressions.
pub fn size(body: &[Stmt]) -> usize {
    let mut size = 0;
    walk(body, &mut |_| size += 1);
    walk_exprs(body, &mut |_| size += 1);
    size
}

/// Whether anything in `body` may fail.
pub fn may_fail(body: &[Stmt]) -> bool {
    any(body, &Stmt::may_fail) || any_expr(body, &Expr::may_fail)
}

/// What `body` does to each buffer that it names.
pub fn accesses(body: &[Stmt]) -> BTreeSet<(BufferId, Access)> {
    let mut found = Vec::new();
    walk(body, &mut |stmt| found.extend(stmt.access()));
    walk_exprs(body, &mut |expr| found.extend(expr.access()));
    found.into_iter().map(|(element, access)| (element.buffer, access)).collect()
}

/// The variables that any index in `body` reads.
pub fn vars_in_indices(body: &[Stmt]) -> BTreeSet<VarId> {
    let mut indices = Vec::new();
    walk(body, &mut |stmt| indices.extend(stmt.indices()));
    walk_exprs(body, &mut |expr| indices.extend(expr.indices()));
    vars_in(indices)
}

fn vars_in(indices: Vec<&Index>) -> BTreeSet<VarId> {
    let mut vars = BTreeSet::new();
    for index in indices {
        index.for_each_symbol(&mut |term| {
            if let Term::Var(var) = term {
                vars.insert(var);
            }
        });
    }
    vars
}
