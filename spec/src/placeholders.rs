//! `{name}` in a tool's `run` and in a workflow's steps. `{{name}}` stands for those very characters, and so does any
//! other use of braces.

pub enum Piece<'a> {
    Text(&'a str),
    Name(&'a str),
}

fn is_name(text: &str) -> bool {
    text.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-.".contains(letter))
}

pub fn pieces(text: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut from) = (Vec::new(), 0);
    for (close, _) in text.match_indices('}') {
        let Some(open) = text.get(from..close).and_then(|before| before.rfind('{')).map(|open| from + open) else {
            continue;
        };
        if !is_name(&text[open + 1..close]) {
            continue;
        }
        let is_doubled = usize::from(text[from..open].ends_with('{') && text[close + 1..].starts_with('}'));
        pieces.push(Piece::Text(&text[from..open - is_doubled]));
        pieces.push(if is_doubled == 1 {
            Piece::Text(&text[open..=close])
        } else {
            Piece::Name(&text[open + 1..close])
        });
        from = close + 1 + is_doubled;
    }
    pieces.push(Piece::Text(&text[from..]));
    pieces.retain(|piece| !matches!(piece, Piece::Text("")));
    pieces
}

pub fn names(text: &str) -> impl Iterator<Item = &str> {
    pieces(text).into_iter().filter_map(|piece| if let Piece::Name(name) = piece { Some(name) } else { None })
}
