//! `pdf_info`.

use std::collections::{HashMap, HashSet};

use hayro_syntax::object::{Array, DateTime, Dict, Object, ObjectIdentifier};
use htx_core::Page;
use htx_core::secrets::excerpts;
use htx_core::text::{Encoding, counted};
use htx_isolate::Answer;
use serde_json::{Value, json};

use crate::document::Document;
use crate::reading;

const SAMPLED_PAGES: usize = 5;
const MOST_ENTRIES: usize = 100_000;
/// PDFDocEncoding from 0x80 to 0xa0. The rest is Latin-1.
const HIGH_LETTERS: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\u{fffd}€";

/// One of the format's own text strings, on one line.
fn string(bytes: &[u8]) -> String {
    let letter = |byte: &u8| {
        byte.checked_sub(0x80).and_then(|place| HIGH_LETTERS.chars().nth(place.into())).unwrap_or((*byte).into())
    };
    let text: String = Encoding::for_bom(bytes)
        .map_or_else(|| bytes.iter().map(letter).collect(), |(encoding, _)| encoding.decode(bytes).0.into());
    let text = text.replace(char::is_control, " ");
    excerpts::cut(&text, 0..text.floor_char_boundary(300)).trim().to_owned()
}

/// Each node once, in order and with its depth. `next` gives the nodes below one and beside it.
fn walk<'a>(root: Option<Dict<'a>>, next: impl Fn(&Dict<'a>) -> Vec<(usize, Dict<'a>)>) -> Vec<(usize, Dict<'a>)> {
    let (mut waiting, mut seen, mut nodes) = (Vec::from_iter(root.map(|root| (0, root))), HashSet::new(), Vec::new());
    while let Some((depth, node)) = waiting.pop().filter(|_| nodes.len() < MOST_ENTRIES) {
        if seen.insert((node.obj_id(), node.data().len())) {
            waiting.extend(next(&node).into_iter().rev().map(|(deeper, other)| (depth + deeper, other)));
            nodes.push((depth, node));
        }
    }
    nodes
}

fn destinations<'a>(catalog: &Dict<'a>) -> HashMap<Vec<u8>, Object<'a>> {
    let mut named = HashMap::new();
    let kids = |node: &Dict<'a>| {
        node.get::<Array<'a>>("Kids").iter().flat_map(Array::iter::<Dict<'a>>).map(|kid| (1, kid)).collect()
    };
    for (_, node) in walk(catalog.get::<Dict<'a>>("Names").and_then(|names| names.get("Dests")), kids) {
        let items: Vec<Object<'a>> = node.get::<Array<'a>>("Names").iter().flat_map(Array::iter).collect();
        let pairs = items
            .chunks_exact(2)
            .filter_map(|pair| Some((pair[0].clone().into_string()?.as_bytes().to_vec(), pair[1].clone())));
        named.extend(pairs);
    }
    if let Some(old) = catalog.get::<Dict<'a>>("Dests") {
        named.extend(old.keys().filter_map(|name| Some((name.to_vec(), old.get(&*name)?))));
    }
    named
}

fn page_of<'a>(entry: &Dict<'a>, named: &HashMap<Vec<u8>, Object<'a>>) -> Option<ObjectIdentifier> {
    let target = match entry.get("Dest").or_else(|| entry.get::<Dict<'a>>("A")?.get("D"))? {
        Object::String(name) => named.get(name.as_bytes())?.clone(),
        Object::Name(name) => named.get(&*name)?.clone(),
        direct => direct,
    };
    let target = if let Object::Dict(wrapper) = target { wrapper.get("D")? } else { target.into_array()? };
    Some(target.raw_iter().next()?.as_obj_ref()?.into())
}

fn outline(document: &Document) -> Option<Vec<String>> {
    let (xref, pages) = (document.pdf.xref(), document.pdf.pages());
    let catalog: Dict<'_> = xref.get(xref.root_id())?;
    let first = catalog.get::<Dict<'_>>("Outlines")?.get("First")?;
    let numbers: HashMap<_, usize> =
        pages.iter().zip(1..).filter_map(|(page, number)| Some((page.raw().obj_id()?, number))).collect();
    let named = destinations(&catalog);
    let entries = walk(Some(first), |entry| {
        [(1, "First"), (0, "Next")].into_iter().filter_map(|(deeper, key)| Some((deeper, entry.get(key)?))).collect()
    });
    let line = |(depth, entry): &(usize, Dict<'_>), page: Option<&usize>| {
        let title = entry.get::<hayro_syntax::object::String<'_>>("Title").map(|title| string(title.as_bytes()));
        let page = page.map(|number| format!(", page {number}")).unwrap_or_default();
        format!("{}{}{page}", " ".repeat(*depth.min(&10)), title.unwrap_or_default())
    };
    Some(entries.iter().map(|entry| line(entry, page_of(&entry.1, &named).and_then(|id| numbers.get(&id)))).collect())
}

pub fn describe(document: &Document, offset: usize, room: usize) -> Answer {
    let (metadata, count) = (document.pdf.metadata(), document.count());
    let (width, height) = document.pdf.pages()[0].render_dimensions();
    let mut facts = json!({"pages": count, "page_size": format!("{width:.0} x {height:.0} pt")});
    let texts = [
        ("title", &metadata.title),
        ("author", &metadata.author),
        ("subject", &metadata.subject),
        ("keywords", &metadata.keywords),
        ("creator", &metadata.creator),
        ("producer", &metadata.producer),
    ];
    let day = |date: DateTime| format!("{:04}-{:02}-{:02}", date.year, date.month, date.day);
    let dates = [("created", metadata.creation_date.map(day)), ("modified", metadata.modification_date.map(day))];
    for (name, text) in texts.map(|(name, bytes)| (name, bytes.as_deref().map(string))).into_iter().chain(dates) {
        text.filter(|text| !text.is_empty()).inspect(|text| facts[name] = json!(text));
    }
    let (mut page, entries) = (Page::new(room - 500), outline(document).unwrap_or_default());
    page.reserve(&facts);
    let shown: Vec<_> = entries.iter().skip(offset).take_while(|line| page.reserve(&(line,))).collect();
    let (next, sampled) =
        (offset.saturating_add(shown.len()), Vec::from_iter((1..=count).step_by(count.div_ceil(SAMPLED_PAGES))));
    facts["outline"] = json!(shown);
    let warnings =
        reading::warnings(reading::texts(document, &sampled, usize::MAX, String::clear).iter().map(|(page, ())| page));
    let mut warnings: Vec<_> =
        warnings.into_iter().map(|warning| format!("Of {} tried: {warning}", counted(sampled.len(), "page"))).collect();
    warnings.extend(
        (next < entries.len())
            .then(|| Page::omitted("the rest of the outline", &format!("continue with offset={next}"))),
    );
    Answer { warnings, ..Answer::new(format!("{}: {}", document.source.shown, counted(count, "page")), facts) }
}

pub fn as_lines(facts: &Value) -> String {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let named =
        facts.as_object().into_iter().flatten().filter_map(|(name, value)| Some(format!("{name}: {}", text(value)?)));
    let outline: Vec<_> = facts["outline"].as_array().into_iter().flatten().filter_map(text).collect();
    named
        .chain([if outline.is_empty() { "outline: none" } else { "outline:" }.to_owned()])
        .chain(outline)
        .collect::<Vec<_>>()
        .join("\n")
}
