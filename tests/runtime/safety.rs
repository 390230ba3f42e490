//! Safe code and faulty devices that must not be able to corrupt the host. `docs/internals/safety.md` has the invariants.

use std::cell::Cell;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use offload::{Element, Matrix, Resident, offload};
use support::{Child, Run, catch, compare, on_real_gpu};

const N: usize = 64;

fn on_each_target(work: impl Fn(), check: impl Fn(&Run<()>, &str)) {
    for target in ["cpu", "cuda"] {
        check(&Child::on(target).with_ptx().run(&work), target);
    }
}

#[test]
fn nothing_is_written_through_an_arc() {
    trait Tally {
        fn fill(&self, _: u32) {}
    }
    impl Tally for Vec<u32> {}

    let work = || {
        let shared = Arc::new(vec![0_u32; N]);
        let alias = Arc::clone(&shared);
        offload! { alias.fill(7); }
        assert_eq!(*shared, [0; N]);
    };
    on_each_target(work, |run, _| run.assert_ran_on("plain"));
}

/// rustc finds the trait's `reset` first, since that takes `&self`.
#[test]
fn nothing_is_written_through_a_shared_field_path() {
    struct Counts(Vec<u32>);

    #[offload::device]
    impl Counts {
        fn reset(&mut self) {
            self.0.fill(0);
        }
    }

    trait Inert {
        fn reset(&self) {}
    }
    impl Inert for Counts {}

    let work = || {
        let (borrowed, shared) = (&(Counts(vec![7; N]),), Box::new(Arc::new((Counts(vec![7; N]),))));
        offload! { borrowed.0.reset(); }
        offload! { shared.0.reset(); }
        assert!(borrowed.0.0 == [7; N] && shared.0.0 == [7; N]);

        let mut owned = Box::new((Counts(vec![7; N]),));
        offload! { Counts::reset(&mut owned.0); }
        assert_eq!(owned.0.0, [0; N]);
    };
    on_each_target(work, |run, target| {
        assert_eq!(run.calls.iter().map(|call| &*call.target).collect::<Vec<_>>(), ["plain", "plain", target]);
    });
}

#[test]
fn device_method_writes_the_vectors_of_a_struct_in_any_variable() {
    #[derive(Clone, Debug)]
    struct Heat(Vec<f32>);

    #[offload::device]
    impl Heat {
        fn cool(&mut self) {
            for i in 0..self.0.len() {
                self.0[i] *= 0.5;
            }
        }
    }

    let work = || {
        let (mut heat, mut boxed) = (Heat(vec![3.0; N]), Box::new((Heat(vec![5.0; N]),)));
        compare!([heat, boxed] { heat.cool(); boxed.0.cool(); }).unwrap();
    };
    on_each_target(work, |run, target| run.assert_ran_on(target));
}

/// A column whose `as_mut_slice` moves all its buffers.
#[derive(Clone, Debug, Default)]
struct Restless {
    cells: Vec<f32>,
    weights: Vec<f32>,
    boxed: Box<(Vec<f32>,)>,
    extra_rows: usize,
    is_touchy: bool,
}

thread_local! {
    static SLICES_TAKEN: Cell<usize> = const { Cell::new(0) };
}

impl Restless {
    fn new() -> Self {
        Self { cells: vec![0.0; N], weights: vec![1.0; N], boxed: (vec![2.0; N],).into(), ..Self::default() }
    }
}

impl Matrix for Restless {
    type Element = f32;

    fn shape(&self) -> [usize; 2] {
        assert!(!self.is_touchy, "no shape");
        [self.cells.len() + self.extra_rows, 1]
    }

    fn as_slice(&self) -> &[f32] {
        SLICES_TAKEN.set(SLICES_TAKEN.get() + 1);
        &self.cells
    }

    fn as_mut_slice(&mut self) -> &mut [f32] {
        SLICES_TAKEN.set(SLICES_TAKEN.get() + 1);
        let copy = self.clone();
        // What is read after it was freed is then surely wrong.
        self.weights.fill(-1.0);
        self.boxed.0.fill(-1.0);
        *self = copy;
        &mut self.cells
    }
}

impl Index<(usize, usize)> for Restless {
    type Output = f32;

    fn index(&self, (row, _): (usize, usize)) -> &f32 {
        &self.cells[row]
    }
}

impl IndexMut<(usize, usize)> for Restless {
    fn index_mut(&mut self, (row, _): (usize, usize)) -> &mut f32 {
        &mut self.cells[row]
    }
}

#[test]
fn matrix_is_asked_once_and_before_its_fields_are_followed() {
    let work = || {
        let mut m = Restless::new();
        compare!([m] { for i in 0..N { m[(i, 0)] = m.weights[i]; } }).unwrap();
        assert_eq!(SLICES_TAKEN.get(), 1);
    };
    on_each_target(work, |run, target| run.assert_ran_on(target));
}

#[test]
fn matrix_that_could_free_a_named_field_is_not_asked() {
    let work = || {
        let mut m = Restless::new();
        compare!([m] { for i in 0..N { m[(i, 0)] = m.boxed.0[i]; } }).unwrap();
        assert_eq!(SLICES_TAKEN.get(), 0);
    };
    on_each_target(work, |run, _| run.assert_plain_because("shares memory with `m.boxed.0`"));
}

#[offload::device]
fn set_first(m: &mut Restless, value: f32) {
    m[(0, 0)] = value;
}

#[test]
fn matrix_that_is_passed_on_is_written_unless_a_borrow_could_point_into_it() {
    let work = || {
        let m = &mut Restless::new();
        offload! { set_first(m, 4.0); }
        assert_eq!(m.cells[0], 4.0);
        let weights = &m.weights[..];
        offload! { let value = weights[1]; set_first(m, value); }
        assert_eq!(m.cells[0], 1.0);
        let inner = &*m.boxed;
        offload! { let value = inner.0[1]; set_first(m, value); }
        assert_eq!(m.cells[0], 2.0);
    };
    on_each_target(work, |run, target| {
        assert_eq!(run.calls.iter().map(|call| &*call.target).collect::<Vec<_>>(), [target, "plain", "plain"]);
    });
}

#[test]
fn matrix_inside_a_written_matrix_stays_plain() {
    #[derive(Clone, Debug)]
    struct Wrapper(Restless);

    impl Matrix for Wrapper {
        type Element = f32;

        fn shape(&self) -> [usize; 2] {
            self.0.shape()
        }

        fn as_slice(&self) -> &[f32] {
            &self.0.weights
        }

        fn as_mut_slice(&mut self) -> &mut [f32] {
            &mut self.0.weights
        }
    }

    impl Index<(usize, usize)> for Wrapper {
        type Output = f32;

        fn index(&self, (row, _): (usize, usize)) -> &f32 {
            &self.0.weights[row]
        }
    }

    let work = || {
        let mut outer = Wrapper(Restless::new());
        compare!([outer] { for i in 0..N { outer.0[(i, 0)] = outer[(i, 0)]; } }).unwrap();
    };
    on_each_target(work, |run, _| run.assert_ran_on("plain"));
}

#[test]
fn matrix_that_lies_or_panics_runs_as_written() {
    let work = || {
        for mut m in [Restless { extra_rows: 1, ..Restless::new() }, Restless { is_touchy: true, ..Restless::new() }] {
            compare!([m] { for i in 0..N { m[(i, 0)] += 1.0; } }).unwrap();
        }
    };
    on_each_target(work, |run, _| {
        assert!(run.calls[0].reason().contains("do not fit") && run.calls[1].reason().contains("panicked"));
    });
}

#[test]
fn padding_is_not_read_as_a_tag() {
    #[derive(Clone, Copy, Debug, Element)]
    #[repr(u8, align(4))]
    enum Narrow {
        Dead,
        Alive,
    }

    #[derive(Clone, Copy, Debug, Element)]
    #[repr(align(4))]
    enum Vague {
        Dead,
        Alive,
    }

    let work = || {
        let padded = |i: usize| 0xdead_be00 + (i % 2) as u32;
        // SAFETY: the low byte is a valid tag, and the rest is padding.
        let mut cells: Vec<Narrow> = (0..N).map(|i| unsafe { std::mem::transmute(padded(i)) }).collect();
        compare!([cells] {
            for i in 0..N { cells[i] = match cells[i] { Narrow::Dead => Narrow::Alive, Narrow::Alive => Narrow::Dead }; }
        })
        .unwrap();
        let (cells, mut out) = ([Vague::Dead, Vague::Alive].repeat(N), vec![9; N]);
        compare!([out] { for i in 0..N { out[i] = match cells[i] { Vague::Dead => 0, Vague::Alive => 1 }; } }).unwrap();
    };
    on_each_target(work, |run, target| assert_eq!([&run.calls[0].target, &run.calls[1].target], [target, "plain"]));
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Level {
    Low = 1,
    High = 2,
}

/// Runs `work` on a GPU whose copies to the host hold nothing but this byte. Every call must be replayed.
fn with_garbled_copies(byte: u8, work: impl Fn()) {
    let child = Child::on("cuda").with_ptx();
    child.run(&work).assert_ran_on("cuda");
    if !on_real_gpu() {
        child.env("OFFLOAD_SIM_GARBLE", byte.to_string()).run(work).assert_plain_because("a value that it cannot have");
    }
}

#[test]
fn zeros_from_a_device_free_no_owner_twice_and_make_no_tag() {
    with_garbled_copies(0, || {
        let (mut from, mut to) = (vec![1.0_f32; N], vec![0.0; N]);
        compare!([from, to] {
            for _ in 0..3 {
                for i in 0..N { to[i] = from[i] + 1.0; }
                std::mem::swap(&mut from, &mut to);
            }
        })
        .unwrap();

        let (mut levels, mut rows) = (vec![Level::Low; N], vec![vec![Level::Low; 3]; N]);
        compare!([levels] { for i in 0..N { levels[i] = Level::High; } }).unwrap();
        compare!([rows] { for i in 0..N { rows[i][1] = Level::High; } }).unwrap();
        compare!([] { if from[0] > to[0] { Level::High } else { Level::Low } }).unwrap();
    });
}

#[test]
fn ones_from_a_device_make_no_bool_option_or_length() {
    with_garbled_copies(u8::MAX, || {
        let (values, mut pairs, mut options) = (vec![1.0_f32; N], vec![(0_u8, false); N], vec![None; N]);
        compare!([pairs] { for i in 0..N { pairs[i].1 = values[i] > 0.0; } }).unwrap();
        compare!([options] { for i in 0..N { options[i] = Some(values[i]); } }).unwrap();
        compare!([] { values.iter().map(|&value| value > 0.0).collect::<Vec<bool>>() }).unwrap();
    });
}

#[test]
fn resident_array_never_shows_invalid_values() {
    let flags = || {
        let mut flags = Resident::from(vec![false; N]);
        offload! { for i in 0..N { flags[i] = true; } }
        catch(|| flags.range(1..3).to_vec()).map_err(|panic| panic.message)
    };
    let child = Child::on("cuda").with_ptx();
    let run = child.run(flags);
    run.assert_ran_on("cuda");
    assert_eq!(run.value, Ok(vec![true; 2]));
    if !on_real_gpu() {
        let message = child.env("OFFLOAD_SIM_GARBLE", "7").run(flags).value.unwrap_err();
        assert!(message.contains("no values of their type"), "{message}");
    }
}
