//! A kernel at one size, from PolyBench or from the small kernels.

use crate::suite::problem::Problem;
use crate::suite::reference::Dataset;
use crate::{flops, micro};
use serde::{Deserialize, Serialize};

pub const DATASETS: [&str; 4] = ["MINI", "SMALL", "MEDIUM", "LARGE"];

#[derive(Clone, Serialize, Deserialize)]
pub struct Case {
    pub name: String,
    pub dataset: String,
}

pub struct Instance {
    pub problem: Problem,
    pub outputs: &'static str,
    pub flops: f64,
}

impl Case {
    pub fn is_polybench(&self) -> bool {
        !micro::NAMES.contains(&&*self.name)
    }

    pub fn smallest(&self) -> Self {
        Self { dataset: DATASETS[0].into(), ..self.clone() }
    }

    /// The hash of what the C original computes.
    pub fn reference(&self) -> Option<&'static str> {
        self.is_polybench().then(|| Dataset::find(&self.name, &self.dataset).hash)
    }

    pub fn instance(&self, with_rayon: bool) -> Instance {
        if !self.is_polybench() {
            return micro::instance(&self.name, micro::side(&self.dataset), with_rayon);
        }
        let dataset = Dataset::find(&self.name, &self.dataset);
        Instance { problem: dataset.problem(), outputs: dataset.outputs, flops: flops::of(&dataset) }
    }
}
