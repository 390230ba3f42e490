//! Each kind of remedy that a report offers, applied: the region then runs in parallel.

use std::collections::HashMap;

use offload::offload;
use support::{Child, observe};

/// The report on `before` must have these words, and `after` must run in parallel.
fn mended(words: &str, before: impl FnOnce(), after: impl FnOnce()) {
    let child = Child::on("cuda");
    let file = child.path("explanations");
    let run = child.env("OFFLOAD_EXPLAIN", &file).run(|| {
        let _ = support::catch(before);
        let report = std::fs::read_to_string(&file).unwrap();
        (report, observe(after).1)
    });
    let (report, after) = run.value;
    assert!(report.contains(words), "no {words:?} in {report}");
    after.assert_ran_on("cuda");
    after.assert_parallel();
}

const COUNT: usize = 5000;

fn ramp() -> Vec<f32> {
    (0..COUNT).map(|at| at as f32).collect()
}

#[test]
fn marking_a_function() {
    fn plain(x: f32) -> f32 {
        x + 1.0
    }
    #[offload::device]
    fn marked(x: f32) -> f32 {
        x + 1.0
    }
    let (mut a, mut b) = (ramp(), ramp());
    mended(
        "mark it if it is yours",
        || offload! { a.iter_mut().for_each(|x| *x = plain(*x)) },
        || offload! { b.iter_mut().for_each(|x| *x = marked(*x)) },
    );
}

#[derive(Clone, Copy)]
struct Plain(f32);

#[derive(Clone, Copy, offload::Element)]
struct Derived(f32);

impl Derived {
    fn plain(self) -> f32 {
        self.0
    }
}

#[offload::device]
impl Derived {
    fn marked(self) -> f32 {
        self.0
    }
}

#[test]
fn deriving_element() {
    let (mut a, mut b) = (vec![Plain(1.0); COUNT], vec![Derived(1.0); COUNT]);
    mended(
        "put `#[derive(offload::Element)]` on it",
        || offload! { for point in &mut a { point.0 += 1.0; } },
        || offload! { for point in &mut b { point.0 += 1.0; } },
    );
}

#[test]
fn marking_an_impl() {
    let (points, mut a, mut b) = (vec![Derived(1.0); COUNT], ramp(), ramp());
    mended(
        "put `#[offload::device]` on its `impl`",
        || offload! { for i in 0..COUNT { a[i] = points[i].plain(); } },
        || offload! { for i in 0..COUNT { b[i] = points[i].marked(); } },
    );
}

#[test]
fn making_a_closure_with_the_macro() {
    let (plain, made, mut a, mut b) = (|x: f32| x + 1.0, offload::closure!(|x: f32| x + 1.0), ramp(), ramp());
    mended(
        "`offload::closure!`",
        || offload! { for x in &mut a { *x = plain(*x); } },
        || offload! { for x in &mut b { *x = made(*x); } },
    );
}

#[test]
fn copying_data_out_before_the_region() {
    let (table, mut a, mut b) = (HashMap::from([(0, 1.0_f32), (1, 2.0)]), ramp(), ramp());
    let copy = vec![table[&0], table[&1]];
    mended(
        "copy what the loop needs into a `Vec`",
        || offload! { for i in 0..COUNT { a[i] = table[&(i % 2)]; } },
        || offload! { for i in 0..COUNT { b[i] = copy[i % 2]; } },
    );
}

#[test]
fn moving_a_macro_out() {
    let (mut a, mut b) = (ramp(), ramp());
    mended(
        "move it out of the region",
        || offload! { print!(""); for x in &mut a { *x += 1.0; } },
        || offload! { for x in &mut b { *x += 1.0; } },
    );
}

#[test]
fn reassociating() {
    let a = ramp();
    mended(
        "`#![reassociate]` on the region's first line",
        || _ = offload! { a.iter().sum::<f32>() },
        || _ = offload! { #![reassociate] a.iter().sum::<f32>() },
    );
}

#[test]
fn claiming_independence() {
    let (to, mut a, mut b) = (Vec::from_iter((0..COUNT).rev()), ramp(), ramp());
    mended(
        "`#[independent]` makes this loop parallel",
        || offload! { for i in 0..COUNT { a[to[i]] += 0.5; } },
        || offload! { #[independent] for i in 0..COUNT { b[to[i]] += 0.5; } },
    );
}

#[test]
fn wrapping_on_purpose() {
    let (mut a, mut b) = (vec![200_u8; COUNT], vec![200_u8; COUNT]);
    mended(
        "use `wrapping_add`",
        || offload! { for x in &mut a { *x += 100; } },
        || {
            offload! { for x in &mut b { *x = x.wrapping_add(100); } }
        },
    );
}

#[test]
fn stating_the_depth_of_a_recursion() {
    #[offload::device]
    fn plain(n: u32) -> u32 {
        if n == 0 { 0 } else { 1 + plain(n / 2) }
    }
    #[offload::device(depth = 8)]
    fn bounded(n: u32) -> u32 {
        if n == 0 { 0 } else { 1 + bounded(n / 2) }
    }
    let (mut a, mut b) = (vec![20_u32; COUNT], vec![20_u32; COUNT]);
    mended(
        "`#[offload::device(depth = 8)]`",
        || offload! { for x in &mut a { *x = plain(*x); } },
        || offload! { for x in &mut b { *x = bounded(*x); } },
    );
}

#[test]
fn giving_a_struct_as_a_tuple() {
    #[derive(offload::Element)]
    struct Spectrum {
        bins: Vec<f32>,
    }
    mended(
        "give the parts as a tuple",
        || assert_eq!(offload! { Spectrum { bins: (0..COUNT).map(|at| at as f32).collect() } }.bins, ramp()),
        || assert_eq!(offload! { ((0..COUNT).map(|at| at as f32).collect::<Vec<_>>(),) }.0, ramp()),
    );
}
