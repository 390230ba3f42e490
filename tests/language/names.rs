//! Code whose tokens do not show what it means must stay plain, and still compile.

use crate::on_both;
use crate::{integers, reals};
use support::compare;

#[test]
fn conditional_code_is_not_guessed_at() {
    let run = on_both(|| {
        let mut x = integers(300, 9, 1);
        compare!([x] { for v in &mut x { #[cfg(any())] v.clone_from(&0); *v += 1; } }).unwrap();
        compare!([x] { for v in &mut x { *v = match *v { #[cfg(any())] 1 => 0, _ => 5 }; } }).unwrap();
    });
    run.assert_plain_because("attribute `cfg`");
}

#[test]
#[allow(non_upper_case_globals, reason = "that is the trap")]
fn a_lowercase_constant_is_not_a_binding() {
    const three: u32 = 3;
    let mut x = integers(300, 9, 2);
    on_both(|| compare!([x] { for v in &mut x { *v = match *v { three => 0, _ => 1 }; } }).unwrap())
        .assert_plain_because("constant");
}

#[test]
fn a_traits_method_wins_on_a_reference() {
    trait Rough {
        fn floor(&self) -> f64;
    }
    impl Rough for f64 {
        fn floor(&self) -> f64 {
            self - 1.0
        }
    }
    let x = reals(300, 3);
    on_both(|| compare!([] { x.iter().map(|v| v.floor()).collect::<Vec<_>>() }).unwrap())
        .assert_plain_because("`floor`");
    on_both(|| compare!([] { x.iter().map(|v| v.ceil()).collect::<Vec<_>>() }).unwrap()).assert_parallel();
}

#[test]
fn closures_from_outside_are_neither_moved_nor_copied() {
    let run = on_both(|| {
        let (mut calls, text) = (0, String::from("once"));
        let (mut count, finish) = (|| calls += 1, move || text);
        let text = offload::offload! {
            for _ in 0..3 {
                count();
            }
            finish()
        };
        assert_eq!((calls, text.as_str()), (3, "once"));
    });
    run.assert_plain_because("offload::closure!");
}

#[test]
fn a_macro_and_its_caller_may_each_have_a_variable_of_one_name() {
    macro_rules! fill {
        ($out:ident, |$x:ident| $value:expr) => {{
            let a = vec![3_i32; 9];
            offload::offload! { for i in 0..$out.len() { let $x = a[i]; $out[i] = $value; } }
        }};
    }
    let run = on_both(|| {
        let mut out = vec![0_i32; 9];
        fill!(out, |x| {
            let a = x.wrapping_sub(1);
            a.max(0)
        });
        out
    });
    assert_eq!(run.value, [2; 9]);
}
