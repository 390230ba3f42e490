//! glam's vectors that are plain structs. Each function here restates the crate's own, operation for operation.

use crate::capture::layout::Layout;
use crate::capture::records::field;
use crate::capture::resolution::classified;
use crate::capture::shape::{Full, Level, Shape};
use glam::{DVec2, DVec3, DVec4, Vec2, Vec3};
use offload_jit::{Class, Nominal};
use std::mem::offset_of;

macro_rules! vectors {
    ($($vector:ident: $real:ident [$first:ident $($axis:ident)*],)*) => {$(
        vectors!(@one $vector: $real [$first $($axis)*] [$first $($axis)*]);
    )*};
    (@one $vector:ident: $real:ident [$first:ident $($later:ident)*] [$($axis:ident)*]) => {
        // SAFETY: the offsets are the compiler's own.
        unsafe impl<L: Level> Shape<L> for $vector {
            fn layout() -> Layout {
                let fields = vec![$(field::<Full, $real>(stringify!($axis), offset_of!(Self, $axis))),*];
                let facts =
                    Nominal { is_complete: true, is_copy: true, has_plain_equality: true, ..Nominal::default() };
                Layout::named::<Self>(size_of::<Self>(), fields, facts)
            }
        }

        classified!([] $vector => Class::Mirrored,);

        #[offload_macros::mirror]
        impl $vector {
            fn new($($axis: $real),*) -> Self { Self { $($axis),* } }
            fn splat(t: $real) -> Self { Self { $($axis: t),* } }
            fn dot(self, v: Self) -> $real { self.$first * v.$first $(+ self.$later * v.$later)* }
            fn length_squared(self) -> $real { self.dot(self) }
            fn length(self) -> $real { self.dot(self).sqrt() }
            fn length_recip(self) -> $real { self.length().recip() }
            fn distance_squared(self, v: Self) -> $real { (self - v).length_squared() }
            fn distance(self, v: Self) -> $real { (self - v).length() }
            fn normalize(self) -> Self { self * self.length_recip() }
            fn normalize_or_zero(self) -> Self {
                let scale = self.length_recip();
                if scale.is_finite() && scale > 0.0 { self * scale } else { Self::splat(0.0) }
            }
            fn abs(self) -> Self { Self { $($axis: self.$axis.abs()),* } }
            fn floor(self) -> Self { Self { $($axis: self.$axis.floor()),* } }
            fn neg(self) -> Self { Self { $($axis: -self.$axis),* } }
            fn add(self, v: Self) -> Self { Self { $($axis: self.$axis + v.$axis),* } }
            fn sub(self, v: Self) -> Self { Self { $($axis: self.$axis - v.$axis),* } }
            fn mul(self, v: Self) -> Self { Self { $($axis: self.$axis * v.$axis),* } }
            fn div(self, v: Self) -> Self { Self { $($axis: self.$axis / v.$axis),* } }
            fn add(self, t: $real) -> Self { self + Self::splat(t) }
            fn sub(self, t: $real) -> Self { self - Self::splat(t) }
            fn mul(self, t: $real) -> Self { self * Self::splat(t) }
            fn div(self, t: $real) -> Self { self / Self::splat(t) }
            fn mul(t: $real, v: Self) -> Self { Self::splat(t) * v }
            fn add_assign(&mut self, v: Self) { *self = *self + v; }
            fn sub_assign(&mut self, v: Self) { *self = *self - v; }
            fn mul_assign(&mut self, v: Self) { *self = *self * v; }
            fn mul_assign(&mut self, t: $real) { *self = *self * t; }
            fn div_assign(&mut self, t: $real) { *self = *self / t; }
        }
    };
}

vectors! {
    Vec2: f32 [x y],
    Vec3: f32 [x y z],
    DVec2: f64 [x y],
    DVec3: f64 [x y z],
    DVec4: f64 [x y z w],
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

cross_products!(Vec3 DVec3);
