//! Traces light through a few spheres, and writes `spheres.png`: `cargo run --release --features glam,rand --example path_tracer`.
//!
//! Each pixel seeds a generator of its own, so the picture is the same on every target.

use glam::Vec3;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use scene::{Material, Ray, Sphere, light};

#[offload::device]
mod scene {
    use super::*;

    const MAX_BOUNCES: usize = 8;
    /// A ray does not hit what is nearer than this, such as the surface that it has just left.
    const NEAR: f32 = 1e-3;

    #[derive(Clone, Copy)]
    pub enum Material {
        Matte(Vec3),
        Metal { tint: Vec3, blur: f32 },
        Glass { index: f32 },
        Lamp(Vec3),
    }

    pub struct Sphere {
        pub centre: Vec3,
        pub radius: f32,
        pub material: Material,
    }

    /// The direction has a length of one.
    pub struct Ray {
        pub origin: Vec3,
        pub direction: Vec3,
    }

    impl Sphere {
        fn distance_along(&self, ray: &Ray) -> Option<f32> {
            let towards = self.centre - ray.origin;
            let middle = towards.dot(ray.direction);
            let half_chord = (self.radius * self.radius - towards.length_squared() + middle * middle).sqrt();
            [middle - half_chord, middle + half_chord].into_iter().find(|&distance| distance > NEAR)
        }
    }

    fn random_direction(rng: &mut impl Rng) -> Vec3 {
        loop {
            let point = Vec3::new(rng.random(), rng.random(), rng.random()) * 2.0 - 1.0;
            if (NEAR..1.0).contains(&point.length_squared()) {
                return point.normalize();
            }
        }
    }

    /// Glass reflects more of the light that grazes it, by Schlick's rule.
    fn through_glass(direction: Vec3, outwards: Vec3, index: f32, rng: &mut impl Rng) -> Vec3 {
        let (normal, ratio) = if direction.dot(outwards) < 0.0 { (outwards, 1.0 / index) } else { (-outwards, index) };
        let cosine = -direction.dot(normal);
        let (inside, head_on) =
            (1.0 - ratio * ratio * (1.0 - cosine * cosine), ((1.0 - ratio) / (1.0 + ratio)).powi(2));
        if inside < 0.0 || rng.random::<f32>() < head_on + (1.0 - head_on) * (1.0 - cosine).powi(5) {
            return direction.reflect(normal);
        }
        direction * ratio + normal * (ratio * cosine - inside.sqrt())
    }

    pub fn light(spheres: &[Sphere], mut ray: Ray, rng: &mut impl Rng) -> Vec3 {
        let mut filter = Vec3::ONE;
        for _ in 0..MAX_BOUNCES {
            let hits = spheres.iter().filter_map(|sphere| Some((sphere.distance_along(&ray)?, sphere)));
            let Some((distance, sphere)) = hits.min_by(|one, other| one.0.total_cmp(&other.0)) else {
                return filter * Vec3::splat(0.7).lerp(Vec3::new(0.25, 0.4, 0.7), ray.direction.y.abs());
            };
            let origin = ray.origin + ray.direction * distance;
            let normal = (origin - sphere.centre) / sphere.radius;
            let (tint, direction) = match sphere.material {
                Material::Lamp(glow) => return filter * glow,
                Material::Matte(tint) => (tint, normal + random_direction(rng)),
                Material::Metal { tint, blur } => (tint, ray.direction.reflect(normal) + blur * random_direction(rng)),
                Material::Glass { index } => (Vec3::ONE, through_glass(ray.direction, normal, index, rng)),
            };
            filter *= tint;
            ray = Ray { origin, direction: direction.normalize_or_zero() };
        }
        Vec3::ZERO
    }
}

/// The pixels, row by row.
pub fn render(width: usize, height: usize, samples: usize) -> Vec<[u8; 3]> {
    let sphere = |centre: [f32; 3], radius, material| Sphere { centre: centre.into(), radius, material };
    let spheres = vec![
        sphere([0.0, -100.6, -3.0], 100.0, Material::Matte(Vec3::splat(0.55))),
        sphere([0.0, 0.0, -3.4], 0.6, Material::Matte(Vec3::new(0.8, 0.2, 0.15))),
        sphere([1.3, 0.0, -3.2], 0.6, Material::Metal { tint: Vec3::new(0.9, 0.8, 0.5), blur: 0.1 }),
        sphere([-1.25, 0.0, -3.0], 0.6, Material::Glass { index: 1.5 }),
        sphere([0.5, -0.42, -2.3], 0.18, Material::Lamp(Vec3::new(6.0, 5.0, 3.0))),
    ];
    let mut pixels = vec![[0; 3]; width * height];
    offload::offload! {
        for (at, pixel) in pixels.iter_mut().enumerate() {
            let (mut rng, mut total) = (SmallRng::seed_from_u64(at as u64), Vec3::ZERO);
            for _ in 0..samples {
                let across = ((at % width) as f32 + rng.random::<f32>() - width as f32 / 2.0) / height as f32;
                let down = ((at / width) as f32 + rng.random::<f32>()) / height as f32;
                let direction = Vec3::new(across, 0.4 - down, -1.1).normalize();
                total += light(&spheres, Ray { origin: Vec3::new(0.0, 0.3, 0.0), direction }, &mut rng);
            }
            *pixel = [total.x, total.y, total.z].map(|sum| (255.0 * (sum / samples as f32).sqrt()) as u8);
        }
    }
    pixels
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (width, height) = (640, 360);
    let mut encoder = png::Encoder::new(std::fs::File::create("spheres.png")?, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(render(width, height, 128).as_flattened())?;
    println!("Wrote spheres.png.");
    Ok(())
}
