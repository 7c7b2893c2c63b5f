//! Drives a `Session` over a pipe.

use std::sync::Arc;
use std::time::Instant;

use sync_client::session::{Output, Session};
use sync_client::{ClientConfig, Notice};
use sync_protocol::{Game, Reason, Tick};

use crate::pipe::{Packet, Pipe};

/// How many ticks one frame may simulate while it catches up.
const MAX_STEPS_PER_FRAME: u32 = 20;

pub struct Guest<G: Game> {
    pub session: Session<G>,
    pub pipe: Option<Pipe>,
}

impl<G: Game> Guest<G> {
    pub fn new(game: G, config: ClientConfig, now: Instant) -> Self {
        Self { session: Session::new(Arc::new(game), config, now), pipe: None }
    }

    /// Call it once a frame. The session decides when to `dial`, and when to try again.
    pub fn poll(
        &mut self,
        now: Instant,
        input: impl FnMut(Tick) -> G::Input,
        mut dial: impl FnMut() -> Pipe,
    ) -> Result<Vec<Notice<G::Event>>, Reason> {
        while let Some(packet) = self.pipe.as_mut().and_then(Pipe::receive) {
            match packet {
                Packet::Message(bytes) => self.session.handle_message(now, bytes),
                Packet::Datagram(bytes) => self.session.handle_datagram(now, bytes),
                Packet::Snapshot(bytes) => self.session.handle_snapshot(now, bytes),
                Packet::Close(reason) => {
                    self.pipe = None;
                    self.session.disconnect(now, reason);
                }
            }
        }
        self.session.send_input(now, input);
        self.flush(now, &mut dial);
        let mut steps = 0..MAX_STEPS_PER_FRAME;
        let notices = self.session.simulate(now, || steps.next().is_some());
        self.flush(now, &mut dial);
        notices
    }

    fn flush(&mut self, now: Instant, dial: &mut impl FnMut() -> Pipe) {
        while let Some(output) = self.session.poll_output() {
            match output {
                Output::Connect(hello) => self.pipe.insert(dial()).send(Packet::Message(hello)),
                Output::Message(bytes) => self.send(Packet::Message(bytes)),
                Output::Datagram(bytes) => self.send(Packet::Datagram(bytes)),
                Output::Close(reason) => {
                    self.send(Packet::Close(reason));
                    self.pipe = None;
                }
                // For a large world, run the job on another thread.
                Output::Load(job) => self.session.handle_loaded(now, job.run()),
            }
        }
    }

    fn send(&mut self, packet: Packet) {
        if let Some(pipe) = &mut self.pipe {
            pipe.send(packet);
        }
    }
}
