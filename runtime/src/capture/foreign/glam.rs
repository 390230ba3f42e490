//! glam's vectors, matrices and quaternions. Each function here restates the crate's own, operation for operation.

use super::row_of;
use crate::capture::layout::Layout;
use crate::capture::primitives::assemble;
use crate::capture::probe::NamesItsParts;
use crate::capture::resolution::classified;
use crate::capture::shape::{Level, Shape};
use glam::{
    DMat3, DMat4, DQuat, DVec2, DVec3, DVec4, IVec2, IVec3, Mat3, Mat4, Quat, UVec2, UVec3, Vec2, Vec3, Vec3A, Vec4,
};
use offload_jit::{Class, Nominal};

/// The mirrors follow the crate's code for SSE2. Its other code adds and divides in other ways.
pub(super) fn simd_if_untrusted() -> Option<&'static str> {
    let (uneven, long) = (Vec4::new(1e8, 1.0, -1e8, 1.0), Vec3A::new(5.0, 12.0, 0.0));
    let agrees = uneven.dot(Vec4::ONE) == 2.0 && long.normalize().x == 5.0 / 13.0 && long.normalize().y == 12.0 / 13.0;
    (!agrees || !cfg!(target_feature = "sse2")).then_some(concat!(module_path!(), "::simd"))
}

/// Before 0.30.2, the crate's minimum and maximum passed over a NaN.
pub(super) fn extremes_if_untrusted() -> Option<&'static str> {
    (!Vec2::ONE.min(Vec2::NAN).is_nan()).then_some(concat!(module_path!(), "::real_extremes"))
}

macro_rules! shapes {
    ($($whole:ident: $part:ident [$($name:ident)*] $default:expr,)*) => {$(
        // SAFETY: the crate lays these out as C would, or as the lanes of a register.
        unsafe impl<L: Level> Shape<L> for $whole {
            fn layout() -> Layout {
                row_of::<Self, $part>(&[$(stringify!($name)),*], Nominal { default_variant: $default, ..Nominal::default() })
            }
        }

        impl NamesItsParts for $whole {}
        classified!([] $whole => Class::Mirrored,);
    )*};
}

// The default of a matrix or a quaternion is the identity, and so not that of its fields.
shapes! {
    Vec2: f32 [x y] Some(0),
    Vec3: f32 [x y z] Some(0),
    Vec3A: f32 [x y z] Some(0),
    Vec4: f32 [x y z w] Some(0),
    DVec2: f64 [x y] Some(0),
    DVec3: f64 [x y z] Some(0),
    DVec4: f64 [x y z w] Some(0),
    IVec2: i32 [x y] Some(0),
    IVec3: i32 [x y z] Some(0),
    UVec2: u32 [x y] Some(0),
    UVec3: u32 [x y z] Some(0),
    Quat: f32 [x y z w] None,
    DQuat: f64 [x y z w] None,
    Mat3: Vec3 [x_axis y_axis z_axis] None,
    DMat3: DVec3 [x_axis y_axis z_axis] None,
    Mat4: Vec4 [x_axis y_axis z_axis w_axis] None,
    DMat4: DVec4 [x_axis y_axis z_axis w_axis] None,
}

/// What all vectors do, part by part.
macro_rules! vectors {
    ($($vector:ident: $part:ident [$($axis:ident)*],)*) => {$(
        #[offload_macros::mirror]
        impl $vector {
            fn new($($axis: $part),*) -> Self { assemble(($($axis),*)) }
            fn splat(t: $part) -> Self { $(let $axis = t;)* Self::new($($axis),*) }
            fn from_array([$($axis),*]: [$part; [$(stringify!($axis)),*].len()]) -> Self { Self::new($($axis),*) }
            fn to_array(&self) -> [$part; [$(stringify!($axis)),*].len()] { [$(self.$axis),*] }
            fn length_squared(self) -> $part { self.dot(self) }
            fn add(self, v: Self) -> Self { Self::new($(self.$axis + v.$axis),*) }
            fn sub(self, v: Self) -> Self { Self::new($(self.$axis - v.$axis),*) }
            fn mul(self, v: Self) -> Self { Self::new($(self.$axis * v.$axis),*) }
            fn div(self, v: Self) -> Self { Self::new($(self.$axis / v.$axis),*) }
            fn add(self, t: $part) -> Self { self + Self::splat(t) }
            fn sub(self, t: $part) -> Self { self - Self::splat(t) }
            fn mul(self, t: $part) -> Self { self * Self::splat(t) }
            fn div(self, t: $part) -> Self { self / Self::splat(t) }
            fn add(t: $part, v: Self) -> Self { Self::splat(t) + v }
            fn sub(t: $part, v: Self) -> Self { Self::splat(t) - v }
            fn mul(t: $part, v: Self) -> Self { Self::splat(t) * v }
            fn div(t: $part, v: Self) -> Self { Self::splat(t) / v }
        }
    )*};
}

macro_rules! extremes {
    ($($vector:ident [$($axis:ident)*],)*) => {$(
        #[offload_macros::mirror]
        impl $vector {
            fn min(self, v: Self) -> Self { Self::new($(if self.$axis < v.$axis { self.$axis } else { v.$axis }),*) }
            fn max(self, v: Self) -> Self { Self::new($(if self.$axis > v.$axis { self.$axis } else { v.$axis }),*) }
            fn clamp(self, least: Self, greatest: Self) -> Self { self.max(least).min(greatest) }
        }
    )*};
}

/// The crate compares the parts from the last one to the first.
macro_rules! extreme_parts {
    ($($vector:ident: $part:ident [$last:ident $($earlier:ident)*],)*) => {$(
        #[offload_macros::mirror]
        impl $vector {
            fn min_element(self) -> $part {
                let least = self.$last;
                $(let least = if self.$earlier < least { self.$earlier } else { least };)*
                least
            }
            fn max_element(self) -> $part {
                let most = self.$last;
                $(let most = if self.$earlier > most { self.$earlier } else { most };)*
                most
            }
        }
    )*};
}

macro_rules! dots_in_order {
    ($($vector:ident: $part:ident [$first:ident $($later:ident)*],)*) => {$(
        #[offload_macros::mirror]
        impl $vector {
            fn dot(self, v: Self) -> $part { self.$first * v.$first $(+ self.$later * v.$later)* }
        }
    )*};
}

/// `$unit`: what `normalize` gives for `$own`.
macro_rules! real_vectors {
    ($($vector:ident: $real:ident [$($axis:ident)*] |$own:ident| $unit:expr,)*) => {$(
        vectors!($vector: $real [$($axis)*],);

        #[offload_macros::mirror]
        impl $vector {
            fn length(self) -> $real { self.dot(self).sqrt() }
            fn length_recip(self) -> $real { self.length().recip() }
            fn distance_squared(self, v: Self) -> $real { (self - v).length_squared() }
            fn distance(self, v: Self) -> $real { (self - v).length() }
            fn normalize(self) -> Self { let $own = self; $unit }
            fn try_normalize(self) -> Option<Self> {
                let scale = self.length_recip();
                if scale.is_finite() && scale > 0.0 { Some(self * scale) } else { None }
            }
            fn normalize_or(self, other: Self) -> Self {
                let scale = self.length_recip();
                if scale.is_finite() && scale > 0.0 { self * scale } else { other }
            }
            fn normalize_or_zero(self) -> Self { self.normalize_or(Self::splat(0.0)) }
            fn clamp_length_max(self, most: $real) -> Self {
                let square = self.length_squared();
                if square > most * most { most * (self / square.sqrt()) } else { self }
            }
            fn clamp_length_min(self, least: $real) -> Self {
                let square = self.length_squared();
                if square < least * least { least * (self / square.sqrt()) } else { self }
            }
            fn clamp_length(self, least: $real, most: $real) -> Self {
                if self.length_squared() < least * least { self.clamp_length_min(least) } else { self.clamp_length_max(most) }
            }
            fn midpoint(self, v: Self) -> Self { (self + v) * 0.5 }
            fn project_onto(self, v: Self) -> Self { v * self.dot(v) * v.length_squared().recip() }
            fn reject_from(self, v: Self) -> Self { self - self.project_onto(v) }
            fn refract(self, normal: Self, ratio: $real) -> Self {
                let cosine = normal.dot(self);
                let square = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
                if square >= 0.0 { ratio * self - (ratio * cosine + square.sqrt()) * normal } else { Self::splat(0.0) }
            }
            fn lerp(self, v: Self, t: $real) -> Self { self * (1.0 - t) + v * t }
            fn reflect(self, normal: Self) -> Self { self - 2.0 * self.dot(normal) * normal }
            fn abs(self) -> Self { Self::new($(self.$axis.abs()),*) }
            fn recip(self) -> Self { 1.0 / self }
            fn neg(self) -> Self { Self::new($(-self.$axis),*) }
        }
    )*};
}

macro_rules! roundings {
    ($($vector:ident [$($axis:ident)*],)*) => {$(
        #[offload_macros::mirror]
        impl $vector {
            fn floor(self) -> Self { Self::new($(self.$axis.floor()),*) }
            fn ceil(self) -> Self { Self::new($(self.$axis.ceil()),*) }
            fn round(self) -> Self { Self::new($(self.$axis.round()),*) }
            fn fract(self) -> Self { Self::new($(self.$axis - self.$axis.trunc()),*) }
            fn signum(self) -> Self { Self::new($(self.$axis.signum()),*) }
        }
    )*};
}

macro_rules! casts {
    ($($from:ident $name:ident $to:ident: $part:ident [$($axis:ident)*],)*) => {$(
        #[offload_macros::mirror]
        impl $from {
            fn $name(&self) -> $to { $to::new($(self.$axis as $part),*) }
        }
    )*};
}

macro_rules! planes {
    ($($two:ident $three:ident: $real:ident,)*) => {$(
        #[offload_macros::mirror]
        impl $two {
            fn perp(self) -> Self { Self::new(-self.y, self.x) }
            fn perp_dot(self, v: Self) -> $real { self.x * v.y - self.y * v.x }
            fn rotate(self, v: Self) -> Self { Self::new(self.x * v.x - self.y * v.y, self.y * v.x + self.x * v.y) }
            fn from_angle(angle: $real) -> Self { Self::new(angle.cos(), angle.sin()) }
            fn to_angle(self) -> $real { self.y.atan2(self.x) }
            fn extend(self, z: $real) -> $three { $three::new(self.x, self.y, z) }
        }

        #[offload_macros::mirror]
        impl $three {
            fn truncate(self) -> $two { $two::new(self.x, self.y) }
        }
    )*};
}

macro_rules! cross_products {
    ($($vector:ident)*) => {$(
        #[offload_macros::mirror]
        impl $vector {
            fn cross(self, v: Self) -> Self {
                Self::new(self.y * v.z - v.y * self.z, self.z * v.x - v.z * self.x, self.x * v.y - v.x * self.y)
            }
        }
    )*};
}

/// The matrix of four columns, and the quaternion.
macro_rules! transforms {
    ($real:ident $three:ident $four:ident $matrix:ident $quaternion:ident) => {
        #[offload_macros::mirror]
        impl $four {
            fn truncate(self) -> $three {
                $three::new(self.x, self.y, self.z)
            }
        }

        #[offload_macros::mirror]
        impl $three {
            fn extend(self, w: $real) -> $four {
                $four::new(self.x, self.y, self.z, w)
            }
        }

        #[offload_macros::mirror]
        impl $matrix {
            fn mul(self, v: $four) -> $four {
                self.x_axis * v.x + self.y_axis * v.y + self.z_axis * v.z + self.w_axis * v.w
            }
            fn transform_vector3(&self, v: $three) -> $three {
                (self.x_axis * v.x + self.y_axis * v.y + self.z_axis * v.z).truncate()
            }
            fn transform_point3(&self, v: $three) -> $three {
                self.transform_vector3(v) + self.w_axis.truncate()
            }
        }

        #[offload_macros::mirror]
        impl $quaternion {
            fn mul(self, v: $three) -> $three {
                let (axis, w) = ($three::new(self.x, self.y, self.z), self.w);
                v * (w * w - axis.dot(axis)) + axis * (v.dot(axis) * 2.0) + axis.cross(v) * (w * 2.0)
            }
        }
    };
}

macro_rules! small_matrices {
    ($($matrix:ident: $vector:ident,)*) => {$(
        #[offload_macros::mirror]
        impl $matrix {
            fn from_cols(x_axis: $vector, y_axis: $vector, z_axis: $vector) -> Self { assemble((x_axis, y_axis, z_axis)) }
            fn mul(self, v: $vector) -> $vector { self.x_axis * v.x + self.y_axis * v.y + self.z_axis * v.z }
            fn mul(self, other: Self) -> Self { Self::from_cols(self * other.x_axis, self * other.y_axis, self * other.z_axis) }
        }
    )*};
}

vectors!(IVec2: i32 [x y], IVec3: i32 [x y z], UVec2: u32 [x y], UVec3: u32 [x y z],);
real_vectors! {
    Vec2: f32 [x y] |v| v * v.length_recip(),
    Vec3: f32 [x y z] |v| v * v.length_recip(),
    DVec2: f64 [x y] |v| v * v.length_recip(),
    DVec3: f64 [x y z] |v| v * v.length_recip(),
    DVec4: f64 [x y z w] |v| v * v.length_recip(),
}
dots_in_order! {
    Vec2: f32 [x y], Vec3: f32 [x y z], DVec2: f64 [x y], DVec3: f64 [x y z], DVec4: f64 [x y z w],
    IVec2: i32 [x y], IVec3: i32 [x y z], UVec2: u32 [x y], UVec3: u32 [x y z],
}
roundings!(Vec2 [x y], Vec3 [x y z], DVec2 [x y], DVec3 [x y z], DVec4 [x y z w],);
extremes!(IVec2 [x y], IVec3 [x y z], UVec2 [x y], UVec3 [x y z],);
casts! {
    Vec2 as_ivec2 IVec2: i32 [x y], Vec2 as_uvec2 UVec2: u32 [x y], IVec2 as_vec2 Vec2: f32 [x y], UVec2 as_vec2 Vec2: f32 [x y],
    Vec3 as_ivec3 IVec3: i32 [x y z], Vec3 as_uvec3 UVec3: u32 [x y z], IVec3 as_vec3 Vec3: f32 [x y z], UVec3 as_vec3 Vec3: f32 [x y z],
}
planes!(Vec2 Vec3: f32, DVec2 DVec3: f64,);
cross_products!(Vec3 DVec3);
small_matrices!(Mat3: Vec3, DMat3: DVec3,);
transforms!(f64 DVec3 DVec4 DMat4 DQuat);

mod real_extremes {
    use super::*;

    extremes!(Vec2 [x y], Vec3 [x y z], DVec2 [x y], DVec3 [x y z], DVec4 [x y z w],);
    extreme_parts!(Vec2: f32 [y x], Vec3: f32 [z y x], DVec2: f64 [y x], DVec3: f64 [z y x],);
}

/// The types that the crate keeps in registers.
mod simd {
    use super::*;

    real_vectors!(Vec3A: f32 [x y z] |v| v / v.length(), Vec4: f32 [x y z w] |v| v / v.length(),);
    extremes!(Vec3A [x y z], Vec4 [x y z w],);
    dots_in_order!(Vec3A: f32 [x y z],);
    cross_products!(Vec3A);
    transforms!(f32 Vec3 Vec4 Mat4 Quat);

    #[offload_macros::mirror]
    impl Vec4 {
        fn dot(self, v: Self) -> f32 {
            (self.x * v.x + self.z * v.z) + (self.y * v.y + self.w * v.w)
        }
    }
}
