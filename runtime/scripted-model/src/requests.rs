//! Reading a request in any of the four model protocols, by the shapes that they have in common.

use serde_json::Value;

#[derive(Default)]
pub struct Turn {
    pub text: String,
    /// A tool in a namespace is `NAMESPACE.NAME`.
    pub tools: Vec<String>,
    pub tool_text: String,
    /// By the id of the call.
    pub results: Vec<(String, String)>,
}

impl Turn {
    pub fn read(body: &Value) -> Self {
        let mut turn = Self::default();
        turn.add_tools(&body["tools"], "");
        for key in ["system", "instructions", "systemInstruction", "messages", "input", "contents"] {
            turn.add_message(&body[key]);
        }
        turn
    }

    fn add_tools(&mut self, tools: &Value, namespace: &str) {
        for tool in tools.as_array().into_iter().flatten() {
            let name = tool["name"].as_str().or(tool["function"]["name"].as_str());
            match (name, tool.get("tools").or(tool.get("functionDeclarations"))) {
                (_, Some(inner)) => self.add_tools(inner, &name.map(|name| format!("{name}.")).unwrap_or_default()),
                (Some(name), None) => {
                    self.tools.push(format!("{namespace}{name}"));
                    self.tool_text += &strings_in(tool);
                }
                (None, None) => {}
            }
        }
    }

    fn add_message(&mut self, message: &Value) {
        let answered = [
            (&message["tool_call_id"], &message["content"]),
            (&message["tool_use_id"], &message["content"]),
            (&message["call_id"], &message["output"]),
            (&message["functionResponse"]["id"], &message["functionResponse"]["response"]),
        ];
        if let Some((Value::String(id), result)) =
            answered.into_iter().find(|(id, result)| id.is_string() && !result.is_null())
        {
            return self.results.push((id.clone(), strings_in(result)));
        }
        match message {
            Value::String(text) => self.text += &format!("{text}\n"),
            Value::Array(parts) => parts.iter().for_each(|part| self.add_message(part)),
            Value::Object(_) => {
                self.add_tools(&message["tools"], "");
                ["text", "content", "parts"].iter().for_each(|key| self.add_message(&message[key]));
            }
            _ => {}
        }
    }
}

fn strings_in(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(strings_in).collect(),
        Value::Object(fields) => {
            fields.iter().filter(|(key, _)| *key != "type").map(|(_, value)| strings_in(value)).collect()
        }
        _ => String::new(),
    }
}
