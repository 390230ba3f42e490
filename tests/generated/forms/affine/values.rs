//! Scalar expressions and conditions.

use crate::builder::Builder;
use crate::model::*;
use crate::places::Access;

pub fn literal(b: &mut Builder, ty: Scalar) -> Option<Value> {
    if ty.is_float() {
        return Some(Value::any(format!("{}{ty}", b.one_of(&["0.25", "0.1", "0.5", "1.0", "1.7", "3.0"])), ty));
    }
    let number = b.rng.i128(0..10);
    Some(Value::new(format!("{number}{ty}"), ty, Interval(number, number)))
}

pub fn element(b: &mut Builder, ty: Scalar) -> Option<Value> {
    Some(b.element(ty, Access::Read)?.read().cast(ty))
}

pub fn local(b: &mut Builder, ty: Scalar) -> Option<Value> {
    let locals: Vec<_> = b.scope.constants.iter().cloned().chain(b.scope.variables.iter().map(Place::read)).collect();
    Some(b.rng.choice(locals)?.cast(ty))
}

pub fn capture(b: &mut Builder, ty: Scalar) -> Option<Value> {
    if b.scope.sealed {
        return None;
    }
    let known = b.rng.choice(&b.scalars).cloned().filter(|_| b.rng.bool());
    Some(known.unwrap_or_else(|| b.new_scalar(Content::small(ty))).read().cast(ty))
}

pub fn counter(b: &mut Builder, ty: Scalar) -> Option<Value> {
    Some(b.rng.choice(&b.scope.counters)?.value(ty))
}

pub fn arithmetic(b: &mut Builder, ty: Scalar) -> Option<Value> {
    let (left, right) = (b.value(ty), b.value(ty));
    let (operator, operation): (_, fn(i128, i128) -> i128) = match b.rng.u32(0..10) {
        0..4 => ('+', i128::saturating_add),
        4..6 => ('-', i128::saturating_sub),
        9 if ty.is_float() => ('/', i128::min),
        _ => ('*', i128::saturating_mul),
    };
    let combine = |left: &Value, right: &Value| {
        Value::checked(format!("({left} {operator} {right})"), ty, left.range.corners(right.range, operation))
    };
    let (small_left, small_right) = (left.clone().reduced_to(ty.small()), right.clone().reduced_to(ty.small()));
    let fitting = combine(&left, &right).or_else(|| combine(&small_left, &small_right));
    Some(fitting.unwrap_or_else(|| Value::any(format!("({left} ^ {right})"), ty)))
}

/// The constant has no suffix, so its type must be inferred.
pub fn by_constant(b: &mut Builder, ty: Scalar) -> Option<Value> {
    let (value, constant) = (b.value(ty), b.rng.i128(2..9));
    Some(match ty.kind {
        Kind::Float => Value::any(format!("({value} {} {constant}.3)", b.one_of(&['*', '/', '+'])), ty),
        _ if b.rng.bool() => Value::new(format!("({value} % {constant})"), ty, value.range.remainder(constant)),
        _ => Value::new(
            format!("({value} / {constant})"),
            ty,
            Interval(value.range.0 / constant, value.range.1 / constant),
        ),
    })
}

/// Ordinary inputs hold positive divisors.
pub fn by_data(b: &mut Builder, ty: Scalar) -> Option<Value> {
    let counter = b.rng.choice(&b.scope.counters).filter(|_| ty.is_integer())?.clone();
    let divisors = b.declare_vector(Content { stored: Interval(1, 9), ..Content::small(ty) }, counter.extent);
    let (value, operator) = (b.value(ty), b.one_of(&['/', '%']));
    let text = format!("({value} {operator} {}[{}])", divisors.name, counter.value(USIZE));
    Some(Value::new(text, ty, value.range.hull(Interval(0, 0))))
}

pub fn bitwise(b: &mut Builder, ty: Scalar) -> Option<Value> {
    let value = ty.is_integer().then(|| b.value(ty))?;
    let text = match b.rng.u32(0..6) {
        0 => format!("(!{value})"),
        1 => format!("({value} {} {})", b.one_of(&["<<", ">>"]), b.rng.u32(0..ty.bits)),
        2 => {
            let amount_type = b.integer_type();
            format!("({value} {} {})", b.one_of(&["<<", ">>"]), b.value(amount_type).reduced_to(Interval(0, 7)))
        }
        _ => format!("({value} {} {})", b.one_of(&['&', '|', '^']), b.value(ty)),
    };
    Some(Value::any(text, ty))
}

pub fn extremum(b: &mut Builder, ty: Scalar) -> Option<Value> {
    let (left, right) = (b.value(ty), b.value(ty));
    let text = format!("{left}.{}({})", b.one_of(&["min", "max"]), bare(&right.text));
    // Rust leaves open which of two zeros wins; adding zero makes both positive.
    Some(Value::new(if ty.is_float() { format!("({text} + 0.0)") } else { text }, ty, left.range.hull(right.range)))
}

pub fn unary(b: &mut Builder, ty: Scalar) -> Option<Value> {
    let mut value = (ty.kind != Kind::Unsigned).then(|| b.value(ty))?;
    if ty.is_integer() && value.range.0 == ty.full().0 {
        value = value.reduced_to(ty.small());
    }
    let largest = value.range.1.max(-value.range.0);
    let text = match b.rng.u32(0..4) {
        0 | 1 if ty.is_float() => format!("{value}.abs().sqrt()"),
        2 => format!("{value}.abs()"),
        _ => format!("(-{value})"),
    };
    Some(Value::new(text, ty, Interval(-largest, largest)))
}

pub fn cast(b: &mut Builder, ty: Scalar) -> Option<Value> {
    let source = if b.rng.bool() { b.one_of(&[F32, F64, BOOL]) } else { b.one_of(&INTEGERS) };
    let value = b.value(source);
    // Floats start near one; larger ones saturate the narrow types.
    Some(if source.is_float() { Value::any(format!("({value} * 150.0)"), source) } else { value }.cast(ty))
}

pub fn choice(b: &mut Builder, ty: Scalar) -> Option<Value> {
    let (condition, then, otherwise) = (b.condition(), b.value(ty), b.value(ty));
    let text = format!("(if {condition} {{ {} }} else {{ {} }})", bare(&then.text), bare(&otherwise.text));
    Some(Value::new(text, ty, then.range.hull(otherwise.range)))
}

pub fn comparison(b: &mut Builder) -> Option<String> {
    let ty = b.number_type();
    Some(format!("{} {} {}", b.value(ty), b.one_of(&["<", "<", "<=", ">", ">", ">=", "==", "!="]), b.value(ty)))
}

pub fn counter_test(b: &mut Builder) -> Option<String> {
    let (first, second) = (counter(b, USIZE)?, counter(b, USIZE)?);
    let (size, constant) = (b.size(), b.rng.usize(2..6));
    Some(match b.rng.u32(0..6) {
        0 | 1 if first.text != second.text => format!("{first} {} {second}", b.one_of(&["<", "<=", "==", "!="])),
        0 | 2 => format!("{first} % {constant} {} 1", b.one_of(&["==", "!="])),
        3 => format!("{first} + {second} < {size}"),
        4 => format!("{first} / {constant} * 7 >= {size}"),
        _ => format!("{first} >= {constant}"),
    })
}

pub fn connective(b: &mut Builder) -> Option<String> {
    (!b.is_deep()).then(|| match b.one_of(&["&&", "&&", "||", "!"]) {
        "!" => format!("!({})", b.condition()),
        connective => format!("({}) {connective} ({})", b.condition(), b.condition()),
    })
}
