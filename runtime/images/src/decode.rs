//! What a file holds, by its content and not by its name.

use std::io::BufReader;

use htx_core::text::shorten;
use htx_core::{Code, Failure, Result};
use htx_isolate::{Answer, Source};
use image::codecs::gif::GifDecoder;
use image::codecs::png::PngDecoder;
use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation::{self, Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
use image::{AnimationDecoder, DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};
use serde_json::{Map, json};

use crate::measurements;

const MOST_DECODED_BYTES: u64 = 400 << 20;

fn failure(source: &Source, error: ImageError) -> Failure {
    match error {
        ImageError::Limits(_) => too_large(source),
        ImageError::Unsupported(_) => {
            source.unreadable("has a kind of pixel or of compression that is not read. Convert it to PNG")
        }
        error => source.damaged(error),
    }
}

fn too_large(source: &Source) -> Failure {
    let message =
        format!("`{}` has over {} MB of pixels. Make a smaller copy.", source.shown, MOST_DECODED_BYTES >> 20);
    Failure::new(Code::TooLarge, message)
}

fn open(source: &Source) -> Result<(ImageFormat, impl ImageDecoder, Orientation)> {
    let reader = ImageReader::new(BufReader::new(source.open()?.0))
        .with_guessed_format()
        .map_err(|error| source.damaged(error))?;
    let unknown = || {
        source.unreadable("is no PNG, JPEG, GIF, WebP, BMP or TIFF image, whatever its name. `file_info` describes it")
    };
    let format = reader.format().ok_or_else(unknown)?;
    let mut decoder = reader.into_decoder().map_err(|error| failure(source, error))?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((format, decoder, orientation))
}

fn later_frames(source: &Source, format: ImageFormat) -> Option<String> {
    let file = BufReader::new(source.open().ok()?.0);
    let is_animated = match format {
        ImageFormat::Gif => GifDecoder::new(file).ok()?.into_frames().nth(1).is_some(),
        ImageFormat::WebP => WebPDecoder::new(file).ok()?.has_animation(),
        ImageFormat::Png => PngDecoder::new(file).ok()?.is_apng().ok()?,
        ImageFormat::Tiff => {
            return Some(measurements::pages(source))
                .filter(|pages| *pages > 1)
                .map(|pages| format!("This is the first of {pages} pages."));
        }
        _ => false,
    };
    is_animated.then(|| "This is the first frame of an animation.".to_owned())
}

/// With what should be said about it.
pub fn upright(source: &Source) -> Result<(ImageFormat, DynamicImage, Vec<String>)> {
    let (format, decoder, orientation) = match open(source) {
        Ok(opened) => opened,
        Err(failure) => {
            let (image, note) = measurements::read(source).ok_or(failure)?;
            return Ok((
                ImageFormat::Tiff,
                image,
                later_frames(source, ImageFormat::Tiff).into_iter().chain([note]).collect(),
            ));
        }
    };
    if decoder.total_bytes() > MOST_DECODED_BYTES {
        return Err(too_large(source));
    }
    let mut image = DynamicImage::from_decoder(decoder).map_err(|error| failure(source, error))?;
    image.apply_orientation(orientation);
    Ok((format, image, Vec::from_iter(later_frames(source, format))))
}

pub fn describe(source: &Source) -> Result<Answer> {
    let (format, (size, color), orientation) = match open(source) {
        Ok((format, decoder, orientation)) => {
            (format, (decoder.dimensions(), format!("{:?}", decoder.original_color_type())), orientation)
        }
        Err(failure) => (ImageFormat::Tiff, measurements::describe(source).ok_or(failure)?, Orientation::NoTransforms),
    };
    let (file, bytes) = source.open()?;
    let (width, height) = match (orientation, size) {
        (Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH, (width, height)) => (height, width),
        (_, size) => size,
    };
    let mut tags = Map::new();
    if let Ok(exif) = exif::Reader::new().read_from_container(&mut BufReader::new(file)) {
        let is_told = |field: &&exif::Field| {
            field.ifd_num == exif::In::PRIMARY && field.tag.description().is_some() && field.tag != exif::Tag::MakerNote
        };
        for field in exif.fields().filter(is_told) {
            tags.insert(
                field.tag.to_string(),
                shorten(field.display_value().with_unit(&exif).to_string().trim_matches('"'), 200).into(),
            );
        }
    }
    let (warnings, format) = (Vec::from_iter(later_frames(source, format)), format!("{format:?}").to_uppercase());
    let facts =
        json!({"format": format, "width": width, "height": height, "decoded_as": color, "bytes": bytes, "exif": tags});
    Ok(Answer { warnings, ..Answer::new(format!("{}: {format}, {width} x {height}", source.shown), facts) })
}
