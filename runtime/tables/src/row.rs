//! A row as its file has it. One is filled again and again, so reading allocates nothing.

use crate::value::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Writing {
    /// In a format without types, where it may stand for anything.
    Untyped,
    /// In a format that has numbers, so it was meant as text.
    Quoted,
    /// A spreadsheet's error, such as `#DIV/0!`.
    Error,
    /// A formula that has no stored value.
    Formula,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cell<'a> {
    Known(Value<'a>),
    Written(&'a str, Writing),
}

impl<'a> Cell<'a> {
    pub fn is_blank(self) -> bool {
        match self {
            Self::Known(value) => value == Value::Null,
            Self::Written(text, _) => text.trim_ascii().is_empty(),
        }
    }

    pub fn as_typed(self) -> Value<'a> {
        match self {
            Self::Known(value) => value,
            Self::Written(text, _) => Value::Text(text),
        }
    }
}

#[derive(Clone, Copy)]
enum Slot {
    Known(Value<'static>),
    /// Without a way of writing, it is known to be text.
    Span(u32, u32, Option<Writing>),
}

#[derive(Clone, Default)]
pub struct Row {
    /// Its line, or its row of the sheet, from 1.
    pub number: u64,
    text: String,
    slots: Vec<Slot>,
}

impl Row {
    pub fn restart(&mut self, number: u64) {
        self.number = number;
        self.text.clear();
        self.slots.clear();
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + self.slots.len() * size_of::<Slot>()
    }

    #[inline]
    pub fn set(&mut self, place: usize, cell: Cell<'_>) {
        let mut span = |text: &str, writing| {
            self.text.push_str(text);
            Slot::Span((self.text.len() - text.len()) as u32, self.text.len() as u32, writing)
        };
        let slot = match cell {
            Cell::Written(text, writing) => span(text, Some(writing)),
            Cell::Known(value) => value.detached().map_or_else(|text| span(text, None), Slot::Known),
        };
        match self.slots.get_mut(place) {
            Some(old) => *old = slot,
            None => {
                self.slots.resize(place, Slot::Known(Value::Null));
                self.slots.push(slot);
            }
        }
    }

    /// Fills an empty row with the untyped cells of `text` that end at `ends`.
    pub fn split(&mut self, text: &str, ends: &[usize]) {
        self.text.push_str(text);
        let mut start = 0;
        let slot = |end: &usize| Slot::Span(std::mem::replace(&mut start, *end as u32), start, Some(Writing::Untyped));
        self.slots.extend(ends.iter().map(slot));
    }

    #[inline]
    pub fn cell(&self, place: usize) -> Cell<'_> {
        match self.slots.get(place) {
            None => Cell::Known(Value::Null),
            Some(Slot::Known(value)) => Cell::Known(*value),
            Some(&Slot::Span(start, end, writing)) => {
                let text = self.text.get(start as usize..end as usize).unwrap_or_default();
                writing.map_or(Cell::Known(Value::Text(text)), |writing| Cell::Written(text, writing))
            }
        }
    }

    /// With the blank cells at its end.
    pub fn length(&self) -> usize {
        self.slots.len()
    }

    /// Without them.
    pub fn extent(&self) -> usize {
        (0..self.slots.len()).rfind(|place| !self.cell(*place).is_blank()).map_or(0, |last| last + 1)
    }

    pub fn filled(&self) -> impl Iterator<Item = Cell<'_>> {
        (0..self.slots.len()).map(|place| self.cell(place)).filter(|cell| !cell.is_blank())
    }

    /// Its first text, if it starts with one.
    pub fn label(&self) -> Option<&str> {
        if let Cell::Written(text, _) = self.filled().next()? { Some(text.trim_ascii()) } else { None }
    }
}
