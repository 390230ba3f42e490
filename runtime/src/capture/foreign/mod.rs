//! The types of other crates, each behind the feature with its name.
//!
//! A mirror needs no operators on references, and none that assign: the compiler derives them from those on values.

#[cfg(feature = "num-complex")]
mod complex;
#[cfg(feature = "glam")]
mod glam;
#[cfg(feature = "image")]
mod image;
#[cfg(feature = "nalgebra")]
mod nalgebra;
#[cfg(feature = "ndarray")]
mod ndarray;
#[cfg(feature = "rand")]
mod rand;

/// The modules whose mirrors differ from the crate in this build, as a feature of that crate's can make them.
pub(super) fn untrusted_modules() -> Vec<&'static str> {
    let modules: &[Option<&str>] = &[
        #[cfg(feature = "glam")]
        glam::simd_if_untrusted(),
        #[cfg(feature = "glam")]
        glam::extremes_if_untrusted(),
        #[cfg(feature = "rand")]
        rand::module_if_untrusted(),
    ];
    modules.iter().flatten().copied().collect()
}

/// The layout of a `Copy` struct that is these fields, one after another, and that compares them all for `==`.
#[cfg(any(feature = "glam", feature = "nalgebra"))]
fn row_of<T, Field: super::Shape<super::Full>>(names: &[&'static str], facts: offload_jit::Nominal) -> super::Layout {
    let field = |(at, name): (usize, &&'static str)| super::field::<super::Full, Field>(name, at * size_of::<Field>());
    let facts = offload_jit::Nominal { is_complete: true, has_plain_clone: true, has_plain_equality: true, ..facts };
    super::Layout::named::<T>(size_of::<T>(), names.iter().enumerate().map(field).collect(), facts)
}
