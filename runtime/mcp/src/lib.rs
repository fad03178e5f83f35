//! The MCP door. Only this crate knows the protocol.

mod confirm;
pub mod http;
mod prompts;
mod proxy;
mod resources;
mod server;
mod stdio;

use std::sync::Arc;

use htx_core::{Code, Engine, Failure, Result};
pub use proxy::Proxy;
use rmcp::service::ServerInitializeError;

/// Serves one client on standard input and output, until that client goes.
pub fn serve_stdio(engine: Engine, proxy: Proxy) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().map_err(Failure::internal)?;
    let (transport, client_gone) = stdio::open();
    let server = server::Server::new(Arc::new(engine), proxy, client_gone, None);
    let served = runtime.block_on(async {
        match rmcp::serve_server(server, transport).await {
            Ok(running) => running.waiting().await.map(drop).map_err(Failure::internal),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => {
                Err(Failure::new(Code::InvalidInput, format!("The client did not start an MCP session: {error}.")))
            }
        }
    });
    runtime.shutdown_background();
    served
}

/// Needed before this process's first HTTP client is built.
pub fn prepare_tls() {
    #[expect(deprecated, reason = "the other provider is a large C library, and its gain is post-quantum key exchange")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}
