//! An interval holds every result, and finds every failure, of operands inside its arguments.

use super::{ARITHMETIC, INTEGERS, edge, pick, rust, signature};
use crate::interval::Interval;
use crate::ir::{Const, Scalar};
use fastrand::Rng;

/// An interval, and one of its ends or a value between them.
fn around(rng: &mut Rng, ty: Scalar) -> (Interval, Const) {
    let mut three = [(); 3].map(|()| edge(rng, ty).as_integer());
    three.sort_unstable();
    let (low, high) = pick(rng, &[(0, 2), (0, 1), (1, 2), (1, 1)]);
    (Interval { low: three[low], high: three[high] }, Const::integer(ty, three[1]))
}

#[test]
fn a_range_that_fits_holds_the_result_and_no_failure_is_missed() {
    let rng = &mut Rng::with_seed(4);
    for _ in 0..300_000 {
        let (op, first) = (pick(rng, &ARITHMETIC), pick(rng, &INTEGERS));
        let (types, ty) = signature(rng, op, first);
        let (ranges, args): (Vec<Interval>, Vec<Const>) = types.into_iter().map(|ty| around(rng, ty)).unzip();
        let range = Interval::of_result(op, &ranges, ty);
        // A kernel goes on with zero after a failed division.
        let result = rust::result(op, &args, ty, false).map_or(0, Const::as_integer);
        let is_inside = (range.low..=range.high).contains(&result);
        assert!(is_inside || !range.fits(ty), "{op:?} of {args:?} in {ranges:?} is {result}, outside {range:?}");
        let fails = rust::result(op, &args, ty, true).is_none();
        assert!(!fails || Interval::may_fail(op, &ranges, ty), "{op:?} of {args:?} in {ranges:?} fails");
    }
}
