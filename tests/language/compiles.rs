//! Blocks and items that compile as plain Rust, and that the macros' marks could break.

use crate::exactness::offloaded;
use crate::on_both;
use offload::{Element, device, offload};
use std::cell::RefCell;
use std::sync::LazyLock;
use support::compare;

mod taps {
    pub const BLUR: &[f32; 3] = &[0.25, 0.5, 0.25];
    pub const BOX: [f32; 2] = [0.5, 0.5];
}

#[device]
fn centre(taps: &[f32]) -> f32 {
    taps[taps.len() / 2]
}

#[test]
fn constants_are_coerced_and_promoted() {
    let run = on_both(|| {
        let mut out = vec![0.0; 8];
        compare!([out] {
            let weights: &[f32] = &[1.0, 2.0, 3.0];
            let halves = || &[1.0 / 2.0; 3];
            let ones = [1.0; 4].iter();
            let total: f32 = ones.sum();
            for i in 0..8 {
                let other = weights.get(3).unwrap_or(&(2.0 * 4.0));
                out[i] = weights[i % 3] + halves()[0] + total + other + centre(taps::BLUR) + centre(&taps::BOX);
            }
        })
        .unwrap();
        out[0]
    });
    assert_eq!(run.value, 14.5);
    run.assert_ran_on("cuda");
}

#[test]
fn a_mark_does_not_insist_on_what_is_expected() {
    struct Noisy(i32);
    impl Drop for Noisy {
        fn drop(&mut self) {}
    }
    const NOISY: Noisy = Noisy(2);
    fn read(noisy: &Noisy) -> i32 {
        noisy.0
    }
    let run = on_both(|| {
        let boxes = [Box::new(1)];
        compare!([] {
            let (extended, root): (_, fn(f32) -> f32) = (&NOISY, f32::sqrt);
            let number: &i32 = &boxes[0].clone();
            read(&Box::new(Noisy(1))) + extended.0 + number + root(16.0) as i32
        })
        .unwrap()
    });
    assert_eq!(run.value, 8);
}

#[test]
fn a_let_keeps_the_temporaries_that_it_borrows() {
    let run = on_both(|| {
        let mut out = vec![0; 8];
        compare!([out] { for i in 0..8 { let taps = &[i, 2, 3] as &[usize]; out[i] = taps[0]; } }).unwrap();
        compare!([out] {
            for i in 0..8 {
                let view = View(&[Length { metres: i as f32 }]);
                out[i] += view.0[0].metres as usize;
            }
        })
        .unwrap();
        out[7]
    });
    assert_eq!((run.value, offloaded(&run)), (14, vec![true, false]));
}

#[test]
fn a_region_may_diverge_or_have_attributes() {
    fn give_up() -> u32 {
        offload! { panic!("no value"); }
    }
    let run = on_both(|| {
        let largest = offload! {
            #[allow(deprecated)]
            u32::MAX
        };
        (largest, support::catch(give_up).is_err())
    });
    assert_eq!((run.value, offloaded(&run)), ((u32::MAX, true), vec![true, false]));
}

#[test]
#[allow(non_snake_case, reason = "the spelling is what is tested")]
fn a_device_function_promotes_and_a_let_else_binds_capitals() {
    #[device]
    fn plus_seven(x: usize) -> usize {
        let promoted: &'static usize = &(3 + 4);
        x + *promoted
    }
    let run = on_both(|| {
        let mut out = vec![0; 2];
        compare!([out] {
            for i in 0..2_usize {
                let Some(LIMIT) = i.checked_sub(1) else { continue };
                out[i] = plus_seven(LIMIT);
            }
        })
        .unwrap();
        out
    });
    assert_eq!(run.value, [0, 7]);
    run.assert_ran_on("cuda");
}

#[test]
fn a_trait_that_rustc_does_not_come_to_may_have_another_result() {
    #[allow(dead_code, reason = "the method that loses is never called")]
    trait Size {
        fn len(&mut self) -> u8 {
            8
        }
    }
    impl Size for Vec<u16> {}
    let run = on_both(|| {
        let cells = vec![5_u16];
        compare!([] { cells.len() + 1 }).unwrap()
    });
    assert_eq!(run.value, 2);
}

#[test]
fn types_may_come_from_later_code() {
    use std::cmp::max;
    let run = on_both(|| {
        let (mut log, mut out) = (Vec::new(), vec![0; 4]);
        for step in 0..2 {
            compare!([out] {
                for i in 0..4 {
                    let mut seen = [None; 4];
                    seen[i] = Some(log.len());
                    let (first, _, _, _, _, _, _, _, last) = (1, 2, 3, 4, 5, 6, 7, 8, 9);
                    out[i] += seen[i].unwrap() + first + last;
                }
            })
            .unwrap();
            log.push(format!("step {step}"));
        }
        compare!([out] { let larger = max; out[0] = larger(out[0], 2); }).unwrap();
        out[0]
    });
    assert_eq!((run.value, offloaded(&run)), (21, vec![true, true, true]));
}

#[test]
fn a_region_borrows_no_more_than_its_code_does() {
    struct State {
        cells: Vec<usize>,
        count: usize,
    }
    #[allow(clippy::explicit_auto_deref, reason = "the spelling is what is tested")]
    fn add_one(state: &mut State) {
        let cells = &mut state.cells;
        offload! { for i in 0..(*state).count { cells[i] += 1; } }
    }
    let run = on_both(|| {
        let (mut state, mut other, cell) = (State { cells: vec![5; 2], count: 2 }, [0; 2], RefCell::new([0; 2]));
        let planes = [&mut other[..], &mut state.cells];
        offload! { for plane in 0..2 { planes[plane][0] = plane; } }
        add_one(&mut state);
        let old = state.cells;
        offload! { state.cells = old.iter().map(|x| x * 2).collect(); }
        offload! { for i in 0..2 { cell.borrow_mut()[i] = state.cells[i]; } }
        cell.into_inner()
    });
    assert_eq!((run.value, offloaded(&run)), ([4, 12], vec![true, true, true, false]));
}

#[test]
fn methods_of_any_shape_compile() {
    trait Anything: Sized {
        fn paired(self) -> (Self, u8) {
            (self, 1)
        }
        fn made<T: Default>(&self) -> T {
            T::default()
        }
    }
    impl<T> Anything for T {}
    let run = on_both(|| {
        let (boxed, text, mut sink) = (Box::new(3_i32), "12", Vec::new());
        let value = offload! {
            let zero: i32 = boxed.made();
            let parsed: i32 = text.parse().unwrap_or(0);
            let bytes = std::io::Write::write(&mut sink, &[1, 2]).unwrap_or(0);
            let wide: i64 = parsed.into();
            wide + (zero + *boxed.paired().0 + bytes as i32) as i64
        };
        (value, sink)
    });
    assert_eq!(run.value, (17, vec![1, 2]));
}

#[derive(Clone, Copy, Debug, Element)]
struct Length {
    metres: f32,
}

#[device]
impl std::ops::Mul<f32> for &Length {
    type Output = Length;
    fn mul(self, factor: f32) -> Self::Output {
        Self::Output { metres: self.metres * factor }
    }
}

#[device(<f32>)]
impl<T: Into<f32>> std::ops::Div<T> for Length {
    type Output = Self;
    fn div(self, divisor: T) -> Self {
        Self { metres: self.metres / divisor.into() }
    }
}

struct View<'a>(&'a [Length]);

#[device]
impl View<'_> {
    fn at(&self, at: usize) -> Length {
        self.0[at]
    }
}

mod units {
    pub trait Feet {
        fn inches(&self) -> f32;
        fn feet(&self) -> f32;
    }

    pub trait Convert<To> {
        fn convert(&self) -> To;
    }
}

#[device]
impl units::Feet for Length {
    fn inches(&self) -> f32 {
        self.metres * 40.0
    }

    fn feet(&self) -> f32 {
        self.inches() / 12.0
    }
}

#[device]
impl units::Convert<f64> for Length {
    fn convert(&self) -> f64 {
        self.metres.into()
    }
}

static TABLE: LazyLock<Vec<f32>> = LazyLock::new(|| vec![1.5; 8]);

#[device]
fn look_up(at: usize) -> f32 {
    TABLE[at]
}

#[device]
fn tenfold(#[cfg(any())] trace: Missing, x: f32, _: f32) -> f32 {
    x * 10.0
}

#[test]
fn device_goes_on_any_impl() {
    use units::{Convert, Feet};
    let run = on_both(|| {
        let (view, mut out) = (View(&[Length { metres: 2.0 }; 8]), vec![0.0; 8]);
        compare!([out] { for i in 0..8 { out[i] = (&view.at(i) * 3.0 / 2.0_f32).feet(); } }).unwrap();
        compare!([out] { for i in 0..8 { out[i] += Convert::convert(&view.at(i)) as f32; } }).unwrap();
        compare!([out] { for i in 0..8 { out[i] += look_up(i); } }).unwrap();
        compare!([out] { for i in 0..8 { out[i] += tenfold(1.0, 2.0); } }).unwrap();
        out[0]
    });
    assert_eq!((run.value, offloaded(&run)), (23.5, vec![true, true, false, false]));
}
