//! Tells a client, in its own clock, when its inputs must leave.

use std::time::Instant;

use sync_protocol::wire::Stamp;

/// The last timestamp that the client sent, and when it arrived by the server's clock.
#[derive(Default)]
pub(super) struct Echo(Option<(Stamp, Instant)>);

impl Echo {
    pub(super) fn note(&mut self, stamp: Stamp, arrived: Instant) {
        self.0 = Some((stamp, arrived));
    }

    /// When a datagram had to leave to arrive at `deadline`.
    pub(super) fn at(&self, deadline: Instant) -> Option<Stamp> {
        let (Stamp(sent), arrived) = self.0?;
        let millis = |a: Instant, b| a.saturating_duration_since(b).as_millis() as u16;
        Some(Stamp(
            sent.wrapping_add(millis(deadline, arrived)).wrapping_sub(millis(arrived, deadline)),
        ))
    }
}
