//! The catalog and the pipeline as an MCP server.

use std::sync::Arc;
use std::time::{Duration, Instant};

use htx_core::{Code, Engine, Envelope, Failure, Media, Origin, Outcome, Progress, Request, Settings, builtin};
use htx_spec::tool::Effect;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ErrorData, GetPromptRequestParams,
    GetPromptResponse, Implementation, ListPromptsResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, ProgressToken, ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult,
    ResourceContents, ServerCapabilities, ServerConfig, SubscriptionFilter, Tool, ToolAnnotations,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{Peer, RoleServer, ServerHandler};
use serde_json::json;
use tokio::sync::{Notify, watch};

use crate::confirm::{self, Answer};
use crate::http::{Caller, Unanswered};
use crate::resources::{self, Usage};
use crate::{Proxy, prompts};

/// Looking again is a few small reads, and unlike a file watcher it works on every filesystem.
const PROFILE_POLL: Duration = Duration::from_millis(400);
/// Most reads end within this, and going to sleep and waking again would take about as long.
const QUICK_CALL: Duration = Duration::from_micros(200);
/// Lets `echo REQUEST | htx mcp` get its answer.
const GRACE_AFTER_CLIENT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Server {
    engine: Arc<Engine>,
    proxy: Proxy,
    client_gone: watch::Receiver<bool>,
    /// A call that can write has ended, and may have changed the profile.
    wrote: Arc<Notify>,
    usage: Arc<Usage>,
    /// Over HTTP.
    caller: Option<Arc<Caller>>,
}

impl Server {
    pub fn new(
        engine: Arc<Engine>,
        proxy: Proxy,
        client_gone: watch::Receiver<bool>,
        caller: Option<Arc<Caller>>,
    ) -> Self {
        Self { engine, proxy, client_gone, caller, wrote: Arc::default(), usage: Arc::default() }
    }

    async fn client_goes(&self) {
        let _ = self.client_gone.clone().wait_for(|gone| *gone).await;
    }

    fn tools(&self, settings: &Settings) -> Vec<Tool> {
        let offered = settings.catalog.tools().iter().filter(|tool| settings.offers(tool));
        offered.map(|tool| describe(tool, settings.profile.read_only)).collect()
    }

    /// Differs whenever the list of tools does.
    fn offer(settings: &Settings) -> String {
        let offered = settings.catalog.tools().iter().filter(|tool| settings.offers(tool));
        let told = |tool: &Arc<htx_core::Tool>| match tool.origin {
            Origin::BuiltIn => tool.name.clone(),
            _ => format!("{:?}", tool.spec),
        };
        format!("{} {}", settings.profile.read_only, offered.map(told).collect::<String>())
    }

    /// Waits until the offer differs from `known`, and updates it. False once the client has gone.
    async fn offer_changes(&self, known: &mut Arc<Settings>, peer: &Peer<RoleServer>) -> bool {
        while !peer.is_transport_closed() {
            tokio::select! {
                () = self.client_goes() => return false,
                () = self.wrote.notified() => {}
                () = tokio::time::sleep(PROFILE_POLL) => {}
            }
            let settings = self.engine.settings();
            self.proxy.tend(&self.engine, &settings);
            if !Arc::ptr_eq(&settings, known)
                && Self::offer(std::mem::replace(known, settings).as_ref()) != Self::offer(known)
            {
                return true;
            }
        }
        false
    }

    async fn run(&self, request: &Request) -> Outcome {
        let (engine, proxy, request) = (self.engine.clone(), self.proxy.clone(), request.clone());
        let turn = match &self.caller {
            Some(caller) => caller.turns.clone().acquire_owned().await.ok(),
            None => None,
        };
        let (started, running) =
            (Instant::now(), tokio::task::spawn_blocking(move || (proxy.call(&engine, &request), turn).0));
        // Over HTTP this thread has other clients to serve.
        while self.caller.is_none() && !running.is_finished() && started.elapsed() < QUICK_CALL {
            std::thread::yield_now();
        }
        running.await.unwrap_or_else(|error| Outcome::Done(Failure::internal(error).into()))
    }

    async fn converse(
        &self,
        request: &Request,
        call: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // The protocol has an error of its own for a tool that does not exist.
        let result = |envelope: &Envelope| match &envelope.error {
            Some(message) if envelope.data["code"] == json!(Code::UnknownTool) => {
                Err(ErrorData::invalid_params(message.clone(), Some(envelope.data.clone())))
            }
            _ => Ok(self.result(request, envelope)),
        };
        // A workflow can ask about each of its steps in turn.
        loop {
            let confirmation = match self.run(request).await {
                Outcome::Done(envelope) => return result(&envelope),
                Outcome::Confirm(confirmation) => confirmation,
            };
            let mut refusal = confirmation.envelope();
            match confirm::ask(&confirmation, call, context).await {
                Answer::No => {}
                Answer::Declined => refusal
                    .warnings
                    .push("The question was declined. If the user did that, do not ask again.".to_owned()),
                Answer::AskAndRepeat(question) => return Ok((*question).into()),
                Answer::Yes => match self.engine.store.approve(&confirmation.id) {
                    Ok(_) => continue,
                    Err(failure) => refusal = failure.into(),
                },
            }
            return result(&refusal);
        }
    }

    /// Some clients show the model only the text and others only the structure, so each is whole.
    fn result(&self, request: &Request, envelope: &Envelope) -> CallToolResponse {
        let text = envelope.text();
        let known = self.engine.catalog.find(&request.tool).map(|tool| &tool.spec.id);
        known.or(envelope.ok.then_some(&request.tool)).into_iter().for_each(|id| self.usage.count(id, &text));
        let media = envelope.media.iter().map(|Media { mime_type, base64 }| match mime_type.starts_with("audio/") {
            true => ContentBlock::audio(base64, mime_type),
            false => ContentBlock::image(base64, mime_type),
        });
        let mut result = CallToolResult::success([ContentBlock::text(text)].into_iter().chain(media).collect());
        result.structured_content = Some(json!(envelope));
        result.is_error = Some(!envelope.ok);
        result.into()
    }

    /// The door and the client, for the audit log.
    fn origin(&self, context: &RequestContext<RoleServer>) -> (&'static str, String) {
        match &self.caller {
            Some(caller) => ("http", caller.name.clone()),
            None => ("mcp", context.client_info().map(|client| client.name).unwrap_or_default()),
        }
    }
}

struct Ending<'a>(&'a htx_core::Cancel);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

fn progress_to(peer: Peer<RoleServer>, token: ProgressToken) -> Progress {
    let (runtime, started) = (tokio::runtime::Handle::current(), Instant::now());
    Arc::new(move |message| {
        let update =
            ProgressNotificationParam::new(token.clone(), started.elapsed().as_secs_f64()).with_message(message);
        let peer = peer.clone();
        runtime.spawn(async move { peer.notify_progress(update).await });
    })
}

fn describe(tool: &htx_core::Tool, read_only: bool) -> Tool {
    static OUTPUT: std::sync::LazyLock<Arc<rmcp::model::JsonObject>> =
        std::sync::LazyLock::new(|| Arc::new(Envelope::schema()));
    let spec = &tool.spec;
    let only_reads = if read_only { tool.only_reads() } else { !spec.can_write() };
    let annotations = ToolAnnotations::new()
        .read_only(only_reads)
        .destructive(spec.effect == Effect::Destructive)
        .idempotent(tool.only_reads() || spec.idempotent);
    let meta: serde_json::Map<_, _> = builtin::ADAPTERS.iter().flat_map(|adapter| adapter.tool_meta.clone()).collect();
    Tool::new(tool.name.clone(), spec.description.clone(), tool.schema(read_only))
        .with_raw_output_schema(OUTPUT.clone())
        .with_annotations(annotations)
        .with_meta(rmcp::model::MetaObject(meta))
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_completions()
            .enable_tools()
            .enable_tool_list_changed()
            .enable_resources()
            .enable_prompts()
            .build();
        ServerConfig::new(capabilities).with_server_info(Implementation::new("higpertext", htx_core::VERSION))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let settings = self.engine.settings();
        self.proxy.tend(&self.engine, &settings);
        Ok(ListToolsResult::with_all_items(self.tools(&settings)))
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        prompts::list(&self.engine).map(ListPromptsResult::with_all_items)
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        prompts::get(&self.engine, &request).map(Into::into)
    }

    async fn call_tool(
        &self,
        mut call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let ((door, client), _unanswered) = (self.origin(&context), Unanswered::new());
        let request = Request {
            tool: call.name.to_string(),
            arguments: call.arguments.take().unwrap_or_default(),
            door,
            client,
            progress: context.meta.get_progress_token().map(|token| progress_to(context.peer.clone(), token)),
            ..Request::default()
        };
        // Also if the transport drops this call.
        let ending = Ending(&request.cancel);
        let abandoned = async {
            self.client_goes().await;
            if self.caller.is_none() {
                tokio::time::sleep(GRACE_AFTER_CLIENT).await;
            }
        };
        let response = tokio::select! {
            response = self.converse(&request, &call, &context) => Some(response),
            () = context.ct.cancelled() => None,
            () = abandoned => None,
        };
        drop(ending);
        if self.engine.catalog.find(&request.tool).is_none_or(|tool| !tool.only_reads()) {
            self.wrote.notify_waiters();
        }
        response.unwrap_or_else(|| Err(ErrorData::internal_error("The call was cancelled.", None)))
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::with_all_items(resources::list(&self.engine)))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let (server, uri, origin) = (self.clone(), request.uri.clone(), self.origin(&context));
        let read =
            tokio::task::spawn_blocking(move || resources::read(&server.engine, &server.usage, &uri, origin)).await;
        let value = read.map_err(|error| ErrorData::internal_error(error.to_string(), None))??;
        Ok(ReadResourceResult::new(vec![
            ResourceContents::text(value.to_string(), request.uri).with_mime_type("application/json"),
        ])
        .into())
    }

    /// It sends no log messages, so every level is kept to.
    #[expect(deprecated, reason = "clients of the earlier protocol still send it")]
    async fn set_level(
        &self,
        _: rmcp::model::SetLevelRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let (server, mut known) = (self.clone(), self.engine.settings());
        tokio::spawn(async move {
            while server.offer_changes(&mut known, &context.peer).await
                && context.peer.notify_tool_list_changed().await.is_ok()
            {}
        });
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut known = self.engine.settings();
        let notifying = async {
            while self.offer_changes(&mut known, &context.request_context().peer).await {
                // Refused only if the client did not subscribe to this.
                let _ = context.sink().notify_tool_list_changed().await;
            }
        };
        tokio::select! {
            () = notifying => {}
            () = context.cancelled() => {}
        }
        Ok(())
    }
}
