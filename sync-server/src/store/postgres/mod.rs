//! The shared database.

mod dial;
mod latin1;
mod session;
mod tls;
mod url;
mod watchdog;

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::runtime::{self, Runtime};

use super::database::{Database, Row, Statement, StoreError, Value};
use crate::limits::{STORE_SILENCE, STORE_TIMEOUT};
pub(super) use dial::Dialer;
use session::Session;
pub(super) use url::Url;
use watchdog::Watchdog;

/// The bytes a second that a database is expected to store, at the least, and to receive.
const SLOWEST_DISK: f64 = 4e6;
const SLOWEST_LINK: f64 = 32e3;

/// One connection, which is made again after any error.
pub(super) struct Postgres {
    dialer: Arc<Dialer>,
    watchdog: Watchdog,
    /// With the number of its host.
    session: Option<(Session, usize)>,
    last_backend: Option<i64>,
    /// The silence that the last request to time out was allowed, and when it did.
    last_timeout: Option<(Duration, Instant)>,
    /// How much longer than usual the open transaction may be silent, for the work in it.
    extra_silence: Duration,
    runtime: Runtime,
}

impl StoreError {
    fn silent(limit: Duration) -> Self {
        Self::Database(format!("no answer within {limit:.1?}"))
    }
}

impl Postgres {
    pub(super) fn new(dialer: Arc<Dialer>) -> Result<Self, StoreError> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(StoreError::database)?;
        let (watchdog, session, last_backend, last_timeout, extra_silence) = Default::default();
        Ok(Self { dialer, watchdog, session, last_backend, last_timeout, extra_silence, runtime })
    }

    /// It doubles with each timeout, so that a database that is only slow is waited for in the end.
    fn usual_silence(&self) -> Duration {
        let recent = self.last_timeout.filter(|(_, at)| at.elapsed() < STORE_TIMEOUT);
        recent.map_or(STORE_SILENCE, |(silence, _)| STORE_TIMEOUT.min(2 * silence))
    }

    fn try_run(&mut self, statements: &[Statement]) -> Result<Vec<Vec<Row>>, StoreError> {
        let (mut session, host) = match self.session.take() {
            Some(open) => open,
            None => self.runtime.block_on(self.dialer.dial(&self.watchdog, self.last_backend))?,
        };
        self.last_backend = Some(session.backend);
        self.extra_silence +=
            statements.iter().map(|each| time_for(each, &session)).sum::<Duration>();
        let usual = self.usual_silence();
        let limit = usual + self.extra_silence;
        let Some(rows) = self.runtime.block_on(self.watchdog.run(limit, session.run(statements)))
        else {
            tracing::warn!("a connection to the store was silent for {limit:.1?}, and is replaced");
            self.last_timeout = Some((usual, Instant::now()));
            self.dialer.avoid(host);
            return Err(StoreError::silent(limit));
        };
        let rows = rows.map_err(StoreError::database)?;
        self.session = Some((session, host));
        Ok(rows)
    }
}

/// How long a statement may keep a working database silent, beyond the usual.
fn time_for(statement: &Statement, session: &Session) -> Duration {
    // Only a node that is starting waits for others and creates tables, and no player waits for it.
    if statement.sql == "{exclusive}" {
        return STORE_TIMEOUT;
    }
    let bytes = statement.parameters.iter().map(|value| match value {
        Value::Blob(bytes) => bytes.len(),
        _ => 0,
    });
    let rate = if session.uploads_in_pieces { SLOWEST_DISK } else { SLOWEST_LINK };
    Duration::from_secs_f64(bytes.sum::<usize>() as f64 / rate)
}

impl Database for Postgres {
    fn run(&mut self, statements: &[Statement]) -> Result<Vec<Vec<Row>>, StoreError> {
        let rows = self.try_run(statements);
        if rows.is_err() {
            // Lets the dropped session's task end, which closes its socket and so its transaction.
            self.runtime.block_on(tokio::task::yield_now());
        }
        let ends = |last: &Statement| ["COMMIT", "ROLLBACK"].contains(&last.sql);
        if rows.is_err() || statements.last().is_some_and(ends) {
            self.extra_silence = Duration::ZERO;
        }
        rows
    }

    fn narrow_encoding(&self) -> Option<&str> {
        let (session, _) = self.session.as_ref()?;
        // SQL_ASCII stores the bytes that it is given.
        Some(&*session.encoding).filter(|name| !["UTF8", "SQL_ASCII"].contains(name))
    }
}
