//! Recognises functions of std and num-traits by the full paths that rustc gives their types.
//!
//! A path starts with its crate, so no function of the user's can pass for one of these. If rustc ever spells one
//! differently, it is merely not recognised.

use offload_jit::{Callee, Const, Scalar, Type};

pub(super) fn recognise(path: &str) -> Option<Callee> {
    let (home, owner, name) = split(path.trim_end_matches("::{{constructor}}"))?;
    let scalar = owner.as_ref().and_then(Type::scalar);
    let float = |value: f64| match scalar? {
        Scalar::F32 => Some(Const::from(value as f32)),
        Scalar::F64 => Some(Const::from(value)),
        _ => None,
    };
    Some(match (home.as_str(), name.as_str()) {
        ("core::cmp", "min") => Callee::Min,
        ("core::cmp", "max") => Callee::Max,
        ("core::mem", "swap") => Callee::Swap,
        ("core::mem", "replace") => Callee::Replace,
        ("core::option::Option", "Some") => Callee::Some,
        ("alloc::vec::Vec", "new" | "with_capacity") => Callee::NewVec,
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
            (path(&std::cmp::min::<u8>), Some(Callee::Min)),
            (path(&std::mem::swap::<Vec<(u8, f32)>>), Some(Callee::Swap)),
            (path(&Some::<u8>), Some(Callee::Some)),
            (path(&f64::sqrt), Some(Callee::Method(Type::Scalar(Scalar::F64), "sqrt".into()))),
            (path(&i32::max), Some(Callee::Method(Type::Scalar(Scalar::I32), "max".into()))),
            (path(&<f32 as From<i16>>::from), Some(Callee::From(Type::Scalar(Scalar::F32)))),
            (path(&usize::default), Some(Callee::Constant(Type::Scalar(Scalar::U64), Const::zero(Scalar::U64)))),
            (path(&<u64 as From<u8>>::from), Some(Callee::From(Type::Wide(Scalar::U64)))),
            (path(&String::default), None),
            (path(&min), None),
        ] {
            assert_eq!(recognise(path), callee, "{path}");
        }
    }
}
