//! The electric potential of some charges on a grid, and its mean. `docs/porting.md` tells how this loop was ported.

#[derive(Clone, Copy, offload::Element)]
struct Charge {
    x: f32,
    y: f32,
    size: f32,
}

#[offload::device]
fn potential(charge: Charge, x: f32, y: f32) -> f32 {
    let (across, down) = (charge.x - x, charge.y - y);
    charge.size / (across * across + down * down + 1.0).sqrt()
}

fn fill(field: &mut [f32], width: usize, charges: &[Charge]) -> f32 {
    let mut total = 0.0;
    offload::offload! {
        for (y, row) in field.chunks_exact_mut(width).enumerate() {
            for (x, cell) in row.iter_mut().enumerate() {
                *cell = charges.iter().map(|&charge| potential(charge, x as f32, y as f32)).sum();
                total += *cell;
            }
        }
    }
    total / field.len() as f32
}

fn main() {
    let width = 1000;
    let charge = |number: u16| Charge { x: (number * 37 % 1000).into(), y: (number * 91 % 1000).into(), size: 1.0 };
    let (charges, mut field) = (Vec::from_iter((0..500).map(charge)), vec![0.0; width * width]);
    for _ in 0..4 {
        println!("The mean potential is {}.", fill(&mut field, width, &charges));
    }
}
