//! The text that a page draws, in the order in which it draws it.

use hayro::hayro_interpret::font::{Glyph, GlyphRun};
use hayro::hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro::hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps, InterpreterCache,
    InterpreterSettings, RenderContent, SoftMask, TransformExt, interpret_page,
};
use hayro::kurbo::{Affine, BezPath, Point, Rect, Vec2};
use hayro_syntax::page::Page;
use unicode_normalization::UnicodeNormalization;

const UNITS_PER_EM: f64 = 1_000.0;
/// Gaps, in ems: the least between words, and the least between columns.
const WORD_GAP: f64 = 0.13;
const COLUMN_GAP: f64 = 0.9;

/// Words that follow each other on one baseline. Its place is in a frame in which it reads from left to right.
pub struct Piece {
    pub text: String,
    pub left: f64,
    pub right: f64,
    pub baseline: f64,
    pub size: f64,
    /// In quarter turns.
    pub turn: u8,
}

#[derive(Default)]
pub struct Drawn {
    pub pieces: Vec<Piece>,
    pub has_picture: bool,
    pub is_covered_by_picture: bool,
    /// Glyphs whose font does not say what they are.
    pub unknown: usize,
    bounds: Rect,
    /// Where the last run began, and its length.
    last_run: (Point, usize),
    owes_space: bool,
    is_raised: bool,
}

/// Such a script's punctuation too.
pub fn is_unspaced(letter: char) -> bool {
    htx_core::text::is_unspaced(letter) || matches!(letter, '\u{2e80}'..='\u{303f}' | '\u{ff00}'..='\u{ffef}')
}

impl Drawn {
    pub fn of<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> Self {
        let (width, height) = page.render_dimensions();
        let mut drawn = Self { bounds: Rect::new(0.0, 0.0, width.into(), height.into()), ..Self::default() };
        let transform = page.initial_transform(true).to_kurbo();
        let mut draw = |render_content| {
            let settings = InterpreterSettings { render_content, ..InterpreterSettings::default() };
            interpret_page(page, &mut Context::new(transform, drawn.bounds, cache, page.xref(), settings), &mut drawn);
            std::mem::take(&mut drawn.pieces)
        };
        let mut pieces = draw(RenderContent::PAGE);
        // What is filled into a form is drawn last, and belongs after its label.
        for filled in draw(RenderContent::ANNOTATIONS) {
            let is_label =
                |piece: &Piece| piece.left < filled.left && (piece.baseline - filled.baseline).abs() < piece.size * 0.8;
            match pieces.iter().rposition(is_label) {
                Some(label) => pieces.insert(label + 1, Piece { baseline: pieces[label].baseline, ..filled }),
                None => pieces.push(filled),
            }
        }
        Self { pieces, ..drawn }
    }

    fn add(&mut self, letter: char, next: Piece) {
        let is_spaced = std::mem::take(&mut self.owes_space);
        let goes_on = |last: &&mut Piece| {
            let (size, gap) = (last.size.max(next.size), next.left - last.right);
            last.turn == next.turn
                && (last.baseline - next.baseline).abs() < size * 0.55
                && gap > -size
                && gap < size * COLUMN_GAP
        };
        match self.pieces.last_mut().filter(goes_on) {
            Some(last) => {
                let gap = (next.left - last.right) / last.size.max(next.size);
                let is_within_script = || is_unspaced(letter) && last.text.ends_with(is_unspaced);
                if is_spaced || (gap > WORD_GAP && (gap > 0.5 || !is_within_script())) {
                    last.text.push(' ');
                } else if next.size < last.size * 0.85
                    && last.baseline - next.baseline > last.size * 0.2
                    && last.text.ends_with(|digit: char| digit.is_ascii_digit())
                    && !self.is_raised
                {
                    // Or ten to the sixth would be 106.
                    last.text.push('^');
                }
                self.is_raised = last.baseline - next.baseline > last.size * 0.2;
                if next.size > last.size {
                    (last.size, last.baseline) = (next.size, next.baseline);
                }
                last.right = last.right.max(next.right);
            }
            None => self.pieces.push(next),
        }
        self.spell(letter);
    }

    fn spell(&mut self, letter: char) {
        let Some(Piece { text, .. }) = self.pieces.last_mut() else { return };
        match letter {
            // Ligatures and radicals stand for plain letters, which is what a search asks for.
            '\u{fb00}'..='\u{fb06}' | '\u{2f00}'..='\u{2fdf}' => text.extend(letter.nfkc()),
            '\u{ad}' => text.push('-'),
            _ if letter.is_control() => {}
            _ => text.push(letter),
        }
    }
}

impl<'a> Device<'a> for Drawn {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        let Some(first) = run.glyphs().first().map(|glyph| props.transform * glyph.transform()) else { return };
        let ([along_x, along_y, up_x, up_y, ..], start) = (first.as_coeffs(), first * Point::ZERO);
        let (up, is_vertical) = (Vec2::new(up_x, up_y), run.writing_mode() == WritingMode::Vertical);
        let (size, along) = (up.length() * UNITS_PER_EM, if is_vertical { -up } else { Vec2::new(along_x, along_y) });
        // Text is drawn twice for an outline, or to look bold.
        let (before, length) = std::mem::replace(&mut self.last_run, (start, run.glyphs().len()));
        if length == run.glyphs().len() && before.distance(start) < size * 0.06 {
            return;
        }
        let (turn, upright) = match along.x.abs() >= along.y.abs() {
            true if along.x >= 0.0 => (0, Affine::IDENTITY),
            true => (2, Affine::scale(-1.0)),
            false if along.y > 0.0 => (1, Affine::new([0.0, -1.0, 1.0, 0.0, 0.0, 0.0])),
            false => (3, Affine::new([0.0, 1.0, -1.0, 0.0, 0.0, 0.0])),
        };
        let (bounds, stretch) = (self.bounds.inflate(size, size), along.length());
        for glyph in run.glyphs() {
            let at = props.transform * glyph.transform().translation().to_point();
            let width = match &**glyph {
                _ if !bounds.contains(at) => continue,
                _ if is_vertical => None,
                Glyph::Outline(glyph) => glyph.advance_width(),
                Glyph::Type3(glyph) => glyph.advance_width(),
            };
            let (Point { x: left, y: baseline }, width) =
                (upright * at, width.map_or(size, |width| f64::from(width) * stretch));
            let piece = Piece { text: String::new(), left, right: left + width, baseline, size, turn };
            match glyph.as_unicode() {
                Some(BfString::Char(letter)) if letter.is_whitespace() => self.owes_space = true,
                Some(BfString::Char(letter)) => self.add(letter, piece),
                Some(BfString::String(letters)) => {
                    self.add(letters.chars().next().unwrap_or('\0'), piece);
                    letters.chars().skip(1).for_each(|letter| self.spell(letter));
                }
                None => {
                    self.unknown += 1;
                    self.add(char::REPLACEMENT_CHARACTER, piece);
                }
            }
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let area = props.transform.determinant().abs() * f64::from(image.width()) * f64::from(image.height());
        self.is_covered_by_picture |= area > self.bounds.area() * 0.6;
        self.has_picture = true;
    }

    fn draw_path(&mut self, path: &BezPath, _: DrawProps<'a>, _: &DrawMode) {
        // More than a rule or a background: perhaps letters, turned into outlines.
        self.has_picture |= path.elements().len() > 8;
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode, _: bool, _: bool) {}

    fn pop_clip(&mut self) {}

    fn pop_transparency_group(&mut self) {}
}
