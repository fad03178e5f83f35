//! A server's variables in each assistant's spelling.

use htx_core::servers::VARIABLE;
pub use htx_core::servers::{FILE, has_variable, load, needs_trust};
use htx_spec::adapter::{Adapter, Syntax};
pub use htx_spec::server::{OURS, Server, Transport};
use regex::Captures;
use serde_json::{Value, json};

/// Of the server whose native entry is at the JSON pointer `at`.
pub fn fingerprint_at(servers: &[Server], at: &str) -> Option<String> {
    let server = servers.iter().find(|server| at.rsplit('/').next() == Some(&server.name))?;
    Some(crate::merge::value_fingerprint(&json!(server)))
}

/// What the templates of `adapter` are shown. A field's `text` is null where `syntax` cannot spell it.
pub fn view(server: &Server, adapter: &Adapter, syntax: &Syntax) -> Value {
    let spell = |text: &String| spelled(text, syntax);
    let field = |(name, text): (&String, &String)| {
        let sole = |text: &str| {
            VARIABLE
                .captures(text)
                .filter(|found| found[0] == *text && found.get(2).is_none())
                .map(|found| found[1].to_owned())
        };
        let bearer = text.strip_prefix("Bearer ").filter(|_| name.eq_ignore_ascii_case("authorization")).and_then(sole);
        let is_forwarded = sole(text).as_ref() == Some(name);
        json!({"name": name, "text": spell(text), "is_spelled": spell(text).is_some(), "variable": sole(text), "bearer": bearer, "is_forwarded": is_forwarded})
    };
    let mut address = server.command.iter().chain(&server.args).chain(&server.url);
    json!({
        "name": server.name,
        "has_address": address.all(|text| spell(text).is_some()),
        "command": server.command.as_ref().and_then(spell),
        "args": server.args.iter().map(spell).collect::<Vec<_>>(),
        "env": server.env.iter().map(field).collect::<Vec<_>>(),
        "url": server.url.as_ref().and_then(spell),
        "headers": server.headers.iter().map(field).collect::<Vec<_>>(),
        "is_sse": server.transport == Some(Transport::Sse),
        "native": server.native.get(&adapter.id).cloned().unwrap_or_default(),
    })
}

fn spelled(text: &str, syntax: &Syntax) -> Option<String> {
    let mut is_complete = true;
    let text = VARIABLE.replace_all(text, |found: &Captures<'_>| {
        let form = if found.get(2).is_some() { &syntax.variable_or_default } else { &syntax.variable };
        let Some((before, after)) = form.as_ref().and_then(|form| form.split_once("NAME")) else {
            is_complete = false;
            return String::new();
        };
        format!(
            "{before}{}{}",
            &found[1],
            after.replace("DEFAULT", found.get(2).map_or("", |default| default.as_str()))
        )
    });
    is_complete.then(|| text.into_owned())
}
