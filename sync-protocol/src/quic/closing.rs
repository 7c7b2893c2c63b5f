//! A [`Reason`] as the code and the text of the closing packet.

use quinn::{Connection, ConnectionError, TransportErrorCode};

use crate::base::{Cause, Reason};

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
