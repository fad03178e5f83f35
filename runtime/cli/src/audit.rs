//! `htx audit`.

use std::time::Duration;

use htx_core::store::{Logged, Query};
use htx_core::text::{counted, one_line};
use htx_core::{Code, Engine, Failure, Result};
use serde_json::json;

use crate::arguments::Audit;
use crate::terminal::{self, say};
use crate::{Exit, otlp};

const BATCH: usize = 500;
const FOLLOW_INTERVAL: Duration = Duration::from_millis(300);

pub fn run(engine: &Engine, arguments: Audit) -> Result<Exit> {
    let store = &engine.store;
    if arguments.verify {
        let altered = |id| {
            Failure::new(
                Code::Storage,
                format!("The log was altered: record {id} does not follow from those before it."),
            )
        };
        let (count, hash) = store.verify()?.map_err(altered)?;
        say(format_args!("{} intact. The newest hash is {hash}", counted(count, "record")));
        return Ok(Exit::Done);
    }
    let mut query = Query {
        project: (!arguments.all).then(|| engine.project.root.display().to_string()),
        since: arguments.since.as_deref().map_or(Ok(0), htx_guard::audit::moment)?,
        client: arguments.client.map(|client| {
            htx_core::builtin::adapter(&client.to_lowercase()).map_or(client, |adapter| adapter.id.clone())
        }),
        outcome: arguments.outcome,
        action: arguments.action,
        event: arguments.event.map(|event| event.to_uppercase()),
        text: arguments.contains,
        ..Query::default()
    };
    if arguments.summary {
        return summarise(engine, &query, arguments.json);
    }
    let show = |records: &[Logged]| {
        records.iter().for_each(|record| {
            say(if arguments.json { json!(record).to_string() } else { htx_guard::audit::line(record) })
        })
    };
    // Each collector and filter goes on from where its last export ended.
    let bookmark = arguments.otlp.as_ref().map(|url| format!("export {url} {:?}", Query { since: 0, ..query.clone() }));
    query.after = match &bookmark {
        Some(bookmark) => store.note(bookmark)?.unwrap_or(0),
        None => store
            .latest(&query, arguments.limit.min(u32::MAX as usize))
            .inspect(|records| show(records))?
            .last()
            .map_or(0, |last| last.id),
    };
    let mut sent = 0;
    while arguments.follow || bookmark.is_some() {
        let records = store.earliest(&query, BATCH)?;
        match (records.last(), arguments.otlp.as_ref().zip(bookmark.as_ref())) {
            (Some(last), Some((url, bookmark))) => {
                otlp::send(url, &records).and_then(|()| store.set_note(bookmark, Some(last.id)))?
            }
            (Some(_), None) => show(&records),
            (None, _) if arguments.follow => std::thread::sleep(FOLLOW_INTERVAL),
            (None, _) => break,
        }
        (query.after, sent) = (records.last().map_or(query.after, |last| last.id), sent + records.len());
    }
    bookmark.inspect(|_| say(format_args!("Exported {}.", counted(sent, "record"))));
    Ok(Exit::Done)
}

fn summarise(engine: &Engine, query: &Query, as_json: bool) -> Result<Exit> {
    let usage = engine.store.usage(query)?;
    if as_json {
        say(json!(usage));
        return Ok(Exit::Done);
    }
    let row = |name: &str, figures: [String; 3]| {
        (one_line(name.trim()).into_owned(), format!("{:>8} {:>8} {:>10}", figures[0], figures[1], figures[2]))
    };
    let mut rows = vec![row("", ["calls", "stopped", "~tokens"].map(str::to_owned))];
    rows.extend(usage.iter().map(|used| {
        row(
            &format!("{} {}", used.client, used.action),
            [used.calls, used.stopped, used.tokens].map(|figure| figure.to_string()),
        )
    }));
    terminal::table(&rows);
    Ok(Exit::Done)
}
