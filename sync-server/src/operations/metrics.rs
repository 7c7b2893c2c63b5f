//! What a server counts. No label holds a name that a user chose.

use std::time::{Duration, Instant};

use prometheus::core::Collector;
use prometheus::{Gauge, Histogram, HistogramOpts, IntCounter, IntCounterVec, Opts, Registry};
use sync_protocol::Reason;

use crate::RoomEvent;
use crate::host::room::RoomStatus;
use crate::host::{Meter, Sample};

/// The bounds of the histograms, in ticks.
const BUCKETS: [f64; 10] = [0.002, 0.005, 0.02, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 10.0];

pub(crate) struct Metrics {
    registry: Registry,
    tick_time: Histogram,
    tick_lateness: Histogram,
    sent_bytes: IntCounter,
    received_bytes: IntCounter,
    stored_bytes: IntCounter,
    store_errors: IntCounter,
    joins: IntCounter,
    refusals: IntCounterVec,
    desyncs: IntCounter,
    panics: IntCounter,
    slipped_ticks: IntCounter,
    connections: Gauge,
    rooms: Gauge,
    players: Gauge,
    checkpoint_age: Gauge,
    unstored: Gauge,
}

fn register<M: Collector + Clone + 'static>(to: &Registry, metric: prometheus::Result<M>) -> M {
    let registered = metric.and_then(|it| to.register(Box::new(it.clone())).map(|()| it));
    registered.expect("the names below are valid and distinct")
}

impl Metrics {
    pub(crate) fn new(tick: Duration) -> Self {
        let registry = Registry::new();
        let counter = |name, help| register(&registry, IntCounter::new(name, help));
        let gauge = |name, help| register(&registry, Gauge::new(name, help));
        let histogram = |name, help| {
            let bounds = BUCKETS.map(|ticks| tick.mul_f64(ticks).as_secs_f64());
            let options = HistogramOpts::new(name, help).buckets(bounds.to_vec());
            register(&registry, Histogram::with_opts(options))
        };
        let refusals = Opts::new("sync_refusals_total", "Clients turned away");
        Self {
            tick_time: histogram("sync_tick_seconds", "Time to step a room and send the result"),
            tick_lateness: histogram("sync_tick_lateness_seconds", "How late a tick began"),
            sent_bytes: counter("sync_sent_bytes_total", "Payload given to transports"),
            received_bytes: counter("sync_received_bytes_total", "Payload taken from transports"),
            stored_bytes: counter("sync_stored_bytes_total", "Worlds, logs and posts stored"),
            store_errors: counter("sync_store_errors_total", "Writes and renewals that failed"),
            joins: counter("sync_joins_total", "Clients let into a room, returning ones included"),
            refusals: register(&registry, IntCounterVec::new(refusals, &["cause"])),
            desyncs: counter("sync_desyncs_total", "Desyncs that clients reported"),
            panics: counter("sync_panics_total", "Panics of the game in a running room"),
            slipped_ticks: counter("sync_slipped_ticks_total", "Ticks' time lost to overload"),
            connections: gauge("sync_connections", "Open connections"),
            rooms: gauge("sync_rooms", "Rooms that are loaded"),
            players: gauge("sync_players", "Seats that are taken or held"),
            checkpoint_age: gauge("sync_checkpoint_age_seconds", "The oldest latest checkpoint"),
            unstored: gauge("sync_unstored_seconds", "The most play that a crash would lose now"),
            registry,
        }
    }

    /// In Prometheus's text format, for a node with these rooms.
    pub(super) fn text(&self, rooms: &[RoomStatus]) -> String {
        let oldest = |time: fn(&RoomStatus) -> Instant| {
            rooms.iter().map(time).min().map_or(0.0, |time| time.elapsed().as_secs_f64())
        };
        self.rooms.set(rooms.len() as f64);
        self.players.set(rooms.iter().map(|room| room.players).sum::<usize>() as f64);
        self.checkpoint_age.set(oldest(|room| room.checkpointed));
        self.unstored.set(oldest(|room| room.stored));
        prometheus::TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap_or_default()
    }

    fn count_refusal(&self, reason: &Reason) {
        self.refusals.with_label_values(&[format!("{:?}", reason.cause())]).inc();
    }
}

impl Meter for Metrics {
    fn record(&self, sample: Sample<'_>) {
        match sample {
            Sample::Tick { lateness, time } => {
                self.tick_lateness.observe(lateness.as_secs_f64());
                self.tick_time.observe(time.as_secs_f64());
            }
            Sample::SentBytes(bytes) => self.sent_bytes.inc_by(bytes as u64),
            Sample::ReceivedBytes(bytes) => self.received_bytes.inc_by(bytes as u64),
            Sample::StoredBytes(bytes) => self.stored_bytes.inc_by(bytes as u64),
            Sample::StoreError => self.store_errors.inc(),
            Sample::ConnectionOpened => self.connections.inc(),
            Sample::ConnectionClosed => self.connections.dec(),
            Sample::Joined => self.joins.inc(),
            Sample::Refused(reason) | Sample::Event(RoomEvent::Refused { reason }) => {
                self.count_refusal(reason);
            }
            Sample::Event(RoomEvent::Desync { .. }) => self.desyncs.inc(),
            Sample::Event(RoomEvent::Panicked { .. }) => self.panics.inc(),
            Sample::Event(RoomEvent::Overloaded { ticks }) => self.slipped_ticks.inc_by(*ticks),
            Sample::Event(_) => {}
        }
    }
}
