//! What mirrors are written in, where a crate keeps its fields to itself. The compiler knows these by their paths.
//!
//! A type's fields here are those of its layout. Only the copies that the type checker sees call these functions.

use super::never;

/// A struct from a tuple of its fields.
pub(super) fn assemble<Whole, Fields>(_: Fields) -> Whole {
    never()
}

pub(super) fn take_apart<Fields, Whole>(_: Whole) -> Fields {
    never()
}

#[cfg_attr(
    not(any(feature = "nalgebra", feature = "rand")),
    expect(dead_code, reason = "only those features' mirrors call it")
)]
pub(super) fn first_field<Field, Whole>(_: &mut Whole) -> &mut Field {
    never()
}

#[cfg(feature = "nalgebra")]
pub(super) fn shared_first_field<Field, Whole>(_: &Whole) -> &Field {
    never()
}
