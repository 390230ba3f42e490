//! Device functions, methods, operators and closures.

use crate::on_both;
use crate::{integers, reals};
use std::ops::{AddAssign, Index, Mul};
use support::compare;

#[derive(Clone, Copy, Debug, offload::Element)]
struct Point {
    x: f64,
    y: f64,
}

#[offload::device]
impl Mul<Point> for f64 {
    type Output = Point;
    fn mul(self, point: Point) -> Self::Output {
        Point { x: self * point.x, y: self * point.y }
    }
}

#[offload::device]
impl AddAssign for Point {
    fn add_assign(&mut self, Point { x, y }: Self) {
        self.x += x;
        self.y += y;
    }
}

#[derive(Clone, Debug)]
struct Board {
    width: usize,
    cells: Vec<f64>,
}

#[offload::device]
impl Board {
    fn at(&self, x: usize, y: usize) -> Option<f64> {
        let cell = self.cells.get(y * self.width + x)?;
        Some(*cell)
    }

    fn set(&mut self, x: usize, y: usize, value: f64) {
        self.cells[y * self.width + x] = value;
    }
}

#[offload::device]
impl Index<(usize, usize)> for Board {
    type Output = f64;
    fn index(&self, (x, y): (usize, usize)) -> &f64 {
        &self.cells[y * self.width + x]
    }
}

const WEIGHTS: [f64; 3] = [0.25, 0.5, 0.25];

#[offload::device]
fn weighted(values: &[f64], taken: &mut u32) -> f64 {
    if values[0] < -0.5 {
        return 0.0;
    }
    *taken += 1;
    values.iter().zip(WEIGHTS).map(|(value, weight)| value * weight).sum()
}

#[offload::device(<f64>, <u32>)]
fn larger<T: PartialOrd>(first: T, second: T) -> T {
    if first > second { first } else { second }
}

#[offload::device]
fn halvings(n: u32) -> u32 {
    if n == 0 { 0 } else { 1 + halvings(n / 2) }
}

fn unmarked(n: u32) -> u32 {
    n + 1
}

#[test]
fn functions_and_closures_are_inlined() {
    let run = on_both(|| {
        let (x, mut out) = (reals(302, 1), vec![(0.0, 0); 300]);
        compare!([out] {
            for (i, (value, taken)) in out.iter_mut().enumerate() {
                let mut scale = 2.0;
                let scaled = move |v: f64| scale * f64::abs(v);
                scale += 1.0;
                *value = larger(scaled(weighted(&x[i..], taken)), scale - 2.9);
            }
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[test]
fn operators_are_chosen_by_their_operands() {
    let run = on_both(|| {
        let mut points: Vec<_> = reals(600, 2).chunks(2).map(|pair| Point { x: pair[0], y: pair[1] }).collect();
        compare!([points] { for point in &mut points { *point += 0.5 * Point { x: 1.0, ..*point }; } }).unwrap();
    });
    run.assert_parallel();
}

#[test]
fn methods_reach_the_vectors_of_their_struct() {
    let run = on_both(|| {
        let mut old = Board { width: 20, cells: reals(400, 3) };
        let mut new = old.clone();
        compare!([old, new] {
            for _ in 0..3 {
                for y in 0..20 {
                    for x in 0..old.width {
                        new.set(x, y, old[(x, y)] + old.at(x, y + 1).unwrap_or(0.5));
                    }
                }
                std::mem::swap(&mut old, &mut new);
            }
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[test]
fn other_calls_are_reasons() {
    let mut x = integers(300, 100, 4);
    on_both(|| compare!([x] { for v in &mut x { *v = halvings(*v); } }).unwrap()).assert_plain_because("recursion");
    on_both(|| compare!([x] { for v in &mut x { *v = unmarked(*v); } }).unwrap()).assert_plain_because("unmarked");
}

#[test]
fn a_device_function_passes_its_own_closures_to_generic_ones() {
    #[offload::device]
    fn mean(terms: impl Iterator<Item = f64>) -> f64 {
        let (total, count) = terms.fold((0.0, 0), |(total, count), term| (total + term, count + 1));
        #[allow(clippy::unnecessary_fallible_conversions, reason = "this is the form under test")]
        let count: Result<f64, _> = count.try_into();
        total / count.unwrap()
    }
    #[offload::device]
    fn twice<T, F: Fn(T) -> T>(start: T, step: F) -> T {
        step(step(start))
    }
    #[offload::device]
    fn through_an_object(step: &dyn Fn(f64) -> f64) -> f64 {
        step(0.5)
    }
    #[offload::device]
    fn summary(row: &[f64]) -> f64 {
        let scale = row[0];
        mean(row.iter().map(|x| x * scale))
            + twice(scale, |x| x * scale + 1.0)
            + twice(3_u8, |x| x + row.len() as u8) as f64
            + through_an_object(&|x| x - scale)
            + through_an_object(&f64::sqrt)
    }
    let run = on_both(|| {
        let x = reals(500, 5);
        compare!([] { x.chunks(5).map(summary).collect::<Vec<_>>() }).unwrap();
    });
    run.assert_parallel();
}

#[test]
fn a_tuple_comes_straight_from_a_device_function() {
    #[offload::device]
    fn rectify<T: num_traits::Signed + Copy>(values: &mut [T]) -> (usize, [u8; 2]) {
        values.iter_mut().for_each(|value| *value = num_traits::abs(*value));
        (values.len(), [1, 2])
    }
    let run = on_both(|| {
        let (mut x, mut whole) = (reals(300, 6), Vec::from_iter(-150..150));
        compare!([whole] { rectify::<i32>(&mut whole) }).unwrap();
        compare!([x] { rectify(&mut x) }).unwrap()
    });
    assert_eq!(run.value, (300, [1, 2]));
    run.assert_parallel();
}

#[test]
fn a_semicolon_in_a_type_starts_no_remedy() {
    #[offload::device]
    fn boxed(x: u32) -> u32 {
        Box::new([x; 2])[0]
    }
    let run = on_both(|| compare!([] { (0..9).map(boxed).sum::<u32>() }).unwrap());
    run.assert_plain_because("Box<[u32; 2]>::new` (in `boxed`); write out");
}
