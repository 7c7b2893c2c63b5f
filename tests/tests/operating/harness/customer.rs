//! A client of the bank, polled on a thread of its own as a game would.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use sync_client::{Client, ClientConfig, Notice, Status};
use sync_protocol::{Cause, PlayerId, Reason, Tick};
use tests::bank::{Bank, Order, vault};
use tests::live::{PATIENCE, player};

use super::Site;

pub struct Customer(Arc<Mutex<Seen>>);

pub struct Seen {
    pub client: Client<Bank>,
    /// Why it has had to reconnect.
    pub retries: Vec<Cause>,
    /// The newest confirmed tick, and how far that has gone back in all.
    pub tick: Tick,
    pub ticks_lost: u64,
    /// The longest time from one confirmed tick to the next.
    pub longest_pause: Duration,
    advanced: Option<Instant>,
}

impl Customer {
    /// Returns once it plays.
    #[track_caller]
    pub fn join(site: &Site, server: impl ToString, room: &str) -> Self {
        let customer = Self::start(site, server, player(room));
        customer.wait(Seen::is_playing);
        customer
    }

    pub fn start(site: &Site, server: impl ToString, config: ClientConfig) -> Self {
        let seen = Arc::new(Mutex::new(Seen {
            client: Client::connect(Bank, server, site.trust(), config).unwrap(),
            retries: Vec::new(),
            tick: Tick::ZERO,
            ticks_lost: 0,
            longest_pause: Duration::ZERO,
            advanced: None,
        }));
        let shared = Arc::downgrade(&seen);
        std::thread::spawn(move || {
            while shared.upgrade().is_some_and(|seen| seen.lock().is_ok_and(|mut it| it.poll())) {
                std::thread::sleep(Duration::from_millis(8));
            }
        });
        Self(seen)
    }

    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap()
    }

    pub fn seat(&self) -> PlayerId {
        self.seen().client.player().unwrap()
    }

    pub fn order(&self, order: &Order) {
        self.seen().client.command(order).unwrap();
    }

    #[track_caller]
    pub fn wait(&self, done: impl Fn(&Seen) -> bool) {
        let started = Instant::now();
        while let seen = self.seen()
            && !done(&seen)
        {
            let (status, gold) = (seen.client.status(), seen.gold());
            let hopeful = started.elapsed() < PATIENCE && !matches!(status, Status::Closed(_));
            assert!(hopeful, "{status}, with {gold:?} gold after {:?}", seen.retries);
            drop(seen);
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Waits until it plays with this much gold confirmed, and all its orders are stored.
    #[track_caller]
    pub fn expect_gold(&self, gold: i64) {
        self.wait(|it| {
            it.is_playing() && it.gold() == Some(gold) && it.client.pending_commands() == 0
        });
    }

    /// Waits until it has reconnected and plays again.
    #[track_caller]
    pub fn come_back(&self, times: u64) {
        self.wait(|it| it.client.stats().reconnects >= times && it.is_playing());
        assert_eq!(self.seen().client.stats().desyncs, 0);
    }

    #[track_caller]
    pub fn end(self) -> Reason {
        self.wait(|it| matches!(it.client.status(), Status::Closed(_)));
        let Status::Closed(reason) = self.seen().client.status() else { unreachable!() };
        reason
    }
}

impl Seen {
    pub fn is_playing(&self) -> bool {
        self.client.status() == Status::Playing
    }

    pub fn gold(&self) -> Option<i64> {
        Some(vault(self.client.view()?.confirmed).gold)
    }

    fn poll(&mut self) -> bool {
        let Ok(notices) = self.client.poll(|_| ()) else { return false };
        for notice in notices {
            if let Notice::Reconnecting { reason, .. } = notice {
                self.retries.push(reason.cause());
            }
        }
        let tick = self.client.view().map_or(self.tick, |view| view.confirmed_tick);
        if tick != self.tick {
            let pause = self.advanced.replace(Instant::now()).map(|then| then.elapsed());
            self.longest_pause = self.longest_pause.max(pause.unwrap_or_default());
            self.ticks_lost += self.tick.since(tick);
            self.tick = tick;
        }
        true
    }
}
