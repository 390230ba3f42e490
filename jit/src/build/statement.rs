//! One instance of a statement: each instruction of the region IR becomes a statement or a few.

use super::builder::{Builder, Echo};
use crate::ir::{self, ArrayId, Atom, Inst, Op, Operand, Poly, Scalar};
use crate::kir::{Access, Element, Expr, Flow, For, Index, LoopKind, Product, Role, Stmt, Type, Update, Var, VarId};
use crate::program::{self, Argument, Binary};
use crate::scop::StmtId;
use std::collections::BTreeSet;

impl Builder<'_> {
    /// `counters`: the value of each of the statement's counters.
    pub(super) fn instance(&mut self, id: StmtId, counters: &[program::Expr]) -> Stmt {
        let statement = &self.scop.statements[id];
        self.locals.clear();
        let mut stmts = Vec::new();
        for (&counter, value) in statement.counters.iter().zip(counters) {
            stmts.push(Stmt::let_index(self.local(counter, Type::Index), self.index(value)));
        }
        for (counter, value) in &statement.derived {
            stmts.push(Stmt::let_index(self.local(*counter, Type::Index), self.index(&value.into())));
        }
        let derived = statement.derived.iter().map(|(counter, _)| counter);
        let counters: Vec<_> = statement.counters.iter().chain(derived).copied().collect();
        let mutable = mutable_variables(&statement.body, &counters);
        for &var in &mutable {
            let zero = Expr::integer(self.scop.region.vars[var].ty, 0);
            stmts.push(Stmt::Mutable { var: self.variable(var), value: zero });
        }
        let arrays: BTreeSet<ArrayId> =
            ir::collect(&statement.body, |inst| inst.element().map(|element| element.array));
        for array in arrays {
            if !self.homes.of.contains_key(&array) {
                stmts.push(Stmt::declare(self.home_of(array)));
            }
        }
        let mut fuel = None;
        if ir::any(&statement.body, &Inst::is_uncounted_loop) {
            let var = *fuel.insert(self.function.new_var("fuel", Scalar::I32));
            stmts.push(Stmt::Mutable { var, value: self.full_tank().into() });
        }
        let is_irregular = fuel.is_some() || ir::any(&statement.body, &|inst| self.is_checked_gather(inst));
        stmts.extend(Instance { builder: self, mutable, fuel }.body(&statement.body));
        Role::Instance(if is_irregular { Flow::Irregular } else { Flow::Regular }).around(stmts)
    }

    fn is_checked_gather(&self, inst: &Inst) -> bool {
        let Some(access) = inst.element().and_then(|element| element.access) else { return false };
        let is_gather = self.scop.references.get(&access).is_some_and(|at| at.affine_subscripts().is_none());
        is_gather && self.scop.tables.accesses[access].checked
    }

    /// The argument that says how much fuel each instance gets.
    fn full_tank(&mut self) -> VarId {
        let vars = &mut self.function.vars;
        let known = vars.position(|var| var.argument == Some(Argument::Fuel));
        known.unwrap_or_else(|| vars.push(Var::new("full_tank", Scalar::I32).passed(Argument::Fuel)))
    }

    fn variable(&mut self, var: ir::VarId) -> VarId {
        self.local(var, self.scop.region.vars[var].ty.into())
    }

    pub(super) fn operand(&mut self, operand: &Operand) -> Expr {
        match operand {
            Operand::Const(value) => Expr::Const(*value),
            Operand::Var(var) => self.variable(*var).into(),
            Operand::Param(param) => self.param(*param).into(),
            Operand::Index(poly, ty) if poly.as_atom().is_some_and(Atom::varies) => {
                Expr::Index(self.index(&poly.into())).converted(*ty)
            }
            Operand::Index(poly, ty) => self.wrapping(poly, *ty),
            Operand::Test(condition) => Expr::Test(self.index(&condition.into())),
            Operand::Length(_) => unreachable!("the symbolic pass makes lengths parameters"),
        }
    }

    /// A polynomial that may be far larger than an index.
    pub(super) fn wrapping(&mut self, poly: &Poly, ty: Scalar) -> Expr {
        let mut factor = |atom: &Atom| match atom {
            // As a part of an index, a parameter would need a guard.
            Atom::Param(param) => Expr::Var(self.param(*param)),
            _ => Expr::Index(self.index(&atom.into())),
        };
        let terms = poly
            .terms()
            .rev()
            .map(|(atoms, coefficient)| Product { coefficient, factors: atoms.iter().map(&mut factor).collect() });
        Expr::Wrapping(ty, terms.collect())
    }
}

/// The variables that are set more than once, or read outside the list of instructions that sets them.
fn mutable_variables(body: &[Inst], counters: &[ir::VarId]) -> BTreeSet<ir::VarId> {
    fn read_outside(body: &[Inst], visible: &mut Vec<ir::VarId>, found: &mut BTreeSet<ir::VarId>) {
        let outer = visible.len();
        for inst in body {
            found.extend(inst.reads().filter(|var| !visible.contains(var)));
            visible.extend(inst.defines());
            for inside in inst.bodies() {
                read_outside(inside, visible, found);
            }
            if matches!(inst, Inst::For(_)) {
                visible.pop();
            }
        }
        visible.truncate(outer);
    }

    let mut mutable = ir::reassigned(body);
    read_outside(body, &mut counters.to_vec(), &mut mutable);
    mutable
}

struct Instance<'b, 'a> {
    builder: &'b mut Builder<'a>,
    /// These are declared at the start.
    mutable: BTreeSet<ir::VarId>,
    fuel: Option<VarId>,
}

impl Instance<'_, '_> {
    fn body(&mut self, mut body: &[Inst]) -> Vec<Stmt> {
        let mut stmts = Vec::new();
        while let [first, rest @ ..] = body {
            // An update is three instructions in a row.
            if let [Inst::Load { from, .. }, Inst::Set { op, args, checked, .. }, Inst::Store { to, .. }, after @ ..] =
                body
                && let Some(&reduction) = from.access.and_then(|load| self.builder.reductions.get(&load))
            {
                let value = self.named("value", &args[1], &mut stmts);
                let to = self.builder.element(to, &mut stmts);
                stmts.push(Stmt::Update(Update { reduction, to, op: *op, is_checked: *checked, value }.into()));
                body = after;
            } else {
                self.instruction(first, &mut stmts);
                body = rest;
            }
        }
        stmts
    }

    fn instruction(&mut self, inst: &Inst, stmts: &mut Vec<Stmt>) {
        let builder = &mut *self.builder;
        let stmt = match inst {
            Inst::Set { var, op: Op::Copy, args, .. } => {
                let value = builder.operand(&args[0]);
                self.set(*var, value)
            }
            Inst::Set { var, op, args, checked, .. } => {
                let args = args.iter().map(|arg| builder.operand(arg)).collect();
                let value = Expr::operation(*op, args, builder.scop.region.vars[*var].ty, *checked);
                self.set(*var, value)
            }
            Inst::Load { var, from } => {
                let value = Expr::Load(builder.element(from, stmts));
                self.set(*var, value)
            }
            Inst::Store { to, value } => match to.access.and_then(|store| builder.echoes.get(&store)).cloned() {
                Some(echo) => self.echoed_store(to, value, echo, stmts),
                None => Stmt::Store { to: builder.element(to, stmts), value: builder.operand(value) },
            },
            Inst::Check { holds, .. } => Stmt::Check(builder.operand(holds)),
            Inst::Claim { granted, shadow, owner, writes } => {
                let access = if *writes { Access::Write } else { Access::Read };
                let value = Expr::Claim {
                    shadow: builder.element(shadow, stmts),
                    owner: builder.operand(owner).into(),
                    access,
                };
                self.set(*granted, value)
            }
            Inst::If { condition, then, otherwise } => Stmt::If {
                condition: builder.operand(condition),
                then: self.body(then),
                otherwise: self.body(otherwise),
            },
            Inst::For(repeat) => match (repeat.context, &repeat.start, &repeat.end) {
                (Some(_), Operand::Index(first, _), Operand::Index(last, _)) => self.affine_loop(repeat, first, last),
                _ => self.uncounted_loop(repeat, stmts),
            },
            Inst::Loop { body, .. } => {
                Stmt::While { condition: Expr::Const(true.into()), fuel: self.fuel, body: self.body(body) }
            }
            Inst::Block { label, body } => {
                let own = builder.function.new_label();
                builder.labels.insert(*label, own);
                Stmt::Block { label: own, body: self.body(body) }
            }
            Inst::Break(label) => Stmt::Break(builder.labels[label]),
        };
        stmts.push(stmt);
    }

    fn set(&mut self, var: ir::VarId, value: Expr) -> Stmt {
        let is_mutable = self.mutable.contains(&var);
        let var = self.builder.variable(var);
        if is_mutable { Stmt::Assign { var, value } } else { Stmt::Let { var, value } }
    }

    /// Appends a variable for the operand.
    fn named(&mut self, name: &str, operand: &Operand, stmts: &mut Vec<Stmt>) -> VarId {
        let value = self.builder.operand(operand);
        let var = self.builder.function.new_var(name, value.ty(&self.builder.function));
        stmts.push(Stmt::Let { var, value });
        var
    }

    /// The store goes to memory, and to the register too if it hits the register's element.
    fn echoed_store(&mut self, to: &ir::Element, value: &Operand, echo: Echo, stmts: &mut Vec<Stmt>) -> Stmt {
        let value = self.named("value", value, stmts);
        let to = self.builder.element(to, stmts);
        let hits = Index::binary(Binary::Eq, to.subscripts[0].clone(), echo.home.subscripts[0].clone());
        stmts.push(Stmt::Store { to, value: value.into() });
        Stmt::only_if(Expr::Test(hits), vec![Stmt::Store { to: Element::new(echo.register, []), value: value.into() }])
    }

    fn affine_loop(&mut self, repeat: &ir::For, first: &Poly, last: &Poly) -> Stmt {
        let distance = (last.clone() - first).as_constant();
        let kind = distance.map_or(LoopKind::Serial, |distance| LoopKind::Fixed { trips: distance + 1 });
        let counter = self.builder.local(repeat.counter, Type::Index);
        let [first, last] = [first, last].map(|bound| self.builder.index(&bound.into()));
        let each = if repeat.reversed {
            For::new(counter, last, first.at_most(counter), -1)
        } else {
            For::new(counter, first, Index::from(counter).at_most(last), 1)
        };
        each.of_kind(kind).around(self.body(&repeat.body))
    }

    /// Counts the iterations that are done. Fuel runs out long before that count could wrap.
    fn uncounted_loop(&mut self, repeat: &ir::For, stmts: &mut Vec<Stmt>) -> Stmt {
        let start = self.named("start", &repeat.start, stmts);
        let end = self.named("end", &repeat.end, stmts);
        let done = self.builder.function.new_var("done", Scalar::U64);
        stmts.push(Stmt::Mutable { var: done, value: Expr::integer(Scalar::U64, 0) });

        let times = |coefficient, var: VarId| Product { coefficient, factors: vec![var.into()] };
        let before = if repeat.inclusive { Op::Le } else { Op::Lt };
        let distance = Expr::Wrapping(Scalar::U64, vec![times(1, end), times(-1, start)]);
        let condition = Expr::All(vec![Expr::compare(before, start, end), Expr::compare(before, done, distance)]);
        let counter = match (repeat.reversed, repeat.inclusive) {
            (false, _) => vec![times(1, start), times(1, done)],
            (true, true) => vec![times(1, end), times(-1, done)],
            (true, false) => vec![times(1, end), Product { coefficient: -1, factors: Vec::new() }, times(-1, done)],
        };
        let ty = self.builder.scop.region.vars[repeat.counter].ty;
        let mut body = vec![self.set(repeat.counter, Expr::Wrapping(ty, counter))];
        body.extend(self.body(&repeat.body));
        body.push(Stmt::Assign {
            var: done,
            value: Expr::op(Op::Add, [done.into(), Expr::integer(Scalar::U64, 1)], Scalar::U64),
        });
        Stmt::While { condition, fuel: self.fuel, body }
    }
}
