//! The state of building one function: which of its variables and buffers stands for each thing of the model.

use crate::facts::Facts;
use crate::ir::{self, AccessId, ArrayId, ParamId};
use crate::kir::{self, BufferId, Element, Function, Index, Name, ReductionId, Stmt, Tile, Type, Var, VarId};
use crate::program::{Argument, Expr, MemoryId, Symbol};
use crate::promotion::Homes;
use crate::scop::Scop;
use std::collections::BTreeMap;

pub struct Builder<'a> {
    pub scop: &'a Scop<'a>,
    pub homes: &'a Homes,
    pub function: Function,
    pub symbols: BTreeMap<Symbol, VarId>,
    /// The region's variables and labels, for the current instance of a statement.
    pub locals: BTreeMap<ir::VarId, VarId>,
    pub labels: BTreeMap<ir::LabelId, kir::LabelId>,
    pub pointers: BTreeMap<MemoryId, VarId>,
    /// Where each array is at home.
    pub arrays: BTreeMap<ArrayId, BufferId>,
    /// Where an access goes instead.
    pub promoted: BTreeMap<AccessId, Promoted>,
    /// By a store that may hit the element that a register holds.
    pub echoes: BTreeMap<AccessId, Echo>,
    /// By the load of an update.
    pub reductions: BTreeMap<AccessId, ReductionId>,
}

#[derive(Clone)]
pub enum Promoted {
    Register(BufferId),
    Tile(Tile),
}

#[derive(Clone)]
pub struct Echo {
    pub register: BufferId,
    pub home: Element,
}

impl<'a> Builder<'a> {
    pub fn new(scop: &'a Scop<'a>, homes: &'a Homes, function: Function) -> Self {
        Self {
            scop,
            homes,
            function,
            symbols: BTreeMap::new(),
            locals: BTreeMap::new(),
            labels: BTreeMap::new(),
            pointers: BTreeMap::new(),
            arrays: BTreeMap::new(),
            promoted: BTreeMap::new(),
            echoes: BTreeMap::new(),
            reductions: BTreeMap::new(),
        }
    }

    pub fn finish(self, body: Vec<Stmt>) -> Function {
        Function { body, ..self.function }
    }

    pub fn index(&mut self, expr: &Expr) -> Index {
        expr.map(&mut |symbol| self.symbol(symbol).into())
    }

    pub fn indices(&mut self, exprs: &[Expr]) -> Vec<Index> {
        exprs.iter().map(|expr| self.index(expr)).collect()
    }

    /// A function has one variable for each symbol, which it may declare in several places.
    pub fn symbol(&mut self, symbol: Symbol) -> VarId {
        match symbol {
            Symbol::Param(param) => self.param(param),
            Symbol::Counter(counter) => self.local(counter, Type::Index),
            _ => *self
                .symbols
                .entry(symbol)
                .or_insert_with(|| self.function.new_var(Name::Own(symbol.to_string()), Type::Index)),
        }
    }

    pub fn param(&mut self, param: ParamId) -> VarId {
        let params = &self.scop.tables.params;
        *self.symbols.entry(Symbol::Param(param)).or_insert_with(|| {
            let var = Var::new(Name::User(params.names[param].clone()), params.list[param].ty);
            // A value that does not fit its type is cut short when it is passed.
            let facts =
                Some(params.facts(param)).filter(|facts| facts.range.fits(var.ty.scalar())).unwrap_or(var.facts);
            self.function.vars.push(Var { facts, ..var }.passed(Argument::Param(param)))
        })
    }

    /// The variable for one of the region's. It gets the type `ty` if it is new.
    pub fn local(&mut self, var: ir::VarId, ty: Type) -> VarId {
        let name = &self.scop.region.vars[var].name;
        *self.locals.entry(var).or_insert_with(|| {
            self.function.new_var(if name.is_empty() { Name::Temporary } else { Name::User(name.clone()) }, ty)
        })
    }

    pub fn new_index(&mut self, name: &str) -> VarId {
        self.function.new_var(name, Type::Index)
    }

    /// Has the host pass these variables, in this order, as the values of a call.
    pub fn take_from_the_call(&mut self, vars: impl IntoIterator<Item = VarId>) {
        for (place, var) in vars.into_iter().enumerate() {
            self.function.vars[var].argument = Some(Argument::OfCall(place));
        }
    }

    /// What is sure of each of the call's values. See [`super::calls`].
    pub fn expect_of_the_call(&mut self, facts: &[Facts]) {
        for var in &mut self.function.vars {
            if let Some(Argument::OfCall(place)) = var.argument {
                var.facts = facts.get(place).copied().unwrap_or(Facts::UNKNOWN);
            }
        }
    }

    pub fn axis(&mut self, number: usize, tile: u32, threads: u32, max_blocks: u32) -> kir::Axis {
        let first = self.new_index(&format!("first{number}"));
        let [last, origin, point] =
            [Symbol::Last, Symbol::Origin, Symbol::Point].map(|kind| self.symbol(kind(number as u32)));
        let thread = kir::Term::Builtin(kir::Builtin::Thread(number));
        kir::Axis { first, last, origin, point, tile, threads, thread, run: 1, max_blocks }
    }
}
