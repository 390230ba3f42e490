//! k-means clustering of points that are rows of a `Vec<Vec<f64>>`.

use offload::offload;

#[offload::device]
fn distance(from: &[f64], to: &[f64]) -> f64 {
    from.iter().zip(to).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// The number of the nearest centre, for each point.
fn assign(points: &[Vec<f64>], centres: &[Vec<f64>]) -> Vec<usize> {
    offload! {
        points
            .iter()
            .map(|point| {
                let distances = centres.iter().map(|centre| distance(point, centre)).enumerate();
                distances.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(nearest, _)| nearest)
            })
            .collect()
    }
}

/// The centres of `clusters` clouds of points in eight dimensions.
pub fn cluster(count: usize, clusters: usize, rounds: usize) -> Vec<Vec<f64>> {
    let point = |number: usize| {
        (0..8).map(|axis| (number % clusters) as f64 + (number as f64 * (axis as f64 + 0.5)).sin()).collect()
    };
    let points: Vec<Vec<f64>> = (0..count).map(point).collect();
    let mut centres = points[..clusters].to_vec();
    for _ in 0..rounds {
        let labels = assign(&points, &centres);
        for (label, centre) in centres.iter_mut().enumerate() {
            let members: Vec<_> = points.iter().zip(&labels).filter(|&(_, &own)| own == label).collect();
            for (axis, mean) in centre.iter_mut().enumerate() {
                *mean = members.iter().map(|(point, _)| point[axis]).sum::<f64>() / members.len().max(1) as f64;
            }
        }
    }
    centres
}

fn main() {
    println!("{:.2?}", cluster(500_000, 32, 10).iter().map(|centre| centre[0]).collect::<Vec<_>>());
}
