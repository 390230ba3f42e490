//! The methods of `f32` and `f64`.

use crate::ir::{Const, Math, Op, Scalar};
use crate::lower::language::Lowerer;
use crate::lower::language::emit::integer;
use crate::lower::language::value::{Number, Value};

fn real(ty: Scalar, single: f32, double: f64) -> Number {
    if ty == Scalar::F32 { Const::from(single) } else { Const::from(double) }.into()
}

impl Lowerer<'_> {
    fn math(&mut self, function: Math, x: &Number) -> Number {
        self.compute(Op::Math(function), &[x], x.ty)
    }

    /// The bits, as a signed integer.
    fn signed_bits(&mut self, x: &Number) -> Number {
        self.emit(Op::Bitcast, &[x], if x.ty == Scalar::F32 { Scalar::I32 } else { Scalar::I64 }, false)
    }

    pub(super) fn float_method(&mut self, x: &Number, name: &str, args: &[Number]) -> Option<Value> {
        let ty = x.ty;
        let (zero, one, infinity) = (real(ty, 0.0, 0.0), real(ty, 1.0, 1.0), real(ty, f32::INFINITY, f64::INFINITY));
        Some(Value::Number(match (name, args) {
            ("powi", [exponent]) if exponent.ty == Scalar::I32 => self.apply(Op::Powi, x, exponent),
            _ if args.iter().any(|arg| arg.ty != ty) => return None,
            ("mul_add", [y, z]) => self.compute(Op::MulAdd, &[x, y, z], ty),
            ("recip", []) => self.apply(Op::Div, &one, x),
            ("fract", []) => {
                let whole = self.math(Math::Trunc, x);
                self.apply(Op::Sub, x, &whole)
            }
            ("signum", []) => {
                let (is_number, sign) = (self.test(Op::Eq, x, x), self.apply(Op::Math(Math::Copysign), &one, x));
                self.select(&is_number, &sign, x)
            }
            ("to_degrees", []) => self.apply(Op::Mul, x, &real(ty, 1_f32.to_degrees(), 1_f64.to_degrees())),
            ("to_radians", []) => self.apply(Op::Mul, x, &real(ty, 1_f32.to_radians(), 1_f64.to_radians())),
            ("log", [base]) => {
                let (own, base) = (self.math(Math::Ln, x), self.math(Math::Ln, base));
                self.apply(Op::Div, &own, &base)
            }
            ("sin_cos", []) => {
                return Some(Value::tuple([Math::Sin, Math::Cos].map(|function| self.math(function, x).into())));
            }
            ("rem_euclid", [y]) => {
                let (rest, size) = (self.apply(Op::Rem, x, y), self.math(Math::Abs, y));
                let (is_negative, raised) = (self.test(Op::Lt, &rest, &zero), self.apply(Op::Add, &rest, &size));
                self.select(&is_negative, &raised, &rest)
            }
            ("div_euclid", [y]) => {
                let (quotient, rest) = (self.apply(Op::Div, x, y), self.apply(Op::Rem, x, y));
                let whole = self.math(Math::Trunc, &quotient);
                let (less, more) = (self.apply(Op::Sub, &whole, &one), self.apply(Op::Add, &whole, &one));
                let (is_negative, by_positive) = (self.test(Op::Lt, &rest, &zero), self.test(Op::Lt, &zero, y));
                let moved = self.select(&by_positive, &less, &more);
                self.select(&is_negative, &moved, &whole)
            }
            ("is_nan", []) => self.test(Op::Ne, x, x),
            ("is_finite" | "is_infinite", []) => {
                let size = self.math(Math::Abs, x);
                self.test(if name == "is_finite" { Op::Lt } else { Op::Eq }, &size, &infinity)
            }
            ("is_sign_negative" | "is_sign_positive", []) => {
                let bits = self.signed_bits(x);
                let is_negative = self.test(Op::Lt, &bits, &integer(bits.ty, 0));
                if name == "is_sign_negative" { is_negative } else { self.not(&is_negative) }
            }
            ("to_bits", []) => self.emit(Op::Bitcast, &[x], ty.unsigned(), false),
            ("total_cmp", [y]) => {
                // Flipping all but the sign of a negative number orders floats as integers.
                let [x, y] = [x, y].map(|number| {
                    let bits = self.signed_bits(number);
                    let sign = self.wrapping(Op::Shr, &bits, &integer(Scalar::U32, (ty.bits() - 1).into()));
                    let flips = self.apply(Op::And, &sign, &integer(bits.ty, bits.ty.greatest()));
                    self.apply(Op::Xor, &bits, &flips)
                });
                return Some(self.ordering(&x, &y));
            }
            _ => {
                let (function, _) = Math::of_method(name).filter(|&(_, count)| count == args.len() + 1)?;
                self.compute(Op::Math(function), &std::iter::once(x).chain(args).collect::<Vec<_>>(), ty)
            }
        }))
    }
}
