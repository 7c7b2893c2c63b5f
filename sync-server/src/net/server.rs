//! Starting and stopping a server.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Instant;

use quinn::Endpoint;
use sync_protocol::{Cause, Game, quic};
use tokio::runtime::{self, Runtime};
use tokio::task::JoinSet;
use tokio::time::{timeout, timeout_at};

use super::builder::ServerBuilder;
use super::certificate::Certificate;
use super::directory::Directory;
use super::error::{RequestError, StartError, StopError};
use super::handle::ServerHandle;
use super::mailbox::Stop;
use super::node::Node;
use super::settings::Settings;
use super::{connection, console, monitor, upkeep};
use crate::StoreError;
use crate::limits::{
    MAX_ADDRESS_BYTES, RECEIVE_WINDOW_BYTES, SHUTDOWN_TIMEOUT, SOCKET_BUFFER_BYTES, STOP_TIMEOUT,
};
use crate::store::{Connection, NodeId};

/// A running server. Dropping it stops it in order, and waits for that.
#[must_use = "it stops when it is dropped"]
pub struct Server<G: Game> {
    address: SocketAddr,
    monitor: Option<SocketAddr>,
    handle: ServerHandle<G>,
    thread: Option<JoinHandle<Result<(), StopError>>>,
    /// Dropped once the server has stopped.
    pub(crate) log: Option<Box<dyn Send + Sync>>,
}

impl<G: Game> Server<G> {
    /// A server that creates each room at its first join.
    pub fn builder(game: G, certificate: Certificate) -> ServerBuilder<G> {
        ServerBuilder { certificate, settings: Settings::new(game) }
    }

    /// Where it listens, with the port that the system chose if it was given port zero.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Likewise for [`ServerBuilder::monitor`].
    pub fn monitor_address(&self) -> Option<SocketAddr> {
        self.monitor
    }

    /// The way to its rooms.
    pub fn handle(&self) -> &ServerHandle<G> {
        &self.handle
    }

    /// Blocks until a signal, the console or a handle has stopped the server.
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
        let serve = move || {
            let mut running = match Running::new(self) {
                Ok(running) => running,
                Err(error) => {
                    let _ = report.send(Err(error));
                    return Ok(());
                }
            };
            match running.launch() {
                Ok(monitor) => {
                    let _ = report.send(Ok((running.address, monitor, running.handle.clone())));
                    running.network.block_on(running.directory.node.stop_requested.notified());
                    running.stop()
                }
                Err(error) => {
                    let _ = running.stop();
                    let _ = report.send(Err(error));
                    Ok(())
                }
            }
        };
        let thread = thread::Builder::new().name("sync-server".into()).spawn(serve);
        let thread = Some(thread.map_err(StartError::Threads)?);
        let lost = |error| StartError::Threads(io::Error::other(error));
        let (address, monitor, handle) = started.recv().map_err(lost)??;
        Ok(Server { address, monitor, handle, thread, log: None })
    }
}

struct Running<G: Game> {
    network: Runtime,
    rooms: Runtime,
    address: SocketAddr,
    endpoint: Endpoint,
    directory: Arc<Directory<G>>,
    handle: ServerHandle<G>,
    /// They end before the store closes.
    upkeep: JoinSet<()>,
}

impl<G: Game> Running<G> {
    fn new(ServerBuilder { certificate, settings }: ServerBuilder<G>) -> Result<Self, StartError> {
        let cannot_listen = |error| StartError::Listen(settings.listen, error);
        let socket = UdpSocket::bind(settings.listen).map_err(cannot_listen)?;
        let address = socket.local_addr().map_err(cannot_listen)?;
        // The system may grant less, which only costs packets in a burst.
        let _ = socket2::SockRef::from(&socket).set_recv_buffer_size(SOCKET_BUFFER_BYTES);
        let advertised = settings.advertise.clone().unwrap_or_else(|| address.to_string());
        if settings.store.is_shared() && !can_be_dialled(&advertised) {
            return Err(StartError::Advertise(advertised));
        }
        let start = |name| {
            let built = runtime::Builder::new_multi_thread().thread_name(name).enable_all().build();
            built.map_err(StartError::Threads)
        };
        let (network, rooms) = (start("sync-network")?, start("sync-room")?);

        let mut transport = quic::transport(settings.room.timeouts);
        transport
            .max_concurrent_bidi_streams(1_u8.into())
            .stream_receive_window(RECEIVE_WINDOW_BYTES.into())
            .receive_window(RECEIVE_WINDOW_BYTES.into());
        let mut config = quinn::ServerConfig::with_crypto(certificate.tls.clone());
        config.transport_config(Arc::new(transport)).max_incoming(settings.max_handshakes.max(1));
        let endpoint = {
            let (_inside, runtime) = (network.enter(), Arc::new(quinn::TokioRuntime));
            Endpoint::new(certificate.endpoint_config(&advertised), Some(config), socket, runtime)
        };
        let endpoint = endpoint.map_err(cannot_listen)?;

        let id = NodeId(RandomState::new().hash_one(address).cast_signed());
        let store = Connection::open(&settings.store, G::NAME, id, &advertised)?;
        let node = Node::new(settings, advertised, store);
        let directory = Arc::new(Directory::new(node, rooms.handle().clone()));
        let handle = ServerHandle::new(directory.clone(), network.handle().clone());
        Ok(Self { network, rooms, address, endpoint, directory, handle, upkeep: JoinSet::new() })
    }

    /// Returns the address of the metrics.
    fn launch(&mut self) -> Result<Option<SocketAddr>, StartError> {
        let Self { network, endpoint, directory, handle, upkeep, .. } = self;
        let (node, settings) = (&directory.node, &directory.node.settings);
        network.block_on(async {
            if settings.signals {
                let (signal, handle) = (signal().map_err(StartError::Threads)?, handle.clone());
                tokio::spawn(async move {
                    signal.await;
                    handle.shutdown();
                });
            }
            let monitor = settings.monitor.map(|address| {
                let opened = monitor::open(address, directory.clone());
                opened.map_err(|error| StartError::Monitor(address, error))
            });
            let (monitor, asked) = (monitor.transpose()?, Instant::now());
            if settings.store.is_shared() {
                node.renew().await?;
                upkeep.spawn(upkeep::keep_lease(directory.clone(), asked));
            }
            for name in settings.permanent.keys() {
                match directory.reach(name, true).await {
                    Ok(_) | Err(RequestError::Elsewhere(_)) => {}
                    Err(error) => return Err(StartError::Room(name.clone(), error)),
                }
            }
            if let Some(folder) = &settings.console {
                tokio::spawn(console::open(folder, handle.clone())?);
            }
            upkeep.spawn(upkeep::keep_surveying(directory.clone()));
            upkeep.spawn(upkeep::keep_delivering(node.clone()));
            tokio::spawn(connection::accept(endpoint.clone(), directory.clone()));
            Ok(monitor)
        })
    }

    /// Stops joins, stores or moves every room, tells the clients, and closes the store last.
    fn stop(self) -> Result<(), StopError> {
        let Self { network, rooms, endpoint, directory, mut upkeep, .. } = self;
        tracing::info!("stopping");
        directory.node.condition().stopping = true;
        let outcome = network.block_on(async move {
            let (outcome, store) = (stop_rooms(&directory).await, &directory.node.store);
            endpoint.close(Cause::ShuttingDown.code().into(), &[]);
            let _ = timeout(SHUTDOWN_TIMEOUT, endpoint.wait_idle()).await;
            upkeep.shutdown().await;
            let _ = timeout(
                SHUTDOWN_TIMEOUT,
                store.call_on(crate::store::Lane::Leases, |it| it.resign()),
            )
            .await;
            let _ = timeout(STOP_TIMEOUT, store.close()).await;
            outcome
        });
        rooms.shutdown_timeout(SHUTDOWN_TIMEOUT);
        network.shutdown_timeout(SHUTDOWN_TIMEOUT);
        match &outcome {
            Ok(()) => tracing::info!("stopped"),
            Err(error) => tracing::error!("stopped, but {error}"),
        }
        outcome
    }
}

async fn stop_rooms<G: Game>(directory: &Directory<G>) -> Result<(), StopError> {
    let mut peers = Vec::new();
    if directory.node.settings.store.is_shared() {
        // Others must first know that this node takes no rooms, in case they are stopping too.
        let look = async { directory.node.renew().await.and(upkeep::survey(directory).await) };
        peers = timeout(SHUTDOWN_TIMEOUT, look).await.ok().and_then(Result::ok).unwrap_or_default();
    }
    let (deadline, mut failures) = (Instant::now() + STOP_TIMEOUT, Vec::new());
    for room in directory.stop_all(&peers, &Stop::Shutdown) {
        match timeout_at(deadline.into(), room.ended()).await {
            Ok(RequestError::Store(StoreError::Fenced)) => {}
            Ok(error @ RequestError::Store(_)) => failures.push(error),
            Ok(_) => {}
            Err(_) => failures.push(RequestError::Failed(format!("it took over {STOP_TIMEOUT:?}"))),
        }
    }
    let rooms = failures.len();
    failures.pop().map_or(Ok(()), |cause| Err(StopError { rooms, cause }))
}

fn can_be_dialled(address: &str) -> bool {
    let is_host = |host| rustls::pki_types::DnsName::try_from(host).is_ok();
    let named = |(host, port): (_, &str)| is_host(host) && port.parse().is_ok_and(|n: u16| n != 0);
    match address.parse::<SocketAddr>() {
        Ok(address) => !address.ip().is_unspecified() && address.port() != 0,
        Err(_) => address.len() <= MAX_ADDRESS_BYTES && address.rsplit_once(':').is_some_and(named),
    }
}

/// Takes over the signals at once, and ends at the first.
fn signal() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) =
        (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
