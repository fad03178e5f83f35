//! Reading order. Most writers draw in it, so theirs is kept wherever the layout does not speak against it.

use hayro::kurbo::Rect;

use crate::glyphs::Piece;

/// Ordering takes the square of their number. More than this is a drawing.
const MOST_BLOCKS: usize = 1_000;
const MOST_LINES: usize = 500;
/// In ems.
const NARROWEST_COLUMN: f64 = 10.0;
const WIDEST_LEADING: f64 = 2.6;
const FEWEST_COLUMN_LINES: usize = 4;

type Line<'a> = Vec<&'a Piece>;

/// Lines that were drawn one under the other.
struct Block<'a> {
    lines: Vec<Line<'a>>,
    bounds: Rect,
    turn: u8,
}

fn bounds(piece: &Piece) -> Rect {
    Rect::new(piece.left, piece.baseline - piece.size * 0.7, piece.right, piece.baseline)
}

fn blocks(pieces: &[Piece]) -> Vec<Block<'_>> {
    let is_on_line = |before: &Piece, after: &Piece| {
        let size = before.size.max(after.size);
        before.turn == after.turn && (after.baseline - before.baseline).abs() < size * 0.55 && after.left > before.left
    };
    let mut blocks: Vec<Block<'_>> = Vec::new();
    for line in pieces.chunk_by(is_on_line) {
        let (first, own) = (&line[0], line.iter().map(bounds).fold(bounds(&line[0]), |all, one| all.union(one)));
        let goes_on = |block: &&mut Block<'_>| {
            let drop = (first.baseline - block.bounds.y1) / first.size;
            block.turn == first.turn
                && (0.0..WIDEST_LEADING).contains(&drop)
                && own.x0 < block.bounds.x1
                && block.bounds.x0 < own.x1
        };
        match blocks.last_mut().filter(goes_on) {
            Some(block) => (block.bounds, _) = (block.bounds.union(own), block.lines.push(line.iter().collect())),
            None => blocks.push(Block { lines: vec![line.iter().collect()], bounds: own, turn: first.turn }),
        }
    }
    blocks
}

/// Whether `before` lies above `after`, or beside it on the left.
fn precedes(before: &Block<'_>, after: &Block<'_>) -> bool {
    let (own, other) = (before.bounds, after.bounds);
    let (shares_width, shares_height) =
        (own.x0 < other.x1 && other.x0 < own.x1, own.y0 < other.y1 && other.y0 < own.y1);
    before.turn == after.turn && ((shares_width && own.y1 <= other.y0) || (shares_height && own.x1 <= other.x0))
}

fn place(blocks: &[Block<'_>], next: usize, is_placed: &mut [bool], order: &mut Vec<usize>) {
    if !std::mem::replace(&mut is_placed[next], true) {
        let earlier = (0..blocks.len()).filter(|other| precedes(&blocks[*other], &blocks[next]));
        earlier.for_each(|other| place(blocks, other, is_placed, order));
        order.push(next);
    }
}

fn is_wide(piece: &Piece) -> bool {
    piece.right - piece.left >= piece.size * NARROWEST_COLUMN
}

/// Unlike the cells of a table, most lines of prose fill their column.
fn is_prose(lines: &[Line<'_>]) -> bool {
    let widths: Vec<f64> =
        lines.iter().map(|line| if is_wide(line[0]) { line[0].right - line[0].left } else { 0.0 }).collect();
    let full = widths.iter().fold(1.0, |widest: f64, width| widest.max(*width)) * 0.8;
    lines.len() >= FEWEST_COLUMN_LINES && widths.iter().filter(|width| **width >= full).count() * 10 >= lines.len() * 6
}

/// The left and the right column that `lines` start with, and how many lines they take.
fn columns<'a>(lines: &[Line<'a>]) -> Option<([Vec<Line<'a>>; 2], usize)> {
    lines[0].windows(2).filter(|pair| is_wide(pair[0]) || is_wide(pair[1])).find_map(|pair| {
        let starts = lines.iter().take(FEWEST_COLUMN_LINES).flatten().map(|piece| piece.left);
        let gutter =
            starts.filter(|left| (pair[1].left - left).abs() < pair[1].size * 3.0).fold(pair[1].left, f64::min)
                - pair[1].size * 0.3;
        let count = lines
            .iter()
            .take_while(|line| line.iter().all(|piece| piece.right <= gutter || piece.left >= gutter))
            .count();
        let side = |is_left: bool| {
            let parts = lines[..count]
                .iter()
                .map(|line| Vec::from_iter(line.iter().copied().filter(|piece| (piece.left < gutter) == is_left)));
            parts.filter(|line| !line.is_empty()).collect::<Vec<_>>()
        };
        Some(([side(true), side(false)], count)).filter(|(sides, _)| sides.iter().all(|side| is_prose(side)))
    })
}

/// Some writers draw a line of each column in turn.
fn write(mut lines: &[Line<'_>], text: &mut String) {
    let widest =
        lines.iter().rev().max_by_key(|line| line.len()).filter(|line| line.len() > 2).map_or(&[][..], Vec::as_slice);
    while let Some(line) = lines.first() {
        if let Some((sides, count)) = columns(&lines[..lines.len().min(MOST_LINES)]) {
            sides.iter().for_each(|side| write(side, text));
            lines = &lines[count..];
            continue;
        }
        for (place, piece) in line.iter().enumerate() {
            let start = place.checked_sub(1).map_or(f64::MIN, |before| line[before].right);
            // The cells that this row leaves empty.
            let empty =
                widest.iter().filter(|cell| line.len() > 1 && cell.left >= start && cell.right <= piece.left).count();
            let is_cell = place > 0 && piece.left - start > piece.size * 1.5;
            text.extend(
                std::iter::repeat_n("\t", empty + usize::from(is_cell))
                    .chain((place > 0 && !is_cell).then_some(" "))
                    .chain([piece.text.as_str()]),
            );
        }
        text.push('\n');
        lines = &lines[1..];
    }
}

pub fn text(pieces: &[Piece]) -> String {
    let (blocks, mut text, mut order) = (blocks(pieces), String::new(), Vec::new());
    if blocks.len() <= MOST_BLOCKS {
        let mut is_placed = vec![false; blocks.len()];
        (0..blocks.len()).for_each(|next| place(&blocks, next, &mut is_placed, &mut order));
    } else {
        order.extend(0..blocks.len());
    }
    order.into_iter().for_each(|next| write(&blocks[next].lines, &mut text));
    // The dots that lead to a page number would cost a token each.
    text.split(". . . . ")
        .enumerate()
        .map(|(place, part)| if place == 0 { part } else { part.trim_start_matches(['.', ' ']) })
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("… ")
}
