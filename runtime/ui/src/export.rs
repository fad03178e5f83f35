//! The audit log as CSV, streamed.

use axum::body::{Body, Bytes};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use http_body_util::channel::Channel;
use htx_core::store::{Logged, Store};
use htx_core::{Failure, Result};

use crate::{Visit, pages};

const BATCH: usize = 5_000;
/// With the mark by which Excel knows UTF-8.
const HEADER: &str =
    "\u{feff}id,time,project,door,client,session,action,outcome,rule,subject,microseconds,tokens,hash\n";

/// A spreadsheet would run what starts like a formula, also in a part that another separator splits off.
fn inert(text: &str) -> String {
    let guarded = |part: &str| {
        if part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']) {
            format!("'{part}")
        } else {
            part.to_owned()
        }
    };
    text.split_inclusive([';', '\t', '\r', '\n']).map(guarded).collect()
}

fn lines(records: &[Logged]) -> Result<Vec<u8>> {
    let mut out = csv::Writer::from_writer(Vec::new());
    for own in records {
        let texts = [
            &own.project,
            &own.door,
            &own.client,
            &own.session,
            &own.action,
            &own.outcome,
            own.rule.as_deref().unwrap_or_default(),
            &own.subject,
        ];
        let (start, end) =
            ([own.id.to_string(), own.time()], [own.micros.to_string(), own.tokens.to_string(), own.hash.clone()]);
        out.write_record(start.into_iter().chain(texts.map(inert)).chain(end)).map_err(Failure::internal)?;
    }
    out.into_inner().map_err(Failure::internal)
}

pub fn csv(visit: &Visit<'_>) -> Result<Response> {
    let ((mut sender, body), mut query) = (Channel::<Bytes, Failure>::new(2), pages::audit::query(visit));
    let (runtime, store) = (tokio::runtime::Handle::current(), Store::default());
    std::thread::spawn(move || {
        let mut part = HEADER.as_bytes().to_vec();
        while !part.is_empty() && runtime.block_on(sender.send_data(part.into())).is_ok() {
            let records = store
                .earliest(&query, BATCH)
                .inspect(|records| query.after = records.last().map_or(i64::MAX, |last| last.id));
            match records.and_then(|records| lines(&records)) {
                Ok(next) => part = next,
                Err(failure) => return sender.abort(failure),
            }
        }
    });
    Ok((
        [(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, "attachment; filename=\"audit.csv\"")],
        Body::new(body),
    )
        .into_response())
}
