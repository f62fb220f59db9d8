//! Fits a picture into a reply. Clients reject large images, and some then reject the whole
//! conversation.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageFormat, RgbaImage, imageops};
use imagesize::ImageType;

const LONGEST_SIDE: u32 = 2000;
/// A picture is not shrunk further than this to save bytes.
const SMALLEST_USEFUL_SIDE: u32 = 128;
const JPEG_QUALITY: u8 = 80;

#[derive(Debug)]
pub(super) struct Picture {
    pub mime_type: &'static str,
    pub bytes: Vec<u8>,
}

/// The MIME type of a picture that clients take as it is. This goes by the bytes, since a file may
/// have the wrong extension.
pub(super) fn acceptable_type(bytes: &[u8], most_bytes: usize) -> Option<&'static str> {
    let size = imagesize::blob_size(bytes).ok()?;
    let fits = bytes.len() <= most_bytes && size.width.max(size.height) <= LONGEST_SIDE as usize;
    let mime_type = match imagesize::image_type(bytes).ok()? {
        ImageType::Png => "image/png",
        ImageType::Jpeg => "image/jpeg",
        ImageType::Gif => "image/gif",
        ImageType::Webp => "image/webp",
        _ => return None,
    };
    fits.then_some(mime_type)
}

/// A smaller version of a PNG or JPEG picture. None if it is neither, or is too large to decode.
pub(super) fn scaled_down(bytes: &[u8], most_bytes: usize) -> Option<Picture> {
    let mut image = image::load_from_memory(bytes).ok()?;
    let mut side = image.width().max(image.height()).min(LONGEST_SIDE);
    loop {
        if image.width().max(image.height()) > side {
            image = image.thumbnail(side, side);
        }
        let fits = |picture: &Picture| picture.bytes.len() <= most_bytes;
        let picture = as_png(&image).filter(fits).or_else(|| as_jpeg(&image).filter(fits));
        if picture.is_some() || side <= SMALLEST_USEFUL_SIDE {
            return picture;
        }
        side = side * 2 / 3;
    }
}

fn as_png(image: &DynamicImage) -> Option<Picture> {
    let mut bytes = Vec::new();
    image.write_to(Cursor::new(&mut bytes), ImageFormat::Png).ok()?;
    Some(Picture { mime_type: "image/png", bytes })
}

/// JPEG has no transparency, so the picture is put on white.
fn as_jpeg(image: &DynamicImage) -> Option<Picture> {
    let mut page = RgbaImage::from_pixel(image.width(), image.height(), [255; 4].into());
    imageops::overlay(&mut page, image, 0, 0);
    let mut bytes = Vec::new();
    let encoder = JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY);
    DynamicImage::from(page).into_rgb8().write_with_encoder(encoder).ok()?;
    Some(Picture { mime_type: "image/jpeg", bytes })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(width: u32, height: u32) -> Vec<u8> {
        let mut random = fastrand::Rng::with_seed(1);
        let image = RgbaImage::from_fn(width, height, |_, _| random.u32(..).to_le_bytes().into());
        as_png(&image.into()).unwrap().bytes
    }

    #[test]
    fn a_long_picture_is_scaled_and_keeps_a_width() {
        let original = noise(1, 9000);
        assert_eq!(acceptable_type(&original, usize::MAX), None);
        let picture = scaled_down(&original, usize::MAX).unwrap();
        let size = imagesize::blob_size(&picture.bytes).unwrap();
        assert_eq!((picture.mime_type, size.width, size.height), ("image/png", 1, 2000));
    }

    #[test]
    fn a_heavy_picture_is_brought_within_its_bytes() {
        let original = noise(400, 400);
        assert_eq!(acceptable_type(&original, 1 << 20), Some("image/png"));
        let picture = scaled_down(&original, 40_000).unwrap();
        assert_eq!(acceptable_type(&picture.bytes, 40_000), Some("image/jpeg"));
    }

    #[test]
    fn what_is_no_picture_is_not_sent() {
        assert_eq!(acceptable_type(b"<svg/>", usize::MAX), None);
        assert!(scaled_down(&noise(50, 50)[..100], usize::MAX).is_none());
    }
}
