//! Starting and stopping a server.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use quinn::Endpoint;
use sync_protocol::{Cause, Game, Name, quic};
use tokio::runtime::{self, Runtime};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::certificate::Certificate;
use super::connection;
use super::directory::Directory;
use super::settings::Settings;
use crate::limits::{
    DEFAULT_MAX_CONNECTIONS, DEFAULT_MAX_ROOMS, DEFAULT_SNAPSHOT_RATE, MAX_HANDSHAKES,
    RECEIVE_WINDOW_BYTES, SHUTDOWN_TIMEOUT,
};
use crate::{JoinRequest, RoomConfig, RoomEvent};

/// A running server. Dropping it tells the clients, finishes the replays and stops its threads.
pub struct Server {
    address: SocketAddr,
    stop: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

/// The settings of a [`Server`] that has not started yet.
#[must_use]
pub struct ServerBuilder<G: Game> {
    address: SocketAddr,
    certificate: Certificate,
    settings: Settings<G>,
}

/// Why a server did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// This address cannot be used.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    /// The system has no threads or handles to spare.
    #[error("cannot start the server's threads: {0}")]
    Threads(io::Error),
}

impl Server {
    /// Where a server listens unless told otherwise: on this machine only.
    pub const DEFAULT_ADDRESS: SocketAddr =
        SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 4433);

    /// A server that creates each room at its first join.
    pub fn builder<G: Game>(game: G, certificate: Certificate) -> ServerBuilder<G> {
        let settings = Settings {
            game: Arc::new(game),
            room: RoomConfig::default(),
            max_connections: DEFAULT_MAX_CONNECTIONS,
            max_rooms: DEFAULT_MAX_ROOMS,
            snapshot_rate: DEFAULT_SNAPSHOT_RATE,
            replays: None,
            admit: None,
            observe: None,
        };
        ServerBuilder { address: Self::DEFAULT_ADDRESS, certificate, settings }
    }

    /// Where it listens, with the port that the system chose if it was given port zero.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Blocks this thread for as long as the process lives.
    pub fn wait(mut self) {
        self.join();
    }

    fn join(&mut self) {
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop = None;
        self.join();
    }
}

impl<G: Game> ServerBuilder<G> {
    /// The UDP address to listen on, in place of [`Server::DEFAULT_ADDRESS`].
    pub fn listen(self, address: SocketAddr) -> Self {
        Self { address, ..self }
    }

    /// The settings of every room.
    pub fn rooms(mut self, config: RoomConfig) -> Self {
        self.settings.room = config;
        self
    }

    /// Decides who may join, return or watch; without it, anyone may. The text of an error goes to
    /// the client. The hook runs on a thread of its own, and may block to ask another service.
    pub fn admit(
        mut self,
        hook: impl Fn(&JoinRequest) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        self.settings.admit = Some(Arc::new(hook));
        self
    }

    /// Reports what happens in each room. This runs between the room's ticks, so keep it short.
    pub fn observe(mut self, hook: impl Fn(&Name, &RoomEvent) + Send + Sync + 'static) -> Self {
        self.settings.observe = Some(Box::new(hook));
        self
    }

    /// Records each room as a [`Replay`](sync_protocol::Replay) in this folder. Nothing is ever
    /// deleted from it.
    pub fn record_replays(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.replays = Some(folder.into());
        self
    }

    /// The most connections: [`DEFAULT_MAX_CONNECTIONS`] unless set.
    pub fn max_connections(mut self, connections: usize) -> Self {
        self.settings.max_connections = connections;
        self
    }

    /// The most rooms: [`DEFAULT_MAX_ROOMS`] unless set.
    pub fn max_rooms(mut self, rooms: usize) -> Self {
        self.settings.max_rooms = rooms;
        self
    }

    /// How fast a snapshot is sent to one client: [`DEFAULT_SNAPSHOT_RATE`] unless set.
    pub fn snapshot_rate(mut self, bytes_per_second: NonZeroU64) -> Self {
        self.settings.snapshot_rate = bytes_per_second.get();
        self
    }

    /// Starts listening, on threads of the server's own.
    pub fn start(self) -> Result<Server, StartError> {
        let cannot_listen = |error| StartError::Listen(self.address, error);
        let socket = UdpSocket::bind(self.address).map_err(cannot_listen)?;
        let address = socket.local_addr().map_err(cannot_listen)?;
        let (stop, stopped) = oneshot::channel();
        let (report, started) = std::sync::mpsc::sync_channel(1);
        // The runtimes live and die on a plain thread, so the caller may itself be async code.
        let serve = move || match self.prepare(socket) {
            Ok(running) => {
                let _ = report.send(Ok(()));
                running.serve(stopped);
            }
            Err(error) => drop(report.send(Err(error))),
        };
        let thread = thread::Builder::new().name("sync-server".into()).spawn(serve);
        let thread = thread.map_err(StartError::Threads)?;
        started.recv().map_err(io::Error::other).flatten().map_err(StartError::Threads)?;
        Ok(Server { address, stop: Some(stop), thread: Some(thread) })
    }

    fn prepare(self, socket: UdpSocket) -> io::Result<Running<G>> {
        let start =
            |name| runtime::Builder::new_multi_thread().thread_name(name).enable_all().build();
        let (network, rooms) = (start("sync-network")?, start("sync-room")?);
        let mut transport = quic::transport(self.settings.room.timeouts);
        transport
            .max_concurrent_bidi_streams(1_u8.into())
            .stream_receive_window(RECEIVE_WINDOW_BYTES.into())
            .receive_window(RECEIVE_WINDOW_BYTES.into());
        let mut config = quinn::ServerConfig::with_crypto(self.certificate.tls.clone());
        config.transport_config(Arc::new(transport)).max_incoming(MAX_HANDSHAKES);
        let endpoint = {
            let _inside = network.enter();
            let runtime = Arc::new(quinn::TokioRuntime);
            Endpoint::new(self.certificate.endpoint_config(), Some(config), socket, runtime)?
        };
        let directory = Arc::new(Directory::new(self.settings, rooms.handle().clone()));
        Ok(Running { network, rooms, endpoint, directory })
    }
}

struct Running<G: Game> {
    network: Runtime,
    rooms: Runtime,
    endpoint: Endpoint,
    directory: Arc<Directory<G>>,
}

impl<G: Game> Running<G> {
    fn serve(self, stopped: oneshot::Receiver<()>) {
        let Self { network, rooms, endpoint, directory } = self;
        network.spawn(connection::accept(endpoint.clone(), directory.clone()));
        network.block_on(async move {
            let _ = stopped.await;
            let _ = timeout(SHUTDOWN_TIMEOUT, directory.close()).await;
            endpoint.close(Cause::ShuttingDown.code().into(), &[]);
            let _ = timeout(SHUTDOWN_TIMEOUT, endpoint.wait_idle()).await;
        });
        rooms.shutdown_timeout(SHUTDOWN_TIMEOUT);
        network.shutdown_timeout(SHUTDOWN_TIMEOUT);
    }
}
