//! The image crate's buffers and pixels.

use crate::capture::layout::{Form, Layout, Located, Strided};
use crate::capture::records::field;
use crate::capture::resolution::classified;
use crate::capture::shape::{Full, Level, Shape};
use image::{ImageBuffer, Luma, LumaA, Pixel, Rgb, Rgba};
use offload_jit::{Class, Flavour, Grid, Nominal};

macro_rules! pixels {
    ($($pixel:ident: $channels:literal),*) => {$(
        // SAFETY: a pixel is a transparent wrapper of its channels.
        unsafe impl<T: Shape<Full>> Shape<Full> for $pixel<T> {
            fn layout() -> Layout {
                let facts = Nominal {
                    is_complete: true,
                    has_plain_clone: true,
                    inner_field: Some("0".into()),
                    has_plain_equality: true,
                    ..Nominal::default()
                };
                let channels = field::<Full, [T; $channels]>("0", 0);
                Layout::named::<Self>(size_of::<Self>(), vec![channels], facts).made_by(&Self)
            }
        }
    )*};
}

classified!([P: Pixel] ImageBuffer<P, Vec<P::Subpixel>> => Class::Grid,);

pixels!(Luma: 1, LumaA: 2, Rgb: 3, Rgba: 4);

// SAFETY: the rows follow one another in the vector, and `find` checks that it holds them all.
unsafe impl<L: Level, P: Pixel + Shape<Full>> Shape<L> for ImageBuffer<P, Vec<P::Subpixel>> {
    fn layout() -> Layout {
        let find = |at: Located| {
            // SAFETY: a `FindElements` is given a live value.
            let image = unsafe { &*at.address.cast::<Self>() };
            let (width, height, channels) = (image.width() as usize, image.height() as usize, image.as_raw());
            let is_packed = size_of::<P>() == usize::from(P::CHANNEL_COUNT) * size_of::<P::Subpixel>();
            (is_packed && width.checked_mul(height)?.checked_mul(size_of::<P>())? <= size_of_val(&channels[..])).then(
                || Strided {
                    address: channels.as_ptr().cast_mut().cast(),
                    extents: [height, width, 0, 0],
                    strides: [width as isize, 1, 0, 0],
                    is_writable: true,
                },
            )
        };
        let grid = Grid { flavour: Flavour::Image, rank: 2, owns_elements: true };
        Layout {
            size: size_of::<Self>(),
            form: Form::Grid { grid, element: <P as Shape<Full>>::layout().into(), find, make: Some(make::<P>) },
        }
    }
}

/// # Safety
/// As `MakeGrid` says, for an image of these pixels.
unsafe fn make<P: Pixel>(room: *mut u8, extents: &[usize], first: *const u8) {
    let mut image = ImageBuffer::<P, Vec<P::Subpixel>>::new(extents[1] as u32, extents[0] as u32);
    // SAFETY: the caller's promise.
    unsafe {
        image.pixels_mut().enumerate().for_each(|(at, pixel)| *pixel = first.cast::<P>().add(at).read_unaligned());
        room.cast::<ImageBuffer<P, Vec<P::Subpixel>>>().write(image);
    }
}
