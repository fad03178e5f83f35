//! `pdf_render`.

use hayro::hayro_interpret::{InterpreterSettings, TransformExt};
use hayro::kurbo::{Affine, Rect};
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::vello_cpu::{Pixmap, RasterizerSettings, RenderContext, Resources, TargetInit};
use hayro::{RenderCache, RenderSettings};
use htx_core::{Failure, Result};
use htx_isolate::Answer;
use image::{ImageFormat, RgbaImage};

use crate::document::Document;

pub fn of(document: &Document, number: usize, crop: Option<[u32; 4]>, longest_side: usize) -> Result<Answer> {
    let page = &document.pdf.pages()[document.numbers(Some(&number.to_string()))?[0] - 1];
    let ([left, top, across, down], (width, height)) =
        (crop.unwrap_or([0, 0, 100, 100]).map(f64::from), page.render_dimensions());
    let percent = Rect::new(left, top, left + across, top + down).intersect(Rect::new(0.0, 0.0, 100.0, 100.0));
    if percent.is_zero_area() {
        return Err(Failure::invalid("`crop` holds nothing of the page. It counts in percent."));
    }
    let part =
        Affine::scale_non_uniform(f64::from(width) / 100.0, f64::from(height) / 100.0).transform_rect_bbox(percent);
    let scale = longest_side.min(htx_images::LONGEST_SIDE) as f64 / part.size().max_side();
    let [width, height] = [part.width(), part.height()].map(|side| ((side * scale).round() as u16).max(1));
    let transform =
        Affine::scale(scale) * Affine::translate(-part.origin().to_vec2()) * page.initial_transform(true).to_kurbo();
    let (mut canvas, mut pixels) = (RenderContext::new(width, height), Pixmap::new(width, height));
    hayro::render_into(
        page,
        &RenderCache::new(),
        &InterpreterSettings::default(),
        &RenderSettings::default(),
        &mut canvas,
        transform,
    );
    canvas.flush();
    canvas.render_with(
        &mut pixels,
        &mut Resources::default(),
        RasterizerSettings { target_init: TargetInit::Clear(WHITE), ..Default::default() },
    );
    let image = RgbaImage::from_raw(width.into(), height.into(), pixels.data_as_u8_slice().to_vec());
    let image =
        image::DynamicImage::from(image.ok_or_else(|| Failure::internal("a page has the wrong size"))?).into_rgb8();
    htx_images::fitted(&format!("Page {number} of {}", document.count()), image.into(), ImageFormat::Png, longest_side)
}
