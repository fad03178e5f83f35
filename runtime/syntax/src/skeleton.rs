//! A file's lines, less what is hidden.

use std::ops::Range;

const LONGEST_LINE: usize = 240;

struct Writer<'a> {
    source: &'a str,
    done: usize,
    number: usize,
    lines: Vec<(usize, String)>,
}

impl Writer<'_> {
    fn write(&mut self, text: &str) {
        if let Some((_, line)) = self.lines.last_mut().filter(|(_, line)| line.len() < LONGEST_LINE) {
            let end = text.floor_char_boundary(LONGEST_LINE - line.len());
            *line += &text[..end];
            *line += if end < text.len() { "…" } else { "" };
        }
    }

    fn show_to(&mut self, end: usize) {
        for (index, piece) in self.source.get(self.done..end).unwrap_or_default().split('\n').enumerate() {
            if index > 0 {
                self.number += 1;
                self.lines.push((self.number, String::new()));
            }
            self.write(piece.trim_end_matches('\r'));
        }
        self.done = self.done.max(end);
    }

    fn hide_to(&mut self, end: usize, stand_in: &str) {
        self.write(stand_in);
        self.number += self.source.get(self.done..end).unwrap_or_default().matches('\n').count();
        self.done = self.done.max(end);
    }
}

/// `hidden` and `kept` are sorted, with an outer span before those inside it.
pub fn lines(source: &str, hidden: &[Range<usize>], kept: &[Range<usize>]) -> Vec<(usize, String)> {
    let mut writer = Writer { source, done: 0, number: 1, lines: vec![(1, String::new())] };
    for span in hidden {
        let Some(whole) = source.get(span.clone()).filter(|_| span.start >= writer.done) else { continue };
        let text = whole.trim_end();
        let end = span.start + text.len();
        let starts_line = source[..span.start].trim_end_matches([' ', '\t']).ends_with('\n');
        let closer = text.chars().last().filter(|last| "})]".contains(*last));
        let doc = kept.get(kept.partition_point(|doc| doc.start < span.start)).filter(|doc| doc.start == span.start);
        match (doc, closer, text.find('\n')) {
            (Some(doc), ..) => {
                let rest = source.get(doc.end..end).unwrap_or_default();
                writer.show_to(end - rest.trim_start().len());
                writer.hide_to(end, if rest.is_empty() { "" } else { "..." });
            }
            (_, Some(closer), line_end)
                if text.starts_with('{') || (text.starts_with(['[', '(']) && line_end.is_some()) =>
            {
                writer.show_to(span.start + 1);
                if text.len() > 2 {
                    writer.hide_to(end, &format!(" ... {closer}"));
                }
            }
            _ if starts_line => {
                writer.show_to(span.start);
                writer.hide_to(end, "...");
            }
            (_, closer, Some(line_end)) => {
                writer.show_to(span.start + line_end);
                writer.hide_to(end, &format!(" ...{}", closer.map(|closer| format!(" {closer}")).unwrap_or_default()));
            }
            (_, _, None) => {}
        }
    }
    writer.show_to(source.len());
    writer.lines.retain(|(_, line)| !line.trim().is_empty());
    writer.lines
}
