//! An image as a model can take it.

use std::io::Cursor;

use base64::Engine;
use htx_core::{Failure, Result};
use htx_isolate::{Answer, Source};
use image::codecs::jpeg::JpegEncoder;
use image::{ColorType, DynamicImage, GrayImage, ImageFormat, ImageResult, Luma, Rgba, RgbaImage};
use serde_json::json;

use crate::decode;

const LONGEST_SIDE: usize = 4096;
const MOST_BYTES: usize = 1 << 20;
const JPEG_QUALITY: u8 = 85;

/// Instruments use a small part of 16 bits, which would look black.
fn stretched(image: &DynamicImage) -> Option<(DynamicImage, String)> {
    let levels = image.as_luma16()?;
    let (low, high) = (u32::from(*levels.iter().min()?), u32::from(*levels.iter().max()?));
    let level = |x, y| Luma([((u32::from(levels[(x, y)][0]) - low) * 255 / (high - low)) as u8]);
    let note = format!("Its levels from {low} to {high} are shown as black to white.");
    (high > low).then(|| (GrayImage::from_fn(image.width(), image.height(), level).into(), note))
}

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
    let (original, mut image) = decode::upright(source)?;
    let (width, height, mut warnings) = (image.width(), image.height(), Vec::new());
    if let Some([left, top, crop_width, crop_height]) = crop {
        if left >= width || top >= height || crop_width == 0 || crop_height == 0 {
            return Err(Failure::invalid(format!("`crop` holds nothing of the image, which is {width} x {height}.")));
        }
        image = image.crop_imm(left, top, crop_width, crop_height);
    }
    if let Some((visible, note)) = stretched(&image) {
        image = visible;
        warnings.push(note);
    }
    let (mut image, mut side) = (on_white(image), longest_side.min(LONGEST_SIDE) as u32);
    // Lines and text stay sharp in PNG, as long as that fits.
    let mut format = if original == ImageFormat::Jpeg { original } else { ImageFormat::Png };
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
    let facts =
        json!({"width": image.width(), "height": image.height(), "original_width": width, "original_height": height});
    let summary = format!("{}, shown at {} x {}", source.shown, image.width(), image.height());
    let image = Some((format.to_mime_type().to_owned(), base64::prelude::BASE64_STANDARD.encode(bytes)));
    Ok(Answer { image, warnings, ..Answer::new(summary, facts) })
}
