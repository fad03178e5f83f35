//! The catalog and the pipeline as an MCP server.

use std::sync::Arc;
use std::time::{Duration, Instant};

use htx_core::{Engine, Envelope, Failure, Outcome, Progress, Request, builtin};
use htx_spec::tool::Effect;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ErrorData, Implementation,
    ListResourcesResult, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ProgressToken,
    ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, ResourceContents, ServerCapabilities,
    ServerConfig, SubscriptionFilter, Tool, ToolAnnotations,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{Peer, RoleServer, ServerHandler};
use serde_json::json;
use tokio::sync::{Notify, watch};

use crate::confirm::{self, Answer};
use crate::resources::{self, Usage};

/// Looking again is a few small reads, and unlike a file watcher it works on every filesystem.
const PROFILE_POLL: Duration = Duration::from_millis(400);
/// Most reads end within this, and going to sleep and waking again would take about as long.
const QUICK_CALL: Duration = Duration::from_micros(200);
/// Lets `echo REQUEST | htx mcp` get its answer.
const GRACE_AFTER_CLIENT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Server {
    engine: Arc<Engine>,
    client_gone: watch::Receiver<bool>,
    /// A call that can write has ended, and may have changed the profile.
    wrote: Arc<Notify>,
    usage: Arc<Usage>,
}

/// Whatever `tools/list` depends on.
type Offer = (std::collections::BTreeSet<String>, bool);

impl Server {
    pub fn new(engine: Arc<Engine>, client_gone: watch::Receiver<bool>) -> Self {
        Self { engine, client_gone, wrote: Arc::default(), usage: Arc::default() }
    }

    async fn client_goes(&self) {
        let _ = self.client_gone.clone().wait_for(|gone| *gone).await;
    }

    fn offer(&self) -> Offer {
        let profile = &self.engine.settings().profile;
        (profile.tools.clone(), profile.read_only)
    }

    /// Waits until the offer differs from `known`, and updates it. False once the client has gone.
    async fn offer_changes(&self, known: &mut Offer) -> bool {
        loop {
            tokio::select! {
                () = self.client_goes() => return false,
                () = self.wrote.notified() => {}
                () = tokio::time::sleep(PROFILE_POLL) => {}
            }
            if std::mem::replace(known, self.offer()) != *known {
                return true;
            }
        }
    }

    async fn run(&self, request: &Request) -> Outcome {
        let (engine, request) = (self.engine.clone(), request.clone());
        let (started, running) = (Instant::now(), tokio::task::spawn_blocking(move || engine.call(&request)));
        while !running.is_finished() && started.elapsed() < QUICK_CALL {
            std::thread::yield_now();
        }
        running.await.unwrap_or_else(|error| Outcome::Done(Failure::internal(error).into()))
    }

    async fn converse(
        &self,
        request: &Request,
        call: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> CallToolResponse {
        let result = |envelope: &Envelope| self.result(request, envelope);
        let confirmation = match self.run(request).await {
            Outcome::Done(envelope) => return result(&envelope),
            Outcome::Confirm(confirmation) => confirmation,
        };
        match confirm::ask(&confirmation, call, context).await {
            Answer::No => result(&confirmation.envelope()),
            Answer::Declined => {
                let mut envelope = confirmation.envelope();
                envelope.warnings.push("The question was declined. If the user did that, do not ask again.".to_owned());
                result(&envelope)
            }
            Answer::AskAndRepeat(question) => (*question).into(),
            Answer::Yes => match self.engine.store.approve(&confirmation.id) {
                Ok(_) => result(&self.run(request).await.into_envelope()),
                Err(failure) => result(&failure.into()),
            },
        }
    }

    /// Some clients show the model only the text and others only the structure, so each is whole.
    fn result(&self, request: &Request, envelope: &Envelope) -> CallToolResponse {
        let text = envelope.text();
        self.engine.catalog.find(&request.tool).into_iter().for_each(|tool| self.usage.count(&tool.spec.id, &text));
        let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
        result.structured_content = Some(json!(envelope));
        result.is_error = Some(!envelope.ok);
        result.into()
    }
}

fn client_name(context: &RequestContext<RoleServer>) -> String {
    context.client_info().map(|client| client.name).unwrap_or_default()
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
    let spec = &tool.spec;
    let only_reads = if read_only { tool.only_reads() } else { !spec.can_write() };
    let annotations = ToolAnnotations::new()
        .read_only(only_reads)
        .destructive(spec.effect == Effect::Destructive)
        .idempotent(tool.only_reads() || spec.idempotent);
    let meta: serde_json::Map<_, _> = builtin::ADAPTERS.iter().flat_map(|adapter| adapter.tool_meta.clone()).collect();
    Tool::new(spec.mcp_name(), spec.description.clone(), tool.schema(read_only))
        .with_raw_output_schema(Arc::new(Envelope::schema()))
        .with_annotations(annotations)
        .with_meta(rmcp::model::MetaObject(meta))
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities =
            ServerCapabilities::builder().enable_tools().enable_tool_list_changed().enable_resources().build();
        ServerConfig::new(capabilities).with_server_info(Implementation::new("higpertext", htx_core::VERSION))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let settings = self.engine.settings();
        let offered = self.engine.catalog.tools().iter().filter(|tool| settings.offers(tool));
        Ok(ListToolsResult::with_all_items(offered.map(|tool| describe(tool, settings.profile.read_only)).collect()))
    }

    async fn call_tool(
        &self,
        mut call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let request = Request {
            tool: call.name.to_string(),
            arguments: call.arguments.take().unwrap_or_default(),
            door: "mcp",
            client: client_name(&context),
            cancel: Default::default(),
            progress: context.meta.get_progress_token().map(|token| progress_to(context.peer.clone(), token)),
        };
        let abandoned = async {
            self.client_goes().await;
            tokio::time::sleep(GRACE_AFTER_CLIENT).await;
        };
        let response = tokio::select! {
            response = self.converse(&request, &call, &context) => Some(response),
            () = context.ct.cancelled() => None,
            () = abandoned => None,
        };
        request.cancel.cancel();
        if self.engine.catalog.find(&request.tool).is_some_and(|tool| !tool.only_reads()) {
            self.wrote.notify_waiters();
        }
        response.ok_or_else(|| ErrorData::internal_error("The call was cancelled.", None))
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
        let (server, uri, client) = (self.clone(), request.uri.clone(), client_name(&context));
        let read =
            tokio::task::spawn_blocking(move || resources::read(&server.engine, &server.usage, &uri, client)).await;
        let value = read.map_err(|error| ErrorData::internal_error(error.to_string(), None))??;
        Ok(ReadResourceResult::new(vec![
            ResourceContents::text(value.to_string(), request.uri).with_mime_type("application/json"),
        ])
        .into())
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let (server, mut known) = (self.clone(), self.offer());
        tokio::spawn(async move {
            while server.offer_changes(&mut known).await && context.peer.notify_tool_list_changed().await.is_ok() {}
        });
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut known = self.offer();
        let notifying = async {
            while self.offer_changes(&mut known).await {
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
