//! One turn of the model, in the protocol that the request's path names.

use serde_json::{Value, json};

const FINAL_TEXT: &str = "done";

pub struct Move {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

/// The content type and the body. With no `call` the model ends its turn.
pub fn reply(url: &str, call: Option<&Move>) -> Option<(&'static str, String)> {
    let path = url.split('?').next().unwrap_or(url);
    let (events, end) = match path.rsplit(['/', ':']).next()? {
        "countTokens" => return Some(("application/json", json!({"totalTokens": 1}).to_string())),
        "generateContent" => return Some(("application/json", generated_content(None).to_string())),
        "streamGenerateContent" => (vec![generated_content(call)], ""),
        "messages" => (message(call), ""),
        "responses" => (response(call), ""),
        "completions" => (completion(call), "data: [DONE]\n\n"),
        _ => return None,
    };
    let framed = |event: &Value| match event["type"].as_str() {
        Some(kind) => format!("event: {kind}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    Some(("text/event-stream", events.iter().map(framed).collect::<String>() + end))
}

fn turn_id(call: Option<&Move>) -> &str {
    call.map_or("last", |call| &call.id)
}

fn generated_content(call: Option<&Move>) -> Value {
    let part = call.map_or(
        json!({"text": FINAL_TEXT}),
        |call| json!({"functionCall": {"id": call.id, "name": call.name, "args": call.arguments}}),
    );
    json!({
        "candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [part]}}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    })
}

fn message(call: Option<&Move>) -> Vec<Value> {
    let (block, delta, stop_reason) = match call {
        Some(call) => (
            json!({"type": "tool_use", "id": call.id, "name": call.name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": call.arguments.to_string()}),
            "tool_use",
        ),
        None => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": FINAL_TEXT}), "end_turn"),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let id = format!("message_{}", turn_id(call));
    vec![
        json!({"type": "message_start", "message": {"id": id, "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage}}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn response(call: Option<&Move>) -> Vec<Value> {
    let mut item = match call {
        Some(call) => {
            json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments.to_string()})
        }
        None => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": FINAL_TEXT, "annotations": []}]})
        }
    };
    if let Some((namespace, name)) = call.and_then(|call| call.name.split_once('.')) {
        (item["namespace"], item["name"]) = (namespace.into(), name.into());
    }
    (item["id"], item["status"]) = (format!("item_{}", turn_id(call)).into(), "completed".into());
    let whole = |status: &str, output: Value| {
        let usage = json!({"input_tokens": 1, "output_tokens": 1, "total_tokens": 2});
        let id = format!("response_{}", turn_id(call));
        json!({"id": id, "object": "response", "model": "scripted", "created_at": 0, "status": status, "output": output, "usage": usage})
    };
    vec![
        json!({"type": "response.created", "response": whole("in_progress", json!([]))}),
        json!({"type": "response.output_item.added", "output_index": 0, "item": item}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": whole("completed", json!([item]))}),
    ]
}

fn completion(call: Option<&Move>) -> Vec<Value> {
    let (delta, finish_reason) = match call {
        Some(call) => {
            let function = json!({"name": call.name, "arguments": call.arguments.to_string()});
            (
                json!({"role": "assistant", "tool_calls": [{"index": 0, "id": call.id, "type": "function", "function": function}]}),
                "tool_calls",
            )
        }
        None => (json!({"role": "assistant", "content": FINAL_TEXT}), "stop"),
    };
    let chunk = |delta: Value, finish_reason: Option<&str>| {
        let (id, choice) =
            (format!("chunk_{}", turn_id(call)), json!({"index": 0, "delta": delta, "finish_reason": finish_reason}));
        let usage = json!({"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2});
        json!({"id": id, "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [choice], "usage": usage})
    };
    vec![chunk(delta, None), chunk(json!({}), Some(finish_reason))]
}
