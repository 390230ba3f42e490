//! The types of other crates, each against the real crate.

#[cfg(feature = "ndarray")]
mod arrays;
#[cfg(all(feature = "glam", feature = "nalgebra"))]
mod geometry;
#[cfg(feature = "rand_distr")]
mod random;

#[cfg(feature = "ndarray")]
#[test]
fn ndarray_views_may_have_any_strides() {
    use ndarray::{Array2, s};
    let run = crate::on_both(|| {
        let source = Array2::from_shape_vec((60, 20), crate::reals(1200, 1)).unwrap();
        let (view, mut out) =
            (source.slice(s![..;-2, ..]).reversed_axes(), Array2::<f64>::zeros((30, 20)).reversed_axes());
        support::compare!([out] { for ((i, j), v) in out.indexed_iter_mut() { *v = view[[i, j]] + i as f64; } })
            .unwrap();
    });
    run.assert_parallel();
}

#[cfg(feature = "image")]
#[test]
fn images_are_read_and_written_by_pixel() {
    use image::{GrayImage, Luma, Rgb, RgbImage};
    let run = crate::on_both(|| {
        let (colour, mut grey) = (RgbImage::from_fn(30, 20, |x, y| Rgb([x as u8, y as u8, 9])), GrayImage::new(30, 20));
        support::compare!([grey] {
            for (x, y, pixel) in grey.enumerate_pixels_mut() {
                *pixel = Luma([colour.get_pixel(x, y)[0] + 3 * colour[(colour.width() - 1 - x, y)].0[1]]);
            }
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[cfg(feature = "num-complex")]
#[test]
fn complex_numbers_keep_their_bits() {
    use num_complex::Complex;
    let run = crate::on_both(|| {
        let mut z: Vec<_> = crate::reals(600, 1).chunks(2).map(|parts| Complex::new(parts[0], parts[1])).collect();
        support::compare!([z] {
            for v in &mut z {
                let w = *v * *v + Complex::new(0.3, v.norm_sqr());
                *v *= (2.0 - w.conj()) / (w * 0.5 - 1.0);
                *v /= -w;
            }
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[cfg(feature = "num-traits")]
#[test]
fn a_float_bound_gives_generic_code_its_methods() {
    fn roots<T: num_traits::Float + std::fmt::Debug>(mut x: Vec<T>) {
        support::compare!([x] { for i in 0..x.len() { x[i] = x[i].abs().sqrt() + T::one(); } }).unwrap();
    }
    crate::on_both(|| roots(crate::reals(300, 1))).assert_parallel();
}

#[cfg(feature = "glam")]
#[test]
fn glams_vectors_keep_their_bits() {
    use glam::DVec3;
    let run = crate::on_both(|| {
        let mut points: Vec<_> = crate::reals(900, 1).chunks(3).map(DVec3::from_slice).collect();
        support::compare!([points] {
            for p in &mut points {
                *p += 0.5 * p.cross(DVec3::Y).normalize() / p.distance(DVec3::new(1.0, 2.0, 3.0));
            }
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[cfg(feature = "num-complex")]
#[test]
fn powers_of_complex_numbers_keep_their_bits() {
    let run = crate::on_both(|| {
        let z: Vec<_> =
            crate::reals(600, 1).chunks(2).map(|parts| num_complex::Complex::new(parts[0], parts[1])).collect();
        support::compare!([] {
            z.iter().zip(-150..).map(|(z, at)| (z.powi(at % 9), z.powu(5) * z.l1_norm() + z * z, z.inv())).collect::<Vec<_>>()
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[cfg(feature = "image")]
#[test]
fn an_image_may_be_made_from_a_function() {
    use image::{GrayImage, Luma};
    let run = crate::on_both(|| {
        let source = GrayImage::from_fn(30, 20, |x, y| Luma([(x * y) as u8]));
        support::compare!([] { GrayImage::from_fn(33, 21, |x, y| source.get_pixel_checked(x, y).map_or(Luma([7]), |own| *own)) }).unwrap();
    });
    run.assert_parallel();
}

#[cfg(feature = "itertools")]
#[test]
#[allow(clippy::needless_borrows_for_generic_args, reason = "the macro borrows")]
fn itertools_joins_iterators() {
    use itertools::{Itertools, iproduct, izip};
    let run = crate::on_both(|| {
        let (x, y, mut z) = (crate::reals(90, 1), crate::reals(90, 2), vec![0.0; 80]);
        support::compare!([z] { for (x, y, z) in izip!(&x, &y, &mut z) { *z = x - y; } }).unwrap();
        support::compare!([] { iproduct!(0..9, &x, 1..3).map(|(at, x, by)| x * f64::from(at) / f64::from(by)).collect_vec() }).unwrap();
        support::compare!([] { x.iter().zip_eq(&y).tuple_windows().map(|(a, b, c)| a.0 + b.1 * c.0).collect_vec() })
            .unwrap();
    });
    run.assert_parallel();
}
