//! Starting another server, or reaching it over HTTP.

use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use htx_core::policy::Policy;
use htx_core::servers::VARIABLE;
use htx_core::{execution, locked, text};
use rmcp::model::{ClientConfig, Implementation, ProtocolVersion, SubscriptionFilter};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientHandler, Peer, RoleClient};
use tokio::io::AsyncReadExt;
use tokio::sync::Notify;

use super::link::Target;

const KEPT_OF_STDERR: usize = 600;

pub struct Client {
    list_changed: Arc<Notify>,
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(Default::default(), Implementation::new("higpertext", htx_core::VERSION))
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.list_changed.notify_one();
    }
}

/// The end of what a server has written to its standard error.
#[derive(Clone, Default)]
pub struct Stderr(Arc<Mutex<Vec<u8>>>);

impl Stderr {
    async fn fill(self, mut stream: tokio::process::ChildStderr) {
        let mut piece = vec![0; 8 << 10];
        while let Ok(count @ 1..) = stream.read(&mut piece).await {
            let mut kept = locked(&self.0);
            kept.extend_from_slice(&piece[..count]);
            let surplus = kept.len().saturating_sub(piece.len());
            kept.drain(..surplus);
        }
    }

    pub async fn last_words(&self) -> String {
        // They arrive on another pipe than the news of its end.
        tokio::time::sleep(Duration::from_millis(20)).await;
        let said = String::from_utf8_lossy(&locked(&self.0)).into_owned();
        let said = htx_core::secrets::redact(said.trim(), htx_core::secrets::Rules::All);
        let end = &said[said.ceil_char_boundary(said.len().saturating_sub(KEPT_OF_STDERR))..];
        if end.is_empty() { String::new() } else { format!(" It said: {}", text::one_line(end)) }
    }
}

/// `text` less the value of each variable that `setting` names, since errors repeat addresses and arguments.
pub fn without_value(text: String, setting: &str) -> String {
    let values = VARIABLE.captures_iter(setting).filter_map(|found| std::env::var(&found[1]).ok());
    htx_core::secrets::without_values(text, values)
}

fn expanded(setting: &str) -> Result<String, String> {
    let mut missing = None;
    let text = VARIABLE.replace_all(setting, |found: &regex::Captures<'_>| {
        let value = std::env::var(&found[1]).ok().filter(|value| !value.is_empty() || found.get(2).is_none());
        let value = value.or_else(|| found.get(2).map(|default| default.as_str().to_owned()));
        missing = missing.take().or_else(|| value.is_none().then(|| found[1].to_owned()));
        value.unwrap_or_default()
    });
    missing.map_or(Ok(text.into_owned()), |name| Err(format!("needs the variable {name}, which is not set")))
}

fn start(
    target: &Target,
    program: &str,
    stderr: &Stderr,
) -> Result<(tokio::process::ChildStdout, tokio::process::ChildStdin), String> {
    let (project, server, program) = (&target.project, &target.server, expanded(program)?);
    let found = match project.personal {
        Some(_) => which::which(project.absolute(&program))
            .or_else(|_| which::which(&program))
            .map_err(|error| error.to_string()),
        None => execution::locate(project, &Policy::by_default(project), &program),
    };
    let mut command = htx_sandbox::keeper::command(
        &found.map_err(|why| format!("runs `{program}`, but {}", why.trim_end_matches('.')))?,
    )
    .map_err(|error| error.to_string())?;
    command
        .args(server.args.iter().map(|word| expanded(word)).collect::<Result<Vec<_>, _>>()?)
        .current_dir(&project.root);
    command.env_clear().envs(execution::variables(true, &["TMPDIR".to_owned(), "XDG_*".to_owned()]));
    for (name, value) in &server.env {
        command.env(name, expanded(value)?);
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child =
        tokio::process::Command::from(command).spawn().map_err(|error| format!("did not start ({error})"))?;
    child.stderr.take().map(|stream| tokio::spawn(stderr.clone().fill(stream)));
    let pipes = child.stdout.take().zip(child.stdin.take()).ok_or("has no pipes")?;
    tokio::spawn(async move { child.wait().await });
    Ok(pipes)
}

fn reach(target: &Target, url: &str) -> Result<StreamableHttpClientTransport<reqwest::Client>, String> {
    let header = |(name, value): (&String, &String)| {
        let value =
            expanded(value)?.parse().map_err(|_| format!("has a value for `{name}` that no header can have"))?;
        Ok((name.parse().map_err(|_| format!("has the header `{name}`, which is no name for one"))?, value))
    };
    let headers = target.server.headers.iter().map(header).collect::<Result<reqwest::header::HeaderMap, String>>()?;
    crate::prepare_tls();
    // A redirect would carry the headers to an address that nobody has trusted.
    let client =
        reqwest::Client::builder().default_headers(headers).redirect(reqwest::redirect::Policy::none()).build();
    Ok(StreamableHttpClientTransport::with_client(
        client.map_err(|error| error.to_string())?,
        StreamableHttpClientTransportConfig::with_uri(expanded(url)?),
    ))
}

pub async fn open(
    target: &Target,
    list_changed: Arc<Notify>,
    stderr: &Stderr,
) -> Result<RunningService<RoleClient, Client>, String> {
    // Most servers know only the handshake, and some fall silent on the newer greeting.
    let newest = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
    let mut first_error = None;
    for greeting in [ClientLifecycleMode::Initialize, newest] {
        let client = Client { list_changed: list_changed.clone() };
        let opened = match (&target.server.command, &target.server.url) {
            (Some(program), _) => client.serve_with_lifecycle(start(target, program, stderr)?, greeting).await,
            (_, url) => client.serve_with_lifecycle(reach(target, url.as_deref().unwrap_or_default())?, greeting).await,
        };
        match opened {
            Ok(running) => return Ok(running),
            Err(error) => {
                let was_refused = matches!(error, rmcp::service::ClientInitializeError::JsonRpcError(_))
                    || target.server.url.is_some();
                first_error.get_or_insert_with(|| {
                    format!("did not start an MCP session ({})", text::shorten(&error.to_string(), 400))
                });
                if !was_refused {
                    break;
                }
            }
        }
    }
    Err(first_error.unwrap_or_default())
}

/// From protocol 2026-07-28 on, a server tells of changes only those who ask. It never returns.
pub async fn subscribe<T>(peer: &Peer<RoleClient>, list_changed: &Notify) -> T {
    if peer.peer_info().is_some_and(|server| server.protocol_version >= ProtocolVersion::V_2026_07_28)
        && let Ok(mut changes) = peer.listen(SubscriptionFilter::builder().tools_list_changed().build()).await
    {
        while let Ok(Some(_)) = changes.next().await {
            list_changed.notify_one();
        }
    }
    std::future::pending().await
}
