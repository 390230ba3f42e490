#![forbid(unsafe_code)]
#![deny(warnings)]

use offload::offload;

#[derive(Clone, Copy, offload::Element)]
struct Level(f32);

#[offload::device]
fn raised(level: &Level) -> Level {
    Level(level.0 + 1.0)
}

fn main() {
    let mut levels = vec![Level(0.0); 9];
    let total: f32 = offload! {
        for level in &mut levels {
            assert!(level.0 >= 0.0);
            *level = raised(level);
        }
        levels.iter().map(|level| level.0.abs()).sum()
    };
    assert_eq!(total, 9.0);
}
