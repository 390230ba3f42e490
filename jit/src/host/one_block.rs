//! The variant of a host loop that runs in one block, for when its launches would cost more than their work.

use super::kernels::Kernels;
use crate::program::{Action, Binary, Call, Expr, Figure, KernelId, Pieces, Step, Symbol, Variant};
use std::collections::BTreeSet;

/// A launch takes about as long as one block needs for this many simple iterations.
const ITERATIONS_PER_LAUNCH: i128 = 4096;
/// On a CPU, a launch with so many operations is over in about a microsecond, and is not worth sharing.
const OPERATIONS_FOR_ONE_THREAD: i128 = 1 << 15;
/// One block takes over about this many launches at a time, which keeps it far from a display's time limit.
const MOST_FOLDED_LAUNCHES: i128 = 1 << 14;
/// If a check may fail, the first of several windows is shorter by this factor.
const FIRST_WINDOW_SHARE: i128 = 64;

/// `general`: the loop of launches. The call of `kernel` passes the first and last value of the outermost loop that
/// it is to run, and its threads are a multiple of `least_threads`.
pub fn variant(general: &[Step], kernel: KernelId, kernels: &Kernels, least_threads: u32) -> Variant {
    let most_threads = i128::from(kernels.list[kernel].block[0]);
    let threads = Expr::binary(Binary::Min, Figure::MostPoints, most_threads).next_multiple_of(least_threads);
    let launch = |args: Vec<Expr>| Step::Launch(Call { kernel, args, threads: Some(threads.clone()) });

    let launches = Expr::from(Figure::Launches);
    let pays = Expr::Const(2)
        .at_most(launches.clone())
        .and(Expr::from(Figure::Work).at_most(launches.clone() * ITERATIONS_PER_LAUNCH));
    // The block counts the points of each launch in 32 bits.
    let fit = points(general, kernels, &mut Vec::new()).into_iter().map(|points| points.at_most(i128::from(i32::MAX)));
    let condition = fit.fold(pays, Expr::and);
    match in_windows(general, &launch, kernels) {
        Some(body) => Variant { condition, body },
        None => {
            Variant { condition: condition.and(launches.at_most(MOST_FOLDED_LAUNCHES)), body: vec![launch(Vec::new())] }
        }
    }
}

/// The same for a CPU, whose block is one thread. `launched`: the kernels of the general code.
pub fn on_one_thread(general: &[Step], kernel: KernelId, kernels: &Kernels, launched: &[KernelId]) -> Variant {
    // What has no axes takes one thread either way.
    let parallel = launched.iter().map(|&id| kernels.of_mapping(id)).filter(|own| !own.tile.is_empty());
    let operations = parallel.fold(Expr::Const(0), |sum, own| sum + own.operations.clone());
    let (launch, launches) = (|args| Step::launch(kernel, args), Expr::from(Figure::Launches));
    Variant {
        condition: Expr::Const(2)
            .at_most(launches.clone())
            .and(operations.at_most(launches * OPERATIONS_FOR_ONE_THREAD)),
        body: in_windows(general, &launch, kernels).unwrap_or_else(|| vec![launch(Vec::new())]),
    }
}

/// A launch for each run of the outermost loop's values. `None` unless all launches lie in that one loop.
fn in_windows(general: &[Step], launch: &dyn Fn(Vec<Expr>) -> Step, kernels: &Kernels) -> Option<Vec<Step>> {
    match general {
        [Step::For { depth: 0, first, last, .. }] => {
            let windows = Expr::from(Figure::Launches).div_ceil(MOST_FOLDED_LAUNCHES);
            let most_length = (last.clone() - first.clone() + 1).div_ceil(windows.clone());
            let [start, end] = Pieces::ends(0);
            let (mut length, mut body) = (most_length.clone(), vec![launch(vec![start, end.clone()])]);
            if kernels.have_checks() {
                length = Expr::select(windows.at_most(1), length.clone(), length.div_ceil(FIRST_WINDOW_SHARE));
                body.push(Step::when(Expr::binary(Binary::Lt, end, last.clone()), vec![Step::Do(Action::ReadFlag)]));
            }
            let (first, last) = (first.clone(), last.clone());
            Some(vec![Step::Pieces(Pieces { depth: 0, first, last, length, most_length, body }.into())])
        }
        [Step::If { condition, then, otherwise }] if otherwise.is_empty() => {
            Some(vec![Step::when(condition.clone(), in_windows(then, launch, kernels)?)])
        }
        _ => None,
    }
}

/// A sure bound on the points of each launch. `counters` has a bound on the magnitude of each loop's counter.
fn points(steps: &[Step], kernels: &Kernels, counters: &mut Vec<Expr>) -> BTreeSet<Expr> {
    let mut bounds = BTreeSet::new();
    for step in steps {
        if let Step::For { depth, first, last, .. } = step {
            counters.resize(*depth as usize, 0.into());
            counters.push(Expr::binary(Binary::Max, magnitude(first, counters), magnitude(last, counters)));
        }
        if let Step::Launch(Call { kernel, args, .. }) = step {
            let ranges = args.chunks_exact(2).take(kernels.list[*kernel].tile.len());
            let extents = ranges.map(|ends| magnitude(&ends[0], counters) + magnitude(&ends[1], counters) + 1);
            bounds.insert(extents.fold(Expr::Const(1), |points, extent| points * extent));
        }
        for inside in step.bodies() {
            bounds.extend(points(inside, kernels, counters));
        }
    }
    bounds
}

/// A bound on the absolute value of an index, in all iterations of the loops around it.
fn magnitude(index: &Expr, counters: &[Expr]) -> Expr {
    let of = |part: &Expr| magnitude(part, counters);
    match index {
        Expr::Symbol(Symbol::Loop(depth)) => counters[*depth as usize].clone(),
        Expr::Const(_) | Expr::Symbol(_) => index.clone().magnitude(),
        Expr::Select(_, first, second) | Expr::Binary(Binary::Min | Binary::Max, first, second) => {
            Expr::binary(Binary::Max, of(first), of(second))
        }
        Expr::Binary(Binary::Add | Binary::Sub, first, second) => of(first) + of(second),
        Expr::Binary(Binary::Mul, first, second) => of(first) * of(second),
        Expr::Binary(Binary::Floor | Binary::Div | Binary::Rem, dividend, _) => of(dividend),
        Expr::Binary(Binary::Eq | Binary::Le | Binary::Lt | Binary::And | Binary::Or, ..) => 1.into(),
    }
}
