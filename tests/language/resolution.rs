//! Methods and operators that share a name. A region calls what rustc chose, or stays plain.
#![allow(dead_code, reason = "the method that loses is never called")]
#![allow(clippy::should_implement_trait, reason = "the clash is what is tested")]

use crate::exactness::offloaded;
use crate::on_both;
use offload::{Element, device};
use std::ops::{Deref, Index, IndexMut, Mul, Neg};
use std::rc::Rc;
use support::compare;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Element)]
pub struct Point {
    x: i32,
    y: i32,
}

const POINTS: [Point; 2] = [Point { x: 1, y: 9 }, Point { x: 2, y: 0 }];

#[device]
impl Point {
    fn max(self, other: Self) -> Self {
        Self { x: self.x.max(other.x), y: self.y.max(other.y) }
    }

    fn neg(&self) -> Self {
        Self { x: -self.x, y: self.y }
    }

    fn score(&self) -> i32 {
        self.x
    }

    fn shift(&mut self, by: i32) {
        self.x += by;
    }
}

#[device]
impl Neg for Point {
    type Output = Self;
    fn neg(self) -> Self {
        Self { x: -self.x, y: -self.y }
    }
}

trait Scored {
    fn score(&self) -> i32;
}

#[device]
impl Scored for Point {
    fn score(&self) -> i32 {
        self.y
    }
}

impl Scored for Box<Point> {
    fn score(&self) -> i32 {
        -1
    }
}

#[test]
fn generic_code_calls_the_traits_method() {
    fn scores<T: Scored>(item: &T) -> Vec<i32> {
        let mut out = vec![0; 8];
        compare!([out] { for i in 0..8 { out[i] = item.score(); } }).unwrap();
        out
    }
    let run = on_both(|| {
        let (point, mut out) = (POINTS[0], vec![0; 8]);
        compare!([out] { for i in 0..8 { out[i] = point.score(); } }).unwrap();
        (out[0], scores(&point)[0])
    });
    assert_eq!((run.value, offloaded(&run)), ((1, 9), vec![true, true]));
}

#[test]
fn a_pointer_is_searched_before_what_it_points_to() {
    let run = on_both(|| {
        let (boxed, counted, mut out) = (Box::new(POINTS[0]), Rc::new(POINTS[0]), vec![0; 8]);
        let (borrowed, twice) = (&boxed, &&POINTS[0]);
        compare!([out] { for i in 0..8 { out[i] = boxed.score(); } }).unwrap();
        compare!([out] { for i in 0..8 { out[i] += borrowed.score(); } }).unwrap();
        compare!([out] { for i in 0..8 { out[i] += 10 * counted.score() + 100 * twice.score(); } }).unwrap();
        out[0]
    });
    assert_eq!((run.value, offloaded(&run)), (108, vec![false, false, true]));
}

#[test]
fn self_by_value_comes_before_self_by_reference() {
    let run = on_both(|| {
        let ([first, second], mut out) = (POINTS, vec![0; 8]);
        let (own, other) = (&first, &second);
        compare!([out] { for i in 0..8 { out[i] = first.max(second).y + own.neg().y; } }).unwrap();
        compare!([out] { for i in 0..8 { out[i] = own.max(other).y; } }).unwrap();
        compare!([out] { for i in 0..8 { out[i] = first.neg().y; } }).unwrap();
        out[0]
    });
    assert_eq!((run.value, offloaded(&run)), (-9, vec![true, true, false]));
}

mod sealed {
    #[derive(Clone, Copy, offload::Element)]
    pub struct Gauge(pub i32);

    #[offload::device]
    impl Gauge {
        fn score(&self) -> i32 {
            self.0
        }
    }

    #[derive(offload::Element)]
    pub struct Wrapper {
        x: i32,
        pub inner: super::Point,
    }

    impl std::ops::Deref for Wrapper {
        type Target = super::Point;
        fn deref(&self) -> &Self::Target {
            &self.inner
        }
    }

    pub fn wrapped() -> Wrapper {
        Wrapper { x: 50, inner: super::POINTS[0] }
    }
}

#[device]
impl Scored for sealed::Gauge {
    fn score(&self) -> i32 {
        -self.0
    }
}

#[test]
fn what_is_private_is_passed_over() {
    let run = on_both(|| {
        let (gauge, wrappers, mut out) = (sealed::Gauge(3), [sealed::wrapped()], vec![0; 8]);
        compare!([out] { for i in 0..8 { out[i] = gauge.score(); } }).unwrap();
        compare!([out] { for i in 0..8 { out[i] += wrappers[0].x; } }).unwrap();
        compare!([out] { for i in 0..8 { out[i] += wrappers[0].inner.y; } }).unwrap();
        out[0]
    });
    assert_eq!((run.value, offloaded(&run)), (7, vec![true, false, true]));
}

#[test]
fn an_extension_with_a_name_of_stds_keeps_its_meaning() {
    trait Extension {
        fn is_power_of_two(&self) -> bool {
            true
        }
        fn fill(&self, _: i32) {}
        fn first(&self) -> Option<&i32> {
            None
        }
        fn min(&self, _: (f32, f32)) -> i32 {
            7
        }
    }
    impl Extension for i32 {}
    impl Extension for Vec<i32> {}
    impl Extension for [i32; 2] {}
    impl Extension for (f32, f32) {}
    let run = on_both(|| {
        let (pair, mut out) = ([4, 5], vec![3; 8]);
        compare!([out] { out.fill(0); }).unwrap();
        compare!([out] { for i in 0..8 { out[i] += out[i].is_power_of_two() as i32; } }).unwrap();
        compare!([out] { for i in 0..8 { out[i] += pair.first().copied().unwrap_or(1); } }).unwrap();
        compare!([out] { for i in 0..8 { out[i] += (1.0_f32, 2.0_f32).min((0.0, 0.0)); } }).unwrap();
        compare!([out] { out[4..].fill(1); }).unwrap();
        out
    });
    assert_eq!(run.value, [12, 12, 12, 12, 1, 1, 1, 1]);
    assert_eq!(offloaded(&run), [false, false, false, false, true]);
}

trait Mix {
    fn mix(&self) -> u64;
}

#[device]
impl Mix for u64 {
    fn mix(&self) -> u64 {
        self * 31
    }
}

impl Mix for usize {
    fn mix(&self) -> u64 {
        1
    }
}

#[device]
impl Mix for Vec<u64> {
    fn mix(&self) -> u64 {
        self[0] + self.len() as u64
    }
}

#[device]
impl Mul<u64> for Point {
    type Output = i32;
    fn mul(self, factor: u64) -> i32 {
        self.x * factor as i32
    }
}

impl Mul<usize> for Point {
    type Output = i32;
    fn mul(self, _: usize) -> i32 {
        0
    }
}

#[test]
fn a_usize_is_no_u64() {
    let run = on_both(|| {
        let (point, list, mut out) = (POINTS[1], vec![5_u64; 2], vec![0; 8]);
        compare!([out] { for i in 0..8 { out[i] = (i as u64).mix() + list.mix(); } }).unwrap();
        compare!([out] { for i in 0..out.len() { out[i] = i.mix(); } }).unwrap();
        compare!([out] { for i in 0..8_u64 { out[i as usize] = (point * (i + list[0]).pow(2)) as u64; } }).unwrap();
        compare!([out] { for (i, _) in (0..8_u64).enumerate() { out[i] = (point * i) as u64; } }).unwrap();
    });
    assert_eq!(offloaded(&run), [true, false, true, false]);
}

#[derive(Clone, Debug)]
struct Buffers {
    front: Vec<Point>,
    back: Vec<Point>,
}

#[device]
impl Index<usize> for Buffers {
    type Output = Point;
    fn index(&self, at: usize) -> &Self::Output {
        &self.front[at]
    }
}

#[device]
impl IndexMut<usize> for Buffers {
    fn index_mut(&mut self, at: usize) -> &mut Self::Output {
        &mut self.back[at]
    }
}

#[device]
impl Index<[usize; 1]> for Buffers {
    type Output = Point;
    fn index(&self, [at]: [usize; 1]) -> &Point {
        &self.front[at]
    }
}

impl Index<[usize; 2]> for Buffers {
    type Output = Point;
    fn index(&self, [_, at]: [usize; 2]) -> &Point {
        &self.back[at]
    }
}

impl Index<usize> for Box<Buffers> {
    type Output = Point;
    fn index(&self, at: usize) -> &Point {
        &self.back[at]
    }
}

#[test]
fn an_index_is_chosen_by_its_type_and_its_use() {
    let run = on_both(|| {
        let (mut buffers, mut out) = (Buffers { front: POINTS.into(), back: POINTS.into() }, vec![0; 2]);
        compare!([buffers] { for i in 0..2 { buffers[i].shift(10); } }).unwrap();
        compare!([buffers] { for i in 0..2 { let Point { ref mut y, .. } = buffers[i]; *y = 4; } }).unwrap();
        compare!([out] { for i in 0..2 { out[i] = buffers[i].score() + buffers[[i]].y; } }).unwrap();
        compare!([out] { for i in 0..2 { out[i] = buffers[[0, i]].x; } }).unwrap();
        let boxed = Box::new(buffers);
        compare!([out] { for i in 0..2 { out[i] += boxed[i].y; } }).unwrap();
        out
    });
    assert_eq!((&run.value[..], offloaded(&run)), (&[15, 16][..], vec![true, true, true, false, false]));
}

#[derive(Element)]
struct Ring([i32; 4]);

impl Deref for Ring {
    type Target = [i32];
    fn deref(&self) -> &[i32] {
        &self.0
    }
}

#[device]
impl Index<usize> for Ring {
    type Output = i32;
    fn index(&self, at: usize) -> &i32 {
        &self.0[(at + 1) % 4]
    }
}

#[device]
fn contents(ring: &Ring) -> &[i32] {
    ring
}

#[test]
#[allow(clippy::manual_memcpy, clippy::needless_borrow, reason = "the coercions are what is tested")]
fn a_coercion_is_followed_or_declined() {
    type Row<'a> = &'a [i32];
    let run = on_both(|| {
        let (ring, list, mut out) = (Ring([0, 1, 2, 3]), vec![7; 4], vec![0; 4]);
        compare!([out] { for i in 0..4 { let same: &Ring = &ring; out[i] = same[i]; } }).unwrap();
        compare!([out] {
            for i in 0..4 {
                let mut x = list[i];
                let once: &i32 = &&x;
                let copy = *once;
                x += 1;
                out[i] = copy * x;
            }
        })
        .unwrap();
        compare!([out] { for i in 0..4 { let raw: &[i32] = &ring; out[i] = raw[i]; } }).unwrap();
        compare!([out] { for i in 0..4 { let raw: Row = &ring; out[i] = raw[i]; } }).unwrap();
        compare!([out] { for i in 0..4 { out[i] = contents(&ring)[i]; } }).unwrap();
        compare!([out] { for i in 0..4 { out[i] = (if i > 1 { &list[..] } else { &ring })[i]; } }).unwrap();
        compare!([out] { for i in 0..4 { out[i] = [&list[..], &ring][1][i]; } }).unwrap();
    });
    assert_eq!(offloaded(&run), [true, true, false, false, false, false, false]);
}

#[derive(Clone, Copy, Element)]
struct Real(f32);

#[device]
#[allow(clippy::partialeq_ne_impl, reason = "it is what is tested")]
impl PartialEq for Real {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    fn ne(&self, _: &Self) -> bool {
        false
    }
}

#[test]
fn an_own_ne_is_called_through_references() {
    let run = on_both(|| {
        let (reals, one, mut out) = ([Real(2.0); 8], &Real(1.0), vec![true; 8]);
        compare!([out] { for (i, real) in reals.iter().enumerate() { out[i] = real != one; } }).unwrap();
        compare!([out] { for i in 0..8 { out[i] |= (reals[i], 0) != (*one, 0); } }).unwrap();
        out[0]
    });
    assert_eq!((run.value, offloaded(&run)), (false, vec![true, false]));
}

#[test]
fn a_trait_may_mutate_a_reference_or_hide_push() {
    trait Stir {
        fn stir(&mut self) -> usize;
    }
    #[device]
    impl Stir for &usize {
        fn stir(&mut self) -> usize {
            **self + 1
        }
    }
    trait Peek {
        fn push(&self, by: usize) -> usize;
    }
    #[device]
    impl Peek for Vec<usize> {
        fn push(&self, by: usize) -> usize {
            self[0] + by
        }
    }
    let run = on_both(|| {
        let (mut cells, mut out) = (vec![5], vec![0; 2]);
        compare!([out] { for i in 0..2 { let mut way = &i; out[i] = way.stir(); } }).unwrap();
        compare!([out, cells] { for i in 0..2 { out[i] += cells.push(i); } }).unwrap();
        out
    });
    assert_eq!(run.value, [6, 8]);
    assert!(offloaded(&run)[1]);
}

#[test]
fn an_impl_for_a_reference_is_not_taken_for_another() {
    trait Tag {
        fn tag(self) -> u32;
    }
    #[device]
    impl Tag for &u64 {
        fn tag(self) -> u32 {
            2
        }
    }
    impl Tag for u64 {
        fn tag(self) -> u32 {
            3
        }
    }
    fn tagged<T: Tag + Copy>(given: T) -> u32 {
        compare!([] { given.tag() + 1 }).unwrap()
    }
    let run = on_both(|| tagged(7_u64));
    assert_eq!((run.value, offloaded(&run)), (4, vec![false]));
}
