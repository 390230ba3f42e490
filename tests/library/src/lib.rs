//! Uses each of offload's macros. By itself it runs as written, and under an application with `loop-offload` it offloads.

use offload::offload;

/// A point with a weight.
#[derive(Clone, Copy, offload::Element)]
pub struct Mass {
    /// Along the line.
    pub position: f32,
    /// In any unit.
    pub weight: f32,
}

#[offload::device]
impl Mass {
    fn moment(&self) -> f32 {
        self.position * self.weight
    }
}

/// Writes the moment of each mass, times `scale`, to the place that `order` gives.
pub fn moments(masses: &[Mass], order: &[usize], scale: f32, moments: &mut [f32]) {
    let scaled = offload::closure!(|moment: f32| scale * moment);
    offload! {
        #![reassociate]
        #![allow(clippy::needless_range_loop)]
        #[independent]
        for at in 0..masses.len() {
            moments[order[at]] = scaled(masses[at].moment());
        }
    }
}

/// Calls [`moments`] on a few masses, and gives their sum.
pub fn example() -> f32 {
    let masses: Vec<Mass> = (0..64).map(|at| Mass { position: at as f32, weight: 2.0 }).collect();
    let (order, mut found) = (Vec::from_iter((0..64).rev()), [0.0; 64]);
    moments(&masses, &order, 0.5, &mut found);
    found.iter().sum()
}
