//! Finding a hunk's lines in a text, and changing them. Other lines keep their bytes.

use htx_files::Miss;

use super::unified::Hunk;

fn bare(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

impl Hunk {
    fn old_lines(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().filter(|(sign, _)| *sign != '+').map(|(_, line)| line.as_str())
    }

    pub fn old_text(&self) -> String {
        self.old_lines().collect::<Vec<_>>().join("\n")
    }

    /// How many lines longer it makes the text.
    pub fn growth(&self) -> isize {
        self.lines.iter().map(|(sign, _)| isize::from(*sign == '+') - isize::from(*sign == '-')).sum()
    }

    /// Where it starts. Of several places, one counts only if the stated line or the heading picks it, and they agree.
    fn place_in(&self, lines: &[&[u8]], shift: isize) -> Result<usize, Miss> {
        let (old, stated): (Vec<_>, _) =
            (self.old_lines().map(str::as_bytes).collect(), self.line.and_then(|line| line.checked_add_signed(shift)));
        if old.is_empty() {
            // With nothing to find, the stated line is the one that it follows.
            return stated.filter(|line| *line <= lines.len()).or(lines.is_empty().then_some(0)).ok_or(Miss::Nowhere);
        }
        let fits =
            |(_, window): &(usize, &[&[u8]])| window.iter().zip(&old).all(|(line, wanted)| bare(line) == *wanted);
        let places: Vec<_> = lines.windows(old.len()).enumerate().filter(fits).map(|(place, _)| place).collect();
        let is_heading =
            |line: &&[u8]| !self.heading.is_empty() && line.trim_ascii().starts_with(self.heading.as_bytes());
        let heading = lines.iter().position(is_heading);
        let under_heading: Vec<_> =
            places.iter().copied().filter(|place| heading.is_none_or(|heading| place + old.len() > heading)).collect();
        match (&places[..], places.iter().find(|place| Some(*place + 1) == stated), &under_heading[..]) {
            ([], ..) => Err(Miss::Nowhere),
            ([only], ..) | (_, None, [only]) => Ok(*only),
            (_, Some(at_line), _) if under_heading.contains(at_line) => Ok(*at_line),
            (_, None, [first, ..]) if heading.is_some() && stated.is_none() => Ok(*first),
            _ => Err(Miss::Ambiguous(places.len(), places.iter().take(8).map(|place| place + 1).collect())),
        }
    }

    /// `shift` is the growth of the earlier hunks.
    pub fn apply(&self, text: &[u8], shift: isize) -> Result<Vec<u8>, Miss> {
        let lines: Vec<_> = text.split_inclusive(|byte| *byte == b'\n').collect();
        let mut next = self.place_in(&lines, shift)?;
        let ended =
            lines[next.min(lines.len())..].iter().chain(lines[..next].iter().rev()).find(|line| line.ends_with(b"\n"));
        let (ending, mut result) = (ended.map_or(&b"\n"[..], |line| &line[bare(line).len()..]), lines[..next].concat());
        for (sign, line) in &self.lines {
            if *sign != '-' && result.last().is_some_and(|last| *last != b'\n') {
                result.extend_from_slice(ending);
            }
            match sign {
                '+' => result.extend([line.as_bytes(), ending].concat()),
                ' ' => result.extend_from_slice(lines[next]),
                _ => {}
            }
            next += usize::from(*sign != '+');
        }
        // A file with no last line end keeps it so, unless the hunk says that it adds one.
        let stays_unended = !text.is_empty() && !text.ends_with(b"\n") && !self.is_unended.0;
        if next == lines.len() && (self.is_unended.1 || stays_unended) {
            result.truncate(bare(&result).len());
        }
        result.extend(lines[next..].concat());
        Ok(result)
    }
}
