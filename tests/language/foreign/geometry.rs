//! Every mirrored function of glam's and of nalgebra's.
#![allow(clippy::op_ref, reason = "operators on references are among the forms under test")]

use crate::{on_both, reals};
use glam::{
    DMat3, DMat4, DQuat, DVec2, DVec3, DVec4, IVec2, IVec3, Mat3, Mat4, Quat, UVec2, UVec3, Vec2, Vec3, Vec3A, Vec4,
};
use nalgebra::{DMatrix, DVector, Matrix2, Matrix3, Matrix4, Point2, Point3, Vector2, Vector3, Vector4};
use support::compare;

const COUNT: usize = 64;

/// Values from sixteen numbers each.
fn samples<Real: Copy + 'static, T>(seed: u64, make: impl Fn(&[Real]) -> T) -> Vec<T>
where
    f64: num_traits::AsPrimitive<Real>,
{
    let numbers: Vec<Real> =
        reals(16 * COUNT, seed).into_iter().map(|x| num_traits::AsPrimitive::as_(99.0 * x)).collect();
    numbers.chunks(16).map(make).collect()
}

/// Compares what the expression gives for each pair of values.
macro_rules! for_pairs {
    ($first:expr, $second:expr, |$u:ident, $v:ident| $result:expr) => {{
        let (first, second) = ($first, $second);
        compare!([] { first.iter().zip(&second).map(|(&$u, &$v)| $result).collect::<Vec<_>>() }).unwrap();
    }};
}

macro_rules! glam_reals {
    ($($test:ident $vector:ident)*) => {$(
        #[test]
        fn $test() {
            let run = on_both(|| {
                for_pairs!(samples(1, $vector::from_slice), samples(2, $vector::from_slice), |u, v| {
                    let mut own = 2.0 / u + (1.0 - v) * (0.5 + u) - 3.0 * &v / &u + 1.0;
                    own *= v - 0.25;
                    let lengths = [u.dot(v), u.length(), u.length_recip(), u.distance(v), u.distance_squared(v)];
                    let units = [u.normalize(), v.normalize_or_zero(), u.clamp_length_max(70.0), u.lerp(v, 0.3), u.reflect(v)];
                    (own, lengths, units, [-u.abs(), u.recip(), u.clamp(v.min(own), v.max(own)), [u, v].iter().sum()])
                });
                for_pairs!(samples(1, $vector::from_slice), samples(2, $vector::from_slice), |u, v| {
                    let short = if u.x < 0.0 { v * 0.0 } else { v };
                    let clamped = [u.clamp_length(60.0, 90.0), u.clamp_length_min(80.0), short.normalize_or(u)];
                    let bent = [u.project_onto(v), u.reject_from(v), u.normalize().refract(v.normalize(), 1.3)];
                    (clamped, bent, short.try_normalize(), $vector::from_array(u.midpoint(v).to_array()))
                });
            });
            run.assert_parallel();
        }
    )*};
}

glam_reals!(vec2 Vec2 vec3 Vec3 vec3a Vec3A vec4 Vec4 dvec2 DVec2 dvec3 DVec3 dvec4 DVec4);

#[test]
fn glams_other_vectors() {
    let run = on_both(|| {
        for_pairs!(samples(1, IVec2::from_slice), samples(2, IVec3::from_slice), |u, v| (
            u.dot(u * 2 - 1),
            v.max(v / 3),
            v.length_squared()
        ));
        for_pairs!(samples(1, UVec2::from_slice), samples(2, UVec3::from_slice), |u, v| (
            u.dot(u + 1),
            v.min(UVec3::splat(9)) * v
        ));
        for_pairs!(samples(1, Vec3A::from_slice), samples(2, Vec3::from_slice), |u, v| (
            u.cross(u + v.x),
            v.floor().cross(v).extend(u.z)
        ));
    });
    run.assert_parallel();
}

macro_rules! glam_parts {
    ($($test:ident $two:ident $three:ident)*) => {$(
        #[test]
        fn $test() {
            let run = on_both(|| {
                for_pairs!(samples(1, $two::from_slice), samples(2, $three::from_slice), |u, v| {
                    let (flat, holed) = (v.truncate(), $three::new(v.x.sqrt(), v.y.sqrt(), v.z.sqrt()));
                    let extremes = [u.min_element(), u.max_element(), holed.min_element(), holed.max_element()];
                    let rounded = [v.ceil(), v.round(), v.fract(), v.signum(), holed.min(v), v.max(holed)];
                    (extremes, rounded, [u.perp(), u.rotate(flat)], u.extend(u.perp_dot(flat)))
                });
                // The functions of angles need not give the same bits on a GPU.
                for_pairs!(samples(1, $two::from_slice), samples(2, $two::from_slice), |u, v| {
                    (($two::from_angle(u.x) * 9.0).round(), (v.to_angle() * 9.0).round())
                });
            });
            run.assert_parallel();
        }
    )*};
}

glam_parts!(parts Vec2 Vec3 double_parts DVec2 DVec3);

#[test]
fn glams_casts() {
    let run = on_both(|| {
        for_pairs!(samples(1, Vec2::from_slice), samples(2, Vec3::from_slice), |u, v| (
            [u.as_ivec2().as_vec2(), u.as_uvec2().as_vec2()],
            [v.as_ivec3().as_vec3(), v.as_uvec3().as_vec3()]
        ));
    });
    run.assert_parallel();
}

macro_rules! glam_transforms {
    ($($test:ident $three:ident $small:ident $large:ident $quaternion:ident)*) => {$(
        #[test]
        fn $test() {
            let run = on_both(|| {
                let points = || samples(2, $three::from_slice);
                for_pairs!(samples(1, $small::from_cols_slice), points(), |m, v| (m * v, m * $small::from_cols(v, m.z_axis, -v)));
                for_pairs!(samples(1, $large::from_cols_slice), points(), |m, v| (m * v.extend(2.0), m.transform_point3(v), m.transform_vector3(v)));
                for_pairs!(samples(1, $quaternion::from_slice), points(), |turn, v| turn * v);
            });
            run.assert_parallel();
        }
    )*};
}

glam_transforms!(transforms Vec3 Mat3 Mat4 Quat double_transforms DVec3 DMat3 DMat4 DQuat);

macro_rules! nalgebra_sizes {
    ($($test:ident $vector:ident $matrix:ident $real:ident)*) => {$(
        #[test]
        fn $test() {
            let run = on_both(|| {
                let vectors = |seed| samples(seed, |all: &[$real]| $vector::from_iterator(all.iter().copied()));
                for_pairs!(vectors(1), vectors(2), |u, v| {
                    let mut own = 2.0 * u - &v / 3.0 + $vector::<$real>::repeat(u.x) + $vector::<$real>::zeros();
                    own[1] += v[0];
                    own -= -u.scale(v.y);
                    let lengths = [u.dot(&v), u.norm(), u.norm_squared(), v.magnitude(), v.magnitude_squared(), u.sum()];
                    (own, lengths, [u.normalize(), u.abs(), u.component_mul(&v), u.component_div(&v), u.inf(&v), u.sup(&v)])
                });
                for_pairs!(samples(3, |all: &[$real]| $matrix::from_iterator(all.iter().copied())), vectors(2), |m, v| {
                    let mut own = $matrix::<$real>::zeros();
                    own[(0, 1)] = m[(1, 0)];
                    (m * v, m * m.transpose(), own)
                });
            });
            run.assert_parallel();
        }
    )*};
}

nalgebra_sizes!(two Vector2 Matrix2 f32 three Vector3 Matrix3 f64 four Vector4 Matrix4 f32);

#[test]
fn nalgebras_points() {
    let run = on_both(|| {
        let (flat, deep) = (
            samples(1, |all: &[f32]| Point2::new(all[0], all[1])),
            samples(2, |all: &[f64]| Point3::from_slice(&all[..3])),
        );
        let centre = Point3::new(1.0, 2.0, 3.0);
        for_pairs!(flat, deep, |p, q| {
            let way = (q - centre).cross(&q.coords) * centre.y;
            (Point2::new(p.y, p.x) * 2.0 - (p - Point2::origin()), (q + way) / q.z)
        });
    });
    run.assert_parallel();
}

#[test]
fn nalgebras_large_matrices_are_indexed() {
    let run = on_both(|| {
        let (a, mut y) = (DMatrix::from_vec(40, 30, reals(1200, 1)), DVector::from_vec(reals(40, 2)));
        compare!([y] { for i in 0..a.nrows() { for j in 0..a.ncols() { y[i] += a[(i, j)] * y.len() as f64; } } })
            .unwrap();
    });
    run.assert_parallel();
}
