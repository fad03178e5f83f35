//! Images whose pixels are measurements, and not colours.

use std::io::BufReader;

use htx_isolate::Source;
use image::{DynamicImage, GrayImage};
use tiff::ColorType;
use tiff::decoder::{Decoder, DecodingResult};

const MOST_PAGES: usize = 100_000;

/// The lowest of `levels` is black and the highest is white. NaN is black.
pub fn stretched(
    (width, height): (u32, u32),
    levels: impl Iterator<Item = f64> + Clone,
) -> Option<(DynamicImage, String)> {
    let finite = levels.clone().filter(|level| level.is_finite());
    let (low, high) =
        finite.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), level| (low.min(level), high.max(level)));
    let grey =
        GrayImage::from_vec(width, height, levels.map(|level| ((level - low) / (high - low) * 255.0) as u8).collect())?;
    Some((grey.into(), format!("Its levels from {:?} to {:?} are shown as black to white.", low as f32, high as f32)))
}

fn decoder(source: &Source) -> Option<Decoder<BufReader<std::fs::File>>> {
    Decoder::new(BufReader::new(source.open().ok()?.0)).ok()
}

/// The size and the kind of pixel of a TIFF.
pub fn describe(source: &Source) -> Option<((u32, u32), String)> {
    let mut tiff = decoder(source)?;
    Some((tiff.dimensions().ok()?, tiff.colortype().map_or_else(|_| "other".to_owned(), |color| format!("{color:?}"))))
}

/// A grey TIFF of floats, or of wide or signed integers.
pub fn read(source: &Source) -> Option<(DynamicImage, String)> {
    let mut tiff = decoder(source)?;
    let (size, ColorType::Gray(_)) = (tiff.dimensions().ok()?, tiff.colortype().ok()?) else { return None };
    match tiff.read_image().ok()? {
        DecodingResult::I8(levels) => stretched(size, levels.iter().map(|level| f64::from(*level))),
        DecodingResult::I16(levels) => stretched(size, levels.iter().map(|level| f64::from(*level))),
        DecodingResult::I32(levels) => stretched(size, levels.iter().map(|level| f64::from(*level))),
        DecodingResult::U32(levels) => stretched(size, levels.iter().map(|level| f64::from(*level))),
        DecodingResult::F32(levels) => stretched(size, levels.iter().map(|level| f64::from(*level))),
        DecodingResult::F64(levels) => stretched(size, levels.iter().copied()),
        _ => None,
    }
}

/// Of a TIFF.
pub fn pages(source: &Source) -> usize {
    decoder(source).map_or(1, |mut tiff| {
        (1..MOST_PAGES).find(|_| !tiff.more_images() || tiff.next_image().is_err()).unwrap_or(MOST_PAGES)
    })
}
