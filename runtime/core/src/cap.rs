//! Keeping answers within the profile's size.

use serde::Serialize;
use serde_json::Value;

use crate::{Envelope, text};

/// Text that a handler fills until there is no more room, so that it can say exactly how to go on.
pub struct Page {
    text: String,
    room: usize,
}

impl Page {
    pub fn new(room: usize) -> Self {
        Self { text: String::new(), room }
    }

    /// The marker that every cut carries.
    pub fn omitted(what: &str, how: &str) -> String {
        format!("[htx:omitted {what}; {how}]")
    }

    pub fn room(&self) -> usize {
        self.room
    }

    /// Takes the room that `value` needs as JSON, if it is there.
    pub fn reserve(&mut self, value: &(impl Serialize + ?Sized)) -> bool {
        self.room.checked_sub(json_size(value)).map(|left| self.room = left).is_some()
    }

    /// Adds `line` if it fits.
    pub fn push(&mut self, line: &str) -> bool {
        let fits = self.reserve(line);
        if fits {
            self.append(line);
        }
        fits
    }

    /// Adds the lines that fit, and returns how many did.
    pub fn push_all<S: AsRef<str>>(&mut self, lines: impl IntoIterator<Item = S>) -> usize {
        lines.into_iter().take_while(|line| self.push(line.as_ref())).count()
    }

    /// The longest start of `line` that fits with `spare` bytes left over.
    pub fn fitting<'a>(&self, line: &'a str, spare: usize) -> &'a str {
        let room = self.room.saturating_sub(spare);
        let mut start = text::prefix(line, room);
        while !start.is_empty() && json_size(start) > room {
            start = text::prefix(start, start.len() * room / json_size(start));
        }
        start
    }

    /// `text` if it fits, and otherwise its start and its end, where a program says what went wrong.
    pub fn ends_of(&self, text: &str) -> String {
        if json_size(text) <= self.room {
            return text.to_owned();
        }
        let start = self.fitting(text, self.room * 3 / 5);
        let last: String = text[start.len()..].chars().rev().take(self.room).collect();
        let end = &text[text.len() - self.fitting(&last, self.room * 2 / 5 + 80).len()..];
        format!(
            "{start}\n{}\n{end}",
            Self::omitted(&text::size_in_words((text.len() - start.len() - end.len()) as u64), NARROW)
        )
    }

    /// Marks a cut. Room for one marker is always kept.
    pub fn omit(&mut self, what: &str, how: &str) {
        self.append(&Self::omitted(what, how));
    }

    fn append(&mut self, line: &str) {
        self.text.push_str(line);
        self.text.push('\n');
    }

    pub fn finish(mut self) -> String {
        self.text.pop();
        self.text
    }
}

fn json_size(value: &(impl Serialize + ?Sized)) -> usize {
    struct Counter(usize);
    impl std::io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).map_or(usize::MAX, |()| counter.0)
}

const NARROW: &str = "narrow the request";

/// The last line of defence, for whatever a handler did not bound by itself. Both forms of the answer end up within
/// `limit`.
pub(crate) fn apply(envelope: &mut Envelope, limit: usize) {
    cut_text(&mut envelope.summary, limit / 8);
    for list in [&mut envelope.warnings, &mut envelope.artifacts] {
        if json_size(list) > limit / 4 {
            let mut page = Page::new(limit / 5);
            list.iter_mut().for_each(|item| cut_text(item, limit / 10));
            let kept = page.push_all(&*list);
            let left = list.drain(kept..).count();
            list.extend((left > 0).then(|| Page::omitted(&format!("{left} more"), NARROW)));
        }
    }
    if let Some(error) = &mut envelope.error {
        cut_text(error, limit / 2);
    }
    let mut data = envelope.data.take();
    let overhead = json_size(envelope);
    if overhead + json_size(&data) > limit {
        shrink(&mut data, limit.saturating_sub(overhead + 100));
        envelope.warnings.push(Page::omitted("the end of the longest parts", NARROW));
    }
    envelope.data = data;
    if let Some(body) = envelope.body.as_mut().filter(|body| body.len() + overhead > limit) {
        cut_text(body, limit.saturating_sub(overhead));
    }
}

fn cut_text(text: &mut String, room: usize) {
    if json_size(text) > room {
        let kept = Page::new(room).fitting(text, 70);
        *text = format!("{kept}\n{}", Page::omitted(&format!("{} bytes", text.len() - kept.len()), NARROW));
    }
}

fn shrink(value: &mut Value, room: usize) {
    match value {
        Value::String(text) => cut_text(text, room),
        Value::Array(items) => {
            let mut page = Page::new(room.saturating_sub(items.len().min(room / 4)));
            let fitting = items.iter().take_while(|item| page.reserve(item)).count();
            items.truncate(fitting.max(1));
            items.iter_mut().for_each(|item| shrink(item, room));
        }
        Value::Object(fields) => {
            // Small fields stay whole, and the large ones share what is left.
            let mut left = room.saturating_sub(fields.keys().map(|key| key.len() + 4).sum());
            let mut values: Vec<_> = fields.values_mut().collect();
            values.sort_by_cached_key(json_size);
            for (sharers, value) in (1..=values.len()).rev().zip(values) {
                if json_size(value) > left / sharers {
                    shrink(value, left / sharers);
                }
                left = left.saturating_sub(json_size(value));
            }
        }
        _ => {}
    }
}
