use std::time::{Duration, Instant};

use htx_core::store::{Logged, Query, now};
use htx_core::{Result, locked, text};
use serde_json::{Value, json};

use crate::Visit;
use crate::log::Entry;

const PAGE: usize = 50;
const HOUR: i64 = 3_600_000;
/// Each with its length and its number of bars.
const RANGES: [(&str, i64, i64); 5] = [
    ("hour", HOUR, 60),
    ("day", 24 * HOUR, 48),
    ("week", 168 * HOUR, 56),
    ("month", 720 * HOUR, 60),
    ("all", 4_344 * HOUR, 60),
];
/// A search for text reads the records themselves, so many at a time and for so long. The next page goes on from there.
const WINDOW: i64 = 20_000;
const SEARCH_TIME: Duration = Duration::from_millis(40);

fn range(visit: &Visit<'_>) -> (&'static str, i64, i64) {
    RANGES.into_iter().find(|(name, ..)| *name == visit.field("range")).unwrap_or(RANGES[1])
}

pub fn query(visit: &Visit<'_>) -> Query {
    let given = |name: &str| Some(visit.field(name).trim()).filter(|text| !text.is_empty()).map(str::to_owned);
    let (project, (_, length, bars)) =
        (given("all").is_none().then(|| visit.engine.project.root.display().to_string()), range(visit));
    // On a bar's edge, so that the bars stay still from one look to the next.
    let since = (now() / (length / bars) + 1) * (length / bars) - length;
    Query {
        project,
        client: given("client"),
        action: given("action"),
        outcome: given("outcome"),
        text: given("text"),
        since,
        ..Query::default()
    }
}

fn charts<'a>(entries: impl Iterator<Item = &'a Entry>, since: i64, length: i64, bars: i64) -> Value {
    let (mut sums, width) = (vec![[0_u64; 3]; bars as usize], length / bars);
    for entry in entries {
        let sum = &mut sums[((entry.at - since) / width).min(bars - 1) as usize];
        *sum =
            [sum[0] + u64::from(entry.is_call), sum[1] + u64::from(entry.is_stopped), sum[2] + u64::from(entry.tokens)];
    }
    let chart = |(place, name): (usize, &str)| {
        let values = || sums.iter().map(|sum| sum[place]);
        let highest = values().max().unwrap_or(0).max(1);
        let bar = |(value, number): (u64, i64)| json!({"x": number * 10, "y": 60 - (value * 60).div_ceil(highest), "height": (value * 60).div_ceil(highest), "value": value});
        json!({"name": name, "total": values().sum::<u64>(), "width": bars * 10, "bars": Value::from_iter(values().zip(0..).filter(|(value, _)| *value > 0).map(bar))})
    };
    ["calls", "refusals", "tokens"].into_iter().enumerate().map(chart).collect()
}

pub fn facts(visit: &Visit<'_>) -> Result<Value> {
    let (store, mut log, query, (name, length, bars)) =
        (&visit.engine.store, locked(&visit.app.log), query(visit), range(visit));
    log.catch_up(store)?;
    let before = visit.field("before").parse().unwrap_or(i64::MAX);
    let (mut ids, mut records, started) = (
        log.matching(&query).map(|entry| entry.id).skip_while(|id| *id >= before).peekable(),
        Vec::new(),
        Instant::now(),
    );
    let mut reached = before;
    while let Some(newest) =
        ids.next_if(|_| records.len() < PAGE && (query.text.is_none() || started.elapsed() < SEARCH_TIME))
    {
        let after = newest - if query.text.is_some() { WINDOW } else { 1 };
        records.extend(
            store
                .latest(&Query { after, until: Some(newest), ..query.clone() }, PAGE - records.len())?
                .into_iter()
                .rev(),
        );
        reached = records.last().filter(|_| records.len() == PAGE).map_or(after + 1, |last: &Logged| last.id);
        while ids.next_if(|id| *id >= reached).is_some() {}
    }
    let kept = ["range", "all", "client", "action", "outcome", "text"].map(|name| (name, visit.field(name)));
    let row = |record: &Logged| json!({"own": record, "gist": text::shorten(&record.subject, 90), "milliseconds": format!("{:.1}", record.micros as f64 / 1e3)});
    Ok(json!({
        "filter": visit.fields,
        "query": url::form_urlencoded::Serializer::new(String::new()).extend_pairs(kept).finish(),
        "range": name,
        "ranges": RANGES.map(|(name, ..)| name),
        "outcomes": htx_core::store::Verdict::NAMES,
        "choices": log.choices(),
        "since": query.since,
        "charts": charts(log.matching(&query), query.since, length, bars),
        "records": Value::from_iter(records.iter().map(row)),
        "older": ids.peek().map(|_| reached),
    }))
}
