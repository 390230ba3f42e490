//! Resampling by a `Vec` of structs that borrow their taps. `Footprint` needs the derive.

use super::noise;
use offload::offload;

#[derive(Clone, Copy, Debug, offload::Element)]
struct Colour([u8; 3]);
#[derive(Clone, Copy, offload::Element)]
struct Footprint<'a> {
    first: u32,
    taps: &'a [i16],
}

const SATURATE: [u8; 512] = {
    let (mut table, mut k) = ([0; 512], 128);
    while k < 512 {
        table[k] = if k < 384 { (k - 128) as u8 } else { 255 };
        k += 1;
    }
    table
};

fn shrink(wide: &[Colour], narrow: &mut [Colour], width: usize, prints: &[Footprint], shift: u8) {
    let (lines_in, lines_out) = (wide.chunks_exact(width), narrow.chunks_exact_mut(prints.len()));
    offload! {
        for (line_out, line_in) in lines_out.zip(lines_in) {
            for (&print, colour) in prints.iter().zip(line_out.iter_mut()) {
                let mut totals = [1 << (shift - 1); 3];
                for (&tap, seen) in print.taps.iter().zip(&line_in[print.first as usize..]) {
                    for (band, total) in totals.iter_mut().enumerate() {
                        *total += seen.0[band] as i32 * tap as i32;
                    }
                }
                for (band, total) in totals.iter().copied().enumerate() {
                    colour.0[band] = SATURATE[(128 + (total >> shift)) as usize];
                }
            }
        }
    }
}

pub fn output() -> String {
    let wide: Vec<Colour> = (0..48 * 20).map(|i| Colour([0, 1, 2].map(|b| (255.0 * noise(3 * i + b)) as u8))).collect();
    let bank: [i16; 7] = [-16, 144, 144, -16, 64, 128, 64];
    let prints: Vec<_> =
        (0..22).map(|x| Footprint { first: 2 * x, taps: if x % 2 == 0 { &bank[..4] } else { &bank[4..] } }).collect();
    let mut narrow = vec![Colour([0; 3]); 22 * 20];
    shrink(&wide, &mut narrow, 48, &prints, 8);
    format!("{narrow:?}")
}
