//! Heartbeats and the idle timeout.

use std::time::Duration;

/// When one end gives up on the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias = "idle timeout", alias = "keep-alive")]
pub struct Timeouts {
    pub(crate) heartbeat: Duration,
    pub(crate) silence: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self { heartbeat: Duration::from_secs(1), silence: Duration::from_secs(5) }
    }
}

impl Timeouts {
    /// How long a connection may be idle before a heartbeat is sent: one second unless set, and
    /// never more than half of `silence`. In play, each tick's datagram serves as one.
    #[must_use]
    pub fn heartbeat(self, heartbeat: Duration) -> Self {
        Self { heartbeat, ..self }
    }

    /// How long the other end may be silent before it counts as gone: five seconds unless set.
    #[must_use]
    pub fn silence(self, silence: Duration) -> Self {
        Self { silence, ..self }
    }

    /// What [`silence`](Self::silence) has set.
    #[doc(hidden)]
    pub fn longest_silence(&self) -> Duration {
        self.silence
    }

    /// The time between heartbeats on an idle connection.
    #[doc(hidden)]
    pub fn heartbeat_interval(&self) -> Duration {
        let longest = Duration::from_millis(u32::MAX.into()).min(self.silence) / 2;
        self.heartbeat.min(longest).max(Duration::from_millis(1))
    }

    /// Whether the other end counts as gone after this long without a word.
    #[doc(hidden)]
    pub fn is_over(&self, silent_for: Duration) -> bool {
        silent_for > self.silence
    }
}
