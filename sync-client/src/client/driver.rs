//! Moves bytes and time between a session and its transport.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use sync_protocol::wire::Keyframe;
use sync_protocol::{Cause, Game, NodeAddress, Reason, Tick};
use web_time::Instant;

use super::loading::Loading;
use crate::config::ClientConfig;
use crate::limits::{MAX_ARRIVALS_PER_POLL, MAX_POLL_GAP, MAX_SLOW_POLL_BUDGET};
use crate::notice::Notice;
use crate::session::{Output, Session};
use crate::status::TransportKind;
use crate::transport::{Dial, Incoming, Transport};

pub(super) struct Driver<G: Game> {
    pub(super) session: Session<G>,
    /// The mutex is never locked. It keeps a client `Sync` with a transport that is only `Send`.
    transport: Mutex<Box<dyn Transport>>,
    /// What the transport last said that it is.
    pub(super) kind: Option<TransportKind>,
    is_open: bool,
    redirect: Option<NodeAddress>,
    loading: Option<Loading>,
    catch_up_budget: Duration,
    /// When the last poll ended.
    polled: Instant,
    max_snapshot_bytes: u64,
}

impl<G: Game> Driver<G> {
    pub(super) fn start(game: G, transport: Box<dyn Transport>, config: ClientConfig) -> Self {
        let mut driver = Self {
            catch_up_budget: config.catch_up_budget,
            max_snapshot_bytes: Keyframe::max_encoded_bytes(config.size_limit),
            session: Session::new(Arc::new(game), config, Instant::now()),
            transport: Mutex::new(transport),
            kind: None,
            is_open: false,
            redirect: None,
            loading: None,
            polled: Instant::now(),
        };
        driver.session.send_input(Instant::now(), |_| G::Input::default());
        driver.flush();
        driver
    }

    pub(super) fn poll(
        &mut self,
        input: impl FnMut(Tick) -> G::Input,
    ) -> Result<Vec<Notice<G::Event>>, Reason> {
        self.receive();
        let now = Instant::now();
        if let Some(loaded) = self.loading.as_mut().and_then(Loading::take_result) {
            self.loading = None;
            self.session.handle_loaded(now, loaded);
        }
        self.session.send_input(now, input);
        self.flush();
        let budget = self.budget(now);
        let notices = self.session.simulate(now, || now.elapsed() < budget);
        self.flush();
        // A snapshot gets the rest of the budget, unless its connection has ended.
        self.loading.take_if(|_| !self.session.is_loading());
        if let Some(loading) = &mut self.loading {
            self.session.handle_load_progress(loading.advance(|| now.elapsed() < budget));
        }
        self.polled = Instant::now();
        notices
    }

    /// Drives a session that is leaving until the server has heard, or for as long as a quit can wait.
    #[cfg(not(target_family = "wasm"))]
    pub(super) fn finish_leaving(mut self) {
        let deadline = Instant::now() + crate::limits::QUICK_LEAVE_TIMEOUT;
        while self.session.is_leaving() && Instant::now() < deadline {
            self.session.send_input(Instant::now(), |_| G::Input::default());
            self.flush();
            std::thread::sleep(Duration::from_millis(1));
            self.receive();
        }
    }

    /// A game that polls seldom has no frame rate to protect, and more ticks to get through.
    fn budget(&self, now: Instant) -> Duration {
        match now.saturating_duration_since(self.polled) {
            gap if gap > MAX_POLL_GAP => {
                MAX_SLOW_POLL_BUDGET.min(gap / 2).max(self.catch_up_budget)
            }
            _ => self.catch_up_budget,
        }
    }

    /// Does all that the session asks for.
    pub(super) fn flush(&mut self) {
        while let Some(output) = self.session.poll_output() {
            match output {
                Output::Connect(hello) => {
                    let (redirect, max_snapshot_bytes) =
                        (self.redirect.take(), self.max_snapshot_bytes);
                    self.is_open = true;
                    self.transport().connect(Dial { hello, redirect, max_snapshot_bytes });
                }
                Output::Message(bytes) => self.transport().send_message(bytes),
                Output::Datagram(bytes) => self.transport().send_datagram(bytes),
                Output::Close(reason) => self.close(&reason),
                Output::Load(job) => match Loading::start(job) {
                    Ok(loading) => self.loading = Some(loading),
                    Err(reason) => self.session.disconnect(Instant::now(), reason),
                },
            }
        }
    }

    /// Passes on what has arrived.
    pub(super) fn receive(&mut self) {
        let now = Instant::now();
        self.kind = self.transport().kind().or(self.kind);
        for _ in 0..MAX_ARRIVALS_PER_POLL {
            let Some(incoming) = self.is_open.then(|| self.transport().receive()).flatten() else {
                return;
            };
            match incoming {
                Incoming::Message(bytes) => self.session.handle_message(now, bytes),
                Incoming::Datagram(bytes, arrived) => self.session.handle_datagram(arrived, bytes),
                Incoming::SnapshotProgress { received, total } => {
                    self.session.handle_snapshot_progress(received, total);
                }
                Incoming::Snapshot(bytes) => self.session.handle_snapshot(now, bytes),
                Incoming::Closed(reason) => self.session.disconnect(now, reason),
            }
            self.flush();
        }
    }

    fn close(&mut self, reason: &Reason) {
        if std::mem::take(&mut self.is_open) {
            self.redirect = reason.destination().cloned();
            self.transport().close(reason);
        }
    }

    fn transport(&mut self) -> &mut dyn Transport {
        &mut **self.transport.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<G: Game> Drop for Driver<G> {
    fn drop(&mut self) {
        self.close(&if self.session.is_leaving() { Cause::Left } else { Cause::Closed }.into());
    }
}
