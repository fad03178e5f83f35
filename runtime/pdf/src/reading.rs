//! The text of pages, and `pdf_read`.

use std::sync::atomic::{AtomicUsize, Ordering};

use hayro::hayro_interpret::InterpreterCache;
use htx_core::secrets::{Rules, redact_in_place};
use htx_core::text::shorten;
use htx_core::{Page, Result};
use htx_isolate::Answer;

use crate::document::{Document, ranges};
use crate::glyphs::Drawn;
use crate::order;

const MOST_THREADS: usize = 8;
/// Each thread reads the fonts anew.
const PAGES_PER_THREAD: usize = 4;

pub struct PageText {
    pub number: usize,
    pub text: String,
    is_scanned: bool,
    is_garbled: bool,
}

/// The first of `numbers`, until they hold `enough` bytes. `digest` gets each on the thread that read it.
pub fn texts<T: Send>(
    document: &Document,
    numbers: &[usize],
    enough: usize,
    digest: impl Fn(&mut String) -> T + Sync,
) -> Vec<(PageText, T)> {
    let (next, bytes, pdf) = (AtomicUsize::new(0), AtomicUsize::new(0), &document.pdf);
    let work = || {
        let (cache, mut done) = (InterpreterCache::new(), Vec::new());
        while bytes.load(Ordering::Relaxed) < enough
            && let place = next.fetch_add(1, Ordering::Relaxed)
            && let Some(&number) = numbers.get(place)
        {
            let drawn = Drawn::of(&pdf.pages()[number - 1], &cache);
            let mut text = order::text(&drawn.pieces);
            bytes.fetch_add(text.len() + 20, Ordering::Relaxed);
            // A scan may carry a page number or a stamp.
            let (is_scanned, is_garbled) = (
                drawn.has_picture && text.trim().len() < if drawn.is_covered_by_picture { 150 } else { 10 },
                drawn.unknown * 30 > text.len(),
            );
            let digested = digest(&mut text);
            done.push((place, (PageText { number, text, is_scanned, is_garbled }, digested)));
        }
        done
    };
    let count = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(MOST_THREADS)
        .min(numbers.len() / PAGES_PER_THREAD);
    let mut done = std::thread::scope(|threads| {
        let (others, mut done): (Vec<_>, _) = ((1..count).map(|_| threads.spawn(work)).collect(), work());
        done.extend(
            others.into_iter().flat_map(|other| other.join().unwrap_or_else(|cause| std::panic::resume_unwind(cause))),
        );
        done
    });
    done.sort_by_key(|(place, _)| *place);
    done.into_iter().map(|(_, page)| page).collect()
}

pub fn warnings<'a>(pages: impl Iterator<Item = &'a PageText> + Clone) -> Vec<String> {
    let warning = |applies: fn(&PageText) -> bool, what: &str| {
        let numbers: Vec<_> = pages.clone().filter(|page| applies(page)).map(|page| page.number).collect();
        (!numbers.is_empty())
            .then(|| format!("{what}: pages {}. `pdf_render` shows them.", shorten(&ranges(&numbers), 200)))
    };
    let scanned = warning(|page| page.is_scanned, "Scanned or drawn, with no text to read");
    scanned
        .into_iter()
        .chain(warning(|page| page.is_garbled, "A font does not name its letters, which are shown as \u{fffd}"))
        .collect()
}

/// A secret that a cut splits would not be recognised later.
pub fn mask(text: &mut String) {
    redact_in_place(text, Rules::KnownFormats);
}

pub fn read(document: &Document, pages: Option<&str>, offset: usize, room: usize) -> Result<Answer> {
    let (numbers, mut answer, mut shown) = (document.numbers(pages)?, Page::new(room - 500), Vec::new());
    let found = texts(document, &numbers, room, mask);
    let mut how = None;
    for (page, ()) in &found {
        let (heading, skipped) = (format!("[page {}]", page.number), if shown.is_empty() { offset } else { 0 });
        let rest = page.text.char_indices().nth(skipped).map_or("", |(start, _)| page.text[start..].trim_end());
        if answer.push(format!("{heading}\n{rest}").trim_end()) {
            shown.push(page);
            continue;
        } else if shown.is_empty() {
            let part = answer.fitting(rest, heading.len() + 10);
            let part = part.rfind('\n').map_or(part, |end| &part[..=end]);
            answer.push(&format!("{heading}\n{}", part.trim_end()));
            how = Some(format!(
                "pages={} and offset={}",
                shorten(&ranges(&numbers), 200),
                skipped + part.chars().count()
            ));
            shown.push(page);
        }
        break;
    }
    let later =
        (shown.len() < numbers.len()).then(|| format!("pages={}", shorten(&ranges(&numbers[shown.len()..]), 200)));
    how.or(later).inspect(|how| answer.omit("the rest", &format!("continue with {how}")));
    let summary = format!("Pages {} of {}", shorten(&ranges(&numbers[..shown.len()]), 200), document.count());
    Ok(Answer { warnings: warnings(shown.into_iter()), ..Answer::new(summary, answer.finish()) })
}
