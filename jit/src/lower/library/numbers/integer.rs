//! The methods of the integers.

use crate::ir::{CheckKind, Math, Op, Scalar};
use crate::lower::language::emit::{integer, truth};
use crate::lower::language::value::{Number, Value};
use crate::lower::language::{Lowerer, Result};

/// What an operation gives if it may overflow.
struct Overflowing {
    wrapped: Number,
    overflows: Number,
    /// Whether the exact result is then below the type's range.
    is_below: Number,
}

impl Lowerer<'_> {
    fn is_negative(&mut self, x: &Number) -> Number {
        if x.ty.is_signed() { self.test(Op::Lt, x, &integer(x.ty, 0)) } else { truth(false) }
    }

    fn count(&mut self, op: Op, x: &Number) -> Number {
        self.compute(op, &[x], Scalar::U32)
    }

    pub(super) fn integer_method(&mut self, x: &Number, name: &str, args: &[Number]) -> Result<Option<Value>> {
        if let ("saturating_sub", [y], false) = (name, args, x.ty.is_signed()) {
            return Ok(Some(self.excess(x, y).into()));
        }
        let Some((manner @ ("wrapping" | "saturating" | "checked" | "overflowing"), operation)) = name.split_once('_')
        else {
            return Ok(self.plain_integer_method(x, name, args)?.map(Value::Number));
        };
        if let ("wrapping", "div" | "rem", [y]) = (manner, operation, args) {
            self.check_that(y, Op::Ne, &integer(y.ty, 0), CheckKind::Arithmetic);
        }
        Ok(self.overflowing(x, operation, args)?.and_then(|Overflowing { wrapped, overflows, is_below }| {
            Some(match (manner, operation) {
                ("wrapping", _) => wrapped.into(),
                ("checked", _) => Value::option(self.not(&overflows), wrapped.into()),
                (_, "div" | "rem") => return None,
                ("overflowing", _) => Value::tuple([wrapped.into(), overflows.into()]),
                _ => {
                    let limit = self.select(&is_below, &integer(x.ty, x.ty.least()), &integer(x.ty, x.ty.greatest()));
                    self.select(&overflows, &limit, &wrapped).into()
                }
            })
        }))
    }

    fn overflowing(&mut self, x: &Number, operation: &str, args: &[Number]) -> Result<Option<Overflowing>> {
        let (ty, zero) = (x.ty, integer(x.ty, 0));
        let (wrapped, overflows, is_below) = match (operation, args) {
            ("add", [y]) if y.ty == ty => {
                (self.wrapping(Op::Add, x, y), self.test(Op::AddOverflows, x, y), self.is_negative(y))
            }
            ("sub", [y]) if y.ty == ty => {
                (self.wrapping(Op::Sub, x, y), self.test(Op::SubOverflows, x, y), self.test(Op::Lt, &zero, y))
            }
            ("mul", [y]) if y.ty == ty => {
                let signs = self.apply(Op::Xor, x, y);
                (self.wrapping(Op::Mul, x, y), self.test(Op::MulOverflows, x, y), self.is_negative(&signs))
            }
            ("add_signed", [y]) => {
                let (same_bits, is_negative) = (self.cast(y, ty), self.is_negative(y));
                let carries = self.test(Op::AddOverflows, x, &same_bits);
                (self.wrapping(Op::Add, x, &same_bits), self.test(Op::Ne, &carries, &is_negative), is_negative)
            }
            ("neg", []) => return self.overflowing(&zero, "sub", std::slice::from_ref(x)),
            ("abs", []) => {
                let negated = self.wrapping(Op::Sub, &zero, x);
                (self.apply(Op::Max, x, &negated), self.test(Op::Eq, x, &integer(ty, ty.least())), truth(false))
            }
            ("shl" | "shr", [y]) => {
                let wrapped = self.wrapping(if operation == "shl" { Op::Shl } else { Op::Shr }, x, y);
                (wrapped, self.test(Op::Le, &integer(y.ty, ty.bits().into()), y), truth(false))
            }
            ("div" | "rem", [y]) if y.ty == ty => {
                let mut fails = self.test(Op::Eq, y, &zero);
                if ty.is_signed() {
                    let (is_least, by_minus_one) =
                        (self.test(Op::Eq, x, &integer(ty, ty.least())), self.test(Op::Eq, y, &integer(ty, -1)));
                    let overflows = self.apply(Op::And, &is_least, &by_minus_one);
                    fails = self.apply(Op::Or, &fails, &overflows);
                }
                let divisor = self.select(&fails, &integer(ty, 1), y);
                (self.apply(if operation == "div" { Op::Div } else { Op::Rem }, x, &divisor), fails, truth(false))
            }
            ("pow", [exponent]) if exponent.ty == Scalar::U32 => {
                let (wrapped, overflows) = self.power(x, exponent)?;
                let (is_negative, is_odd) = (self.is_negative(x), self.is_odd(exponent));
                (wrapped, overflows, self.apply(Op::And, &is_negative, &is_odd))
            }
            _ => return Ok(None),
        };
        Ok(Some(Overflowing { wrapped, overflows, is_below }))
    }

    fn is_odd(&mut self, x: &Number) -> Number {
        let low = self.apply(Op::And, x, &integer(x.ty, 1));
        self.test(Op::Ne, &low, &integer(x.ty, 0))
    }

    /// The wrapped power by squaring, and whether it overflows.
    fn power(&mut self, base: &Number, exponent: &Number) -> Result<(Number, Number)> {
        let [result, overflows, square, bits] =
            [&integer(base.ty, 1), &truth(false), base, exponent].map(|start| self.new_variable("", start));
        let multiply = |this: &mut Self, var| {
            let (x, y) = (this.get(var), this.get(square));
            let (product, fails) = (this.wrapping(Op::Mul, &x, &y), this.test(Op::MulOverflows, &x, &y));
            this.update(overflows, Op::Or, &fails);
            this.set(var, &product);
            Ok(())
        };
        self.exit(None, |this, done| {
            this.endless_loop(|this| {
                let before = this.update(bits, Op::Shr, &integer(Scalar::U32, 1));
                let (is_odd, is_last) = (this.is_odd(&before), this.test(Op::Le, &before, &integer(Scalar::U32, 1)));
                this.when(&is_odd, |this| multiply(this, result))?;
                this.when(&is_last, |this| this.leave(done, Value::UNIT))?;
                multiply(this, square).map(|()| Value::UNIT)
            })
        })?;
        Ok((self.get(result), self.get(overflows)))
    }

    fn plain_integer_method(&mut self, x: &Number, name: &str, args: &[Number]) -> Result<Option<Number>> {
        let (ty, zero, one) = (x.ty, integer(x.ty, 0), integer(x.ty, 1));
        Ok(Some(match (name, args) {
            ("pow", [exponent]) if exponent.ty == Scalar::U32 => match exponent.as_constant() {
                Some(small @ 0..=4) => (0..small).fold(one, |power, _| self.apply(Op::Mul, &power, x)),
                _ => {
                    let (power, overflows) = self.power(x, exponent)?;
                    let fits = self.not(&overflows);
                    self.check(&fits, CheckKind::Arithmetic);
                    power
                }
            },
            ("rotate_left" | "rotate_right", [by]) => {
                let (bits, back) = (self.cast(x, ty.unsigned()), self.wrapping(Op::Sub, &integer(by.ty, 0), by));
                let (left, right) = if name == "rotate_left" { (by, &back) } else { (&back, by) };
                let (high, low) = (self.wrapping(Op::Shl, &bits, left), self.wrapping(Op::Shr, &bits, right));
                let rotated = self.apply(Op::Or, &high, &low);
                self.cast(&rotated, ty)
            }
            _ if args.iter().any(|arg| arg.ty != ty) => return Ok(None),
            ("abs", []) => {
                let negated = self.compute(Op::Neg, &[x], ty);
                self.apply(Op::Max, x, &negated)
            }
            ("unsigned_abs", []) => return self.plain_integer_method(x, "abs_diff", &[zero]),
            ("abs_diff", [y]) => {
                let [high, low] = [Op::Max, Op::Min].map(|op| self.apply(op, x, y));
                let difference = self.wrapping(Op::Sub, &high, &low);
                self.cast(&difference, ty.unsigned())
            }
            ("signum", []) => self.clamp(x, &integer(ty, -1), &one),
            ("is_positive", []) => self.test(Op::Lt, &zero, x),
            ("is_negative", []) => self.is_negative(x),
            ("rem_euclid" | "div_euclid", [y]) if !ty.is_signed() => {
                self.apply(if name == "rem_euclid" { Op::Rem } else { Op::Div }, x, y)
            }
            ("rem_euclid" | "div_euclid", [y]) => {
                let rest = self.apply(Op::Rem, x, y);
                let (plain, step) = match name {
                    "rem_euclid" => {
                        let negated = self.wrapping(Op::Sub, &zero, y);
                        (rest.clone(), self.apply(Op::Max, y, &negated))
                    }
                    _ => {
                        let by_negative = self.is_negative(y);
                        (self.apply(Op::Div, x, y), self.select(&by_negative, &one, &integer(ty, -1)))
                    }
                };
                let (is_negative, moved) = (self.is_negative(&rest), self.wrapping(Op::Add, &plain, &step));
                self.select(&is_negative, &moved, &plain)
            }
            ("div_ceil", [y]) if !ty.is_signed() => {
                let (quotient, rest) = (self.apply(Op::Div, x, y), self.apply(Op::Rem, x, y));
                let extra = self.apply(Op::Min, &rest, &one);
                self.apply(Op::Add, &quotient, &extra)
            }
            ("is_multiple_of", [y]) if !ty.is_signed() => {
                let (by_zero, divisor) = (self.test(Op::Eq, y, &zero), self.apply(Op::Max, y, &one));
                let rest = self.apply(Op::Rem, x, &divisor);
                let rest = self.select(&by_zero, x, &rest);
                self.test(Op::Eq, &rest, &zero)
            }
            ("is_power_of_two", []) => {
                let ones = self.count(Op::CountOnes, x);
                self.test(Op::Eq, &ones, &integer(Scalar::U32, 1))
            }
            ("next_multiple_of", [y]) if !ty.is_signed() => {
                let count = self.plain_integer_method(x, "div_ceil", args)?;
                return Ok(count.map(|count| self.apply(Op::Mul, &count, y)));
            }
            ("next_power_of_two", []) if !ty.is_signed() => {
                let below = self.excess(x, &one);
                let zeros = self.count(Op::LeadingZeros, &below);
                let shift = self.wrapping(Op::Sub, &integer(Scalar::U32, ty.bits().into()), &zeros);
                self.apply(Op::Shl, &one, &shift)
            }
            ("ilog2", []) => {
                self.check_that(&zero, Op::Lt, x, CheckKind::Assertion);
                let zeros = self.count(Op::LeadingZeros, x);
                self.wrapping(Op::Sub, &integer(Scalar::U32, (ty.bits() - 1).into()), &zeros)
            }
            ("isqrt", []) => self.square_root(x),
            ("count_ones", []) => self.count(Op::CountOnes, x),
            ("leading_zeros", []) => self.count(Op::LeadingZeros, x),
            ("trailing_zeros", []) => self.count(Op::TrailingZeros, x),
            ("count_zeros" | "leading_ones" | "trailing_ones", []) => {
                let (flipped, opposite) = (
                    self.not(x),
                    if name == "count_zeros" { "count_ones".into() } else { name.replace("ones", "zeros") },
                );
                return self.plain_integer_method(&flipped, &opposite, &[]);
            }
            ("reverse_bits", []) => self.compute(Op::ReverseBits, &[x], ty),
            ("swap_bytes", []) => (0..ty.bytes()).fold(zero, |swapped, at| {
                let byte = self.wrapping(Op::Shr, x, &integer(Scalar::U32, (8 * at).into()));
                let byte = self.apply(Op::And, &byte, &integer(ty, 0xff));
                let byte = self.wrapping(Op::Shl, &byte, &integer(Scalar::U32, (8 * (ty.bytes() - 1 - at)).into()));
                self.apply(Op::Or, &swapped, &byte)
            }),
            _ => return Ok(None),
        }))
    }

    /// The root in `f64` is right, or one too large.
    fn square_root(&mut self, x: &Number) -> Number {
        self.check_that(&integer(x.ty, 0), Op::Le, x, CheckKind::Assertion);
        let (wide, real) = (self.cast(x, Scalar::U64), self.cast(x, Scalar::F64));
        let root = self.compute(Op::Math(Math::Sqrt), &[&real], Scalar::F64);
        let root = self.cast(&root, Scalar::U32);
        let root = self.cast(&root, Scalar::U64);
        let square = self.wrapping(Op::Mul, &root, &root);
        let is_over = self.test(Op::Lt, &wide, &square);
        let excess = self.cast(&is_over, Scalar::U64);
        let root = self.wrapping(Op::Sub, &root, &excess);
        self.cast(&root, x.ty)
    }
}
