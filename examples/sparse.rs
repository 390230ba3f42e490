//! A matrix in compressed sparse rows, times a vector.

use offload::offload;

struct Sparse {
    row_starts: Vec<usize>,
    columns: Vec<usize>,
    values: Vec<f64>,
}

impl Sparse {
    /// The second difference on a line of points.
    fn laplacian(size: usize) -> Self {
        let mut matrix = Self { row_starts: vec![0], columns: Vec::new(), values: Vec::new() };
        for row in 0..size {
            for column in row.saturating_sub(1)..size.min(row + 2) {
                matrix.columns.push(column);
                matrix.values.push(if column == row { -2.0 } else { 1.0 });
            }
            matrix.row_starts.push(matrix.values.len());
        }
        matrix
    }

    fn times(&self, x: &[f64]) -> Vec<f64> {
        offload! {
            self.row_starts
                .windows(2)
                .map(|row| (row[0]..row[1]).map(|entry| self.values[entry] * x[self.columns[entry]]).sum::<f64>())
                .collect()
        }
    }
}

/// The second difference of the squares: 2, but for the ends.
pub fn curvature(size: usize) -> Vec<f64> {
    let squares: Vec<f64> = (0..size).map(|at| (at * at) as f64).collect();
    Sparse::laplacian(size).times(&squares)
}

fn main() {
    println!("{:?}", &curvature(1 << 22)[..5]);
}
