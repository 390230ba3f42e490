//! Spreads a block's totals over the lanes of a few vectors, so that its loop need not wait for each sum.

use crate::codegen::Compiled;
use crate::codegen::operations::constant;
use crate::codegen::printer::Printer;
use crate::ir::{self, Inst, Scalar};
use crate::program::{Code, Expr, Symbol};
use crate::reduction::{self, Lane};
use crate::scop::StmtId;
use std::collections::BTreeMap;

/// A vector of bytes, or four of `f32`s. It is fixed, so that a sum has the same bits on every CPU that fuses alike.
const LANES: i128 = 32;

/// The variables of a block that have a copy for each lane.
pub struct Spread(BTreeMap<String, (Lane, Scalar)>);

impl<'a> Printer<'a, '_> {
    /// Lets each lane of the vector loops that follow keep its own verdict, which saves combining them in each.
    pub(super) fn start_verdicts(&mut self, lanes: i128) {
        self.out.line(format!("verdict verdicts[{lanes}] = {{0}};"));
    }

    pub(super) fn vector_loop(&mut self, lane: &str, lanes: i128, body: impl FnOnce(&mut Self)) {
        if lanes > 1 {
            self.out.line("#pragma omp simd");
        }
        self.out.open(format!("for (idx {lane} = 0; {lane} < {lanes}; ++{lane})"));
        self.out.line("verdict failed = false;");
        body(self);
        self.out.line(format!("verdicts[{lane}] |= failed;"));
        self.out.close();
    }

    pub(super) fn finish_verdicts(&mut self, lanes: i128) {
        self.out.line(format!("for (idx lane = 0; lane < {lanes}; ++lane) failed |= verdicts[lane];"));
    }

    /// After the totals are declared.
    pub(super) fn spread_totals(&mut self, kernel: &Compiled<'a>) -> Spread {
        let mut spread = BTreeMap::new();
        for update in kernel.mapped.reductions.iter().flat_map(|reduction| &reduction.updates) {
            let ty = reduction::type_of(self.scop, *update);
            let parts = self.totals.get(&update.load).into_iter().flatten();
            spread.extend(parts.map(|(name, lane)| (name.clone(), (*lane, ty))));
        }
        for (name, &(lane, ty)) in &spread {
            let identity = constant(lane.identity(ty));
            self.out.line(format!("{ty} {name}_lanes[{LANES}];"));
            self.out.line(format!("for (idx lane = 0; lane < {LANES}; ++lane) {name}_lanes[lane] = {identity};"));
        }
        Spread(spread)
    }

    pub(super) fn gather_totals(&mut self, Spread(spread): &Spread) {
        for (name, &(lane, ty)) in spread {
            let sum = self.combined(lane.op, lane.checked, ty, name, &format!("{name}_lanes[lane]"));
            self.out.line(format!("for (idx lane = 0; lane < {LANES}; ++lane) {name} = {sum};"));
        }
    }

    /// Prints a loop over points in whole sets of lanes, and then its rest. Returns false if it has no use for them.
    pub(super) fn in_lanes(&mut self, each: &Code, spread: &Spread, print: &mut dyn FnMut(&mut Self, &[Code])) -> bool {
        let Code::For { depth, first, condition, step: 1, body } = each else { return false };
        let is_update =
            |inst: &Inst| inst.element().and_then(|at| at.access).is_some_and(|at| self.totals.contains_key(&at));
        let statements = || Code::only_calls(body).into_iter().flatten().map(StmtId::new);
        if spread.0.is_empty()
            || !statements().any(|at| ir::any(&self.scop.statements[at].body, &is_update))
            || statements().any(|at| self.exits_at_a_failure(at))
        {
            return false;
        }
        let counter = Symbol::Loop(*depth);
        let at_end = condition.substituted(&|symbol| (symbol == counter).then(|| Expr::from(counter) + (LANES - 1)));
        let [first, at_end, condition] = [first, &at_end, condition].map(|expr| self.index(expr));
        self.out.open("");
        self.out.line(format!("idx {counter} = {first};"));
        self.start_verdicts(LANES);
        self.out.open(format!("for (; {at_end}; {counter} += {LANES})"));
        self.out.line(format!("const idx start = {counter};"));
        self.vector_loop("lane", LANES, |this| {
            this.out.line(format!("const idx {counter} = start + lane;"));
            // An update under a condition then needs no masked store.
            spread.0.iter().for_each(|(name, (_, ty))| this.out.line(format!("{ty} {name} = {name}_lanes[lane];")));
            print(this, body);
            spread.0.keys().for_each(|name| this.out.line(format!("{name}_lanes[lane] = {name};")));
        });
        self.out.close();
        self.finish_verdicts(LANES);
        self.out.open(format!("for (; {condition}; ++{counter})"));
        print(self, body);
        (0..2).for_each(|_| self.out.close());
        true
    }
}
