//! Work that must not hold up a frame, and must not be cut off when the app quits.
//!
//! Bevy's task pools would do neither: without its `multi_threaded` feature they run on the main
//! thread, and nothing waits for them at the exit.

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, JoinHandle};

/// Runs jobs off the caller's thread, one after another. Dropping it waits for them.
#[derive(Default)]
pub(crate) struct Queue {
    /// Each job's thread first waits for that of the job before.
    last: Mutex<Option<JoinHandle<()>>>,
}

/// The result of a job. The mutex is never locked, and only makes this `Sync`.
pub(crate) struct Task<T>(Mutex<Receiver<T>>);

#[derive(Debug, thiserror::Error)]
#[error("its thread has panicked or could not start")]
pub(crate) struct Aborted;

impl Queue {
    pub(crate) fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Task<T> {
        let (answer, task) = mpsc::sync_channel(1);
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = last.take();
        let thread = thread::Builder::new().name("bevy-snapshot".into()).spawn(move || {
            let _ = earlier.map(JoinHandle::join);
            let _ = answer.send(job());
        });
        *last = thread.inspect_err(|error| log::error!("cannot start a thread: {error}")).ok();
        Task(Mutex::new(task))
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let last = self.last.get_mut().unwrap_or_else(PoisonError::into_inner);
        let _ = last.take().map(JoinHandle::join);
    }
}

impl<T> Task<T> {
    /// The result, once it is there.
    pub(crate) fn poll(&mut self) -> Option<Result<T, Aborted>> {
        match self.0.get_mut().unwrap_or_else(PoisonError::into_inner).try_recv() {
            Err(TryRecvError::Empty) => None,
            result => Some(result.map_err(|_| Aborted)),
        }
    }

    #[cfg(feature = "host")]
    pub(crate) fn wait(self) -> Result<T, Aborted> {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner).recv().map_err(|_| Aborted)
    }
}
