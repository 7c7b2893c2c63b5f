//! Loads a snapshot on a thread of its own, or at once on wasm32, which has no threads.

use sync_protocol::{Game, Reason};

use crate::session::{LoadJob, LoadedSnapshot};

#[cfg(not(target_family = "wasm"))]
pub(super) struct Loading(Option<std::thread::JoinHandle<LoadedSnapshot>>);

#[cfg(not(target_family = "wasm"))]
impl Loading {
    pub(super) fn start<G: Game>(job: LoadJob<G>) -> Result<Self, Reason> {
        let thread = std::thread::Builder::new().name("sync-client-load".into());
        thread.spawn(|| job.run()).map(|thread| Self(Some(thread))).map_err(|error| {
            let detail = format!("cannot start a thread to load the snapshot: {error}");
            Reason::new(sync_protocol::Cause::Unavailable, detail)
        })
    }

    /// Examining a desync runs `step`, whose panic is passed on to the game's thread.
    pub(super) fn poll(&mut self) -> Option<LoadedSnapshot> {
        let result = self.0.take_if(|thread| thread.is_finished())?.join();
        Some(result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }
}

#[cfg(target_family = "wasm")]
pub(super) struct Loading(Option<LoadedSnapshot>);

#[cfg(target_family = "wasm")]
impl Loading {
    pub(super) fn start<G: Game>(job: LoadJob<G>) -> Result<Self, Reason> {
        Ok(Self(Some(job.run())))
    }

    pub(super) fn poll(&mut self) -> Option<LoadedSnapshot> {
        self.0.take()
    }
}
