//! Asking a person through the client. Before 2026-07-28 the server sends a request; from then on it returns the
//! question, and the client repeats the call with the answer.

use htx_core::Confirmation;
use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequestParams, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, InputRequest,
    InputRequiredResult,
};
use rmcp::service::RequestContext;
use serde_json::json;

const KEY: &str = "confirm";

pub enum Answer {
    Yes,
    /// By the person, or by a headless client that asks nobody.
    Declined,
    /// Dismissed, or the client cannot ask.
    No,
    AskAndRepeat(Box<InputRequiredResult>),
}

pub async fn ask(
    confirmation: &Confirmation,
    call: &CallToolRequestParams,
    context: &RequestContext<RoleServer>,
) -> Answer {
    let elicitation = context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
    if !elicitation.is_some_and(|elicitation| elicitation.supports_form()) {
        return Answer::No;
    }
    let reply = if context.protocol_version().is_none_or(|version| version.has_initialize()) {
        context.peer.create_elicitation(form(confirmation)).await.ok()
    } else if call.request_state.as_ref() == Some(&confirmation.id) {
        // The id is random, belongs to this exact call, and is gone once used.
        let reply = call.input_responses.as_ref().and_then(|responses| responses.get(KEY));
        reply.and_then(|reply| serde_json::from_value::<ElicitResult>(reply.clone()).ok())
    } else {
        let requests = [(KEY.to_owned(), InputRequest::Elicitation(ElicitRequest::new(form(confirmation))))];
        return Answer::AskAndRepeat(Box::new(InputRequiredResult::new(
            Some(requests.into()),
            Some(confirmation.id.clone()),
        )));
    };
    match reply {
        Some(ElicitResult { action: ElicitationAction::Accept, content: Some(form), .. }) if form[KEY] == true => {
            Answer::Yes
        }
        Some(ElicitResult { action: ElicitationAction::Accept | ElicitationAction::Decline, .. }) => Answer::Declined,
        _ => Answer::No,
    }
}

fn form(confirmation: &Confirmation) -> ElicitRequestParams {
    let schema = json!({
        "type": "object",
        "properties": {KEY: {"type": "boolean", "title": "Allow this call once"}},
        "required": [KEY],
    });
    let requested_schema = serde_json::from_value(schema).expect("one boolean is a valid form");
    ElicitRequestParams::FormElicitationParams { meta: None, message: confirmation.question.clone(), requested_schema }
}
