//! A fast Fourier transform in one region. The host doubles the width, and each stage's butterflies run in parallel.

use offload::offload;
use std::f64::consts::TAU;

/// A point of a signal, or a bin of its spectrum.
#[derive(Clone, Copy, Debug, offload::Element)]
pub struct Complex {
    re: f64,
    im: f64,
}

/// `signal` has 2 to the power of `stages` points. `roots` are the first half of that many roots of unity.
fn transform(signal: &[Complex], roots: &[Complex], stages: u32) -> Vec<Complex> {
    let (length, mut bins) = (signal.len(), signal.to_vec());
    offload! {
        for at in 0..length {
            bins[at] = signal[at.reverse_bits() >> (usize::BITS - stages)];
        }
        let mut half = 1;
        while half < length {
            let groups = length / (2 * half);
            for group in 0..groups {
                for k in 0..half {
                    let (low, high) = (group * 2 * half + k, group * 2 * half + half + k);
                    let (even, odd, root) = (bins[low], bins[high], roots[k * groups]);
                    let turned = Complex { re: root.re * odd.re - root.im * odd.im, im: root.re * odd.im + root.im * odd.re };
                    bins[low] = Complex { re: even.re + turned.re, im: even.im + turned.im };
                    bins[high] = Complex { re: even.re - turned.re, im: even.im - turned.im };
                }
            }
            half *= 2;
        }
    }
    bins
}

/// Of a loud tone with 50 periods, and a quiet one with 120.
pub fn spectrum(stages: u32) -> Vec<Complex> {
    let length = 1_usize << stages;
    let angle = |at: usize| TAU * at as f64 / length as f64;
    let sample = |at: usize| Complex { re: (50.0 * angle(at)).sin() + 0.3 * (120.0 * angle(at)).cos(), im: 0.0 };
    let root = |at: usize| Complex { re: angle(at).cos(), im: -angle(at).sin() };
    transform(&(0..length).map(sample).collect::<Vec<_>>(), &(0..length / 2).map(root).collect::<Vec<_>>(), stages)
}

/// The number of the strongest bin, below the mirror image.
pub fn loudest(bins: &[Complex]) -> usize {
    let strength = |at: usize| bins[at].re.hypot(bins[at].im);
    (0..bins.len() / 2).max_by(|&first, &second| strength(first).total_cmp(&strength(second))).unwrap_or(0)
}

fn main() {
    println!("the loudest tone has {} periods", loudest(&spectrum(22)));
}
