//! A product whose entries come from a function parameter. The closure needs `closure!`.

use offload::offload;

#[offload::device]
fn entry(row: usize, cols: [usize; 2]) -> [f64; 2] {
    [(row * 3 + cols[0] * cols[0] + 1) as f64, (row * 3 + cols[1] * cols[1] + 1) as f64]
}

#[offload::device]
fn gather(total: &mut f64, pair: (f64, f64), under: [f64; 2]) {
    *total += pair.0 / under[0] + pair.1 / under[1];
}

fn apply<F: Fn(usize, [usize; 2]) -> [f64; 2]>(from: &[(f64, f64)], to: &mut [(f64, f64)], weights: F) {
    offload! {
        to.iter_mut().enumerate().for_each(|(r, place)| {
            let (mut even, mut odd) = (0.0, 0.0);
            for (c, pair) in from.iter().enumerate() {
                let c = [2 * c, 2 * c + 1];
                gather(&mut even, *pair, weights(2 * r, c));
                gather(&mut odd, *pair, weights(2 * r + 1, c));
            }
            *place = (even, odd);
        });
    }
}

pub fn output() -> String {
    let (mut a, mut b) = (vec![(1.0, 1.0); 48], vec![(0.0, 0.0); 48]);
    for _ in 0..3 {
        apply(&a, &mut b, entry);
        apply(&b, &mut a, offload::closure!(|row, cols| entry(row + 1, [cols[1], cols[0]])));
    }
    format!("{a:?}")
}
