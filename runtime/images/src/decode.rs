//! What a file holds, by its content and not by its name.

use std::io::BufReader;

use htx_core::text::shorten;
use htx_core::{Code, Failure, Result};
use htx_isolate::{Answer, Source};
use image::metadata::Orientation::{self, Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};
use serde_json::{Map, json};

const MOST_DECODED_BYTES: u64 = 400 << 20;

fn failure(source: &Source, error: ImageError) -> Failure {
    match error {
        ImageError::Limits(_) => too_large(source),
        ImageError::Unsupported(why) => source.unreadable(format_args!("cannot be decoded ({why}). Convert it to PNG")),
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

pub fn upright(source: &Source) -> Result<(ImageFormat, DynamicImage)> {
    let (format, decoder, orientation) = open(source)?;
    if decoder.total_bytes() > MOST_DECODED_BYTES {
        return Err(too_large(source));
    }
    let mut image = DynamicImage::from_decoder(decoder).map_err(|error| failure(source, error))?;
    image.apply_orientation(orientation);
    Ok((format, image))
}

pub fn describe(source: &Source) -> Result<Answer> {
    let ((format, decoder, orientation), (file, bytes)) = (open(source)?, source.open()?);
    let (width, height) = match (orientation, decoder.dimensions()) {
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
    let (format, color) = (format!("{format:?}").to_uppercase(), format!("{:?}", decoder.original_color_type()));
    let facts =
        json!({"format": format, "width": width, "height": height, "color": color, "bytes": bytes, "exif": tags});
    Ok(Answer::new(format!("{}: {format}, {width} x {height}", source.shown), facts))
}
