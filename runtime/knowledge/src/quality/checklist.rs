//! The checklist file. Only the boxes, line numbers and closing comments of our own items are ever edited.

use std::collections::{HashMap, VecDeque};
use std::sync::LazyLock;

use htx_core::digest;
use htx_core::text::pattern;
use htx_core::text::{markdown_text, one_line, shorten};
use regex::Regex;

use super::Finding;

pub const MARK: &str = "<!-- htx checklist 1 -->";
pub const NEW: &str = "# Remediation checklist\n\n<!-- htx checklist 1 -->\n";
static ITEM: LazyLock<Regex> = LazyLock::new(|| {
    let item = r"^(?<lead>\s*[-*] \[)(?<box>[ xX])\] `(?<file>[^`]*?)(?::(?<line>\d+))?`(?<text>.*?)<!-- htx:(?<kind>\w+):(?<code>\w+)(?<gone>:gone)? -->(?<rest>(?s:.*))";
    pattern(item)
});
static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b\d+\b"));

#[derive(Default)]
pub struct Tally {
    pub open: usize,
    pub added: usize,
    pub resolved: usize,
    /// Ticked by a person, and still reported.
    pub dismissed: usize,
}

impl Finding {
    /// What it is, wherever it stands. Messages quote line numbers and lengths, which change without it being new.
    fn kind(&self) -> String {
        digest(format!("{}\0{}\0{}", self.file, self.rule, NUMBER.replace_all(&self.message, "0")))[..10].to_owned()
    }

    fn code_mark(&self) -> String {
        digest(&self.code)[..4].to_owned()
    }

    fn line_suffix(&self) -> String {
        if self.line == 0 { String::new() } else { format!(":{}", self.line) }
    }

    fn item(&self) -> String {
        let (file, text) = (
            one_line(&self.file).replace('`', "'"),
            markdown_text(&shorten(&format!("{} {}", self.rule, self.message), 400)),
        );
        format!("- [ ] `{file}{}` {text} <!-- htx:{}:{} -->", self.line_suffix(), self.kind(), self.code_mark())
    }
}

pub fn update(present: &str, findings: Vec<Finding>) -> (String, Tally) {
    let lines: Vec<_> = present.split_inclusive('\n').map(|line| (line, ITEM.captures(line))).collect();
    let (mut unclaimed, mut claimed): (Vec<_>, _) = (findings.into_iter().map(Some).collect(), HashMap::new());
    // Where some of several twins were fixed, the line number tells which. Otherwise their order does, as lines move.
    let mut twins = HashMap::<_, (Vec<_>, HashMap<_, _>)>::new();
    for (place, item) in lines.iter().enumerate().filter_map(|(place, (_, item))| Some((place, item.as_ref()?))) {
        let line = item
            .name("line")
            .filter(|_| item.name("gone").is_none())
            .and_then(|line| line.as_str().parse::<usize>().ok());
        twins
            .entry((item["kind"].to_owned(), item["code"].to_owned()))
            .or_default()
            .0
            .extend(line.map(|line| (line, place)));
    }
    for (index, finding) in unclaimed.iter().flatten().enumerate() {
        twins.entry((finding.kind(), finding.code_mark())).or_default().1.insert(finding.line, index);
    }
    for (items, found) in twins.values().filter(|(items, found)| found.len() < items.len()) {
        claimed.extend(items.iter().filter_map(|(line, place)| Some((*place, unclaimed[*found.get(line)?].take()?))));
    }
    // An item takes the finding on its own line of code; only then do open ones take any that is alike.
    for by_code in [true, false] {
        let mut waiting = HashMap::<_, VecDeque<usize>>::new();
        for (index, finding) in
            unclaimed.iter().enumerate().filter_map(|(index, finding)| Some((index, finding.as_ref()?)))
        {
            waiting.entry((finding.kind(), by_code.then(|| finding.code_mark()))).or_default().push_back(index);
        }
        let mut items: Vec<_> =
            lines.iter().enumerate().filter_map(|(place, (_, item))| Some((place, item.as_ref()?))).collect();
        items.retain(|(place, item)| !claimed.contains_key(place) && (by_code || item.name("gone").is_none()));
        items.sort_by_key(|(_, item)| item.name("gone").is_some());
        for (place, item) in items {
            let index = waiting
                .get_mut(&(item["kind"].to_owned(), by_code.then(|| item["code"].to_owned())))
                .and_then(VecDeque::pop_front);
            claimed.extend(index.and_then(|index| unclaimed[index].take()).map(|finding| (place, finding)));
        }
    }
    let (mut text, mut tally) = (String::new(), Tally::default());
    for (place, (line, item)) in lines.iter().enumerate() {
        let Some(item) = item else {
            text += line;
            continue;
        };
        let (was_open, was_gone) = (&item["box"] == " ", item.name("gone").is_some());
        let Some(finding) = claimed.get(&place) else {
            tally.resolved += usize::from(was_open);
            let (checkbox, marker_end) = (item["lead"].len(), line.len() - item["rest"].len() - " -->".len());
            text += &format!(
                "{}x{}{}{}",
                &item["lead"],
                &line[checkbox + 1..marker_end],
                if was_gone { "" } else { ":gone" },
                &line[marker_end..]
            );
            continue;
        };
        let is_open = was_open || was_gone;
        *if is_open { &mut tally.open } else { &mut tally.dismissed } += 1;
        let (checkbox, place) =
            (if is_open { " " } else { &item["box"] }, format!("{}{}", &item["file"], finding.line_suffix()));
        text += &format!(
            "{}{checkbox}] `{place}`{}<!-- htx:{}:{} -->{}",
            &item["lead"],
            &item["text"],
            &item["kind"],
            finding.code_mark(),
            &item["rest"]
        );
    }
    let added: Vec<_> = unclaimed.iter().flatten().map(Finding::item).collect();
    (tally.added, tally.open) = (added.len(), tally.open + added.len());
    let eol = if present.contains("\r\n") { "\r\n" } else { "\n" };
    if !added.is_empty() {
        let ends_in_item = lines.last().is_some_and(|(_, item)| item.is_some());
        text += &eol.repeat(usize::from(!present.ends_with('\n')) + usize::from(!ends_in_item));
        text += &(added.join(eol) + eol);
    }
    (text, tally)
}
