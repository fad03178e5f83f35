//! Another server's result, as ours.

use htx_core::{Call, Code, Failure, Media, Page, Reply, Result};
use serde_json::{Value, json};

/// In base64. Clients refuse more.
const MOST_MEDIA_BYTES: usize = 5 << 20;

pub fn reply(call: &Call<'_>, id: &str, mut result: Value) -> Result<Reply<Value>> {
    let Value::Array(content) = result["content"].take() else {
        return Err(Failure::new(
            Code::External,
            format!("`{id}` asked for input or a task, which is not passed on. Set \"proxy\": false for its server."),
        ));
    };
    let (mut texts, mut media, mut room) = (Vec::new(), Vec::new(), MOST_MEDIA_BYTES);
    for block in &content {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let inner = if block["type"] == "resource" { &block["resource"] } else { block };
        match (inner["text"].as_str(), block["data"].as_str()) {
            (Some(own), _) => texts.push(own.to_owned()),
            (_, Some(data)) if data.len() <= room => {
                room -= data.len();
                media.push(Media { mime_type: text(&block["mimeType"]), base64: data.to_owned() });
                texts.push(format!("[{}]", text(&block["mimeType"])));
            }
            (_, Some(_)) => texts.push(Page::omitted(&text(&block["mimeType"]), "ask for a smaller one")),
            _ => texts.push(format!("[{} {}]", text(&inner["uri"]), text(&inner["mimeType"]))),
        }
    }
    let text = texts.join("\n");
    let has_failed = result["isError"] == true;
    let reply = match result["structuredContent"].take() {
        // A text that only stands beside the structure adds nothing, but one that differs may be the whole answer.
        Value::Object(fields) if !has_failed && fields.values().all(|field| *field != text) => {
            let is_same = text.is_empty()
                || serde_json::from_str::<Value>(&text).is_ok_and(|parsed| parsed.as_object() == Some(&fields));
            if is_same {
                Reply::new(id, fields.into()).spelled_as_json(true)
            } else {
                Reply::new(id, json!({"text": text, "structured": fields}))
            }
        }
        Value::Null | Value::Object(_) => Reply::new(id, json!({"text": text})),
        other => Reply::new(id, json!({"text": text, "structured": other})),
    };
    let said = call.page().ends_of(&htx_core::secrets::redact(&text, htx_core::secrets::Rules::KnownFormats));
    if has_failed {
        Err(Failure::new(Code::External, format!("`{id}` failed: {said}")))
    } else {
        Ok(Reply { media, ..reply })
    }
}
