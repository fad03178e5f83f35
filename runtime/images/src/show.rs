//! An image as a model can take it.

use std::io::Cursor;

use base64::Engine;
use htx_core::{Failure, Result};
use htx_isolate::{Answer, Source};
use image::codecs::jpeg::JpegEncoder;
use image::{ColorType, DynamicImage, ImageFormat, ImageResult, Rgba, RgbaImage};
use serde_json::json;

use crate::{decode, measurements};

pub const LONGEST_SIDE: usize = 4096;
const MOST_BYTES: usize = 1 << 20;
const JPEG_QUALITY: u8 = 85;

/// Clients differ in what they put behind a transparent image.
fn on_white(image: DynamicImage) -> DynamicImage {
    match image.color() {
        ColorType::L8 | ColorType::Rgb8 => image,
        color if !color.has_alpha() => image.into_rgb8().into(),
        _ => {
            let mut white = RgbaImage::from_pixel(image.width(), image.height(), Rgba([255; 4]));
            image::imageops::overlay(&mut white, &image.into_rgba8(), 0, 0);
            DynamicImage::from(white).into_rgb8().into()
        }
    }
}

fn encoded(image: &DynamicImage, format: ImageFormat) -> ImageResult<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    match format {
        ImageFormat::Jpeg => image.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY)),
        _ => image.write_to(&mut bytes, format),
    }
    .map(|()| bytes.into_inner())
}

pub fn show(source: &Source, crop: Option<[u32; 4]>, longest_side: usize) -> Result<Answer> {
    let (original, mut image, mut warnings) = decode::upright(source)?;
    let (width, height) = (image.width(), image.height());
    if let Some([left, top, crop_width, crop_height]) = crop {
        if left >= width || top >= height || crop_width == 0 || crop_height == 0 {
            return Err(Failure::invalid(format!("`crop` holds nothing of the image, which is {width} x {height}.")));
        }
        image = image.crop_imm(left, top, crop_width, crop_height);
    }
    // Instruments use a small part of 16 bits, which would look black.
    if let Some((visible, note)) = image
        .as_luma16()
        .and_then(|levels| measurements::stretched(levels.dimensions(), levels.iter().map(|level| f64::from(*level))))
    {
        image = visible;
        warnings.push(note);
    }
    // Lines and text stay sharp in PNG, as long as that fits.
    let format = if original == ImageFormat::Jpeg { original } else { ImageFormat::Png };
    let mut answer = fitted(&source.shown, on_white(image), format, longest_side)?;
    (answer.content["original_width"], answer.content["original_height"]) = (width.into(), height.into());
    Ok(Answer { warnings, ..answer })
}

/// `image`, within the size that clients take.
pub fn fitted(name: &str, mut image: DynamicImage, mut format: ImageFormat, longest_side: usize) -> Result<Answer> {
    let mut side = longest_side.min(LONGEST_SIDE) as u32;
    let bytes = loop {
        if image.width().max(image.height()) > side {
            image = image.thumbnail(side, side);
        }
        match (encoded(&image, format).map_err(Failure::internal)?, format) {
            (bytes, _) if bytes.len() <= MOST_BYTES => break bytes,
            (_, ImageFormat::Png) => format = ImageFormat::Jpeg,
            _ => side = image.width().max(image.height()) * 3 / 4,
        }
    };
    let facts = json!({"width": image.width(), "height": image.height()});
    let summary = format!("{name}, shown at {} x {}", image.width(), image.height());
    let image = Some((format.to_mime_type().to_owned(), base64::prelude::BASE64_STANDARD.encode(bytes)));
    Ok(Answer { image, ..Answer::new(summary, facts) })
}
