//! Heat spreads over a grid type that has its own accessors.

use offload::offload;

#[derive(Clone)]
struct Grid {
    side: usize,
    cells: Vec<f32>,
}

#[offload::device]
impl Grid {
    fn index(&self, x: usize, y: usize) -> usize {
        y * self.side + x
    }

    fn get(&self, x: usize, y: usize) -> f32 {
        self.cells[self.index(x, y)]
    }

    fn set(&mut self, x: usize, y: usize, value: f32) {
        let index = self.index(x, y);
        self.cells[index] = value;
    }
}

/// The temperatures of a plate whose first row is kept hot.
pub fn spread(side: usize, steps: usize) -> Vec<f32> {
    let mut now = Grid { side, cells: vec![0.0; side * side] };
    now.cells[..side].fill(100.0);
    let mut next = now.clone();
    offload! {
        for _ in 0..steps {
            for y in 1..side - 1 {
                for x in 1..side - 1 {
                    let around = now.get(x - 1, y) + now.get(x + 1, y) + now.get(x, y - 1) + now.get(x, y + 1);
                    next.set(x, y, 0.25 * around);
                }
            }
            std::mem::swap(&mut now, &mut next);
        }
    }
    now.cells
}

fn main() {
    println!("ten rows in, it is {} degrees", spread(1024, 1000)[10 * 1024 + 512]);
}
