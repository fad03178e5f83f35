//! `audit_query`, and the spelling of records that `htx audit` shares.

use htx_core::store::{Logged, Query, now};
use htx_core::text::{counted, one_line, shorten};
use htx_core::{Call, Failure, Reply, Result};

use crate::{AuditQuery, AuditQueryInput, AuditQueryOutput, Handlers};

/// Milliseconds since 1970, from a time, a date in UTC, or a span back from now.
pub fn moment(text: &str) -> Result<i64> {
    let ago = || Some(now() - htx_core::store::span_millis(text)?.abs());
    let stated = [text.to_owned(), format!("{text}Z"), format!("{text}T00:00Z")]
        .into_iter()
        .find_map(|text| text.parse::<jiff::Timestamp>().ok());
    stated
        .map(|time| time.as_millisecond())
        .or_else(ago)
        .ok_or_else(|| Failure::invalid(format!("`{text}` is not a time. Write 2027-01-31, 2h or 7d.")))
}

pub fn line(record: &Logged) -> String {
    let Logged { door, client, action, subject, outcome, rule, .. } = record;
    let rule = rule.as_ref().map(|rule| format!(" [{rule}]")).unwrap_or_default();
    let who = if client.is_empty() { door } else { client };
    one_line(format!("{} {who} {outcome}{rule} {action} {}", record.time(), shorten(subject, 200)).trim_end())
        .into_owned()
}

impl AuditQuery for Handlers {
    fn run(call: &Call<'_>, input: AuditQueryInput) -> Result<Reply<AuditQueryOutput>> {
        let query = Query {
            project: Some(call.project().root.display().to_string()),
            outcome: input.outcome.map(|outcome| outcome.as_str().to_owned()),
            since: input.since.as_deref().map_or(Ok(0), moment)?,
            action: input.action,
            client: input.client,
            text: input.contains,
            ..Query::default()
        };
        let (records, mut page) = (call.engine.store.latest(&query, input.limit.min(2_000))?, call.page());
        let count = page.push_all(records.iter().rev().map(line));
        if count < records.len() {
            page.omit("older records", "narrow the query");
        }
        Ok(Reply::new(
            format!("{}, newest first", counted(count, "record")),
            AuditQueryOutput { count: count as i64, text: page.finish() },
        ))
    }
}
