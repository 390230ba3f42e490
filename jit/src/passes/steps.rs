//! Gives the loop within a chunk a fixed length, and brings it outside a thread's points, so that those can share loads.
//!
//! ```text
//! for chunks k {                                    for chunks k {
//!     points in launch {                                for steps s < 16 {
//!         for c = max(k, t1); c <= k + 15 {                 let c = k + s
//!             sum = sum + tile[c - k]                       all points { let new = sum + tile[c - k]; if t1 <= c { sum = new } }
//!         }                                             }
//!     }                                             }
//! }
//! ```
//!
//! A point with no work may run all the same if it only reads tiles and writes its own variables. Then no tile at the
//! edge of a launch needs slower code.

use crate::facts::Facts;
use crate::kir::{
    self, Element, Expr, For, Function, Hint, Index, Linear, LoopKind, Role, Space, Stmt, Type, VarId, Which,
};
use std::collections::BTreeMap;

/// Of statements and expressions after unrolling. The GPU's compiler takes long over more, and gains nothing.
const MOST_UNROLLED: usize = 24_000;
/// The same for a thread with one point, whose steps wait for one another.
const MOST_UNROLLED_IN_A_CHAIN: usize = 2400;
const MOST_STEPS_UNROLLED: usize = 64;

pub fn run(function: &mut Function) {
    function.rewrite(|function, mut stmt| {
        if let Stmt::For(chunks) = &mut stmt
            && let LoopKind::Chunks { size } = chunks.kind
        {
            let mut chunk = Chunk { function, start: chunks.counter, size: size.into() };
            chunks.body = std::mem::take(&mut chunks.body).into_iter().flat_map(|inside| chunk.work(inside)).collect();
        }
        vec![stmt]
    });
}

struct Chunk<'a> {
    function: &'a mut Function,
    start: VarId,
    size: i128,
}

impl Chunk<'_> {
    fn work(&mut self, stmt: Stmt) -> Vec<Stmt> {
        match stmt {
            Stmt::Scope { role: Role::Points(Which::InLaunch(has_work)), body }
                if self.function.points_per_thread() > 1 =>
            {
                self.for_all_points(body, &has_work, Index::TRUE)
            }
            Stmt::Scope { role: role @ Role::Points(_), body } => vec![role.around(self.for_one_point(body))],
            _ => vec![stmt],
        }
    }

    fn for_one_point(&mut self, mut body: Vec<Stmt>) -> Vec<Stmt> {
        for stmt in &mut body {
            match stmt {
                Stmt::For(each) if self.runs_within(each) => {
                    let in_step = |step: i128| bounds(each).at(each.counter, &(Index::from(self.start) + step));
                    let condition = Expr::Test(in_step(0).and(in_step(self.size - 1)));
                    let then = vec![self.over_steps(each.counter, each.body.clone(), MOST_UNROLLED_IN_A_CHAIN)];
                    each.hint = Hint::Unroll(times_unrolled(&each.body, MOST_UNROLLED_IN_A_CHAIN / 8));
                    *stmt = Stmt::If { condition, then, otherwise: vec![stmt.clone()] };
                }
                Stmt::If { then, .. } => *then = self.for_one_point(std::mem::take(then)),
                _ => {}
            }
        }
        body
    }

    /// Each statement of `body` gets a scope over points of its own. It runs where `condition` holds.
    fn for_all_points(&mut self, body: Vec<Stmt>, has_work: &Index, condition: Index) -> Vec<Stmt> {
        let mut stmts = Vec::new();
        for stmt in body {
            match stmt {
                Stmt::If { condition: Expr::Test(inner), then, otherwise } if otherwise.is_empty() => {
                    stmts.extend(self.for_all_points(then, has_work, condition.clone().and(inner)));
                }
                Stmt::For(each) if self.runs_within(&each) => {
                    let condition = condition.clone().and(bounds(&each));
                    let is_needed = self.holds_somewhere(&condition, Some(each.counter));
                    let inside = self.points(each.body, has_work, condition, Some(each.counter));
                    let most = MOST_UNROLLED / self.function.points_per_thread() as usize;
                    stmts.extend(Stmt::when(is_needed, vec![self.over_steps(each.counter, inside, most)]));
                }
                _ => {
                    let inside = self.points(vec![stmt], has_work, condition.clone(), None);
                    stmts.extend(Stmt::when(self.holds_somewhere(&condition, None), inside));
                }
            }
        }
        stmts
    }

    fn over_steps(&mut self, counter: VarId, body: Vec<Stmt>, most_unrolled: usize) -> Stmt {
        let step = self.function.new_var("step", Type::Index);
        let hint = Hint::Unroll(times_unrolled(&body, most_unrolled));
        let each = For::below(step, self.size).of_kind(LoopKind::Steps).hinted(hint);
        each.around([vec![Stmt::let_index(counter, Index::from(self.start) + step)], body].concat())
    }

    /// Whether it is an innermost loop over some of the chunk's iterations.
    fn runs_within(&self, each: &For) -> bool {
        let (sums, is_convex) = Linear::inequalities(&bounds(each));
        let position = Index::from(each.counter) - self.start;
        let is_bound = |limit: Index| {
            let limit = Linear::of(&limit);
            sums.iter().any(|sum| sum.terms == limit.terms && sum.constant <= limit.constant)
        };
        let is_long = |stmt: &Stmt| match stmt {
            Stmt::For(inner) => !matches!(inner.kind, LoopKind::Fixed { .. }),
            _ => matches!(stmt, Stmt::While { .. }),
        };
        each.step == Index::Const(1)
            && is_convex
            && is_bound(position.clone())
            && is_bound(Index::Const(self.size - 1) - position)
            && !kir::any(&each.body, &is_long)
    }

    fn points(&self, body: Vec<Stmt>, has_work: &Index, condition: Index, counter: Option<VarId>) -> Vec<Stmt> {
        if !self.is_harmless(&body, counter) {
            return vec![Role::Points(Which::InLaunch(has_work.clone().and(condition))).around(body)];
        }
        let is_common = |part: &&Index| !self.function.axes.iter().any(|axis| part.uses(axis.point));
        let (sums, is_exact) = Linear::inequalities(&condition);
        let parts = if is_exact { sums.iter().map(Linear::is_not_negative).collect() } else { vec![condition] };
        let (common, own): (Vec<&Index>, Vec<&Index>) = parts.iter().partition(is_common);
        let [common, own] = [common, own].map(|parts| parts.into_iter().cloned().fold(Index::TRUE, Index::and));
        let guarded = kir::rewrite(body, &mut |stmt| match stmt {
            Stmt::Store { .. } => Stmt::when(own.clone(), vec![stmt]),
            _ => vec![stmt],
        });
        Stmt::when(common, vec![Role::Points(Which::All).around(guarded)])
    }

    /// False only if the condition holds for no point of the block and no value of `counter` in the chunk.
    fn holds_somewhere(&self, condition: &Index, counter: Option<VarId>) -> Index {
        let boxed = self.boxed(counter);
        let mut somewhere = Index::TRUE;
        for sum in Linear::inequalities(condition).0 {
            let mut at_best = sum.clone();
            for (&var, (first, count)) in &boxed {
                let coefficient = sum.coefficient(var);
                let best = Index::from(*first) + if coefficient > 0 { count - 1 } else { 0 };
                at_best = at_best.plus(coefficient, &Linear::of(&(best - var)));
            }
            if !boxed.keys().any(|&var| at_best.index().uses(var)) {
                somewhere = somewhere.and(at_best.is_not_negative());
            }
        }
        somewhere
    }

    /// The first value, and how many there are, of the points along each axis and of the counter.
    fn boxed(&self, counter: Option<VarId>) -> BTreeMap<VarId, (VarId, i128)> {
        let points = self
            .function
            .axes
            .iter()
            .map(|axis| (axis.point, (axis.origin, i128::from(axis.repeats() * axis.threads))));
        points.chain(counter.map(|counter| (counter, (self.start, self.size)))).collect()
    }

    /// Whether the body cannot fail, reads only within tiles, and changes only the point's own variables.
    fn is_harmless(&self, body: &[Stmt], counter: Option<VarId>) -> bool {
        let mut definitions = BTreeMap::new();
        let (boxed, mut is_harmless) = (self.boxed(counter), true);
        kir::walk(body, &mut |stmt| {
            let expanded = |index: &Index, definitions: &BTreeMap<VarId, Index>| {
                index.substituted(&|term| {
                    if let kir::Term::Var(var) = term { definitions.get(&var).cloned() } else { None }
                })
            };
            let is_inside = |element: &Element| {
                let buffer = &self.function.buffers[element.buffer];
                let in_dims = element.subscripts.iter().zip(&buffer.dims).all(|(at, &length)| {
                    let range = range_in_box(&expanded(at, &definitions), &boxed).range;
                    0 <= range.low && range.high < length
                });
                in_dims && (buffer.is_per_point || matches!(buffer.space, Space::Shared { .. }))
            };
            let is_unsafe =
                |expr: &Expr| expr.divides_integers() || expr.element().is_some_and(|element| !is_inside(element));
            is_harmless &= stmt.exprs().into_iter().all(|expr| expr.is_pure() && !expr.any(&is_unsafe));
            is_harmless &= match stmt {
                Stmt::Store { to, .. } => self.function.buffers[to.buffer].is_per_point && is_inside(to),
                Stmt::Let { .. } | Stmt::Mutable { .. } | Stmt::Assign { .. } => true,
                Stmt::If { .. } | Stmt::Scope { .. } | Stmt::Block { .. } | Stmt::Break(_) => true,
                _ => false,
            };
            if let Stmt::Let { var, value: Expr::Index(index) } = stmt {
                definitions.insert(*var, expanded(index, &definitions));
            }
        });
        is_harmless
    }
}

fn times_unrolled(body: &[Stmt], most_unrolled: usize) -> u32 {
    1 << (most_unrolled / kir::size(body).max(1)).clamp(1, MOST_STEPS_UNROLLED).ilog2()
}

/// The condition under which a loop with steps of one reaches a value of its counter.
fn bounds(each: &For) -> Index {
    each.first.clone().at_most(each.counter).and(each.condition.clone())
}

fn range_in_box(index: &Index, boxed: &BTreeMap<VarId, (VarId, i128)>) -> Facts {
    // Each variable of the box then stands for its distance from the first value.
    let relative =
        boxed.iter().fold(index.clone(), |index, (&var, (first, _))| index.at(var, &(Index::from(*first) + var)));
    Linear::of(&relative).facts(&|part| match part {
        Index::Symbol(kir::Term::Var(var)) if boxed.contains_key(var) => Facts::between(0, boxed[var].1 - 1),
        _ => Facts::UNKNOWN,
    })
}
