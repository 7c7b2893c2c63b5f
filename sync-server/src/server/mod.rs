//! A whole server: a host, its transports and its operations, on threads of their own.

#[cfg(feature = "web")]
mod browsers;
mod builder;
mod certificates;
mod running;
mod signals;

use std::io;
use std::net::SocketAddr;
use std::thread::{self, JoinHandle};

pub use builder::{DEFAULT_ADDRESS, ServerBuilder};
use sync_protocol::Game;

use self::running::{Listening, Running};
use crate::host::{ServerHandle, StartError, StopError};
use crate::transport::Transport;
use crate::transport::certificate::Certificate;

/// A running server. Dropping it stops it in order, and waits for that.
#[must_use = "it stops when it is dropped"]
#[doc(alias = "dedicated server", alias = "listen server")]
pub struct Server<G: Game> {
    pub(crate) listening: Listening,
    handle: ServerHandle<G>,
    thread: Option<JoinHandle<Result<(), StopError>>>,
    /// Dropped once the server has stopped.
    #[cfg(feature = "cli")]
    pub(crate) log: Option<Box<dyn Send + Sync>>,
}

impl<G: Game> Server<G> {
    /// A server on QUIC that creates each room at its first join.
    pub fn builder(game: G, certificate: Certificate) -> ServerBuilder<G> {
        ServerBuilder::new(game, Some(certificate))
    }

    /// The same on a transport of your own, in place of QUIC. It opens no UDP port.
    pub fn with_transport(game: G, transport: impl Transport) -> ServerBuilder<G> {
        ServerBuilder::new(game, None).transport(transport)
    }

    /// Where QUIC listens, with the port that the system chose if it was given port zero. For a
    /// server without QUIC, it is `0.0.0.0:0`.
    pub fn address(&self) -> SocketAddr {
        self.listening.address
    }

    /// Where `/metrics` and `/health` are served, if they are.
    pub fn monitor_address(&self) -> Option<SocketAddr> {
        self.listening.monitor
    }

    /// Where the WebSocket for [`Browsers`](crate::Browsers) listens, if it does.
    #[cfg(feature = "web")]
    pub fn websocket_address(&self) -> Option<SocketAddr> {
        self.listening.browsers.websocket.map(|(address, _)| address)
    }

    /// What [`Browsers`](crate::Browsers) pin, for their `Trust::hashes`: the SHA-256 hash of each
    /// short-lived certificate of the next three weeks, in hexadecimal and one to a line. It is
    /// empty if the server's certificate is from an authority.
    ///
    /// The hashes are public. They are the same after a restart, and on every node with this key.
    #[cfg(feature = "web")]
    pub fn certificate_hashes(&self) -> String {
        self.listening.browsers.web.as_ref().map(|web| web.hashes()).unwrap_or_default()
    }

    /// The way to its rooms.
    pub fn handle(&self) -> &ServerHandle<G> {
        &self.handle
    }

    /// Blocks until a signal, the console, a handle or a transport's failure has stopped the server.
    pub fn wait(mut self) -> Result<(), StopError> {
        let ended = self.thread.take().map_or(Ok(Ok(())), JoinHandle::join);
        ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl<G: Game> Drop for Server<G> {
    fn drop(&mut self) {
        self.handle.shutdown();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl<G: Game> ServerBuilder<G> {
    /// Opens the store, starts the permanent rooms and listens, on threads of the server's own.
    pub fn start(self) -> Result<Server<G>, StartError> {
        let (report, started) = std::sync::mpsc::sync_channel(1);
        // The runtimes live and die on a plain thread, so the caller may itself be async code.
        let serve = move || match Running::start(self) {
            Ok(running) => {
                let _ = report.send(Ok((running.listening.clone(), running.handle.clone())));
                running.wait()
            }
            Err(error) => {
                let _ = report.send(Err(error));
                Ok(())
            }
        };
        let thread = thread::Builder::new().name("sync-server".into()).spawn(serve);
        let thread = Some(thread.map_err(StartError::Threads)?);
        let lost = |error| StartError::Threads(io::Error::other(error));
        let (listening, handle) = started.recv().map_err(lost)??;
        Ok(Server {
            listening,
            handle,
            thread,
            #[cfg(feature = "cli")]
            log: None,
        })
    }
}
