//! What a handler returns, and what every door hands on.

use serde::Serialize;
use serde_json::{Value, json};

use crate::secrets::{MASK, Rules, redact_in_place, redact_value};
use crate::{Failure, Result, text};

/// An image or a sound for the model.
#[derive(Clone, Debug)]
pub struct Media {
    pub mime_type: String,
    pub base64: String,
}

pub struct Reply<T> {
    pub summary: String,
    pub data: T,
    /// The whole answer as text, where that is neither `data.text` nor `data` as JSON.
    pub body: Option<String>,
    pub artifacts: Vec<String>,
    pub warnings: Vec<String>,
    /// The tool did its job and found what should fail a CI run.
    pub found_faults: bool,
    /// What went wrong although there is an answer. It is audited, and is the call's error unless `found_faults`.
    pub setback: Option<Failure>,
    pub media: Vec<Media>,
}

impl<T> Reply<T> {
    pub fn new(summary: impl Into<String>, data: T) -> Self {
        Self {
            summary: summary.into(),
            data,
            body: None,
            artifacts: Vec::new(),
            warnings: Vec::new(),
            found_faults: false,
            setback: None,
            media: Vec::new(),
        }
    }

    pub fn with_body(self, body: impl Into<String>) -> Self {
        Self { body: Some(body.into()), ..self }
    }

    /// If `wanted`, the text form is `data` as JSON, even where `data` has a `text`.
    pub fn spelled_as_json(self, wanted: bool) -> Self
    where
        T: Serialize,
    {
        Self { body: wanted.then(|| json!(self.data).to_string()).or(self.body), ..self }
    }

    pub fn with_warnings(mut self, warnings: impl IntoIterator<Item = String>) -> Self {
        self.warnings.extend(warnings);
        self
    }

    pub fn with_artifacts(mut self, artifacts: impl IntoIterator<Item = String>) -> Self {
        self.artifacts.extend(artifacts);
        self
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Reply<U> {
        let Self { summary, data, body, artifacts, warnings, found_faults, setback, media } = self;
        Reply { summary, data: convert(data), body, artifacts, warnings, found_faults, setback, media }
    }

    pub fn erased(self) -> Result<Reply<Value>>
    where
        T: Serialize,
    {
        let data = serde_json::to_value(&self.data).map_err(Failure::internal)?;
        Ok(self.map(|_| data))
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Envelope {
    pub ok: bool,
    pub summary: String,
    pub data: Value,
    pub artifacts: Vec<String>,
    pub warnings: Vec<String>,
    pub error: Option<String>,
    #[serde(skip)]
    pub(crate) body: Option<String>,
    #[serde(skip)]
    pub found_faults: bool,
    #[serde(skip)]
    pub media: Vec<Media>,
}

impl Envelope {
    /// The schema of every result. It leaves out `error`, a string or null, since clients reject lists of types.
    pub fn schema() -> serde_json::Map<String, Value> {
        let strings = json!({"type": "array", "items": {"type": "string"}});
        let properties = json!({
            "ok": {"type": "boolean"},
            "summary": {"type": "string"},
            "data": {"type": "object"},
            "artifacts": strings,
            "warnings": strings,
        });
        let schema =
            [("type", json!("object")), ("properties", properties), ("required", json!(["ok", "summary", "data"]))];
        schema.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    }

    /// Masks every secret of a known format, and says so.
    pub(crate) fn redact(&mut self) {
        let texts =
            [&mut self.summary].into_iter().chain(&mut self.body).chain(&mut self.error).chain(&mut self.warnings);
        let changed = texts.filter_map(|text| redact_in_place(text, Rules::KnownFormats).then_some(())).count() > 0;
        if redact_value(&mut self.data, Rules::KnownFormats) || changed {
            self.warnings
                .push(format!("{MASK} stands for a secret that is not shown. Never write that text back to a file."));
        }
    }

    /// The answer without its summary and warnings.
    pub fn body(&self) -> String {
        match (&self.error, &self.body, self.data["text"].as_str()) {
            (Some(error), Some(body), _) => format!("{error}\n{body}"),
            (Some(error), ..) => error.clone(),
            (_, Some(body), _) => body.clone(),
            (_, _, Some(text)) => text.to_owned(),
            _ => self.data.to_string(),
        }
    }

    /// The whole answer, for a client that shows the model only text.
    pub fn text(&self) -> String {
        let warnings = self.warnings.iter().map(|warning| format!("warning: {warning}"));
        let parts = self.ok.then(|| self.summary.clone()).into_iter().chain([self.body()]).chain(warnings);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    }
}

impl From<Reply<Value>> for Envelope {
    fn from(
        Reply { summary, mut data, body, artifacts, warnings, found_faults, setback, media }: Reply<Value>,
    ) -> Self {
        let error = setback.filter(|_| !found_faults).map(|failure| {
            data["code"] = json!(failure.code);
            failure.message
        });
        Self { ok: error.is_none(), summary, data, artifacts, warnings, error, body, found_faults, media }
    }
}

impl From<Failure> for Envelope {
    fn from(failure: Failure) -> Self {
        let first_line = failure.message.lines().next().unwrap_or_default();
        Self {
            ok: false,
            summary: text::shorten(first_line.split_inclusive(". ").next().unwrap_or_default().trim_end(), 240)
                .into_owned(),
            data: json!({"code": failure.code}),
            artifacts: Vec::new(),
            warnings: Vec::new(),
            error: Some(failure.message),
            body: None,
            found_faults: false,
            media: Vec::new(),
        }
    }
}
