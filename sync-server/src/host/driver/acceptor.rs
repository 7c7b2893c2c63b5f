//! Takes the connections of every transport, within the limits that they share.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use sync_protocol::{Cause, Game, Reason};
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::connection;
use super::directory::Directory;
use crate::host::meter::Sample;
use crate::limits::{GOODBYE_TIMEOUT, SHUTDOWN_TIMEOUT};
use crate::room::{ConnectionId, Gate};
use crate::transport::{Connection, Transport};

pub(crate) struct Acceptor<G: Game> {
    directory: Arc<Directory<G>>,
    gate: Gate,
    handshakes: Arc<Semaphore>,
    connections: Arc<Semaphore>,
    next_id: AtomicU64,
    finished: watch::Sender<bool>,
}

impl<G: Game> Acceptor<G> {
    pub(crate) fn new(directory: Arc<Directory<G>>) -> Self {
        let settings = &directory.shared.settings;
        let [handshakes, connections] = [settings.max_handshakes, settings.max_connections]
            .map(|most| Arc::new(Semaphore::new(most.min(Semaphore::MAX_PERMITS))));
        let (gate, next_id, finished) =
            (Gate::new(&*settings.game), AtomicU64::new(0), watch::Sender::new(false));
        Self { directory, gate, handshakes, connections, next_id, finished }
    }

    /// Ends [`accept`](Self::accept). Call it once the rooms have ended: until then, a client that
    /// dials is told that the server is shutting down, or where else to go.
    pub(crate) fn finish(&self) {
        self.finished.send_replace(true);
    }

    /// Serves a transport's clients. If it fails, this asks the server to stop.
    pub(crate) async fn accept(self: Arc<Self>, mut transport: impl Transport) -> io::Result<()> {
        let (mut open, mut finished) = (JoinSet::new(), self.finished.subscribe());
        let mut outcome = Ok(());
        loop {
            let accepted = tokio::select! {
                _ = finished.wait_for(|&finished| finished) => break,
                accepted = transport.accept(), if outcome.is_ok() => accepted,
            };
            while open.try_join_next().is_some() {}
            match accepted {
                Ok(connection) => self.take(connection, &mut open),
                Err(error) => {
                    tracing::error!("a transport has failed: {error}");
                    self.directory.shared.stop_requested.notify_one();
                    outcome = Err(error);
                }
            }
        }
        let closed = async { while open.join_next().await.is_some() {} };
        let goodbyes = async { tokio::join!(closed, transport.finish()) };
        let _ = timeout(GOODBYE_TIMEOUT + SHUTDOWN_TIMEOUT, goodbyes).await;
        outcome
    }

    fn take(self: &Arc<Self>, connection: impl Connection, open: &mut JoinSet<()>) {
        let permit = |limit: &Arc<Semaphore>| limit.clone().try_acquire_owned().ok();
        let Some((handshake, place)) = permit(&self.handshakes).zip(permit(&self.connections))
        else {
            let reason = Reason::new(Cause::ServerFull, "it takes no more connections");
            self.directory.shared.settings.measure(Sample::Refused(&reason));
            return connection.close(&reason);
        };
        let (id, this) = (ConnectionId(self.next_id.fetch_add(1, Ordering::Relaxed)), self.clone());
        open.spawn(async move {
            let (connection, settings) = (Arc::new(connection), &this.directory.shared.settings);
            settings.measure(Sample::ConnectionOpened);
            let reason =
                connection::serve(id, &connection, handshake, &this.gate, &this.directory).await;
            connection.close(&reason);
            settings.measure(Sample::ConnectionClosed);
            drop(place);
        });
    }
}
