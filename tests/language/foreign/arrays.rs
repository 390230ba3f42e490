//! ndarray in whole-array style.

use crate::{on_both, reals};
use ndarray::{Array1, Array2, Axis, Zip, azip, s};
use support::compare;

fn matrix(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    Array2::from_shape_vec((rows, columns), reals(rows * columns, seed)).unwrap()
}

/// ndarray's own `Debug` leaves out the middle of a large array.
macro_rules! compare_whole {
    ($($body:tt)*) => {{
        let (plain, offloaded) = ({ $($body)* }, offload::offload! { $($body)* });
        assert_eq!((&offloaded, offloaded.strides()), (&plain, plain.strides()));
    }};
}

#[test]
#[allow(clippy::reversed_empty_ranges, reason = "in `s!`, a negative end counts from the back")]
fn slices_and_operators_give_new_arrays() {
    let run = on_both(|| {
        let (a, b, row, from) = (matrix(20, 22, 1), matrix(22, 20, 2), Array1::from(reals(22, 3)), -12);
        compare_whole!(&a.slice(s![1..-1, ..;2]) * 2.0 - a.slice(s![2.., 11..]));
        compare_whole!(-(&a + &row).mapv(f64::abs) / 3.0);
        compare_whole!(&a.slice(s![from..=-1, 3]) + &a.column(5).slice(s![..12]));
        compare_whole!(Array2::from_shape_fn((20, 22), |(i, j)| a.slice(s![..;-1, ..;-3])[[i, j % 8]] + b.t()[[i, j]]));
        compare_whole!(let mut c = Array2::<f64>::zeros(a.raw_dim()); c.assign(&b.t()); c.scaled_add(0.5, &a); c *= &a; c);
    });
    run.assert_parallel();
}

#[test]
fn zip_visits_cells_rows_and_windows() {
    let run = on_both(|| {
        let (a, mut b, mut sums) = (matrix(20, 22, 1), matrix(18, 20, 2), Array1::<f64>::zeros(22));
        compare_whole!(
            Zip::from(a.windows((3, 3))).and(&b).map_collect(|window, b| window[[0, 2]] - window[[2, 1]] * b)
        );
        compare!([sums] { Zip::from(&mut sums).and(a.axis_iter(Axis(1))).for_each(|sum, column| *sum = column.iter().sum()); }).unwrap();
        compare!([b] { azip!((index (i, j), b in &mut b, &a in a.slice(s![2.., 2..])) *b += a * (i + 2 * j) as f64); })
            .unwrap();
        compare!([b] { b.slice_mut(s![..;2, 1..]).mapv_inplace(|x| x * x); }).unwrap();
    });
    run.assert_parallel();
}

#[test]
fn a_fold_in_another_order_than_ndarrays_is_left_to_it() {
    let run = on_both(|| {
        let a = matrix(20, 22, 1);
        compare!([] { a.fold(0.0, |sum, x| sum / 2.0 + x) }).unwrap();
        compare!([] { a.t().fold(0.0, |sum, x| sum / 2.0 + x) }).unwrap();
    });
    assert_eq!(run.calls.iter().map(|call| &*call.target).collect::<Vec<_>>(), ["cuda", "plain"]);
}

#[test]
fn sums_and_products_need_leave_to_reassociate() {
    // Whole numbers have the same sums in any order.
    let whole = |rows, columns, seed| matrix(rows, columns, seed).mapv(|x| (9.0 * x).round() + 0.5);
    let run = on_both(|| {
        let (a, b) = (whole(20, 22, 1), whole(22, 24, 2));
        let product: Array2<f64> = offload::offload! { #![reassociate] a.dot(&b) - b.sum_axis(Axis(0)) * a.row(1).dot(&b.column(2)) + a.sum() };
        assert_eq!(product, a.dot(&b) - b.sum_axis(Axis(0)) * a.row(1).dot(&b.column(2)) + a.sum());
    });
    run.assert_parallel();
    let exact = on_both(|| {
        let a = whole(20, 22, 1);
        compare!([] { a.sum() }).unwrap();
    });
    exact.assert_plain_because("#![reassociate]");
}
