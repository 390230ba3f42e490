//! Confirms that a function is well typed, uses only what is declared, and has all its threads at each barrier.

use crate::ir::{Op, Scalar};
use crate::kir::{
    self, BufferId, Builtin, Element, Expr, For, Function, Index, LabelId, Names, Naming, Role, Space, Stmt, Term,
    TileCopy, Type, VarId, Which,
};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Between two passes.
    Open,
    /// Ready for an emitter.
    Final,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("`{0}` is used where it is not declared")]
    Undeclared(String),
    #[error("`{0}` is declared twice in one list, or in terms of itself")]
    Redeclared(String),
    #[error("`{0}` is assigned, but is not mutable")]
    Immutable(String),
    #[error("{what} is a `{found}`, not a `{expected}`")]
    Type { what: &'static str, expected: Type, found: Type },
    #[error("{what} cannot be a `{found}`")]
    Kind { what: &'static str, found: Type },
    #[error("`{op}` cannot make a `{result}` of {operands:?}")]
    Operation { op: Op, operands: Vec<Scalar>, result: Scalar },
    #[error("`{0}` gets the wrong number of subscripts")]
    Rank(String),
    #[error("a vector of `{0}` has no usual size, or may not be aligned to it")]
    Misaligned(String),
    #[error("a `break` lies outside its block")]
    StrayBreak,
    #[error("some threads may not reach {0}")]
    Divergent(&'static str),
    #[error("one expression may fail in two places, whose order C leaves open")]
    UnorderedFailures,
    #[error("no pass has replaced {0}")]
    Unlowered(&'static str),
}

type Result<T = ()> = std::result::Result<T, Fault>;

pub fn verify(function: &Function, form: Form) -> Result {
    let mut arguments = Scope::default();
    for (var, _) in function.vars.iter_enumerated().filter(|(_, var)| var.argument.is_some()) {
        if form == Form::Open || function.signature.parameters.iter().any(|parameter| parameter.var == var) {
            arguments.vars.insert(var, Declared::Constant(Spread::Uniform));
        }
    }
    let has_barrier = kir::any(&function.body, &|stmt| *stmt == Stmt::Barrier);
    if has_barrier && kir::any(&function.body, &|stmt| matches!(stmt, Stmt::Require(_))) {
        return Err(Fault::Divergent("a barrier"));
    }
    Verifier { function, form, scopes: vec![arguments] }.nested(&function.body, Scope::default())
}

/// Whether all threads of a block have the same value, or take the same path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Spread {
    #[default]
    Uniform,
    Varying,
}

#[derive(Clone, Copy)]
enum Declared {
    Constant(Spread),
    Mutable,
}

#[derive(Default)]
struct Scope {
    vars: BTreeMap<VarId, Declared>,
    buffers: BTreeSet<BufferId>,
    label: Option<LabelId>,
    path: Spread,
}

impl Scope {
    fn on_path(path: Spread) -> Self {
        Self { path, ..Self::default() }
    }

    fn with_varying(vars: impl Iterator<Item = VarId>) -> Self {
        Self {
            vars: vars.map(|var| (var, Declared::Constant(Spread::Varying))).collect(),
            ..Self::on_path(Spread::Varying)
        }
    }
}

struct Verifier<'a> {
    function: &'a Function,
    form: Form,
    /// Outermost first.
    scopes: Vec<Scope>,
}

impl Verifier<'_> {
    fn nested(&mut self, body: &[Stmt], scope: Scope) -> Result {
        self.scopes.push(scope);
        for stmt in body {
            self.failures(stmt)?;
            self.statement(stmt)?;
        }
        self.scopes.pop();
        Ok(())
    }

    fn statement(&mut self, stmt: &Stmt) -> Result {
        match stmt {
            Stmt::Let { var, value } => {
                let spread = self.initial_value(*var, value)?;
                self.declare(*var, Declared::Constant(spread))
            }
            Stmt::Mutable { var, value } => {
                self.initial_value(*var, value)?;
                self.declare(*var, Declared::Mutable)
            }
            Stmt::Declare { buffer, .. } => self.declare_buffer(*buffer),
            Stmt::Assign { var, value } => {
                self.expect("an assigned value", value, self.function.vars[*var].ty)?;
                self.mutable(*var)
            }
            Stmt::Store { to, value } => self.expect("a stored value", value, self.element(to)?).map(drop),
            Stmt::LoadVector { vars, from } => {
                self.vector(from, vars.iter().map(|&var| self.function.vars[var].ty).collect())?;
                vars.iter().try_for_each(|&var| self.declare(var, Declared::Constant(Spread::Varying)))
            }
            Stmt::StoreVector { to, values } => {
                values.iter().try_for_each(|value| self.expr(value).map(drop))?;
                self.vector(to, values.iter().map(|value| value.ty(self.function)).collect())
            }
            Stmt::Evaluate(value) => self.expr(value).map(drop),
            Stmt::Check(holds) | Stmt::Require(holds) => self.expect("a condition", holds, Type::BOOL).map(drop),
            Stmt::If { condition, then, otherwise } => {
                let path = self.expect("a condition", condition, Type::BOOL)?;
                self.nested(then, Scope::on_path(path))?;
                self.nested(otherwise, Scope::on_path(path))
            }
            Stmt::For(each) => self.for_loop(each),
            Stmt::While { condition, fuel, body } => {
                if let Some(fuel) = fuel {
                    self.open("a loop's fuel")?;
                    self.mutable(*fuel)?;
                }
                self.expect("a condition", condition, Type::BOOL)?;
                self.nested(body, Scope::on_path(Spread::Varying))
            }
            Stmt::Scope { role, body } => {
                let scope = self.scope(role)?;
                self.nested(body, scope)
            }
            Stmt::Block { label, body } => {
                self.nested(body, Scope { label: Some(*label), ..Scope::on_path(Spread::Varying) })
            }
            Stmt::Break(label) if self.scopes.iter().any(|scope| scope.label == Some(*label)) => Ok(()),
            Stmt::Break(_) => Err(Fault::StrayBreak),
            Stmt::Barrier => self.uniform_path("a barrier"),
            Stmt::Report => self.can_report(),
            Stmt::Update(update) => {
                self.open("an update")?;
                self.expect("the value of an update", &update.value.into(), self.element(&update.to)?).map(drop)
            }
            Stmt::Copy(copy) => self.copy(copy),
        }
    }

    /// Whatever may fail needs the variable in which it says so, and the flag.
    fn failures(&self, stmt: &Stmt) -> Result {
        let mut count = 0;
        for expr in stmt.exprs() {
            expr.walk(&mut |part| count += usize::from(part.may_fail()));
        }
        if count > 1 {
            return Err(Fault::UnorderedFailures);
        }
        if self.form == Form::Final && (count > 0 || stmt.may_fail()) { self.can_report() } else { Ok(()) }
    }

    fn can_report(&self) -> Result {
        self.mutable(self.function.failed)?;
        self.declared(self.function.flag).map(drop)
    }

    fn for_loop(&mut self, each: &For) -> Result {
        let ty = self.function.vars[each.counter].ty;
        if !matches!(ty, Type::Index | Type::U32) {
            return Err(Fault::Kind { what: "a counter", found: ty });
        }
        if each.first.uses(each.counter) {
            return Err(Fault::Redeclared(self.var_name(each.counter)));
        }
        let spread = self.index(&each.first)?.max(self.index(&each.step)?);
        self.scopes.push(Scope::default());
        self.declare(each.counter, Declared::Constant(spread))?;
        let path = self.index(&each.condition)?.max(spread);
        self.nested(&each.body, Scope::on_path(path))?;
        self.scopes.pop();
        Ok(())
    }

    fn scope(&mut self, role: &Role) -> Result<Scope> {
        match role {
            Role::Plain | Role::Instance(_) => {}
            Role::Lanes(_) => self.open("a scope of lanes")?,
            Role::Cooperative | Role::Launch => {
                self.open("a cooperative step")?;
                self.uniform_path("a cooperative step")?;
            }
            Role::Points(which) => {
                self.open("a scope over points")?;
                let points = || Scope::with_varying(self.function.axes.iter().map(|axis| axis.point));
                if let Which::InLaunch(condition) = which {
                    self.scopes.push(points());
                    self.index(condition)?;
                    self.scopes.pop();
                }
                return Ok(points());
            }
        }
        Ok(Scope::default())
    }

    fn copy(&mut self, copy: &TileCopy) -> Result {
        self.open("a copy")?;
        self.uniform_path("a copy")?;
        for dim in &copy.tile.dims {
            if self.index(&dim.first)? == Spread::Varying {
                return Err(Fault::Divergent("the same tile"));
            }
        }
        self.scopes.push(Scope::with_varying(copy.tile.dims.iter().map(|dim| dim.cell)));
        self.index(&copy.wanted)?;
        same("a tile", self.element(&copy.home)?, self.element(&copy.tile.element(&copy.tile.cells()))?)?;
        self.scopes.pop();
        Ok(())
    }

    fn vector(&self, element: &Element, words: Vec<Type>) -> Result {
        let ty = self.element(element)?.scalar();
        let word = if ty.bytes() < 4 { Scalar::U32 } else { ty };
        words.iter().try_for_each(|&found| same("a part of a vector", word.into(), found))?;
        let bytes = words.len() as u64 * word.bytes();
        let is_aligned = |at: &Index| self.function.facts(at).is_multiple_of((bytes / ty.bytes()).into());
        if matches!(bytes, 4 | 8 | 16) && element.subscripts.iter().all(is_aligned) {
            Ok(())
        } else {
            Err(Fault::Misaligned(self.buffer_name(element.buffer)))
        }
    }

    fn initial_value(&self, var: VarId, value: &Expr) -> Result<Spread> {
        if value.vars().contains(&var) {
            return Err(Fault::Redeclared(self.var_name(var)));
        }
        self.expect("an initial value", value, self.function.vars[var].ty)
    }

    fn expect(&self, what: &'static str, expr: &Expr, expected: Type) -> Result<Spread> {
        let spread = self.expr(expr)?;
        same(what, expected, expr.ty(self.function))?;
        Ok(spread)
    }

    fn expr(&self, expr: &Expr) -> Result<Spread> {
        self.operand_types(expr)?;
        let mut spread = match expr {
            Expr::Var(var) => self.var(*var)?,
            Expr::Index(index) | Expr::Count(index) | Expr::Test(index) => self.index(index)?,
            Expr::Burn(fuel) => self.mutable(*fuel).map(|()| Spread::Varying)?,
            Expr::Shuffle { .. } => self.uniform_path("a shuffle").map(|()| Spread::Varying)?,
            _ => Spread::Uniform,
        };
        if let Some(element) = expr.element() {
            self.element(element)?;
            spread = Spread::Varying;
        }
        for part in expr.exprs() {
            spread = spread.max(self.expr(part)?);
        }
        Ok(spread)
    }

    fn operand_types(&self, expr: &Expr) -> Result {
        let type_of = |part: &Expr| part.ty(self.function);
        match expr {
            Expr::Op { op, args, ty } | Expr::Checked { op, args, ty } => {
                let operands = args.iter().map(|arg| scalar("an operand", type_of(arg))).collect::<Result<Vec<_>>>()?;
                let is_checked = matches!(expr, Expr::Checked { .. });
                if !op.accepts(&operands, *ty) || (is_checked && !op.can_be_checked(operands[0], *ty)) {
                    return Err(Fault::Operation { op: *op, operands, result: *ty });
                }
                Ok(())
            }
            Expr::Wrapping(..) | Expr::Convert(..) => {
                integral("the result of a conversion", type_of(expr))?;
                expr.exprs().into_iter().try_for_each(|part| integral("what is converted", type_of(part)))
            }
            Expr::All(parts) => parts.iter().try_for_each(|part| same("a condition", Type::BOOL, type_of(part))),
            Expr::Choice(parts) => {
                same("a condition", Type::BOOL, type_of(&parts[0]))?;
                same("the second choice", type_of(&parts[1]), type_of(&parts[2]))
            }
            Expr::Atomic { value, .. } => same("the value of an atomic update", type_of(expr), type_of(value)),
            Expr::Claim { shadow, owner, .. } => {
                same("a shadow", Scalar::U64.into(), self.function.buffers[shadow.buffer].ty.into())?;
                same("the owner of a claim", Scalar::U64.into(), type_of(owner))
            }
            _ => Ok(()),
        }
    }

    /// Returns the element's type.
    fn element(&self, element: &Element) -> Result<Type> {
        let buffer = &self.function.buffers[element.buffer];
        let rank = match buffer.space {
            Space::Behind(pointer) => self.declared(pointer).map(|_| 1 + usize::from(buffer.is_in_rows))?,
            _ if self.scopes.iter().any(|scope| scope.buffers.contains(&element.buffer)) => buffer.dims.len(),
            _ => return Err(Fault::Undeclared(self.buffer_name(element.buffer))),
        };
        if element.subscripts.len() != rank {
            return Err(Fault::Rank(self.buffer_name(element.buffer)));
        }
        for subscript in &element.subscripts {
            self.index(subscript)?;
        }
        if let Some(test) = &element.in_range {
            self.open("the test of a subscript")?;
            self.expect("a condition", test, Type::BOOL)?;
        }
        Ok(buffer.ty.into())
    }

    fn index(&self, index: &Index) -> Result<Spread> {
        let mut terms = BTreeSet::new();
        index.for_each_symbol(&mut |term| _ = terms.insert(term));
        let mut spread = Spread::Uniform;
        for term in terms {
            match term {
                Term::Var(var) => {
                    integral("a part of an index", self.function.vars[var].ty)?;
                    spread = spread.max(self.var(var)?);
                }
                Term::Builtin(Builtin::Thread(_)) => spread = Spread::Varying,
                Term::Builtin(_) => {}
            }
        }
        Ok(spread)
    }

    fn var(&self, var: VarId) -> Result<Spread> {
        match self.declared(var)? {
            Declared::Constant(spread) => Ok(spread),
            Declared::Mutable => Ok(Spread::Varying),
        }
    }

    fn mutable(&self, var: VarId) -> Result {
        match self.declared(var)? {
            Declared::Mutable => Ok(()),
            Declared::Constant(_) => Err(Fault::Immutable(self.var_name(var))),
        }
    }

    fn declared(&self, var: VarId) -> Result<Declared> {
        let innermost = self.scopes.iter().rev().find_map(|scope| scope.vars.get(&var));
        innermost.copied().ok_or_else(|| Fault::Undeclared(self.var_name(var)))
    }

    fn declare(&mut self, var: VarId, declared: Declared) -> Result {
        match self.innermost().vars.insert(var, declared) {
            Some(_) => Err(Fault::Redeclared(self.var_name(var))),
            None => Ok(()),
        }
    }

    fn declare_buffer(&mut self, buffer: BufferId) -> Result {
        if self.function.buffers[buffer].is_per_point {
            self.open("a variable of each point")?;
        }
        if self.innermost().buffers.insert(buffer) { Ok(()) } else { Err(Fault::Redeclared(self.buffer_name(buffer))) }
    }

    fn innermost(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the arguments have a scope")
    }

    fn uniform_path(&self, what: &'static str) -> Result {
        if self.scopes.iter().all(|scope| scope.path == Spread::Uniform) { Ok(()) } else { Err(Fault::Divergent(what)) }
    }

    /// For a node that some pass must replace.
    fn open(&self, what: &'static str) -> Result {
        if self.form == Form::Open { Ok(()) } else { Err(Fault::Unlowered(what)) }
    }

    fn var_name(&self, var: VarId) -> String {
        Names::new(self.function, Naming::Readable).vars[var].clone()
    }

    fn buffer_name(&self, buffer: BufferId) -> String {
        Names::new(self.function, Naming::Readable).buffers[buffer].clone()
    }
}

fn same(what: &'static str, expected: Type, found: Type) -> Result {
    if expected == found { Ok(()) } else { Err(Fault::Type { what, expected, found }) }
}

fn scalar(what: &'static str, found: Type) -> Result<Scalar> {
    if let Type::Scalar(ty) = found { Ok(ty) } else { Err(Fault::Kind { what, found }) }
}

/// An integer, an index or a `bool`.
fn integral(what: &'static str, found: Type) -> Result {
    match found {
        Type::Index => Ok(()),
        Type::Scalar(ty) if !ty.is_float() => Ok(()),
        _ => Err(Fault::Kind { what, found }),
    }
}

#[cfg(test)]
mod tests;
