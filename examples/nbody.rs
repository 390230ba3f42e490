//! Gravity between all pairs of bodies, on structs with their own operators.

use offload::offload;
use std::ops::{AddAssign, Mul, Sub};

#[derive(Clone, Copy, offload::Element)]
struct Vector([f32; 3]);

#[offload::device]
impl Vector {
    fn length_squared(self) -> f32 {
        self.0.iter().map(|part| part * part).sum()
    }
}

#[offload::device]
impl Sub for Vector {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self([0, 1, 2].map(|axis| self.0[axis] - other.0[axis]))
    }
}

#[offload::device]
impl Mul<f32> for Vector {
    type Output = Self;
    fn mul(self, factor: f32) -> Self {
        Self(self.0.map(|part| part * factor))
    }
}

#[offload::device]
impl AddAssign for Vector {
    fn add_assign(&mut self, other: Self) {
        *self = Self([0, 1, 2].map(|axis| self.0[axis] + other.0[axis]));
    }
}

#[derive(Clone, Copy, offload::Element)]
struct Body {
    position: Vector,
    velocity: Vector,
}

const STEP: f32 = 0.01;
const SOFTENING: f32 = 0.05;

/// Lets a ring of bodies fall in on itself, and gives its mean radius.
pub fn simulate(count: usize, steps: usize) -> f32 {
    let on_ring = |angle: f32| Body { position: Vector([angle.cos(), angle.sin(), 0.0]), velocity: Vector([0.0; 3]) };
    let mut bodies: Vec<Body> = (0..count).map(|number| on_ring(number as f32)).collect();
    let mass = 1.0 / count as f32;
    offload! {
        for _ in 0..steps {
            for i in 0..count {
                let mut pull = Vector([0.0; 3]);
                for other in &bodies {
                    let offset = other.position - bodies[i].position;
                    let square = offset.length_squared() + SOFTENING;
                    pull += offset * (mass / (square * square.sqrt()));
                }
                bodies[i].velocity += pull * STEP;
            }
            for body in &mut bodies {
                body.position += body.velocity * STEP;
            }
        }
    }
    bodies.iter().map(|body| body.position.length_squared().sqrt() * mass).sum()
}

fn main() {
    println!("the ring's radius is now {}", simulate(8192, 50));
}
