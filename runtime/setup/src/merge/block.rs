//! Our text between two marker lines.

use std::ops::Range;

use htx_spec::adapter::Format;

use super::{Text, fingerprint};

#[derive(Clone, Copy)]
pub struct Markers {
    pub start: &'static str,
    pub end: &'static str,
}

pub struct Block {
    /// With both marker lines.
    outer: Range<usize>,
    inner: Range<usize>,
}

impl Markers {
    pub const MARKDOWN: Self = Self { start: "<!-- higpertext:rules:start -->", end: "<!-- higpertext:rules:end -->" };

    pub fn of(format: Format) -> Self {
        if format == Format::Lines {
            Self { start: "# higpertext:start", end: "# higpertext:end" }
        } else {
            Self::MARKDOWN
        }
    }

    /// `text` as it stands between the markers, where none of its lines can pass for one.
    pub fn enclose(self, text: &str) -> String {
        let defused = |line: &str| match line.trim() {
            marker if marker == self.start || marker == self.end => line.replace(' ', "  ") + "\n",
            _ => format!("{line}\n"),
        };
        text.lines().map(defused).collect()
    }

    /// The block with the fingerprint `known`, or else the first that is not an example in a code fence.
    pub fn find(self, text: &Text, known: Option<&str>) -> Option<Block> {
        let (mut blocks, mut fences) = (Vec::new(), Vec::new());
        let (mut start, mut fence, mut offset) = (None, None, 0);
        for line in text.body.split_inclusive('\n') {
            let (trimmed, span) = (line.trim(), offset..offset + line.len());
            offset = span.end;
            if trimmed == self.start {
                start = Some(span);
            } else if let Some(start) = start.take_if(|_| trimmed == self.end) {
                blocks.push(Block { outer: start.start..span.end, inner: start.end..span.start });
            } else if let Some((_, opened)) = fence.take_if(|(mark, _)| trimmed.starts_with(*mark)) {
                fences.push(opened..span.end);
            } else if fence.is_none() {
                fence = ["````", "```", "~~~"]
                    .into_iter()
                    .find(|mark| trimmed.starts_with(mark))
                    .map(|mark| (mark, span.start));
            }
        }
        let is_known = |block: &Block| known == Some(&fingerprint(block.inner(text).as_bytes()));
        let is_example = |block: &Block| fences.iter().any(|fence| fence.contains(&block.outer.start));
        let chosen = blocks.iter().position(is_known).or_else(|| blocks.iter().position(|block| !is_example(block)))?;
        Some(blocks.swap_remove(chosen))
    }

    /// The offset of a marker, in a file where [`Markers::find`] found no pair.
    pub fn stray(self, text: &Text) -> Option<usize> {
        let count = |marker: &str| text.body.lines().filter(|line| line.trim() == marker).count();
        let lone = if count(self.start) > count(self.end) { self.start } else { self.end };
        text.body.rfind(lone).filter(|_| count(self.start) != count(self.end))
    }

    /// Adds a block at the end, and returns how many line ends went before it.
    pub fn append(self, text: &mut Text, inner: &str) -> u8 {
        let gap = if text.body.is_empty() {
            0
        } else if text.body.ends_with('\n') {
            1
        } else {
            2
        };
        let end = text.body.len();
        text.splice(end..end, &format!("{}{}\n{inner}{}\n", "\n".repeat(gap.into()), self.start, self.end));
        gap
    }
}

impl Block {
    pub fn inner<'a>(&self, text: &'a Text) -> &'a str {
        &text.body[self.inner.clone()]
    }

    pub fn replace(self, text: &mut Text, inner: &str) {
        text.splice(self.inner, inner);
    }

    /// Puts the user's `lines` just below the block.
    pub fn follow_with(&self, text: &mut Text, lines: &str) {
        let gap = if text.body[..self.outer.end].ends_with('\n') { "\n" } else { "\n\n" };
        text.splice(self.outer.end..self.outer.end, &format!("{gap}{lines}"));
    }

    /// Takes out the block and the `gap` that [`Markers::append`] returned.
    pub fn remove(self, text: &mut Text, gap: u8) {
        let mut start = self.outer.start;
        let blank_line = text.before_line_end(start);
        if gap > 0 && text.body[..blank_line].ends_with('\n') {
            start = blank_line;
        }
        if gap > 1 && self.outer.end == text.body.len() {
            start = text.before_line_end(start);
        }
        text.splice(start..self.outer.end, "");
    }
}

/// What the user wrote in a Markdown file: all but our block.
pub fn own_text(mut text: Text) -> String {
    if let Some(block) = Markers::MARKDOWN.find(&text, None) {
        block.remove(&mut text, 1);
    }
    text.body.replace("\r\n", "\n").trim().to_owned()
}
