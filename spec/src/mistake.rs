use std::fmt;

/// One thing wrong in one file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mistake {
    pub file: String,
    pub line: usize,
    pub message: String,
}

impl Mistake {
    pub fn new(file: impl Into<String>, line: usize, message: impl Into<String>) -> Self {
        Self { file: file.into(), line, message: message.into() }
    }

    /// A mistake at byte `offset` of `text`.
    pub fn at(file: &str, text: &str, offset: usize, message: impl Into<String>) -> Self {
        Self::new(file, line_of(text, offset), message)
    }
}

pub(crate) fn line_of(text: &str, offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count()
}

impl fmt::Display for Mistake {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}: {}", self.file, self.line, self.message)
    }
}

/// Every mistake found so far, shown one to a line in file order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mistakes(std::collections::BTreeSet<Mistake>);

impl Mistakes {
    pub fn push(&mut self, mistake: Mistake) {
        self.0.insert(mistake);
    }

    pub fn absorb(&mut self, others: Mistakes) {
        self.0.extend(others.0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Mistake> {
        self.0.iter()
    }

    /// `value` if nothing was wrong.
    pub fn or<T>(self, value: T) -> Result<T, Mistakes> {
        if self.is_empty() { Ok(value) } else { Err(self) }
    }

    /// The value of `result`, or nothing once its mistakes are recorded.
    pub fn keep<T>(&mut self, result: Result<T, impl Into<Mistakes>>) -> Option<T> {
        result.map_err(|mistakes| self.absorb(mistakes.into())).ok()
    }
}

impl From<Mistake> for Mistakes {
    fn from(mistake: Mistake) -> Self {
        Self([mistake].into())
    }
}

impl fmt::Display for Mistakes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.iter().map(Mistake::to_string).collect::<Vec<_>>().join("\n"))
    }
}

/// What to write instead of `wrong`: the nearest of `choices`, and all of them if they are few.
pub fn choices_hint(wrong: &str, choices: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const MOST_LISTED: usize = 7;
    let choices: Vec<String> = choices.into_iter().map(|choice| choice.as_ref().to_owned()).collect();
    let wrong: String = wrong.to_lowercase().chars().take(100).collect();
    let bare = |name: &str| name.to_lowercase().replace(['.', '-', '_'], "");
    // Of names that are alike, one that was only cut short is the likeliest.
    let is_cut = |choice: &str| bare(choice).starts_with(&bare(&wrong));
    let nearest = choices
        .iter()
        .map(|choice| (strsim::jaro(&wrong, &choice.to_lowercase()), choice))
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|left, right| is_cut(left.1).cmp(&is_cut(right.1)).then(left.0.total_cmp(&right.0)));
    let all = || choices[..choices.len().min(60)].join(", ");
    match nearest {
        Some((_, nearest)) if choices.len() > MOST_LISTED => format!("Did you mean `{nearest}`?"),
        Some((_, nearest)) => format!("Did you mean `{nearest}`? Valid: {}.", all()),
        None if choices.is_empty() => "There are none.".to_owned(),
        None => format!("Valid: {}.", all()),
    }
}
