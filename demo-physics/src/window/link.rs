//! A worse network, between the client and whichever transport it has.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use snapshot_core::Rng;
use sync_client::TransportKind;
use sync_client::transport::{Bytes, Dial, Incoming, Instant, Transport};
use sync_protocol::Reason;

use super::limits::MAX_DELAYED_PACKETS;
use crate::math::Draw;

/// The bytes of datagrams and messages that have entered the link, lost or not.
#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub up: u64,
    pub down: u64,
}

#[derive(Default)]
pub struct State {
    pub round_trip_milliseconds: u32,
    /// Of datagrams, in each direction.
    pub loss_percent: u32,
    /// It loses every datagram, and holds back all else.
    pub is_cut: bool,
    pub traffic: Traffic,
}

/// What the panel and the link share.
#[derive(Clone, Default)]
pub struct Shared(Arc<Mutex<State>>);

impl Shared {
    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

enum Outgoing {
    Connect(Dial),
    Message(Bytes),
    Datagram(Bytes),
}

pub struct Link<T> {
    inner: T,
    is_open: bool,
    shared: Shared,
    random: Rng,
    /// Each with the time at which it is due.
    up: VecDeque<(Instant, Outgoing)>,
    down: VecDeque<(Instant, Incoming)>,
}

impl<T: Transport> Link<T> {
    pub fn new(inner: T, shared: Shared) -> Self {
        let (up, down) = Default::default();
        Self { inner, is_open: false, shared, random: Rng::new(0), up, down }
    }

    fn delay(&self) -> Duration {
        Duration::from_millis(self.shared.lock().round_trip_milliseconds.into()) / 2
    }

    fn loses_datagram(&mut self) -> bool {
        let state = self.shared.lock();
        state.is_cut || self.random.below(100) < state.loss_percent
    }

    fn send(&mut self, packet: Outgoing) {
        self.up.push_back((Instant::now() + self.delay(), packet));
        self.flush();
    }

    fn flush(&mut self) {
        let (now, is_cut) = (Instant::now(), self.shared.lock().is_cut);
        while let Some((_, packet)) = self.up.pop_front_if(|(due, _)| *due <= now && !is_cut) {
            match packet {
                Outgoing::Connect(dial) => {
                    self.is_open = true;
                    self.inner.connect(dial);
                }
                Outgoing::Message(bytes) => self.inner.send_message(bytes),
                Outgoing::Datagram(bytes) => self.inner.send_datagram(bytes),
            }
        }
    }
}

impl<T: Transport> Transport for Link<T> {
    fn connect(&mut self, dial: Dial) {
        self.send(Outgoing::Connect(dial));
    }

    fn send_message(&mut self, message: Bytes) {
        self.shared.lock().traffic.up += message.len() as u64;
        self.send(Outgoing::Message(message));
    }

    fn send_datagram(&mut self, datagram: Bytes) {
        self.shared.lock().traffic.up += datagram.len() as u64;
        if !self.loses_datagram() {
            self.send(Outgoing::Datagram(datagram));
        }
    }

    fn close(&mut self, reason: &Reason) {
        (self.up, self.down) = Default::default();
        if std::mem::take(&mut self.is_open) {
            self.inner.close(reason);
        }
    }

    fn receive(&mut self) -> Option<Incoming> {
        self.flush();
        while self.down.len() < MAX_DELAYED_PACKETS
            && let Some(mut incoming) = self.inner.receive()
        {
            let mut due = Instant::now() + self.delay();
            if let Incoming::Message(bytes) | Incoming::Datagram(bytes, _) = &incoming {
                self.shared.lock().traffic.down += bytes.len() as u64;
            }
            if let Incoming::Datagram(_, arrived) = &mut incoming {
                if self.loses_datagram() {
                    continue;
                }
                *arrived += self.delay();
                due = *arrived;
            }
            self.down.push_back((due, incoming));
        }
        let (now, is_cut) = (Instant::now(), self.shared.lock().is_cut);
        self.down.pop_front_if(|(due, _)| *due <= now && !is_cut).map(|(_, incoming)| incoming)
    }

    fn kind(&self) -> Option<TransportKind> {
        self.inner.kind()
    }
}
