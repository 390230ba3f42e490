//! Constant folding, which also evaluates parameters on the host.

use super::rust::{self, with_integer};
use super::{ARITHMETIC, INTEGERS, edge, pick, signature};
use crate::ir::{Const, Op, Scalar};
use fastrand::Rng;

#[test]
fn integers_fold_as_rust_computes_them() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..200_000 {
        let (op, first, checked) = (pick(rng, &ARITHMETIC), pick(rng, &INTEGERS), rng.bool());
        let (types, ty) = signature(rng, op, first);
        let args: Vec<Const> = types.into_iter().map(|ty| edge(rng, ty)).collect();
        let expected = rust::result(op, &args, ty, checked);
        assert_eq!(op.evaluate(&args, ty, checked), expected, "{op:?} of {args:?}, checked: {checked}");
    }
}

#[test]
fn tests_fold_as_rust_computes_them() {
    let rng = &mut Rng::with_seed(2);
    let tests = [Op::Eq, Op::Ne, Op::Lt, Op::Le, Op::AddOverflows, Op::SubOverflows, Op::MulOverflows];
    for _ in 0..50_000 {
        let (op, ty) = (pick(rng, &tests), pick(rng, &INTEGERS));
        let args = [edge(rng, ty), edge(rng, ty)];
        let expected = rust::result(op, &args, Scalar::Bool, false);
        assert_eq!(op.evaluate(&args, Scalar::Bool, false), expected, "{op:?} of {args:?}");
    }
}

#[test]
#[allow(clippy::unnecessary_cast, reason = "one text serves all types")]
fn casts_between_integers_and_floats_round_and_saturate_as_rust_does() {
    let rng = &mut Rng::with_seed(3);
    let cast = |value: Const, ty| Op::Cast.evaluate(&[value], ty, false);
    for _ in 0..50_000 {
        let ty = pick(rng, &INTEGERS);
        let (integer, near) = (edge(rng, ty), edge(rng, Scalar::I64).as_integer() as f64);
        let odd = [f64::NAN, f64::INFINITY, f64::MIN, -0.0, near, 2.0 * near, near / 2.0, integer.as_integer() as f64];
        let real = pick(rng, &odd);
        with_integer!(ty, Int => {
            let own = integer.bits() as Int;
            assert_eq!(cast(integer, Scalar::F32), Some((own as f32).into()), "{own}");
            assert_eq!(cast(integer, Scalar::F64), Some((own as f64).into()), "{own}");
            assert_eq!(cast(real.into(), ty), Some(Const::integer(ty, (real as Int).into())), "{real}");
            let single = real as f32;
            assert_eq!(cast(single.into(), ty), Some(Const::integer(ty, (single as Int).into())), "{single}");
        });
    }
}
