//! How the protocol lies on QUIC. Games do not need this module; the two drivers share it.
//!
//! The client opens one bidirectional stream for messages, each after a four-byte length. A
//! snapshot has a unidirectional stream of its own, after an eight-byte length. A [`Reason`] is the
//! code and text of the closing packet. A node that shares its rooms opens one bidirectional
//! stream too, for messages that list the other nodes, one `host:port` to a line.

mod congestion;
mod pem;
mod stream;

use std::sync::Arc;
use std::time::Duration;

use quinn::{Connection, ConnectionError, TransportConfig, TransportErrorCode, VarInt};
use rustls::crypto::CryptoProvider;

pub use pem::{PemError, read_certificates, read_private_key};
pub use stream::{Outbox, read_message};

use crate::limits::{MAX_DATAGRAM_BYTES, MAX_DATAGRAMS_PER_DELTA};
use crate::{Cause, Reason};

/// The TLS application protocol. It has no version, so that a mismatch gets a proper answer.
pub const ALPN: &[u8] = b"snapshot-sync";

/// A few datagrams: when they cannot leave, newer ones should push them out.
const DATAGRAM_SEND_BUFFER: usize = 8 << 10;
const _: () = assert!(MAX_DATAGRAMS_PER_DELTA * MAX_DATAGRAM_BYTES < DATAGRAM_SEND_BUFFER);
const DATAGRAM_RECEIVE_BUFFER: usize = 128 << 10;

/// QUIC's own guess of 333 ms makes a lost first packet cost a whole second.
const INITIAL_RTT: Duration = Duration::from_millis(100);

/// When one end gives up on the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeouts {
    heartbeat: Duration,
    silence: Duration,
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

    /// Whether the other end counts as gone after this long without a word.
    #[doc(hidden)]
    pub fn is_over(&self, silent_for: Duration) -> bool {
        silent_for > self.silence
    }
}

/// The cryptography of both ends, named so that no other crate's choice of features matters.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, and quinn defaults to it")]
pub fn crypto_provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// The settings of both ends. The peer may open no stream until the caller allows it.
pub fn transport(timeouts: Timeouts) -> TransportConfig {
    let idle = timeouts.silence.as_millis().clamp(1, u32::MAX.into()) as u32;
    let heartbeat = timeouts.heartbeat.min(Duration::from_millis(idle.into()) / 2);
    let mut config = TransportConfig::default();
    config
        .max_idle_timeout(Some(VarInt::from_u32(idle).into()))
        .keep_alive_interval(Some(heartbeat.max(Duration::from_millis(1))))
        .initial_rtt(INITIAL_RTT)
        .max_concurrent_bidi_streams(0_u8.into())
        .max_concurrent_uni_streams(0_u8.into())
        .datagram_send_buffer_size(DATAGRAM_SEND_BUFFER)
        .datagram_receive_buffer_size(Some(DATAGRAM_RECEIVE_BUFFER))
        .congestion_controller_factory(Arc::new(congestion::Factory));
    config
}

/// Closes a connection and tells the other end why.
pub fn close(connection: &Connection, reason: &Reason) {
    connection.close(reason.cause().code().into(), reason.detail().as_bytes());
}

/// Why a connection was lost.
pub fn reason(error: &ConnectionError) -> Reason {
    let is_tls = |code: TransportErrorCode| (0x100..0x200).contains(&u64::from(code));
    match error {
        ConnectionError::ApplicationClosed(close) => Reason::new(
            Cause::from_code(close.error_code.into_inner()),
            String::from_utf8_lossy(&close.reason),
        ),
        ConnectionError::TransportError(error) if is_tls(error.code) => {
            // That is how rustls starts the text of a verifier's own refusal.
            Reason::new(Cause::Untrusted, error.reason.trim_start_matches("unexpected error: "))
        }
        ConnectionError::ConnectionClosed(close) if is_tls(close.error_code) => {
            Reason::new(Cause::Incompatible, close)
        }
        ConnectionError::ConnectionClosed(close)
            if close.error_code == TransportErrorCode::CONNECTION_REFUSED =>
        {
            Reason::new(Cause::ServerFull, "it takes no more connections")
        }
        ConnectionError::TimedOut => Cause::TimedOut.into(),
        ConnectionError::LocallyClosed => Cause::Closed.into(),
        other => Reason::new(Cause::Unreachable, other),
    }
}
