//! Servers and clients on real QUIC, on loopback. Tests wait for outcomes and never time them.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use snapshot_core::Checksum;
use sync_client::{Client, ClientConfig, Notice, Status, Trust};
use sync_protocol::{Reason, Tick};
use sync_server::{Certificate, RoomEvent, Server, ServerBuilder};

use crate::game::{Ledger, Sound};
use crate::random::mix;
use crate::sim::name;

/// Only a test that fails waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Host {
    pub server: Server<Ledger>,
    pub trust: Trust,
    log: Arc<Mutex<Vec<RoomEvent>>>,
}

impl Host {
    pub fn new(game: Ledger) -> Self {
        Self::with(game, Certificate::generate().unwrap(), |builder| builder)
    }

    pub fn with(
        game: Ledger,
        certificate: Certificate,
        adjust: impl FnOnce(ServerBuilder<Ledger>) -> ServerBuilder<Ledger>,
    ) -> Self {
        let (trust, log) = (Trust::pinned(certificate.der()), Arc::<Mutex<Vec<_>>>::default());
        let shared = log.clone();
        let builder = Server::builder(game, certificate)
            .listen((Ipv4Addr::LOCALHOST, 0).into())
            .observe(move |_, event| shared.lock().unwrap().push(event.clone()));
        Self { server: adjust(builder).start().unwrap(), trust, log }
    }

    pub fn log(&self) -> Vec<RoomEvent> {
        self.log.lock().unwrap().clone()
    }

    pub fn join(&self, config: ClientConfig) -> Guest {
        self.join_at(self.server.address(), config)
    }

    pub fn join_at(&self, address: SocketAddr, config: ClientConfig) -> Guest {
        Guest::new(Ledger::default(), address, self.trust.clone(), config)
    }
}

pub fn player(room: &str) -> ClientConfig {
    ClientConfig::player(name(room), name("guest"))
}

pub struct Guest {
    pub client: Client<Ledger>,
    pub confirmed: BTreeMap<Tick, Checksum>,
    /// All but the confirmations and the game's events.
    pub notices: Vec<Notice<Sound>>,
    /// The game's events that are certain.
    pub events: Vec<Sound>,
    pub closed: Option<Reason>,
}

impl From<Client<Ledger>> for Guest {
    fn from(client: Client<Ledger>) -> Self {
        Self {
            client,
            confirmed: BTreeMap::new(),
            notices: Vec::new(),
            events: Vec::new(),
            closed: None,
        }
    }
}

impl Guest {
    pub fn new(game: Ledger, server: impl ToString, trust: Trust, config: ClientConfig) -> Self {
        Client::connect(game, server, trust, config).unwrap().into()
    }

    pub fn is_playing(&self) -> bool {
        self.client.status() == Status::Playing
    }

    pub fn tick(&self) -> Tick {
        self.confirmed.last_key_value().map_or(Tick::ZERO, |(&tick, _)| tick)
    }

    pub fn snapshots(&self) -> usize {
        self.notices.iter().filter(|each| matches!(each, Notice::SnapshotLoaded { .. })).count()
    }

    /// Polls until the client has stopped for good.
    #[track_caller]
    pub fn end(mut self) -> Reason {
        poll_until([&mut self], |[guest]| guest.closed.is_some());
        self.closed.unwrap()
    }

    fn poll(&mut self) {
        let seed = self.client.player().map_or(0, |player| player.get().into());
        let polled = self.client.poll(|tick| (mix(seed, tick.get() / 3) as u32).to_le_bytes());
        self.closed = polled.as_ref().err().cloned();
        for notice in polled.unwrap_or_default() {
            match notice {
                Notice::Confirmed { tick, checksum, .. } => {
                    _ = self.confirmed.insert(tick, checksum)
                }
                Notice::Event(report) => {
                    self.events.extend(report.is_certain().then_some(report.event))
                }
                other => self.notices.push(other),
            }
        }
    }
}

#[track_caller]
pub fn poll_until<const N: usize>(mut guests: [&mut Guest; N], done: impl Fn([&Guest; N]) -> bool) {
    let started = Instant::now();
    while !done(guests.each_ref().map(|guest| &**guest)) {
        let report = || guests.each_ref().map(|guest| (guest.client.status(), &guest.notices));
        assert!(started.elapsed() < PATIENCE, "it did not happen: {:#?}", report());
        guests.iter_mut().for_each(|guest| guest.poll());
        std::thread::sleep(Duration::from_millis(4));
    }
}

/// Plays until all have confirmed one more tick in play, and requires that they agree on it.
#[track_caller]
pub fn agree<const N: usize>(mut guests: [&mut Guest; N]) -> (Tick, Checksum) {
    poll_until(guests.each_mut().map(|guest| &mut **guest), |all| {
        all.into_iter().all(Guest::is_playing)
    });
    let tick = guests.iter().map(|guest| guest.tick()).max().unwrap() + 30;
    poll_until(guests.each_mut().map(|guest| &mut **guest), |all| {
        all.iter().all(|guest| guest.tick() >= tick)
    });
    let checksums = guests.map(|guest| guest.confirmed[&tick]);
    assert_eq!(checksums, [checksums[0]; N], "at tick {tick}");
    (tick, checksums[0])
}
