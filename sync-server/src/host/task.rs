//! The slow work that a state machine hands to its driver.

use std::pin::Pin;
use std::time::Duration;

use crate::store::{Lane, Tables, Write};
use crate::{StoreError, panics};

type Query<D> = Box<dyn FnOnce(&mut dyn Tables) -> Result<D, StoreError> + Send>;
type Answer<T, D> = Box<dyn FnOnce(T) -> D + Send>;

/// What one of the host's async hooks returns.
pub type Pending<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// Work that ends in a `D`, which the driver passes back to the machine. Tasks may end in any
/// order, and one that fails may have taken effect all the same.
pub enum Task<D> {
    /// Run the first function on the tables. If it fails, or the store is closed, call the second.
    Query(Lane, Query<D>, Answer<StoreError, D>),
    /// Store this in one transaction, which may wait this long to be shared with other writes.
    Write(Write, Duration, Answer<Result<(), StoreError>, D>),
    /// Run this on a thread that may block. It does not panic.
    Compute(Box<dyn FnOnce() -> D + Send>),
    /// Await this for at most this long. If it panics or takes longer, call the function with why.
    Await(Pending<D>, Duration, Answer<String, D>),
}

impl<D: 'static> Task<D> {
    pub(super) fn query<T>(
        lane: Lane,
        query: impl FnOnce(&mut dyn Tables) -> Result<T, StoreError> + Send + 'static,
        done: impl FnOnce(Result<T, StoreError>) -> D + Copy + Send + 'static,
    ) -> Self {
        let query = move |tables: &mut dyn Tables| query(tables).map(|found| done(Ok(found)));
        Self::Query(lane, Box::new(query), Box::new(move |error| done(Err(error))))
    }

    /// `done` gets the message of a panic as an error.
    pub(super) fn compute<T>(
        work: impl FnOnce() -> T + Send + 'static,
        done: impl FnOnce(Result<T, String>) -> D + Send + 'static,
    ) -> Self {
        Self::Compute(Box::new(move || done(panics::catch(work))))
    }
}
