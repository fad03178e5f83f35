//! The project's commands and the playbooks, as prompts.

use htx_core::Engine;
use htx_core::secrets::{Rules, redact};
use rmcp::model::{ErrorData, GetPromptRequestParams, GetPromptResult, Prompt, PromptArgument, PromptMessage, Role};

const ARGUMENTS: &str = "arguments";

fn all(engine: &Engine) -> Result<Vec<htx_setup::Prompt>, ErrorData> {
    htx_setup::prompts(engine).map_err(|failure| ErrorData::internal_error(failure.message, None))
}

pub fn list(engine: &Engine) -> Result<Vec<Prompt>, ErrorData> {
    let argument = || PromptArgument::new(ARGUMENTS).with_description("What to apply it to.").with_required(false);
    Ok(all(engine)?
        .into_iter()
        .map(|prompt| Prompt::new(prompt.name, Some(prompt.description), Some(vec![argument()])))
        .collect())
}

pub fn get(engine: &Engine, request: &GetPromptRequestParams) -> Result<GetPromptResult, ErrorData> {
    let prompts = all(engine)?;
    let prompt = prompts.iter().find(|prompt| prompt.name == request.name).ok_or_else(|| {
        let hint = htx_spec::choices_hint(&request.name, prompts.iter().map(|prompt| &prompt.name));
        ErrorData::invalid_params(format!("No prompt has that name. {hint}"), None)
    })?;
    let given = request.arguments.as_ref().and_then(|arguments| arguments.get(ARGUMENTS)?.as_str()).unwrap_or_default();
    let text = redact(&prompt.text(given), Rules::KnownFormats).into_owned();
    Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]).with_description(&prompt.description))
}
