//! Why a client did not start.

use std::io;

use sync_protocol::limits::MAX_CREDENTIALS_BYTES;

/// Why a client did not start. A server that cannot be reached is reported by
/// [`Client::poll`](crate::Client::poll).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// This is not a server's address.
    #[error("{0:?} is not a host and a port, such as \"example.com:4433\" or \"[::1]:4433\"")]
    Address(String),
    /// The credentials have this many bytes.
    #[error("credentials have at most {MAX_CREDENTIALS_BYTES} bytes, and these have {0}")]
    Credentials(usize),
    /// The system has no threads or handles to spare.
    #[error("cannot start the client's thread: {0}")]
    Thread(#[from] io::Error),
}
