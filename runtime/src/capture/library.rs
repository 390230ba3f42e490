//! Recognises functions of std and num-traits by the full paths that rustc gives their types.
//!
//! A path starts with its crate, so no function of the user's can pass for one of these. If rustc ever spells one
//! differently, it is merely not recognised.

use offload_descriptor::BinaryOp;
use offload_jit::{Builtin, Callee, Const, Scalar, Type};

/// The functions whose paths, without type arguments, say all about them.
const BUILTINS: [(&str, Builtin); 28] = [
    ("core::cmp::min", Builtin::Min),
    ("core::cmp::max", Builtin::Max),
    ("core::mem::swap", Builtin::Swap),
    ("core::mem::replace", Builtin::Replace),
    ("core::mem::take", Builtin::Take),
    ("core::option::Option::Some", Builtin::Some),
    ("core::result::Result::Ok", Builtin::Ok),
    ("core::result::Result::Err", Builtin::Err),
    ("core::num::wrapping::Wrapping", Builtin::Wrapping),
    ("core::array::from_fn", Builtin::ArrayFromFn),
    ("core::iter::adapters::zip::zip", Builtin::Zip),
    ("core::iter::sources::repeat::repeat", Builtin::Repeat),
    ("core::iter::sources::once::once", Builtin::Once),
    ("core::iter::sources::successors::successors", Builtin::Successors),
    ("alloc::vec::Vec::new", Builtin::NewVec),
    ("alloc::vec::Vec::with_capacity", Builtin::NewVec),
    ("offload_core::capture::primitives::assemble", Builtin::Assemble),
    ("offload_core::capture::primitives::take_apart", Builtin::TakeApart),
    ("offload_core::capture::primitives::first_field", Builtin::FirstField),
    ("offload_core::capture::primitives::shared_first_field", Builtin::FirstField),
    ("image::images::buffer::ImageBuffer::from_fn", Builtin::ImageFromFn),
    ("image::images::buffer_par::from_par_fn", Builtin::ImageFromFn),
    ("ndarray::zip::Zip::from", Builtin::Lockstep { is_indexed: false }),
    ("ndarray::zip::Zip::indexed", Builtin::Lockstep { is_indexed: true }),
    ("ndarray::impl_constructors::zeros", Builtin::GridOf(0)),
    ("ndarray::impl_constructors::ones", Builtin::GridOf(1)),
    ("ndarray::impl_constructors::from_elem", Builtin::GridFromElement),
    ("ndarray::impl_constructors::from_shape_fn", Builtin::GridFromFn),
];

/// Each arithmetic operator's trait and method.
const OPERATORS: [(&str, &str, BinaryOp); 7] = [
    ("arith::Add", "add", BinaryOp::Add),
    ("arith::Sub", "sub", BinaryOp::Sub),
    ("arith::Mul", "mul", BinaryOp::Mul),
    ("arith::Div", "div", BinaryOp::Div),
    ("bit::BitAnd", "bitand", BinaryOp::BitAnd),
    ("bit::BitOr", "bitor", BinaryOp::BitOr),
    ("bit::BitXor", "bitxor", BinaryOp::BitXor),
];

pub(super) fn recognise(path: &str) -> Option<Callee> {
    let path = path.trim_end_matches("::{{constructor}}");
    of_a_number(path).or_else(|| builtin(path).map(Callee::Builtin))
}

fn builtin(path: &str) -> Option<Builtin> {
    let is_std = ["core::", "alloc::", "std::"].iter().any(|home| path.starts_with(home));
    let bare = without_arguments(path).replace("::::", "::");
    if path.starts_with('<') && path.ends_with(" as core::default::Default>::default")
        || is_std && path.contains("<impl core::default::Default for ")
    {
        return Some(Builtin::Default);
    }
    let is_operator = |(interface, method, _): &&(&str, &str, BinaryOp)| {
        let starts = |end| path.contains(&format!(" as core::ops::{interface}{end}"));
        path.starts_with('<') && (starts('<') || starts('>')) && path.ends_with(&format!(">::{method}"))
    };
    if let Some(&(.., op)) = OPERATORS.iter().find(is_operator) {
        return Some(Builtin::Operator(op));
    }
    let is_counted = ["<alloc::rc::Rc<", "<alloc::sync::Arc<"].iter().any(|start| path.starts_with(start));
    if is_counted && path.ends_with("> as core::clone::Clone>::clone") {
        return Some(Builtin::Share);
    }
    let is_widening = is_std && path.contains("<impl core::convert::From<") && path.ends_with(" for u128>::from");
    if is_widening
        || path
            .strip_prefix("<u128 as core::convert::From<")
            .and_then(|rest| rest.strip_suffix(">>::from"))
            .and_then(Type::named)
            .is_some()
    {
        return Some(Builtin::Widen);
    }
    let features = [("ndarray::", cfg!(feature = "ndarray")), ("image::", cfg!(feature = "image"))];
    let is_off = features.iter().any(|(home, is_on)| bare.starts_with(home) && !is_on);
    BUILTINS.iter().find(|(own, _)| *own == bare && !is_off).map(|&(_, builtin)| builtin)
}

fn of_a_number(path: &str) -> Option<Callee> {
    if let Some(ty) = path.strip_prefix("num_traits::sign::abs<").and_then(|rest| rest.strip_suffix('>')) {
        return Some(Callee::Method(Type::named(ty)?, "abs".into()));
    }
    let (home, owner, name) = split(path)?;
    let scalar = owner.as_ref().and_then(Type::scalar);
    let float = |value: f64| match scalar? {
        Scalar::F32 => Some(Const::from(value as f32)),
        Scalar::F64 => Some(Const::from(value)),
        _ => None,
    };
    Some(match (home.as_str(), name.as_str()) {
        ("core::convert::TryFrom", "try_from") => Callee::TryFrom(owner?),
        ("core::convert::From", "from") => Callee::From(owner?),
        ("num_traits::cast::NumCast", "from") => Callee::NumCast(scalar.filter(|scalar| scalar.is_float())?),
        ("core::default::Default", "default") | ("num_traits::identities::Zero", "zero") => {
            Callee::Constant(owner?, Const::zero(scalar?))
        }
        ("num_traits::identities::One", "one") => {
            Callee::Constant(owner?, float(1.0).unwrap_or(Const::integer(scalar?, 1)))
        }
        ("num_traits::float::Float", "infinity") => Callee::Constant(owner?, float(f64::INFINITY)?),
        ("num_traits::float::Float", "neg_infinity") => Callee::Constant(owner?, float(f64::NEG_INFINITY)?),
        ("", "from_bits") => Callee::FromBits(scalar?),
        ("" | "core::cmp::Ord" | "core::cmp::PartialOrd" | "num_traits::float::Float", _) => {
            Callee::Method(owner?, name)
        }
        _ => return None,
    })
}

/// The module, type or trait of a function (nothing for an inherent method of a number), that number, and the name.
fn split(path: &str) -> Option<(String, Option<Type>, String)> {
    let is_std = ["core::", "std::"].iter().any(|home| path.starts_with(home));
    let qualified = path.strip_prefix('<').or_else(|| Some(path.split_once("::<impl ").filter(|_| is_std)?.1));
    let Some(qualified) = qualified else {
        let bare = without_arguments(path);
        return bare.rsplit_once("::").map(|(home, name)| (home.into(), None, name.into()));
    };
    let bare = without_arguments(qualified);
    let (subject, name) = bare.split_once(">::")?;
    let (owner, home) = match (subject.split_once(" as "), subject.split_once(" for ")) {
        (Some((owner, home)), _) | (_, Some((home, owner))) => (owner, home),
        _ => (subject, ""),
    };
    Some((home.into(), Some(Type::named(owner)?), name.into()))
}

/// The path of a function without the arguments at its end.
pub(super) fn without_own_arguments(path: &str) -> &str {
    let mut depth = 0;
    let start = path.char_indices().rev().find(|&(at, letter)| {
        depth += i32::from(letter == '>' && !path[..at].ends_with('-')) - i32::from(letter == '<');
        depth == 0
    });
    start.filter(|_| path.ends_with('>')).map_or(path, |(at, _)| &path[..at])
}

/// Drops every balanced `<…>`.
fn without_arguments(path: &str) -> String {
    let mut depth = 0;
    let is_outside = |&letter: &char| {
        let was_outside = depth == 0;
        depth += usize::from(letter == '<');
        depth -= usize::from(letter == '>' && !was_outside);
        was_outside && depth == 0
    };
    path.chars().filter(is_outside).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::any::type_name_of_val as path;

    #[test]
    fn std_functions_are_recognised_and_lookalikes_are_not() {
        fn min() {}
        for (path, callee) in [
            (path(&std::cmp::min::<u8>), Some(Callee::Builtin(Builtin::Min))),
            (path(&std::mem::swap::<Vec<(u8, f32)>>), Some(Callee::Builtin(Builtin::Swap))),
            (path(&Some::<u8>), Some(Callee::Builtin(Builtin::Some))),
            (path(&f64::sqrt), Some(Callee::Method(Type::Scalar(Scalar::F64), "sqrt".into()))),
            (path(&i32::max), Some(Callee::Method(Type::Scalar(Scalar::I32), "max".into()))),
            (path(&<f32 as From<i16>>::from), Some(Callee::From(Type::Scalar(Scalar::F32)))),
            (path(&usize::default), Some(Callee::Constant(Type::Scalar(Scalar::U64), Const::zero(Scalar::U64)))),
            (path(&<u64 as From<u8>>::from), Some(Callee::From(Type::Wide(Scalar::U64)))),
            (path(&String::default), Some(Callee::Builtin(Builtin::Default))),
            (path(&min), None),
        ] {
            assert_eq!(recognise(path), callee, "{path}");
        }
    }
}
