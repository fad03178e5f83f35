//! A program's output as an answer: masked first, and then cut in the middle.

use htx_core::Page;
use htx_core::secrets::{MASK, Rules, passwords, redact_in_place};
use htx_core::text::size_in_words;
use htx_sandbox::{Ended, Output};
use htx_spec::execution::Execution;

use crate::toolchains;

/// Kept beyond what can be shown, so that a secret across a cut is whole when it is looked for.
pub const MARGIN: usize = 16 << 10;

/// The bytes that `letter` takes in JSON.
fn weight(letter: char) -> usize {
    match letter {
        '"' | '\\' | '\n' | '\r' | '\t' => 2,
        _ if letter < ' ' => 6,
        _ => letter.len_utf8(),
    }
}

/// The length of as many of `letters` as fit in both limits.
fn fitting(letters: impl Iterator<Item = char>, most_letters: usize, mut room: usize) -> usize {
    letters
        .take(most_letters)
        .take_while(|letter| room.checked_sub(weight(*letter)).map(|left| room = left).is_some())
        .map(char::len_utf8)
        .sum()
}

struct Masked {
    head: String,
    tail: String,
    bytes: u64,
    has_changed: bool,
}

impl Masked {
    fn new(output: &Output, values: &[String]) -> Self {
        let mask = |text: &String| {
            let mut masked = values.iter().fold(text.clone(), |text, value| text.replace(value, MASK));
            redact_in_place(&mut masked, Rules::All);
            masked
        };
        let (mut head, mut tail) = (mask(&output.head), mask(&output.tail));
        let has_changed = head != output.head || tail != output.tail;
        if !tail.is_empty() {
            head.truncate(head.floor_char_boundary(head.len().saturating_sub(MARGIN)));
            tail = tail.split_off(tail.ceil_char_boundary(MARGIN.min(tail.len() - 1)));
        }
        Self { head, tail, bytes: output.bytes, has_changed }
    }

    fn weight(&self) -> usize {
        if self.tail.is_empty() { self.head.chars().map(weight).sum() } else { usize::MAX }
    }

    /// The end gets more, since that is where a program says what went wrong.
    fn cut(self, most_letters: usize, room: usize) -> String {
        if self.weight() <= room && self.head.chars().count() <= most_letters {
            return self.head;
        }
        let start = &self.head[..fitting(self.head.chars(), most_letters / 5 * 2, room * 2 / 5)];
        let last = if self.tail.is_empty() { &self.head[start.len()..] } else { &self.tail };
        let end = &last[last.len() - fitting(last.chars().rev(), most_letters - most_letters / 5 * 2, room * 3 / 5)..];
        let left_out = size_in_words(self.bytes.saturating_sub((start.len() + end.len()) as u64));
        format!("{start}\n{}\n{end}", Page::omitted(&left_out, "have the program print less, or write to a file"))
    }
}

pub struct Shown {
    pub stdout: String,
    pub stderr: String,
    pub is_masked: bool,
}

impl Shown {
    pub fn text(&self) -> String {
        let sections =
            [("", &self.stdout), ("stderr:\n", &self.stderr)].into_iter().filter(|(_, text)| !text.is_empty());
        sections.map(|(heading, text)| format!("{heading}{}", text.trim_end())).collect::<Vec<_>>().join("\n")
    }
}

/// Both streams within `room` bytes together.
pub fn both(ended: &Ended, most_letters: usize, room: usize, execution: &Execution) -> Shown {
    let passed = if execution.env.is_empty() { Vec::new() } else { toolchains::variables(execution) };
    let secret = passed
        .into_iter()
        .filter(|(name, value)| value.len() >= htx_core::secrets::SHORTEST_MASKED_VALUE && passwords::is_name(name));
    let values: Vec<_> = secret.map(|(_, value)| value).collect();
    let [stdout, stderr] = [&ended.stdout, &ended.stderr].map(|output| Masked::new(output, &values));
    let is_masked = stdout.has_changed || stderr.has_changed;
    let [for_stdout, for_stderr] = [&stderr, &stdout].map(|other| room - other.weight().min(room / 2));
    Shown { stdout: stdout.cut(most_letters, for_stdout), stderr: stderr.cut(most_letters, for_stderr), is_masked }
}
