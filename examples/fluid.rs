//! A drop falls into shallow water. The fields are double-buffered, and stay on the device for all the steps.

use offload::offload;
use std::mem::swap;

const GRAVITY: f32 = 0.2;
const DRAG: f32 = 0.999;

/// The depth of the water in a square basin.
pub fn ripple(side: usize, steps: usize) -> Vec<f32> {
    let (mut depth, mut flow) = (vec![1.0_f32; side * side], vec![(0.0_f32, 0.0_f32); side * side]);
    depth[side / 2 * side + side / 2] += 0.5;
    let (mut next_depth, mut next_flow) = (depth.clone(), flow.clone());
    offload! {
        for _ in 0..steps {
            for y in 1..side - 1 {
                for x in 1..side - 1 {
                    let at = y * side + x;
                    let (east, south) = flow[at];
                    let slope = (depth[at + 1] - depth[at], depth[at + side] - depth[at]);
                    next_flow[at] = (DRAG * east - GRAVITY * slope.0, DRAG * south - GRAVITY * slope.1);
                }
            }
            swap(&mut flow, &mut next_flow);
            for y in 1..side - 1 {
                for x in 1..side - 1 {
                    let at = y * side + x;
                    let outflow = flow[at].0 - flow[at - 1].0 + flow[at].1 - flow[at - side].1;
                    next_depth[at] = depth[at] * (1.0 - outflow);
                }
            }
            swap(&mut depth, &mut next_depth);
        }
    }
    depth
}

fn main() {
    println!("the highest wave is {}", ripple(1024, 500).into_iter().fold(0.0, f32::max));
}
