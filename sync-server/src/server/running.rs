//! Starting and stopping the parts of a server, in order.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Instant;

use sync_protocol::Game;
use tokio::runtime::{self, Runtime};
use tokio::task::JoinSet;
use tokio::time::timeout;

#[cfg(feature = "web")]
use super::browsers;
use super::builder::{Ports, ServerBuilder, Serving, serving};
use super::certificates;
use super::signals::{ReloadSignal, stop_signal};
use crate::host::driver::{Acceptor, Directory, Shared, stack_bytes};
use crate::host::{Node, RequestError, ServerHandle, StartError, StopError};
use crate::limits::{MAX_ADDRESS_BYTES, SHUTDOWN_TIMEOUT, STOP_TIMEOUT};
#[cfg(feature = "metrics")]
use crate::operations::{self, metrics::Metrics};
use crate::panics;
use crate::store::{Connection, Lane, NodeId, Tables};
use crate::transport::certificate::Certificate;
use crate::transport::quic::{Quic, QuicSettings};

/// Where a running server is reached.
#[derive(Clone)]
pub(crate) struct Listening {
    pub(super) address: SocketAddr,
    pub(super) monitor: Option<SocketAddr>,
    #[cfg(feature = "web")]
    pub(crate) browsers: browsers::Opened,
}

pub(super) struct Running<G: Game> {
    pub(super) listening: Listening,
    pub(super) handle: ServerHandle<G>,
    network: Runtime,
    rooms: Runtime,
    directory: Arc<Directory<G>>,
    acceptor: Arc<Acceptor<G>>,
    transports: JoinSet<io::Result<()>>,
    #[cfg(feature = "metrics")]
    metrics: Arc<Metrics>,
}

impl<G: Game> Running<G> {
    /// If this fails, all that it had started has stopped.
    pub(super) fn start(mut builder: ServerBuilder<G>) -> Result<Self, StartError> {
        panics::install_hook();
        let start = |name| {
            let mut runtime = runtime::Builder::new_multi_thread();
            let built =
                runtime.thread_name(name).thread_stack_size(stack_bytes()).enable_all().build();
            built.map_err(StartError::Threads)
        };
        let (network, rooms) = (start("sync-network")?, start("sync-room")?);
        let (listening, advertised) = listen(&mut builder, &network)?;
        #[cfg(feature = "metrics")]
        let metrics = Arc::new(Metrics::new(G::TICK_RATE.duration(1)));
        #[cfg(feature = "metrics")]
        builder.settings.meter.replace(metrics.clone());

        let id = NodeId(RandomState::new().hash_one(listening.address).cast_signed());
        let store = Connection::open(&builder.settings.store, G::NAME, id, &advertised)?;
        let leased = Instant::now();
        if let Err(error) = network.block_on(join(&mut builder, &store, advertised.clone())) {
            network.block_on(store.close());
            return Err(error);
        }
        let (settings, ports) = (Arc::new(builder.settings), builder.ports);
        let shared = Shared::new(settings.clone(), store, Node::new(settings, advertised, leased));
        let directory = Directory::start(shared, network.handle().clone(), rooms.handle().clone());
        let mut running = Self {
            listening,
            handle: ServerHandle::new(directory.clone(), network.handle().clone()),
            acceptor: Arc::new(Acceptor::new(directory.clone())),
            transports: JoinSet::new(),
            network,
            rooms,
            directory,
            #[cfg(feature = "metrics")]
            metrics,
        };
        match running.launch(&ports, builder.certificate, builder.transports) {
            Ok(()) => Ok(running),
            Err(error) => {
                let _ = running.stop();
                Err(error)
            }
        }
    }

    /// Serves until a stop is asked for.
    pub(super) fn wait(self) -> Result<(), StopError> {
        self.network.block_on(self.directory.shared.stop_requested.notified());
        self.stop()
    }

    fn launch(
        &mut self,
        ports: &Ports,
        certificate: Option<Certificate>,
        transports: Vec<Serving<G>>,
    ) -> Result<(), StartError> {
        let _inside = self.network.enter();
        if ports.signals {
            let (signal, handle) =
                (stop_signal().map_err(StartError::Threads)?, self.handle.clone());
            tokio::spawn(async move {
                signal.await;
                handle.shutdown();
            });
        }
        let reload = ReloadSignal::new(ports.signals).map_err(StartError::Threads)?;
        if let Some(it) = certificate {
            tokio::spawn(certificates::keep_current(it, reload, self.directory.shared.clone()));
        }
        #[cfg(feature = "metrics")]
        if let Some(address) = ports.monitor {
            let opened =
                operations::monitor::open(address, self.directory.clone(), self.metrics.clone());
            self.listening.monitor =
                Some(opened.map_err(|error| StartError::Monitor(address, error))?);
        }
        for name in self.directory.shared.settings.permanent.keys() {
            match self.network.block_on(self.directory.reach(name, true)) {
                Ok(_) | Err(RequestError::Elsewhere(_)) => {}
                Err(error) => return Err(StartError::Room(name.clone(), error)),
            }
        }
        #[cfg(feature = "cli")]
        if let Some(folder) = &ports.console {
            tokio::spawn(operations::console::open(folder, self.handle.clone())?);
        }
        self.directory.start_scans();
        for serve in transports {
            serve(self.acceptor.clone(), &mut self.transports);
        }
        Ok(())
    }

    /// Stores or moves every room, tells the clients, and closes the store last.
    fn stop(self) -> Result<(), StopError> {
        let Self { network, rooms, directory, acceptor, mut transports, .. } = self;
        tracing::info!("stopping");
        let outcome = network.block_on(async move {
            let mut outcome = directory.stop().await;
            acceptor.finish();
            while let Some(ended) = transports.join_next().await {
                let failure = ended.unwrap_or_else(|panic| Err(panic.into()));
                let cause = |error: io::Error| RequestError::Transport(error.to_string());
                outcome =
                    outcome.and(failure.map_err(|it| StopError { rooms: 0, cause: cause(it) }));
            }
            let store = &directory.shared.store;
            let close = async { (store.call(|tables| tables.file()).await, store.close().await) };
            // A lost file also loses the rooms that were not running.
            match timeout(STOP_TIMEOUT, close).await {
                Ok((Err(lost), ())) => outcome.and(Err(StopError { rooms: 0, cause: lost.into() })),
                _ => outcome,
            }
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

/// Finds the permanent rooms' stored names. In a shared store, also checks that the node fits in
/// with the others, and then tells them that it takes rooms.
async fn join<G: Game>(
    builder: &mut ServerBuilder<G>,
    store: &Connection,
    address: String,
) -> Result<(), StartError> {
    let settings = &mut builder.settings;
    for (name, config) in std::mem::take(&mut settings.permanent) {
        settings.permanent.insert(store.resolve(&name).await?, config);
    }
    if settings.store.is_shared() {
        let (lease, fits) = (
            settings.store.lease,
            certificates::join_cluster(store, builder.certificate.as_ref()).await,
        );
        let stays = fits.is_ok();
        let settle = move |tables: &mut dyn Tables| match stays {
            true => tables.renew(&address, lease, true),
            false => tables.end_lease(),
        };
        let settled = store.call_on(Lane::Leases, settle).await;
        fits.and(settled.map_err(Into::into))?;
    }
    Ok(())
}

/// Adds QUIC to the transports if the server has a certificate. Returns where it listens, and the
/// address that other nodes send clients to.
fn listen<G: Game>(
    builder: &mut ServerBuilder<G>,
    network: &Runtime,
) -> Result<(Listening, String), StartError> {
    let mut listening = Listening {
        address: (Ipv4Addr::UNSPECIFIED, 0).into(),
        monitor: None,
        #[cfg(feature = "web")]
        browsers: browsers::open(builder, network)?,
    };
    let ServerBuilder { settings, ports, certificate, transports } = builder;
    let is_shared = settings.store.is_shared();
    let Some(certificate) = certificate else {
        let advertised = ports.advertise.clone().unwrap_or_default();
        if is_shared && !(1..=MAX_ADDRESS_BYTES).contains(&advertised.len()) {
            return Err(StartError::Advertise(advertised));
        }
        return Ok((listening, advertised));
    };
    let cannot_listen = |error| StartError::Listen(ports.listen, error);
    let socket = sync_protocol::quic::bind_udp(ports.listen).map_err(cannot_listen)?;
    listening.address = socket.local_addr().map_err(cannot_listen)?;
    let advertised = ports.advertise.clone().unwrap_or_else(|| listening.address.to_string());
    if is_shared && !can_be_dialled(&advertised) {
        return Err(StartError::Advertise(advertised));
    }
    let quic = QuicSettings {
        certificate,
        advertised: &advertised,
        timeouts: settings.room.timeouts,
        max_handshakes: settings.max_handshakes,
        #[cfg(feature = "web")]
        web: listening.browsers.web.clone(),
    };
    let _inside = network.enter();
    transports.push(serving(Quic::new(socket, &quic).map_err(cannot_listen)?));
    Ok((listening, advertised))
}

fn can_be_dialled(address: &str) -> bool {
    let is_host = |host| rustls::pki_types::DnsName::try_from(host).is_ok();
    let named = |(host, port): (_, &str)| is_host(host) && port.parse().is_ok_and(|n: u16| n != 0);
    match address.parse::<SocketAddr>() {
        Ok(address) => !address.ip().is_unspecified() && address.port() != 0,
        Err(_) => address.len() <= MAX_ADDRESS_BYTES && address.rsplit_once(':').is_some_and(named),
    }
}
