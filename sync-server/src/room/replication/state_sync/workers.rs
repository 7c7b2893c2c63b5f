//! Spreads a large room's viewers over cores.

use std::panic::resume_unwind;
use std::sync::{LazyLock, Mutex, PoisonError};

use rayon_core::{ThreadPool, ThreadPoolBuilder};
use snapshot_core::replication::ViewEncoder;

use crate::limits::VIEWERS_PER_THREAD;
use crate::panics::catch;

/// All rooms share it. Rayon's global pool would make a tick wait for the host program's own work.
/// If no thread can be started, each room does its own work.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    ThreadPoolBuilder::new().thread_name(|number| format!("viewers-{number}")).build().ok()
});

/// How many items a thread takes at a time.
const BATCH: usize = 4;

pub(super) struct Workers {
    /// One for each thread that has worked so far, and first that of the room's own.
    encoders: Vec<ViewEncoder>,
    most: usize,
}

impl Workers {
    pub(super) fn new(most: usize) -> Self {
        Self { encoders: vec![ViewEncoder::default()], most }
    }

    pub(super) fn encoder(&mut self) -> &mut ViewEncoder {
        &mut self.encoders[0]
    }

    /// Calls `work` for each item, in any order. A panic reaches the caller.
    pub(super) fn for_each<T: Send>(
        &mut self,
        items: &mut [T],
        work: impl Fn(&mut ViewEncoder, &mut T) + Sync,
    ) {
        let wanted = (items.len() / VIEWERS_PER_THREAD).min(self.most);
        let Some(pool) = (wanted > 1).then(|| POOL.as_ref()).flatten() else {
            return items.iter_mut().for_each(|item| work(self.encoder(), item));
        };
        let threads = wanted.min(pool.current_num_threads());
        self.encoders.resize_with(threads.max(self.encoders.len()), ViewEncoder::default);
        let batches = Mutex::new(items.chunks_mut(BATCH));
        let next = || batches.lock().unwrap_or_else(PoisonError::into_inner).next();
        let drain = &|encoder: &mut ViewEncoder| {
            std::iter::from_fn(next).flatten().for_each(|item| work(encoder, item));
        };
        let (own, others) = self.encoders[..threads].split_at_mut(1);
        pool.in_place_scope(|scope| {
            for encoder in others {
                // `catch` escapes a panic's text as it would on the room's own thread.
                let rethrow = |text| resume_unwind(Box::new(text));
                scope.spawn(move |_| catch(|| drain(encoder)).unwrap_or_else(rethrow));
            }
            drain(&mut own[0]);
        });
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::thread;

    use super::*;

    #[test]
    fn another_thread_takes_items_and_its_panic_reaches_the_room() {
        let (own, (sender, receiver)) = (thread::current().id(), mpsc::channel());
        let (receiver, mut items) = (Mutex::new(receiver), [false; 2 * VIEWERS_PER_THREAD]);
        let has_cores = POOL.as_ref().is_some_and(|pool| pool.current_num_threads() > 1);
        items[0] = has_cores;
        let outcome = catch(|| {
            Workers::new(2).for_each(&mut items, |_, waits| match thread::current().id() == own {
                // Whoever has the first item, the other thread gets to work.
                true => waits.then(|| receiver.lock().unwrap().recv()).map_or((), drop),
                false => {
                    sender.send(()).unwrap();
                    panic!("a sight failed");
                }
            });
        });
        assert_eq!(outcome.err().as_deref(), has_cores.then_some("a sight failed"));
    }
}
