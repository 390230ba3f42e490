//! The start of each batch of programs: their inputs, their structs, and `main`.

use fastrand::Rng;

const LONGEST_ROW: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Inputs {
    /// Nothing panics, unless a size is tiny.
    Ordinary,
    /// Some values overflow, divide by zero, index out of bounds, or are no ordinary floats.
    Extreme,
    /// Some arrays lack their end.
    Short,
}

/// The sizes `n`, `m`, `p` and `steps`. A program is judged by where its first case ran.
const CASES: [([usize; 4], Inputs); 7] = [
    ([67, 70, 35, 3], Inputs::Ordinary),
    ([32, 31, 33, 2], Inputs::Ordinary),
    ([5, 2, 7, 1], Inputs::Ordinary),
    ([1, 1, 1, 2], Inputs::Ordinary),
    ([0, 3, 0, 1], Inputs::Ordinary),
    ([19, 33, 6, 2], Inputs::Extreme),
    ([33, 9, 12, 2], Inputs::Short),
];

/// Nests of three loops take these in the first case, to stay quick.
const DEEP_SIZES: [usize; 4] = [35, 37, 17, 2];

#[derive(Clone)]
struct Case {
    sizes: [usize; 4],
    inputs: Inputs,
    rng: Rng,
}

impl Case {
    fn value<T: Sample>(&mut self, low: i128, high: i128) -> T {
        let extreme = self.inputs == Inputs::Extreme && self.rng.u32(0..4) == 0;
        T::sample(&mut self.rng, low, high, extreme)
    }

    fn values<T: Sample>(&mut self, mut length: usize, low: i128, high: i128) -> Vec<T> {
        let spoilt = length > 0 && self.rng.u32(0..3) == 0;
        if spoilt && self.inputs == Inputs::Short {
            length = if self.rng.bool() { length - 1 } else { length / 2 };
        }
        let mut values = Vec::with_capacity(length);
        for _ in 0..length {
            let extreme = spoilt && self.inputs == Inputs::Extreme && self.rng.usize(0..length) < 6;
            values.push(T::sample(&mut self.rng, low, high.max(low), extreme));
        }
        values
    }

    /// Values of every magnitude, and many at the ends of the type's range.
    fn edges<T: Sample>(&mut self, length: usize) -> Vec<T> {
        (0..length).map(|_| T::edge(&mut self.rng)).collect()
    }

    /// Ragged: a row may be longer than `columns`.
    fn rows<T: Sample>(&mut self, rows: usize, columns: usize, low: i128, high: i128) -> Vec<Vec<T>> {
        (0..rows).map(|row| self.values(columns + row % 3, low, high)).collect()
    }

    fn row_starts(&mut self, rows: usize) -> Vec<usize> {
        let mut starts = vec![0];
        for row in 0..rows {
            starts.push(starts[row] + self.rng.usize(0..=LONGEST_ROW));
        }
        if self.inputs == Inputs::Extreme && self.rng.bool() {
            starts[rows / 2] = usize::MAX;
        }
        starts
    }
}

trait Sample: Sized {
    /// An integer lies in `low..=high`, unless it is `extreme`.
    fn sample(rng: &mut Rng, low: i128, high: i128, extreme: bool) -> Self;

    fn edge(rng: &mut Rng) -> Self {
        Self::sample(rng, 0, 1, true)
    }
}

macro_rules! sample_integers {
    ($($type:ty),*) => {$(
        impl Sample for $type {
            fn sample(rng: &mut Rng, low: i128, high: i128, extreme: bool) -> Self {
                match extreme {
                    true => [0, !0, Self::MIN, Self::MAX, (high + 1) as Self][rng.usize(0..5)],
                    false => (low + i128::from(rng.u64(0..=(high - low) as u64))) as Self,
                }
            }

            fn edge(rng: &mut Rng) -> Self {
                let near = match rng.u8(..8) {
                    0 => return Self::MIN,
                    1 => Self::MAX as i64,
                    2 => 0,
                    3 => [1, -1][rng.usize(..2)] << rng.u32(..Self::BITS),
                    _ => rng.i64(..) >> (64 - rng.u32(1..=Self::BITS)),
                };
                near.wrapping_add(rng.i64(-1..=1)) as Self
            }
        }
    )*};
}
sample_integers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

macro_rules! sample_floats {
    ($($type:ty),*) => {$(
        impl Sample for $type {
            fn sample(rng: &mut Rng, _: i128, _: i128, extreme: bool) -> Self {
                let extremes = [Self::NAN, Self::NEG_INFINITY, -0.0, 0.0, Self::MAX, Self::MIN_POSITIVE / 8.0];
                if extreme { extremes[rng.usize(0..extremes.len())] } else { (3.0 * rng.f64() - 1.5) as Self }
            }

            fn edge(rng: &mut Rng) -> Self {
                match rng.u8(..8) {
                    0 => Self::sample(rng, 0, 0, true),
                    // Not a signalling NaN, whose `min` and `max` differ between processors.
                    1 => Some(Self::from_bits(rng.u64(..) as _)).filter(|bits| !bits.is_nan()).unwrap_or(Self::INFINITY),
                    2 | 3 => i64::edge(rng) as Self,
                    4 => i16::edge(rng) as Self / 2.0,
                    _ => ((rng.f64() - 0.5) * 2f64.powi(rng.i32(-4..10))) as Self,
                }
            }
        }
    )*};
}
sample_floats!(f32, f64);

impl Sample for bool {
    fn sample(rng: &mut Rng, _: i128, _: i128, _: bool) -> Self {
        rng.bool()
    }
}

impl<T: Sample, const N: usize> Sample for [T; N] {
    fn sample(rng: &mut Rng, low: i128, high: i128, extreme: bool) -> Self {
        std::array::from_fn(|_| T::sample(rng, low, high, extreme))
    }
}

/// rustc reorders these fields.
#[derive(Clone, Copy, Debug, offload::Element)]
struct Padded {
    tag: u8,
    weight: f64,
    count: u16,
    speed: f32,
}

#[derive(Clone, Copy, Debug, offload::Element)]
#[repr(C)]
struct Ordered {
    low: i8,
    wide: i64,
    level: f32,
}

#[derive(Clone, Copy, Debug, offload::Element)]
struct Pair(f32, i32);

macro_rules! sample_structs {
    ($($type:ident { $($field:tt),* })*) => {$(
        impl Sample for $type {
            fn sample(rng: &mut Rng, low: i128, high: i128, extreme: bool) -> Self {
                Self { $($field: Sample::sample(rng, low, high, extreme)),* }
            }
        }
    )*};
}
sample_structs!(Padded { tag, weight, count, speed } Ordered { low, wide, level } Pair { 0, 1 });

/// What `main` knows about a program.
struct Entry {
    seed: u64,
    deep: bool,
    /// Without overflow checks, `0..n - 1` may never end when `n` is zero.
    wraps: bool,
    /// Compares the region with the plain loop, and tells whether they panicked.
    run: fn(&mut Case) -> bool,
}

/// Runs the programs whose seeds are the arguments, until one fails.
fn main() {
    for seed in std::env::args().skip(1) {
        run_cases(seed.parse().expect("a seed"));
        eprintln!("the program agrees");
        println!("the program agrees");
    }
}

/// Prints a line for each case that agreed.
fn run_cases(seed: u64) {
    let program = PROGRAMS.iter().find(|program| program.seed == seed).expect("a program with this seed");
    for (number, (sizes, inputs)) in CASES.into_iter().enumerate() {
        let sizes = if number == 0 && program.deep { DEEP_SIZES } else { sizes };
        if !(program.wraps && sizes.contains(&0)) {
            eprintln!("[n, m, p, steps] = {sizes:?}, {inputs:?} inputs");
            let panicked = (program.run)(&mut Case { sizes, inputs, rng: Rng::with_seed(seed ^ number as u64) });
            println!("{}", if panicked { "panicked" } else { "finished" });
        }
    }
}
