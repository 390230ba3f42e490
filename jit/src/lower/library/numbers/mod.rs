//! The methods of std's numbers, built from the IR's operations as std builds them.

mod bytes;
mod float;
mod integer;

use crate::input::Kind;
use crate::ir::{CheckKind, Op, Scalar};
use crate::lower::language::emit::integer;
use crate::lower::language::value::{Number, Value};
use crate::lower::language::{Lowerer, Result};

impl Lowerer<'_> {
    /// `None` if regions do not know the method.
    pub fn number_method(&mut self, x: &Number, name: &str, args: &[Value]) -> Result<Option<Value>> {
        // No method of a `usize` gives a `u64`, or the other way round; that of a float is `to_bits`.
        let is_wide = x.is_wide || x.ty.is_float();
        Ok(self.method_of_bits(x, name, args)?.map(|result| result.wide_if(is_wide)))
    }

    fn method_of_bits(&mut self, x: &Number, name: &str, args: &[Value]) -> Result<Option<Value>> {
        let args: Vec<Number> = args.iter().map(|arg| self.number(arg.clone())).collect::<Result<_>>()?;
        if let Some(value) = args.is_empty().then(|| self.byte_method(x, name)).flatten() {
            return Ok(Some(value));
        }
        if let Some(value) = x.is_char().then(|| self.char_method(x, name, &args)).flatten() {
            return Ok(Some(value));
        }
        let are_alike = args.iter().all(|arg| arg.ty == x.ty);
        Ok(match (name, &args[..]) {
            ("min", [y]) if are_alike => Some(self.apply(Op::Min, x, y).into()),
            ("max", [y]) if are_alike => Some(self.apply(Op::Max, x, y).into()),
            ("clamp", [least, greatest]) if are_alike => Some(self.clamp(x, least, greatest).into()),
            ("cmp", [y]) if are_alike => Some(self.ordering(x, y)),
            ("partial_cmp", [y]) if are_alike => {
                let (at_most, at_least) = (self.test(Op::Le, x, y), self.test(Op::Le, y, x));
                Some(Value::option(self.apply(Op::Or, &at_most, &at_least), self.ordering(x, y)))
            }
            _ if x.ty.is_float() => self.float_method(x, name, &args),
            _ if x.ty.is_integer() && !x.is_char() => self.integer_method(x, name, &args)?,
            _ => None,
        })
    }

    fn clamp(&mut self, x: &Number, least: &Number, greatest: &Number) -> Number {
        self.check_that(least, Op::Le, greatest, CheckKind::Assertion);
        if !x.ty.is_float() {
            let raised = self.apply(Op::Max, x, least);
            return self.apply(Op::Min, &raised, greatest);
        }
        // Unlike `min` and `max`, this keeps a NaN.
        let (is_below, is_above) = (self.test(Op::Lt, x, least), self.test(Op::Lt, greatest, x));
        let raised = self.select(&is_below, least, x);
        self.select(&is_above, greatest, &raised)
    }

    fn ordering(&mut self, x: &Number, y: &Number) -> Value {
        let (is_less, is_greater) = (self.test(Op::Lt, x, y), self.test(Op::Lt, y, x));
        let unless_less = self.cast(&is_greater, Scalar::I8);
        Value::tagged(Kind::Ordering, self.select(&is_less, &integer(Scalar::I8, -1), &unless_less))
    }
}
