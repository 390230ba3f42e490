//! Draws the Mandelbrot set into `mandelbrot.png`.

use offload::offload;
use std::error::Error;
use std::fs::File;

/// One grey level for each pixel of a square picture.
pub fn render(side: usize) -> Vec<u8> {
    let mut pixels = vec![0; side * side];
    let scale = 3.0 / side as f64;
    offload! {
        for (row, line) in pixels.chunks_mut(side).enumerate() {
            for (column, pixel) in line.iter_mut().enumerate() {
                let c = (column as f64 * scale - 2.2, row as f64 * scale - 1.5);
                let (mut re, mut im, mut turns) = (0.0, 0.0, 0);
                while turns < u8::MAX && re * re + im * im <= 4.0 {
                    (re, im) = (re * re - im * im + c.0, 2.0 * re * im + c.1);
                    turns += 1;
                }
                *pixel = turns.wrapping_add(1).saturating_mul(8);
            }
        }
    }
    pixels
}

fn main() -> Result<(), Box<dyn Error>> {
    const SIDE: u32 = 4096;
    let encoder = png::Encoder::new(File::create("mandelbrot.png")?, SIDE, SIDE);
    Ok(encoder.write_header()?.write_image_data(&render(SIDE as usize))?)
}
