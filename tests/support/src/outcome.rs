//! Compares what two runs of one loop did.

use crate::Panic;
use serde::{Deserialize, Serialize};
use std::fmt::Debug;

/// How a loop ended and what it left behind.
///
/// Values are kept as their `Debug` text. It serves every type, tells any two floats with different bits apart, and
/// gives all NaNs one spelling, just as Rust leaves their sign and payload open.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    /// The panic, if there was one.
    pub panic: Option<Panic>,
    values: Vec<(String, String)>,
}

impl Outcome {
    /// From the result of [`catch`](crate::catch) and the named variables afterwards.
    pub fn new<T: Debug>(result: &Result<T, Panic>, variables: &[(&str, &dyn Debug)]) -> Self {
        let value = result.as_ref().ok();
        let values = variables.iter().copied().chain([("the region's value", &value as &dyn Debug)]);
        Self {
            panic: result.as_ref().err().cloned(),
            values: values.map(|(name, value)| (name.into(), format!("{value:?}"))).collect(),
        }
    }

    /// Whether any value is a NaN or an infinity, which would hide a wrong result.
    pub fn has_non_finite(&self) -> bool {
        self.values.iter().any(|(_, text)| text.contains("NaN") || text.contains("inf"))
    }

    /// The first way in which this outcome is not that of the `plain` loop.
    pub fn difference_from(&self, plain: &Self) -> Option<String> {
        if self.panic != plain.panic {
            return Some(format!("the panic is {:?}, but the plain loop's is {:?}", self.panic, plain.panic));
        }
        let ((name, actual), (_, expected)) = self.values.iter().zip(&plain.values).find(|(a, b)| a != b)?;
        // The last item holds the closing bracket, so lists of different lengths differ in an item too.
        let mut wrong = actual.split(", ").zip(expected.split(", ")).enumerate().filter(|(_, (a, b))| a != b);
        let (index, (actual, expected)) = wrong.next().unwrap_or((0, (actual, expected)));
        let others = wrong.count();
        Some(format!("item {index} of {name} is {actual}, but the plain loop's is {expected} ({others} more differ)"))
    }

    /// Fails unless this is the outcome of the `plain` loop.
    #[track_caller]
    pub fn assert_matches(&self, plain: &Self) {
        if let Some(difference) = self.difference_from(plain) {
            panic!("{difference}");
        }
    }
}

/// Runs a body as a plain block and as a region, and fails unless value, panic and listed variables agree.
///
/// `compare!([a, b] #![option] { body })` lists the variables that the body changes; they must be `mut`, `Clone` and
/// `Debug`. The plain block works on clones. The result is the region's value, or its [`Panic`].
#[macro_export]
macro_rules! compare {
    ([$($changed:ident),* $(,)?] $(#![$($option:tt)*])* { $($body:tt)* }) => {{
        let plain = {
            $(#[allow(unused_mut)] let mut $changed = ::core::clone::Clone::clone(&$changed);)*
            let result = $crate::catch(|| { $($body)* });
            $crate::Outcome::new(&result, &[$((stringify!($changed), &$changed)),*])
        };
        let result = $crate::catch(|| ::offload::offload! { $(#![$($option)*])* $($body)* });
        $crate::Outcome::new(&result, &[$((stringify!($changed), &$changed)),*]).assert_matches(&plain);
        result
    }};
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catch;

    fn leaving(values: &[f32]) -> Outcome {
        Outcome::new(&Ok(()), &[("x", &values)])
    }

    #[test]
    fn every_bit_counts_except_those_of_a_nan() {
        let plain = leaving(&[f32::NAN, 0.0, 1.0]);
        assert_eq!(leaving(&[-f32::NAN, 0.0, 1.0]).difference_from(&plain), None);
        let difference = leaving(&[f32::NAN, -0.0, 1.0_f32.next_up()]).difference_from(&plain).unwrap();
        assert_eq!(difference, "item 1 of x is -0.0, but the plain loop's is 0.0 (1 more differ)");
        assert!(leaving(&[f32::NAN, 0.0]).difference_from(&plain).is_some());
    }

    #[test]
    fn panics_differ_by_message_and_by_place() {
        let here = |index: usize| Outcome::new(&catch(|| [1, 2][index]), &[]);
        let there = |index: usize| Outcome::new(&catch(|| [1, 2][index]), &[]);
        assert_eq!(here(2).difference_from(&here(2)), None);
        for other in [here(0), here(3), there(2)] {
            assert!(other.difference_from(&here(2)).is_some());
        }
        assert!(here(0).difference_from(&here(1)).is_some());
    }
}
