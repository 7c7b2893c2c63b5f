//! Why a server, or something asked of it, failed.

use std::fmt;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use sync_protocol::{Cause, Name, NodeAddress, Reason};

use crate::StoreError;

/// Why a server did not start.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// This address cannot be used.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    /// This address for metrics and health cannot be used.
    #[error("cannot listen on {0} for metrics: {1}")]
    Monitor(SocketAddr, io::Error),
    /// The console cannot listen, or cannot write this file.
    #[error("cannot open the console at {0:?}: {1}")]
    Console(PathBuf, io::Error),
    /// Other nodes cannot send clients to this address.
    #[error("clients cannot dial {0:?}: advertise this node's own host and port")]
    Advertise(String),
    /// This node has made a certificate for itself, and the node at this address shows another.
    #[error(
        "this node made its own certificate, which the clients of the node at {0:?} would not trust: \
         copy that node's cert.pem and key.pem into the data folder"
    )]
    OwnCertificate(String),
    /// The settings for browsers have this fault.
    #[error("cannot let browsers in: {0}")]
    Browsers(String),
    /// The store cannot be used.
    #[error("cannot open the store: {0}")]
    Store(#[from] StoreError),
    /// This permanent room does not start.
    #[error("cannot start the room {:?}: {}", .0.as_str(), .1)]
    Room(Name, RequestError),
    /// The system has no threads or handles to spare.
    #[error("cannot start the server's threads: {0}")]
    Threads(io::Error),
}

/// The server has stopped without the last checkpoint of some rooms, which come back as after a
/// crash, or after a transport failed or the store's file was lost.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub struct StopError {
    /// How many rooms were not stored.
    pub rooms: usize,
    /// Why, for one of them, or else that other failure.
    pub cause: RequestError,
}

/// Why a [`ServerHandle`](crate::ServerHandle) did not do what it was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError {
    /// No room has this name.
    #[error("no room has this name")]
    Missing,
    /// A room has this name already.
    #[error("a room has this name already")]
    Exists,
    /// The room runs on the node with this address.
    #[error("the room is on the node at {0:?}")]
    Elsewhere(String),
    /// The room does not run, for this reason.
    #[error("the room has failed: {0}")]
    Failed(String),
    /// A limit, or the state of the room or the server, is in the way.
    #[error(transparent)]
    Refused(#[from] Reason),
    /// The store failed. A write may still have happened.
    #[error("the store failed: {0}")]
    Store(#[from] StoreError),
    /// The query panicked with this message. The room plays on.
    #[error("the query panicked: {0}")]
    Panicked(String),
    /// There is nowhere to drain to.
    #[error("no other node takes rooms")]
    Alone,
    /// The server has stopped, or is stopping.
    #[error("the server has stopped")]
    Stopped,
    /// A drain is over, and some rooms still run here because no other node took them.
    #[error("rooms moved: {moved}; this node keeps {kept}, which no other node took")]
    #[non_exhaustive]
    Kept {
        /// How many rooms now run on other nodes.
        moved: usize,
        /// How many stay.
        kept: usize,
    },
    /// A transport can accept no more clients, for this reason, so the server has stopped.
    #[error("a transport has failed: {0}")]
    Transport(String),
    /// A saved match is not one that this build can resume, for this reason.
    #[error("the match cannot be resumed: {0}")]
    BadSave(String),
}

impl RequestError {
    /// A room has just been unloaded, and returns if it is asked for again.
    pub(super) fn unloaded() -> Self {
        Reason::new(Cause::Closed, "the room was unloaded").into()
    }

    /// What a client is told. The particulars are for the operator.
    #[doc(hidden)]
    pub fn reason(&self) -> Reason {
        match self {
            Self::Elsewhere(address) => Reason::redirect(NodeAddress::new(address)),
            Self::Refused(reason) => reason.clone(),
            Self::Missing => Reason::new(Cause::RoomClosed, "it was deleted"),
            Self::Failed(_) => Reason::new(Cause::RoomClosed, "it has failed"),
            Self::Stopped | Self::Transport(_) => Cause::ShuttingDown.into(),
            Self::Store(error @ StoreError::Fenced) => Reason::new(Cause::Unavailable, error),
            Self::BadSave(_)
            | Self::Exists
            | Self::Store(_)
            | Self::Panicked(_)
            | Self::Alone
            | Self::Kept { .. } => Cause::Unavailable.into(),
        }
    }
}

impl fmt::Display for StopError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.rooms {
            0 => self.cause.fmt(f),
            rooms => {
                write!(f, "the last checkpoint of {rooms} rooms was not stored: {}", self.cause)
            }
        }
    }
}

/// The message, since that is what `main` and `unwrap` show.
impl fmt::Debug for StartError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
