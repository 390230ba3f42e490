//! A polynomial has the value of the integer operations that built it.

use super::{INTEGERS, edge, pick};
use crate::ir::{Atom, Condition, ParamId, Poly, Scalar};
use crate::program::{Expr, Source, Symbol};
use crate::symbolic::Tables;
use fastrand::Rng;
use offload_descriptor::CaptureId;

/// Three parameters, and their values.
struct Point {
    tables: Tables,
    values: Vec<i128>,
}

impl Point {
    fn new(rng: &mut Rng) -> Self {
        let (mut tables, mut values) = (Tables::default(), Vec::new());
        for at in 0..3 {
            let ty = pick(rng, &INTEGERS);
            tables.params.intern(ty, Source::Load { capture: CaptureId::new(at), byte: Expr::Const(0) });
            values.push(edge(rng, ty).as_integer());
        }
        Self { tables, values }
    }

    /// As the host evaluates it.
    fn value(&self, expr: impl Into<Expr>) -> Option<i128> {
        let of = |symbol| if let Symbol::Param(param) = symbol { Some(self.values[param.index()]) } else { None };
        expr.into().evaluate(&of)
    }

    /// A small polynomial and its value, unless that leaves 128 bits.
    fn poly(&self, rng: &mut Rng, depth: u32) -> Option<(Poly, i128)> {
        if depth == 0 {
            let (at, ty) = (rng.usize(..3), pick(rng, &[Scalar::I8, Scalar::I8, Scalar::I64, Scalar::U64]));
            let constant = edge(rng, ty).as_integer();
            let param = (Poly::param(ParamId::new(at)), self.values[at]);
            return Some(if rng.bool() { param } else { (constant.into(), constant) });
        }
        let second_depth = rng.u32(..depth);
        let ((left, x), (right, y)) = (self.poly(rng, depth - 1)?, self.poly(rng, second_depth)?);
        let divisor = pick(rng, &[1, 2, 3, 8, 255, 1 << 32]);
        let (poly, value) = match rng.u8(..8) {
            0 | 1 => (left + right, x.checked_add(y)?),
            2 => (left - right, x.checked_sub(y)?),
            3 | 4 => (left * right, x.checked_mul(y)?),
            5 => (left.floor(divisor), x.div_euclid(divisor)),
            6 => (Atom::Min(left, right).into(), x.min(y)),
            _ => (-Poly::from(Atom::Max(left, right)), x.max(y).checked_neg()?),
        };
        poly.is_small().then_some((poly, value))
    }
}

/// Calls `check` on many polynomials that the host can evaluate.
fn for_each_poly(seed: u64, check: impl Fn(&mut Rng, &Point, &Poly, i128)) {
    let (rng, mut checked) = (&mut Rng::with_seed(seed), 0);
    for _ in 0..10_000 {
        let point = Point::new(rng);
        if let Some((poly, value)) = point.poly(rng, 3).filter(|(poly, _)| point.value(poly).is_some()) {
            check(rng, &point, &poly, value);
            checked += 1;
        }
    }
    assert!(checked > 5000, "only {checked} stayed small");
}

#[test]
fn sums_products_and_floors_keep_their_values() {
    for_each_poly(5, |_, point, poly, value| assert_eq!(point.value(poly), Some(value), "{poly:?}"));
}

#[test]
fn the_range_of_a_polynomial_holds_its_value() {
    for_each_poly(6, |_, point, poly, value| {
        let range = point.tables.range(poly);
        // An interval's ends stand for infinity long before 128 bits run out.
        let value = value.clamp(-1 << 100, 1 << 100);
        assert!(range.low.min(1 << 100) <= value && value <= range.high.max(-1 << 100), "{poly:?} in {range:?}");
    });
}

#[test]
fn a_quotient_and_its_remainder_make_the_dividend() {
    for_each_poly(7, |rng, point, poly, _| {
        let divisor = Poly::param(ParamId::new(rng.usize(..3))) * rng.i128(1..4) + rng.i128(-2..3);
        let (quotient, rest) = poly.divide(&divisor);
        assert_eq!(quotient * divisor + rest, *poly, "at {:?}", point.values);
    });
}

#[test]
fn conditions_combine_as_booleans_do() {
    for_each_poly(8, |rng, point, poly, value| {
        let (other, holds) = (Poly::param(ParamId::new(0)), point.values[0] >= 0);
        let (first, second) = (Condition::NonNegative(poly.clone()), Condition::NonNegative(other));
        let (condition, expected) = match rng.u8(..3) {
            0 => (first.negated(), value < 0),
            1 => (first.and(second.negated()), value >= 0 && !holds),
            _ => (first.or(second).negated(), !(value >= 0 || holds)),
        };
        assert!(point.value(&condition).is_none_or(|truth| truth == expected.into()), "{condition:?}");
    });
}
