//! A tracer with an enum of surfaces and a recursion that constants end. Its three types need the derive.

use offload::offload;

#[derive(Clone, Copy, offload::Element)]
enum Surface {
    Matte(f64),
    Mirror { keep: f64, blur: f64 },
    Lamp,
}
#[derive(offload::Element)]
struct Disc {
    x: f64,
    y: f64,
    radius: f64,
    surface: Surface,
}
#[derive(offload::Element)]
struct Touch<'a> {
    range: f64,
    nx: f64,
    ny: f64,
    surface: &'a Surface,
}

#[offload::device]
fn draw(seed: &mut u64) -> f64 {
    *seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    (*seed >> 40) as f64 / 16_777_216.0 - 0.5
}

#[offload::device]
fn nearest<'a>(discs: &'a Vec<Disc>, [x, y, dx, dy]: [f64; 4]) -> Option<Touch<'a>> {
    let (mut found, mut limit) = (None, f64::MAX);
    for disc in discs {
        let (ox, oy, speed) = (x - disc.x, y - disc.y, dx * dx + dy * dy);
        let along = ox * dx + oy * dy;
        let range = (-along - (along * along - speed * (ox * ox + oy * oy - disc.radius * disc.radius)).sqrt()) / speed;
        if range > 1e-6 && range < limit {
            limit = range;
            found = Some(Touch {
                range,
                nx: (ox + range * dx) / disc.radius,
                ny: (oy + range * dy) / disc.radius,
                surface: &disc.surface,
            });
        }
    }
    found
}

#[offload::device]
fn glow(discs: &Vec<Disc>, ray: [f64; 4], left: usize, seed: &mut u64) -> f64 {
    let Some(touch) = nearest(discs, ray) else { return 0.1 };
    let (x, y, turn) =
        (ray[0] + touch.range * ray[2], ray[1] + touch.range * ray[3], 2.0 * (ray[2] * touch.nx + ray[3] * touch.ny));
    match touch.surface {
        _ if left == 0 => 0.0,
        Surface::Lamp => 1.0,
        Surface::Matte(keep) => {
            keep * glow(discs, [x, y, touch.nx + draw(seed), touch.ny + draw(seed)], left - 1, seed)
        }
        Surface::Mirror { keep, blur } => {
            keep * glow(
                discs,
                [x, y, ray[2] - turn * touch.nx + blur * draw(seed), ray[3] - turn * touch.ny],
                left - 1,
                seed,
            )
        }
    }
}

pub fn output() -> String {
    let kinds = [Surface::Matte(0.7), Surface::Mirror { keep: 0.9, blur: 0.1 }, Surface::Lamp];
    let discs: Vec<_> = (0..6)
        .map(|k| Disc { x: 4.0 * k as f64, y: (k * 7 % 5) as f64 * 4.0, radius: 2.5, surface: kinds[k % 3] })
        .collect();
    let mut picture = vec![0u8; 24 * 20];
    let bands: Vec<(usize, &mut [u8])> = picture.chunks_mut(24).enumerate().collect();
    offload! {
        bands.into_iter().for_each(|(row, band)| {
            for col in 0..24 {
                let (mut seed, mut halves) = ((row * 24 + col) as u64, vec![0.0; 2]);
                for shot in 0..4 {
                    let ray = [col as f64, row as f64, draw(&mut seed), draw(&mut seed)];
                    halves[shot % 2] += glow(&discs, ray, 4, &mut seed);
                }
                band[col] = (60.0 * (halves[0] + halves[1])) as u8;
            }
        });
    }
    format!("{picture:?}")
}
