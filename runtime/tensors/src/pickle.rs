//! A pickle as data. An import or a call is recorded, and nothing is run.

use std::collections::HashMap;
use std::io::{self, BufRead, Read};
use std::rc::Rc;

const MOST_NODES: usize = 5_000_000;
const MOST_BYTES: u64 = 400 << 20;

pub type Id = usize;

#[derive(Debug)]
pub enum Kind {
    /// `None`, `True`, or a number that is no small integer, as Python spells it.
    Literal(String),
    Integer(i64),
    Text(String),
    Bytes(Rc<[u8]>),
    List,
    Dict,
    Global(String),
    /// What is called, and the list of its arguments.
    Call(Id, Id),
    Persistent(Id),
}

#[derive(Debug)]
pub struct Node {
    pub kind: Kind,
    pub items: Vec<Id>,
    pub pairs: Vec<(Id, Id)>,
    pub state: Option<Id>,
}

#[derive(Debug, Default)]
pub struct Pickle {
    pub nodes: Vec<Node>,
    pub root: Id,
}

fn broken(why: &str) -> io::Error {
    io::Error::other(format!("its pickle {why}"))
}

struct Machine<R> {
    input: io::Take<R>,
    nodes: Vec<Node>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<u64, Id>,
}

impl<R: BufRead> Machine<R> {
    /// A little-endian one.
    fn number(&mut self, bytes: usize) -> io::Result<u64> {
        let mut buffer = [0; 8];
        self.input.read_exact(&mut buffer[..bytes]).map(|()| u64::from_le_bytes(buffer))
    }

    /// Bytes that follow their length. They are held as they arrive, since the length may lie.
    fn counted(&mut self, length_bytes: usize) -> io::Result<Vec<u8>> {
        let (length, mut bytes) = (self.number(length_bytes)?, Vec::new());
        let read = self.input.by_ref().take(length).read_to_end(&mut bytes)?;
        if read as u64 == length { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    fn line(&mut self) -> io::Result<String> {
        let mut line = String::new();
        self.input.read_line(&mut line).map(|_| line.trim_end_matches('\n').to_owned())
    }

    fn push(&mut self, kind: Kind, items: Vec<Id>) {
        self.stack.push(self.nodes.len());
        self.nodes.push(Node { kind, items, pairs: Vec::new(), state: None });
    }

    fn last(&mut self, count: usize) -> io::Result<Vec<Id>> {
        Ok(self
            .stack
            .split_off(self.stack.len().checked_sub(count).ok_or_else(|| broken("takes from an empty stack"))?))
    }

    fn marked(&mut self) -> io::Result<Vec<Id>> {
        let mark = self.marks.pop().filter(|mark| *mark <= self.stack.len()).ok_or_else(|| broken("lacks a mark"))?;
        Ok(self.stack.split_off(mark))
    }

    fn top(&self) -> io::Result<Id> {
        self.stack.last().copied().ok_or_else(|| broken("takes from an empty stack"))
    }

    fn global(&mut self) -> io::Result<Kind> {
        // Protocol 2 has Python 2's name for it.
        Ok(Kind::Global(format!("{}.{}", self.line()?.replace("__builtin__", "builtins"), self.line()?)))
    }

    fn memo_key(&mut self, code: u8) -> io::Result<u64> {
        match code {
            b'q' | b'h' => self.number(1),
            b'r' | b'j' => self.number(4),
            0x94 => Ok(self.memo.len() as u64),
            _ => self.line()?.parse().map_err(io::Error::other),
        }
    }

    /// The value that `code` stands for, if it makes one that holds no others.
    fn plain(&mut self, code: u8) -> io::Result<Option<Kind>> {
        let text = |bytes: Vec<u8>| {
            String::from_utf8(bytes).map_or_else(|error| Kind::Bytes(error.into_bytes().into()), Kind::Text)
        };
        Ok(Some(match code {
            b'N' => Kind::Literal("None".to_owned()),
            0x88 => Kind::Literal("True".to_owned()),
            0x89 => Kind::Literal("False".to_owned()),
            b'K' => Kind::Integer(self.number(1)? as i64),
            b'M' => Kind::Integer(self.number(2)? as i64),
            b'J' => Kind::Integer((self.number(4)? as i32).into()),
            0x8a | 0x8b => long(&self.counted(if code == 0x8a { 1 } else { 4 })?),
            b'I' | b'L' | b'F' => {
                self.line().map(|line| line.trim_end_matches('L').parse().map_or(Kind::Literal(line), Kind::Integer))?
            }
            b'G' => Kind::Literal(format!("{:?}", f64::from_bits(self.number(8)?.swap_bytes()))),
            b'U' | 0x8c => text(self.counted(1)?),
            b'X' | b'T' => text(self.counted(4)?),
            0x8d => text(self.counted(8)?),
            b'V' | b'S' => Kind::Text(self.line()?),
            b'C' => Kind::Bytes(self.counted(1)?.into()),
            b'B' => Kind::Bytes(self.counted(4)?.into()),
            0x8e | 0x96 => Kind::Bytes(self.counted(8)?.into()),
            b']' | b')' | 0x8f => Kind::List,
            b'}' => Kind::Dict,
            b'c' => self.global()?,
            0x82..=0x84 => Kind::Global(format!("extension {}", self.number(1 << (code - 0x82))?)),
            0x93 => {
                let name = |id: &Id| if let Kind::Text(text) = &self.nodes[*id].kind { text.as_str() } else { "?" };
                let name = self.stack.iter().rev().take(2).rev().map(name).collect::<Vec<_>>().join(".");
                self.last(2).map(|_| Kind::Global(name))?
            }
            b'Q' => Kind::Persistent(self.last(1)?[0]),
            b'R' | 0x81 | 0x92 => {
                self.last(if code == 0x92 { 3 } else { 2 }).map(|parts| Kind::Call(parts[0], parts[1]))?
            }
            _ => return Ok(None),
        }))
    }

    fn step(&mut self, code: u8) -> io::Result<()> {
        match code {
            0x80 => _ = self.number(1)?,
            0x95 => _ = self.number(8)?,
            b'(' => self.marks.push(self.stack.len()),
            b'0' if self.marks.last() != Some(&self.stack.len()) => _ = self.last(1)?,
            b'0' | b'1' => _ = self.marked()?,
            b'2' => self.stack.push(self.top()?),
            b'q' | b'r' | b'p' | 0x94 => {
                _ = self.memo_key(code).and_then(|key| Ok(self.memo.insert(key, self.top()?)))?
            }
            b'h' | b'j' | b'g' => {
                let key = self.memo_key(code)?;
                self.stack.push(*self.memo.get(&key).ok_or_else(|| broken("refers to nothing"))?);
            }
            b't' | b'l' | 0x91 => self.marked().map(|items| self.push(Kind::List, items))?,
            0x85..=0x87 => self.last(usize::from(code - 0x84)).map(|items| self.push(Kind::List, items))?,
            b'a' | b'e' | 0x90 => {
                let (items, list) = (if code == b'a' { self.last(1) } else { self.marked() }?, self.top()?);
                self.nodes[list].items.extend(items);
            }
            b's' | b'u' | b'd' => {
                let items = if code == b's' { self.last(2) } else { self.marked() }?;
                if code == b'd' {
                    self.push(Kind::Dict, Vec::new());
                }
                let dict = self.top()?;
                self.nodes[dict].pairs.extend(items.chunks_exact(2).map(|pair| (pair[0], pair[1])));
            }
            b'b' => {
                let (state, object) = (self.last(1)?[0], self.top()?);
                self.nodes[object].state = Some(state);
            }
            b'i' | b'o' => {
                let mut parts = self.marked()?;
                if code == b'i' {
                    self.global().map(|class| self.push(class, Vec::new()))?;
                } else {
                    self.stack.extend(parts.drain(..parts.len().min(1)));
                }
                self.push(Kind::List, parts);
                self.step(b'R')?;
            }
            _ => {
                let kind =
                    self.plain(code)?.ok_or_else(|| broken(&format!("has the unknown instruction {code:#x}")))?;
                self.push(kind, Vec::new());
            }
        }
        Ok(())
    }
}

/// From little-endian two's complement.
fn long(bytes: &[u8]) -> Kind {
    let mut wide = [if bytes.last().is_some_and(|top| *top >= 0x80) { 0xff } else { 0 }; 16];
    match wide.get_mut(..bytes.len()).map(|start| start.copy_from_slice(bytes)).map(|()| i128::from_le_bytes(wide)) {
        Some(number) => i64::try_from(number).map_or_else(|_| Kind::Literal(number.to_string()), Kind::Integer),
        None => Kind::Literal(format!("int.from_bytes({bytes:?})")),
    }
}

impl Pickle {
    /// Reads one, and nothing after it. Every id in it is that of one of its nodes.
    pub fn read(input: impl BufRead) -> io::Result<Self> {
        let mut machine = Machine {
            input: input.take(MOST_BYTES),
            nodes: Vec::new(),
            stack: Vec::new(),
            marks: Vec::new(),
            memo: HashMap::new(),
        };
        while machine.nodes.len().max(machine.stack.len() + machine.marks.len()).max(machine.memo.len()) < MOST_NODES {
            match machine.number(1).and_then(|code| {
                if code as u8 == b'.' { machine.top().map(Some) } else { machine.step(code as u8).map(|()| None) }
            }) {
                Ok(Some(root)) => return Ok(Self { nodes: machine.nodes, root }),
                Ok(None) => {}
                Err(_) if machine.input.limit() == 0 => break,
                Err(error) => return Err(error),
            }
        }
        Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("has a pickle of over {MOST_NODES} values or {} MB", MOST_BYTES >> 20),
        ))
    }

    pub fn kind(&self, id: Id) -> &Kind {
        &self.nodes[id].kind
    }

    pub fn items(&self, id: Id) -> &[Id] {
        &self.nodes[id].items
    }

    /// A text, a global's name or a literal.
    pub fn text(&self, id: Id) -> Option<&str> {
        if let Kind::Text(text) | Kind::Global(text) | Kind::Literal(text) = self.kind(id) { Some(text) } else { None }
    }

    pub fn count(&self, id: Id) -> Option<u64> {
        if let Kind::Integer(number) = self.kind(id) { u64::try_from(*number).ok() } else { None }
    }

    /// The name of what is called, and its arguments.
    pub fn call(&self, id: Id) -> Option<(&str, &[Id])> {
        let Kind::Call(callee, arguments) = self.kind(id) else { return None };
        Some((self.text(*callee).unwrap_or("?"), self.items(*arguments)))
    }
}
