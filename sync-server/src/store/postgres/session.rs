//! Statements on one open connection.

use std::borrow::Cow;
use std::collections::HashMap;
use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use bytes::BytesMut;
use tokio::task::JoinHandle;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Error};

use super::latin1;
use crate::limits::{STORE_LOCK_TIMEOUT, STORE_TIMEOUT, UPLOAD_PIECE_BYTES};
use crate::store::database::{Row, Statement, Value};
use crate::store::tables::NodeId;
use crate::store_error::StoreError;

/// Each connection holds a shared advisory lock on its node's id, which shows in these rows.
macro_rules! connections {
    () => {
        "(SELECT pid, classid::BIGINT << 32 | objid::BIGINT AS node FROM pg_locks
          WHERE locktype = 'advisory' AND objsubid = 1) AS connections"
    };
}

const DIALECT: [(&str, &str); 8] = [
    ("{begin}", "BEGIN ISOLATION LEVEL READ COMMITTED"),
    ("{lock}", "FOR UPDATE SKIP LOCKED"),
    (
        "{exclusive}",
        "SELECT set_config('lock_timeout', '5s', true), pg_advisory_xact_lock(hashtext('sync_meta'))",
    ),
    ("{now}", "(extract(epoch FROM clock_timestamp()) * 1000)::BIGINT"),
    ("{connected}", concat!("(SELECT node FROM ", connections!(), ")")),
    ("{connections}", connections!()),
    ("{blob}", "BYTEA"),
    ("{serial}", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"),
];

const PIECES: &str = "CREATE TEMPORARY TABLE sync_pieces (blob BIGINT, number BIGINT, piece BYTEA)
    ON COMMIT DELETE ROWS; ALTER TABLE pg_temp.sync_pieces ALTER piece SET STORAGE EXTERNAL";

type Query = (Cow<'static, str>, Vec<Value>);

pub(super) struct Session {
    client: Client,
    task: JoinHandle<Result<(), Error>>,
    prepared: HashMap<Cow<'static, str>, tokio_postgres::Statement>,
    /// The id of the database's process for this connection.
    pub(super) backend: i64,
    pub(super) encoding: String,
    /// Whether the role may create the temporary table that large values are uploaded to.
    pub(super) uploads_in_pieces: bool,
    /// How many values have been uploaded there.
    uploads: i64,
}

impl Session {
    pub(super) async fn start(
        client: Client,
        task: JoinHandle<Result<(), Error>>,
        node: NodeId,
        lease: Duration,
        replaced: Option<i64>,
    ) -> Result<Self, StoreError> {
        let (prepared, backend, encoding, uploads_in_pieces, uploads) = Default::default();
        let mut it = Self { client, task, prepared, backend, encoding, uploads_in_pieces, uploads };
        // A node that is paused within a transaction must not keep its rooms' rows locked for
        // longer than its lease, or nobody could take them over.
        let [lease, statement, lock] =
            [lease, STORE_TIMEOUT, STORE_LOCK_TIMEOUT].map(|it| it.as_millis());
        let settings = format!(
            "SET idle_in_transaction_session_timeout = {lease}; SET statement_timeout = {statement};
             SET lock_timeout = {lock}; SET client_min_messages = warning"
        );
        it.client.batch_execute(&settings).await.map_err(StoreError::database)?;
        let facts = "SELECT pg_backend_pid()::BIGINT, current_setting('server_encoding'),
            current_setting('transaction_read_only'),
            has_database_privilege(current_database(), 'TEMPORARY')::TEXT, pg_advisory_lock_shared($1)";
        let facts = it.send(vec![(facts.into(), vec![node.0.into()])]).await;
        let facts = facts.map_err(StoreError::database)?.into_iter().flatten().next();
        let facts = facts.ok_or_else(StoreError::damaged)?;
        if facts.text(2) == Some("on") {
            return Err(StoreError::Database("the database is read-only, as a standby is".into()));
        }
        (it.backend, it.encoding) = (facts.integer(0)?, facts.text(1).unwrap_or("").to_owned());
        it.uploads_in_pieces = facts.text(3) == Some("true");
        if let Some(replaced) = replaced {
            // It may still hold locks, or wake up and run a request that was given up long ago.
            // If the role may not end it, the timeouts above will.
            let end = "SELECT pg_terminate_backend(pid) FROM {connections}
                WHERE node = $1 AND pid = $2::BIGINT AND pid <> pg_backend_pid()";
            let _ = it.send(vec![(end.into(), vec![node.0.into(), replaced.into()])]).await;
        }
        Ok(it)
    }

    pub(super) async fn run(&mut self, statements: &[Statement]) -> Result<Vec<Vec<Row>>, Error> {
        let (had_table, mut queries, mut places) = (self.uploads > 0, Vec::new(), Vec::new());
        for statement in statements {
            self.translate(statement, &mut queries);
            places.push(queries.len() - 1);
        }
        if !had_table && self.uploads > 0 {
            self.client.batch_execute(PIECES).await?;
        }
        let mut rows = self.send(queries).await?;
        Ok(places.into_iter().map(|place| std::mem::take(&mut rows[place])).collect())
    }

    /// Adds the queries for a statement, of which the last is the statement itself.
    ///
    /// PostgreSQL says nothing while it receives one large value, and counts that time as idle. So
    /// such a value goes in pieces, each of which is answered. They last until the transaction ends.
    fn translate(&mut self, statement: &Statement, queries: &mut Vec<Query>) {
        let (mut sql, mut parameters) = (Cow::from(statement.sql), statement.parameters.clone());
        for (position, value) in (1..).zip(&mut parameters) {
            match value {
                Value::Text(text) if self.encoding == latin1::NAME => latin1::escape(text),
                Value::Blob(bytes)
                    if self.uploads_in_pieces && bytes.len() > UPLOAD_PIECE_BYTES =>
                {
                    self.uploads += 1;
                    for (number, piece) in (0_i64..).zip(bytes.chunks(UPLOAD_PIECE_BYTES)) {
                        let row = vec![
                            self.uploads.into(),
                            number.into(),
                            (&bytes.slice_ref(piece)).into(),
                        ];
                        queries.push((
                            "INSERT INTO pg_temp.sync_pieces VALUES ($1, $2, $3)".into(),
                            row,
                        ));
                    }
                    let whole = format!(
                        "(SELECT string_agg(piece, ''::BYTEA ORDER BY number)
                          FROM pg_temp.sync_pieces WHERE blob = ${position})"
                    );
                    sql = sql.replace(&format!("${position}"), &whole).into();
                    *value = self.uploads.into();
                }
                _ => {}
            }
        }
        queries.push((sql, parameters));
    }

    async fn send(&mut self, queries: Vec<Query>) -> Result<Vec<Vec<Row>>, Error> {
        for (sql, _) in &queries {
            if !self.prepared.contains_key(sql) {
                let fill = |sql: String, (gap, text): &(&str, &str)| sql.replace(gap, text);
                let filled = DIALECT.iter().fold(sql.to_string(), fill);
                self.prepared.insert(sql.clone(), self.client.prepare(&filled).await?);
            }
        }
        // A query is sent when it is first polled. So all are sent, in order, before any is awaited.
        let mut sent = Vec::new();
        for query in &queries {
            let mut query = Box::pin(self.query(query));
            let first = poll_fn(|context| Poll::Ready(query.as_mut().poll(context))).await;
            sent.push((first?, query));
        }
        let mut results = Vec::new();
        for (first, query) in sent {
            results.push(match first {
                Poll::Ready(rows) => rows,
                Poll::Pending => query.await?,
            });
        }
        Ok(results)
    }

    async fn query(&self, (sql, parameters): &Query) -> Result<Vec<Row>, Error> {
        let parameters = Vec::from_iter(parameters.iter().map(|it| it as &(dyn ToSql + Sync)));
        let rows = self.client.query(&self.prepared[sql], &parameters).await?;
        let values = |row: &tokio_postgres::Row| {
            (0..row.len()).map(|column| read(row, column)).collect::<Result<_, _>>().map(Row)
        };
        rows.iter().map(values).collect()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn read(row: &tokio_postgres::Row, column: usize) -> Result<Value, Error> {
    Ok(match *row.columns()[column].type_() {
        Type::INT8 => row.try_get::<_, Option<i64>>(column)?.into(),
        Type::TEXT => {
            let text: Option<&str> = row.try_get(column)?;
            text.map_or(Value::Null, |text| Value::Text(latin1::unescape(text)))
        }
        Type::BYTEA => {
            let bytes: Option<Vec<u8>> = row.try_get(column)?;
            bytes.map_or(Value::Null, |bytes| Value::Blob(bytes.into()))
        }
        _ => Value::Null,
    })
}

impl ToSql for Value {
    fn to_sql(
        &self,
        kind: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Integer(number) => number.to_sql_checked(kind, out),
            Self::Text(text) => text.to_sql_checked(kind, out),
            Self::Blob(bytes) => (&bytes[..]).to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}
