//! Reads, writes and draws RGBA pictures.

use png::{ColorType, Decoder, Encoder, Transformations};
use std::error::Error;
use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::Path;

pub struct Picture {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<[u8; 4]>,
}

impl Picture {
    /// Ripples from two stones, for when the user names no picture.
    pub fn ripples(width: usize, height: usize) -> Self {
        let pixel = |at: usize| {
            let (x, y) = ((at % width) as f32 / height as f32, (at / width) as f32 / height as f32);
            let wave = |from_x: f32, from_y: f32| (60.0 * (x - from_x).hypot(y - from_y)).sin();
            let level = 0.6 + 0.15 * (wave(0.4, 0.4) + wave(1.0, 0.7));
            [(level * 160.0 * x) as u8, (level * (220.0 - 80.0 * y)) as u8, (level * 255.0) as u8, u8::MAX]
        };
        Self { width, height, pixels: (0..width * height).map(pixel).collect() }
    }

    pub fn read(path: &Path) -> Result<Self, Box<dyn Error>> {
        let mut decoder = Decoder::new(BufReader::new(File::open(path)?));
        decoder.set_transformations(Transformations::ALPHA | Transformations::STRIP_16);
        let mut reader = decoder.read_info()?;
        let mut bytes = vec![0; reader.output_buffer_size().ok_or("the picture is too large")?];
        let frame = reader.next_frame(&mut bytes)?;
        let bytes = &bytes[..frame.buffer_size()];
        let pixels = match frame.color_type {
            ColorType::Rgba => bytes.as_chunks().0.to_vec(),
            ColorType::GrayscaleAlpha => bytes.as_chunks().0.iter().map(|&[y, alpha]| [y, y, y, alpha]).collect(),
            other => return Err(format!("{other:?} pixels are not supported").into()),
        };
        Ok(Self { width: frame.width as usize, height: frame.height as usize, pixels })
    }

    pub fn write(&self, path: &Path) -> Result<(), Box<dyn Error>> {
        let mut encoder = Encoder::new(BufWriter::new(File::create(path)?), self.width as u32, self.height as u32);
        encoder.set_color(ColorType::Rgba);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        Ok(writer.finish()?)
    }
}
