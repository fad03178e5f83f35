//! Audit records as OpenTelemetry logs, in OTLP's JSON encoding over HTTP.

use std::time::Duration;

use htx_core::store::Logged;
use htx_core::{Code, Failure, Result};
use reqwest::redirect::Policy;
use serde_json::{Value, json};

const PATH: &str = "/v1/logs";
/// OpenTelemetry's severity numbers.
const INFO: u8 = 9;
const WARN: u8 = 13;

fn attribute(key: &str, value: &Value) -> Value {
    json!({"key": key, "value": if value.is_number() { json!({"intValue": value.to_string()}) } else { json!({"stringValue": value}) }})
}

fn log_record(record: &Logged) -> Value {
    let fields = json!(record);
    let present = fields.as_object().into_iter().flatten().filter(|(key, value)| *key != "at" && !value.is_null());
    json!({
        "timeUnixNano": format!("{}000000", record.at),
        "severityNumber": if ["refused", "failed", "timeout"].contains(&record.outcome.as_str()) { WARN } else { INFO },
        "body": {"stringValue": format!("{} {}", record.action, record.outcome)},
        "attributes": present.map(|(key, value)| attribute(&format!("higpertext.{key}"), value)).collect::<Vec<_>>(),
    })
}

pub fn send(url: &str, records: &[Logged]) -> Result<()> {
    if !url.starts_with("http://") && !url.starts_with("https://") {
        return Err(Failure::invalid(format!(
            "`{url}` is no collector's address. Give one such as http://localhost:4318."
        )));
    }
    let setting = |name: &str| -> Vec<(String, String)> {
        let pairs = std::env::var(name).unwrap_or_default();
        let decoded = |text: &str| percent_encoding::percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
        pairs
            .split(',')
            .filter_map(|pair| pair.split_once('='))
            .map(|(key, value)| (decoded(key), decoded(value)))
            .collect()
    };
    let resource = [
        ("service.name", "higpertext".into()),
        ("host.name", gethostname::gethostname().to_string_lossy().into_owned()),
    ]
    .map(|(key, value)| (key.to_owned(), value))
    .into_iter()
    .chain(setting("OTEL_RESOURCE_ATTRIBUTES"));
    let resource: std::collections::BTreeMap<_, _> = resource.collect();
    let attributes: Vec<_> = resource.iter().map(|(key, value)| attribute(key, &json!(value))).collect();
    let logs = json!({"scope": {"name": "higpertext", "version": htx_core::VERSION}, "logRecords": records.iter().map(log_record).collect::<Vec<_>>()});
    let body = json!({"resourceLogs": [{"resource": {"attributes": attributes}, "scopeLogs": [logs]}]});
    htx_mcp::prepare_tls();
    let client = reqwest::blocking::Client::builder().timeout(Duration::from_secs(30)).redirect(Policy::none()).build();
    let request =
        client.map_err(Failure::internal)?.post(format!("{}{PATH}", url.trim_end_matches('/').trim_end_matches(PATH)));
    let request = setting("OTEL_EXPORTER_OTLP_HEADERS")
        .into_iter()
        .fold(request, |request, (key, value)| request.header(key, value));
    let status =
        request.json(&body).send().map(|response| response.status()).map_err(|error| error.without_url().to_string());
    status.and_then(|status| if status.is_success() { Ok(()) } else { Err(format!("status {status}")) }).map_err(
        |cause| {
            Failure::new(
                Code::Io,
                format!("The collector did not take the records: {cause}. The next export sends them again."),
            )
        },
    )
}
