//! Judges what the kernels left against what the block as written left.

use offload_descriptor::OuterId;
use offload_jit::{Const, Precision};

use crate::bind::{Array, Contents, Snapshot};
use crate::report::Verdict;
use crate::settings::Target;

/// How two numbers with different bits stand to each other.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Gap {
    /// Rust leaves the choice between them open.
    Open,
    /// Their distance over the larger magnitude.
    Error(f64),
    Wrong,
}

fn gap(numbers: [Const; 2], precision: Precision) -> Gap {
    let is_float = numbers[0].ty.is_float();
    let [x, y] = numbers.map(|number| if is_float { number.as_f64() } else { number.as_integer() as f64 });
    match precision {
        _ if x.is_nan() && y.is_nan() => Gap::Open,
        Precision::ExactButForZeros | Precision::Approximate if is_float && x == y => Gap::Open,
        Precision::Approximate if x.is_finite() && y.is_finite() && (x, y) != (0.0, 0.0) => {
            let scale = x.abs().max(y.abs());
            Gap::Error((x / scale - y / scale).abs())
        }
        _ => Gap::Wrong,
    }
}

/// `name` words a place, given its outer and what follows that. What only one snapshot has is not compared.
pub(super) fn compare(
    [offloaded, plain]: [&Snapshot; 2],
    target: Target,
    precision: Precision,
    name: impl Fn(OuterId, &str) -> String,
) -> Verdict {
    let mut tally = Tally { target, precision, first_wrong: None, wrong: 0, largest: None };
    for (outer, own) in offloaded {
        let name = |suffix: &str| name(*outer, suffix);
        match (own, plain.iter().find(|(other, _)| other == outer).map(|(_, contents)| contents)) {
            (Contents::Arrays(own), Some(Contents::Arrays(theirs))) => {
                for array in own {
                    if let Some(twin) = theirs.iter().find(|other| other.is_twin_of(array)) {
                        tally.arrays([array, twin], &name);
                    }
                }
            }
            (Contents::Arrays(_), Some(Contents::Unassigned)) => {
                tally.add_wrong(|| contrast(target, &name(""), ["is assigned", "not"]));
            }
            (Contents::Unassigned, Some(Contents::Arrays(_))) => {
                tally.add_wrong(|| contrast(target, &name(""), ["is not assigned", "is"]));
            }
            (Contents::Unassigned, Some(Contents::Unassigned)) | (_, None) => {}
        }
    }
    tally.verdict()
}

fn contrast(target: Target, place: &str, [offloaded, plain]: [&str; 2]) -> String {
    format!("{place} {offloaded} on {}, but {plain} as written", target.name())
}

struct Tally {
    target: Target,
    precision: Precision,
    first_wrong: Option<String>,
    wrong: u64,
    largest: Option<(f64, String)>,
}

impl Tally {
    fn add_wrong(&mut self, words: impl FnOnce() -> String) {
        self.first_wrong.get_or_insert_with(words);
        self.wrong += 1;
    }

    fn arrays(&mut self, [offloaded, plain]: [&Array; 2], name: &dyn Fn(&str) -> String) {
        let target = self.target;
        if !offloaded.has_shape_of(plain) {
            let shapes = match (&offloaded.extents[..], &plain.extents[..]) {
                ([own], [theirs]) => [format!("has {own} elements"), theirs.to_string()],
                (own, theirs) if own == theirs => ["has rows of some lengths".into(), "of others".into()],
                (own, theirs) => [format!("has the shape {own:?}"), format!("{theirs:?}")],
            };
            return self.add_wrong(|| contrast(target, &name(&offloaded.fields), [&shapes[0], &shapes[1]]));
        }
        offloaded.for_each_difference(plain, &mut |position, numbers| {
            let words = || {
                contrast(target, &name(&position.suffix()), [&format!("is {}", numbers[0]), &numbers[1].to_string()])
            };
            match gap(numbers, self.precision) {
                Gap::Wrong => self.add_wrong(words),
                Gap::Error(error) if self.largest.as_ref().is_none_or(|(largest, _)| error > *largest) => {
                    self.largest = Some((error, words()));
                }
                Gap::Error(_) | Gap::Open => {}
            }
        });
    }

    fn verdict(self) -> Verdict {
        match (self.first_wrong, self.largest) {
            (Some(first), _) if self.wrong > 1 => {
                Verdict::Different(format!("{first} (the first of {} differences)", self.wrong))
            }
            (Some(only), _) => Verdict::Different(only),
            (None, Some((largest_error, place))) => Verdict::Close { largest_error, place },
            (None, None) => Verdict::Same,
        }
    }
}

#[cfg(test)]
mod tests {
    use offload_jit::Scalar;

    use super::*;

    fn gaps(x: impl Into<Const>, y: impl Into<Const>) -> [Gap; 3] {
        let numbers = [x.into(), y.into()];
        [Precision::Exact, Precision::ExactButForZeros, Precision::Approximate].map(|precision| gap(numbers, precision))
    }

    #[test]
    fn only_what_rust_leaves_open_may_differ() {
        use Gap::{Error, Open, Wrong};
        assert_eq!(gaps(f32::NAN, -f32::NAN), [Open; 3]);
        assert_eq!(gaps(0.0_f64, -0.0_f64), [Wrong, Open, Open]);
        assert_eq!(gaps(3.0_f32, 4.0_f32), [Wrong, Wrong, Error(0.25)]);
        assert_eq!(gaps(f64::MAX, -f64::MAX), [Wrong, Wrong, Error(2.0)]);
        assert_eq!(gaps(f32::NAN, 1.0_f32), [Wrong; 3]);
        assert_eq!(gaps(f64::INFINITY, f64::MAX), [Wrong; 3]);
        // No `f64` tells these two apart.
        let [even, odd] = [1 << 60, (1 << 60) + 1].map(|bits| Const::from_bits(Scalar::U64, bits));
        assert_eq!(gaps(even, odd), [Wrong, Wrong, Error(0.0)]);
    }
}
