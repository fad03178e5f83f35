//! The start and the end of a stream of any length.

use std::collections::VecDeque;

use crate::Output;

pub struct Capture {
    kept: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    pub bytes: u64,
}

impl Capture {
    pub fn keeping(kept: usize) -> Self {
        Self { kept, head: Vec::new(), tail: VecDeque::new(), bytes: 0 }
    }

    pub fn add(&mut self, piece: &[u8]) {
        let (early, late) = piece.split_at(piece.len().min(self.kept - self.head.len()));
        self.head.extend_from_slice(early);
        self.tail.extend(&late[late.len().saturating_sub(self.kept)..]);
        self.tail.drain(..self.tail.len().saturating_sub(self.kept));
        self.bytes += piece.len() as u64;
    }

    pub fn output(&mut self) -> Output {
        if self.bytes == (self.head.len() + self.tail.len()) as u64 {
            self.head.extend(self.tail.drain(..));
        }
        let [head, tail] =
            [&self.head, &*self.tail.make_contiguous()].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        Output { head, tail, bytes: self.bytes }
    }
}
