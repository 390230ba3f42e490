//! Runs on random data, since several of PolyBench's own inputs hide faults.

use crate::suite::inputs;
use crate::suite::problem::Problem;
use crate::suite::reference::Dataset;
use support::Outcome;

const TIME_STEPS: usize = 3;

/// Around a tile's edge, and past two tiles.
const SIZES: [usize; 6] = [0, 1, 31, 32, 33, 67];

#[derive(Clone, Copy, Debug)]
pub enum Trial {
    /// Every size is this one.
    Square(usize),
    /// No two sizes are equal, so that one cannot stand in for another.
    Uneven,
    /// The array with this number lacks its last element, which some stencils never touch.
    OneShort(usize),
    /// The array with this number lacks its second half.
    Halved(usize),
}

impl Trial {
    /// The short ones come first, to show that the device is still used after a panic.
    pub fn all(kernel: &str) -> Vec<Self> {
        let arrays = 0..Self::Square(0).problem(kernel).arrays.len();
        let short = arrays.flat_map(|array| [Self::OneShort(array), Self::Halved(array)]);
        short.chain(SIZES.map(Self::Square)).chain([Self::Uneven]).collect()
    }

    pub fn must_use_the_device(self) -> bool {
        matches!(self, Self::Square(31..) | Self::Uneven)
    }

    pub fn outcome(self, kernel: &str) -> Outcome {
        let mut problem = self.problem(kernel);
        match self {
            Self::OneShort(array) => problem.arrays[array].shorten(|length| length - 1),
            Self::Halved(array) => problem.arrays[array].shorten(|length| length / 2),
            Self::Square(_) | Self::Uneven => {}
        }
        problem.outcome()
    }

    fn problem(self, kernel: &str) -> Problem {
        let size = |(position, &(name, _)): (usize, &(&str, usize))| match (name, self) {
            ("TSTEPS" | "TMAX", _) => TIME_STEPS,
            (_, Self::Square(size)) => size,
            (_, Self::Uneven) => 47 - 3 * position,
            (_, Self::OneShort(_) | Self::Halved(_)) => 33,
        };
        let sizes: Vec<usize> = Dataset::find(kernel, "MINI").sizes.iter().enumerate().map(size).collect();
        inputs::problem(kernel, &sizes).randomised(sizes.iter().sum::<usize>() as u64)
    }
}
