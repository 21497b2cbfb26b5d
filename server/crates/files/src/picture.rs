//! Scales pictures down to what every model takes.

use std::io::Cursor;
use std::sync::Mutex;

use image::codecs::jpeg::JpegEncoder;
use image::imageops::FilterType;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Limits};
use sidekeep_domain::{Image, MediaType};
use sidekeep_protocol::limits::{IMAGE, IMAGE_SIDE};

/// The memory that one decoded picture may take, which is enough for an 8K screen.
const DECODED_BYTES: u64 = 160 << 20;
/// A filter holds 16 bytes for each pixel of the old width and the new height. Past this, pixels are only averaged.
const FILTERED_PIXELS: u64 = 12 << 20;
const JPEG_QUALITY: u8 = 85;

/// A picture that is small enough stays as it is. So does one whose size cannot be read, for the provider to
/// judge. The error is a phrase to print after the picture's name.
pub fn fitted(image: Image) -> Result<Image, String> {
    match reader(&image).into_dimensions() {
        Ok((width, height)) if width.max(height) > IMAGE_SIDE => {
            let bytes = scaled(&image).map_err(|error| {
                format!("has {width} by {height} pixels, and cannot be scaled down ({error})")
            })?;
            Image::new(&bytes)
        }
        _ => Ok(image),
    }
}

fn reader(image: &Image) -> ImageReader<Cursor<&[u8]>> {
    let format = match image.media_type {
        MediaType::Png => ImageFormat::Png,
        MediaType::Jpeg => ImageFormat::Jpeg,
        MediaType::Gif => ImageFormat::Gif,
        MediaType::Webp => ImageFormat::WebP,
    };
    ImageReader::with_format(Cursor::new(&image.bytes), format)
}

/// The text in a screenshot stays sharper as a PNG, where that is small enough.
fn scaled(image: &Image) -> ImageResult<Vec<u8>> {
    // Sixteen reads can run at once, and their pictures must not all be in memory together.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let mut decoder = reader(image).into_decoder()?;
    let mut limits = Limits::default();
    limits.max_alloc = Some(DECODED_BYTES);
    limits.reserve(decoder.total_bytes())?;
    // A photo's orientation is a note in its file, which the new file will not have.
    let orientation = decoder.orientation()?;
    let mut small = match DynamicImage::from_decoder(decoder)? {
        large if u64::from(large.width()) * u64::from(large.height()) > FILTERED_PIXELS => {
            large.thumbnail(IMAGE_SIDE, IMAGE_SIDE)
        }
        large => large.resize(IMAGE_SIDE, IMAGE_SIDE, FilterType::Triangle),
    };
    small.apply_orientation(orientation);
    let mut bytes = Vec::new();
    if image.media_type != MediaType::Jpeg {
        small.write_to(Cursor::new(&mut bytes), ImageFormat::Png)?;
    }
    if bytes.is_empty() || bytes.len() > IMAGE {
        bytes.clear();
        small.into_rgb8().write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY))?;
    }
    Ok(bytes)
}
