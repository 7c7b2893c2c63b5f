//! What a server answers its host with.

use std::pin::Pin;
use std::task::{Context, Poll};

use serde::{Deserialize, Serialize};
use sync_protocol::{Name, Tick};
use tokio::sync::oneshot;

use crate::host::error::RequestError;

/// The answer to a request: `.await` it on any executor, or [`wait`](Self::wait) for it.
#[must_use = "the request goes ahead, but may fail"]
pub struct Reply<T>(pub(super) oneshot::Receiver<Result<T, RequestError>>);

/// A room in the store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RoomInfo {
    /// Its name.
    pub name: Name,
    /// Its latest tick, or the latest stored one if it does not run here.
    pub tick: Tick,
    /// Where it is.
    #[serde(flatten)]
    pub state: RoomState,
    /// How many of its posts are set aside, because the last build to try could not read them.
    #[serde(default)]
    pub posts_set_aside: u64,
}

/// What a room is doing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "lowercase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum RoomState {
    /// It runs here, with this many seats taken or held.
    #[non_exhaustive]
    Running { players: usize, spectators: usize },
    /// It runs on the node with this address.
    #[non_exhaustive]
    Elsewhere { node: String },
    /// It returns at the next join, command or query.
    Unloaded,
    /// It is kept as it was stored, until a restart or a [`retry`](crate::ServerHandle::retry).
    #[non_exhaustive]
    Failed { problem: String },
}

impl<T> Reply<T> {
    /// Blocks until the answer is there. Do not wait in an
    /// [`observe`](crate::ServerBuilder::observe) hook or a query, which hold up their room.
    ///
    /// # Panics
    ///
    /// In a task of a Tokio runtime, where it is to be awaited.
    pub fn wait(self) -> Result<T, RequestError> {
        self.0.blocking_recv().unwrap_or(Err(RequestError::Stopped))
    }
}

impl<T> Future for Reply<T> {
    type Output = Result<T, RequestError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(context).map(|it| it.unwrap_or(Err(RequestError::Stopped)))
    }
}
