//! Methods of traits with parameters. A region calls the `impl` that rustc chose, or stays plain.
#![allow(dead_code, reason = "the method that loses is never called")]
#![allow(clippy::suspicious_arithmetic_impl, reason = "each operator adds a number that shows which one ran")]

use crate::exactness::offloaded;
use crate::on_both;
use offload::{Element, device};
use std::ops::{Add, Deref, Mul, Sub};
use support::compare;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Gain(i32);

const GAINS: [Gain; 3] = [Gain(2), Gain(3), Gain(5)];

#[device]
trait Apply<Input> {
    fn apply(&self, input: Input) -> i32;

    fn twice(&self, input: Input) -> i32 {
        2 * self.apply(input)
    }
}

#[device]
impl Apply<u8> for Gain {
    fn apply(&self, input: u8) -> i32 {
        self.0 * input as i32
    }
}

#[device]
impl Apply<f32> for Gain {
    fn apply(&self, input: f32) -> i32 {
        self.0 + input as i32
    }
}

impl Apply<bool> for Gain {
    fn apply(&self, _: bool) -> i32 {
        -1
    }
}

#[derive(Element)]
struct Table<T>(Vec<T>);

#[device]
impl<T: Copy + Into<i32>> Apply<usize> for Table<T> {
    fn apply(&self, at: usize) -> i32 {
        self.0[at].into()
    }
}

#[test]
fn the_arguments_choose_the_impl() {
    fn through_a_bound<A: Apply<f32>>(own: &A) -> Vec<i32> {
        compare!([] { (0..2).map(|at| own.apply(at as f32)).collect::<Vec<_>>() }).unwrap()
    }
    let run = on_both(|| {
        let table = Table(vec![7_i16, 8, 9]);
        let marked = compare!([] {
            (0..3).map(|at| [GAINS[at].apply(10_u8), GAINS[at].twice(10.0_f32), table.apply(at)]).collect::<Vec<_>>()
        });
        let unmarked = compare!([] { GAINS.iter().map(|gain| gain.apply(true)).sum::<i32>() });
        (marked.unwrap()[2], through_a_bound(&Gain(4)), unmarked.unwrap())
    });
    assert_eq!(offloaded(&run), [true, false, true]);
    assert_eq!(run.value, ([50, 30, 9], vec![4, 5], -3));
}

#[test]
fn a_parameter_that_the_call_does_not_show_leaves_a_doubt() {
    #[device]
    trait Score<Rule> {
        fn score(&self) -> i32;
    }
    #[device]
    impl Score<i32> for Gain {
        fn score(&self) -> i32 {
            1
        }
    }
    impl Score<u8> for Gain {
        fn score(&self) -> i32 {
            2
        }
    }
    fn total<S: Score<u8>>(all: &[S]) -> i32 {
        compare!([] { all.iter().map(|own| own.score()).sum::<i32>() }).unwrap()
    }
    let run = on_both(|| total(&GAINS));
    assert_eq!((run.value, offloaded(&run)), (6, vec![false]));
}

#[test]
fn a_bound_may_coerce_an_argument() {
    #[derive(Element)]
    struct Wrapped(Gain);
    impl Deref for Wrapped {
        type Target = Gain;
        fn deref(&self) -> &Gain {
            &self.0
        }
    }
    #[device]
    trait Meet<Other> {
        fn meet(&self, other: &Other) -> i32;
    }
    #[device]
    impl Meet<Gain> for Gain {
        fn meet(&self, other: &Gain) -> i32 {
            self.0 + other.0
        }
    }
    #[device]
    impl Meet<Wrapped> for Gain {
        fn meet(&self, _: &Wrapped) -> i32 {
            -100
        }
    }
    fn total<M: Meet<Gain>>(all: &[M], other: &Wrapped) -> i32 {
        compare!([] { all.iter().map(|own| own.meet(other)).sum::<i32>() }).unwrap()
    }
    let run = on_both(|| {
        let exact = compare!([] { GAINS.iter().map(|own| own.meet(&Gain(1))).sum::<i32>() }).unwrap();
        (exact, total(&GAINS, &Wrapped(Gain(10))))
    });
    assert_eq!((run.value, offloaded(&run)), ((13, 40), vec![true, false]));
}

#[test]
fn an_inherent_method_hides_the_traits() {
    #[derive(Element)]
    struct Hider<T>(T);
    impl<T> Hider<T> {
        fn apply(&self, _: u8) -> i32 {
            1
        }
    }
    #[device(<1>)]
    impl<const N: usize> Apply<u8> for Hider<[u8; N]> {
        fn apply(&self, _: u8) -> i32 {
            2
        }
    }
    #[device]
    impl<T> Apply<u8> for Hider<(T,)> {
        fn apply(&self, _: u8) -> i32 {
            3
        }
    }
    let run = on_both(|| {
        let (listed, enrolled) = (Hider([0]), Hider((0,)));
        assert_eq!((Apply::apply(&listed, 0), Apply::apply(&enrolled, 0)), (2, 3));
        compare!([] { (0..4).map(|at| listed.apply(at)).sum::<i32>() }).unwrap()
            + compare!([] { (0..4).map(|at| enrolled.apply(at)).sum::<i32>() }).unwrap()
    });
    assert_eq!((run.value, offloaded(&run)), (8, vec![false, false]));
}

/// Each `impl` adds its own number, which shows which of them ran.
macro_rules! operators {
    ($($(#[$marked:meta])? $interface:ident $method:ident($own:ty, $other:ty) $number:literal;)*) => {$(
        $(#[$marked])?
        impl $interface<$other> for $own {
            type Output = i32;
            fn $method(self, _: $other) -> i32 {
                self.0 + $number
            }
        }
    )*};
}

operators! {
    #[device] Mul mul(Gain, i32) 100;
    #[device] Mul mul(&Gain, i32) 200;
    #[device] Mul mul(Gain, &i32) 300;
    Sub sub(Gain, i32) 400;
    #[device] Sub sub(&Gain, i32) 500;
    #[device] Add add(Gain, i32) 600;
}

impl Gain {
    /// The expansion for the `impl` of `Add` must compile beside this.
    fn add(&mut self, more: impl Into<i32>) {
        self.0 += more.into();
    }
}

#[test]
fn an_operator_is_called_by_the_name_of_its_method() {
    let run = on_both(|| {
        let marked = compare!([] {
            GAINS.iter().map(|gain| [(*gain).mul(1_i32), gain.mul(1_i32), (*gain).mul(&1_i32), gain.sub(1_i32)]).collect::<Vec<_>>()
        });
        let unmarked = compare!([] { GAINS.iter().map(|&gain| gain.sub(1_i32)).sum::<i32>() });
        (marked.unwrap()[0], unmarked.unwrap())
    });
    assert_eq!((run.value, offloaded(&run)), (([102, 202, 302, 502], 1210), vec![true, false]));
}
