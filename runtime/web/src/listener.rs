//! Accepting connections within limits, and stopping in good order.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use htx_core::{Code, Failure, Result};
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;

/// Many systems let a process have 1,024 open files.
const MOST_CONNECTIONS: usize = 800;
/// For a request's headers, and so for an idle connection. Proxies keep theirs for a minute.
const HEADER_TIME: Duration = Duration::from_secs(75);
const LARGEST_HEADERS: usize = 64 << 10;
const LAST_WRITES: Duration = Duration::from_secs(2);

pub struct Listener {
    pub runtime: Runtime,
    pub address: SocketAddr,
    socket: TcpListener,
    told_to_stop: std::pin::Pin<Box<dyn Future<Output = ()>>>,
}

/// It listens from this call on, and not only from its first poll.
fn told_to_stop() -> std::io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let [mut first, mut second] = {
        use tokio::signal::unix::{SignalKind, signal};
        [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]
    };
    #[cfg(windows)]
    let (mut first, mut second) = (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = first.recv() => {}
            _ = second.recv() => {}
        }
    })
}

impl Listener {
    pub fn bind(address: SocketAddr) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Failure::internal)?;
        let bind = || {
            let (_inside, socket) =
                (runtime.enter(), if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?);
            // On Windows this would let two servers share the port.
            socket.set_reuseaddr(cfg!(unix))?;
            let socket = socket.bind(address).and_then(|()| socket.listen(1_024))?;
            Ok::<_, std::io::Error>((socket.local_addr()?, socket, told_to_stop()?))
        };
        let unusable = |error| {
            Failure::new(
                Code::Io,
                format!("Cannot listen on {address}: {error}. Stop what uses that port, or give another with --port."),
            )
        };
        let (address, socket, told_to_stop) = bind().map_err(unusable)?;
        Ok(Self { runtime, address, socket, told_to_stop: Box::pin(told_to_stop) })
    }

    /// Once told to stop it takes no new connection, waits for `finish`, and gives the answers time to go out.
    pub fn serve(self, router: Router, finish: impl Future<Output = ()>) {
        let Self { runtime, socket, mut told_to_stop, .. } = self;
        let (open, places) = (GracefulShutdown::new(), Arc::new(Semaphore::new(MOST_CONNECTIONS)));
        let mut protocol = hyper::server::conn::http1::Builder::new();
        protocol.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME).max_buf_size(LARGEST_HEADERS);
        runtime.block_on(async {
            loop {
                let accepted = tokio::select! {
                    accepted = socket.accept() => accepted,
                    () = &mut told_to_stop => break,
                };
                let Ok((stream, peer)) = accepted else {
                    tokio::time::sleep(Duration::from_millis(50)).await;
                    continue;
                };
                let Ok(place) = places.clone().try_acquire_owned() else { continue };
                let (_, routes) = (stream.set_nodelay(true), TowerToHyperService::new(router.clone()));
                let service = service_fn(move |mut request: hyper::Request<_>| {
                    request.extensions_mut().insert(ConnectInfo(peer));
                    routes.call(request)
                });
                let connection = open.watch(protocol.serve_connection(TokioIo::new(stream), service));
                tokio::spawn(async move { (connection.await, place) });
            }
            drop(socket);
            let closed = tokio::spawn(open.shutdown());
            finish.await;
            let _ = tokio::time::timeout(LAST_WRITES, closed).await;
        });
        runtime.shutdown_timeout(LAST_WRITES);
    }
}
