//! The shared database.

use std::collections::HashMap;
use std::future::poll_fn;
use std::net::IpAddr;
use std::path::Path;
use std::task::Poll;
use std::time::Duration;

use bytes::BytesMut;
use sync_protocol::quic;
use tokio::runtime::{self, Runtime};
use tokio::task::JoinHandle;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::database::{Database, Row, Statement, StoreError, Value};
use crate::limits::STORE_CONNECT_TIMEOUT;

const DIALECT: [(&str, &str); 6] = [
    ("{begin}", "BEGIN ISOLATION LEVEL READ COMMITTED"),
    ("{lock}", "FOR UPDATE"),
    ("{exclusive}", "SELECT 1 FROM pg_advisory_xact_lock(hashtext('sync_meta'))"),
    ("{now}", "(extract(epoch FROM clock_timestamp()) * 1000)::BIGINT"),
    ("{blob}", "BYTEA"),
    ("{serial}", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"),
];

/// Reads a URL. No error quotes it.
pub(super) fn parse(url: &str) -> Result<Config, StoreError> {
    // The driver knows neither word, and here TLS is always verified in full.
    let url = url.replace("sslmode=verify-full", "sslmode=require");
    let url = url.replace("sslmode=verify-ca", "sslmode=require");
    let mut config: Config = url.parse().map_err(|error: tokio_postgres::Error| {
        StoreError::Location(format!("the store's URL is wrong: {}", StoreError::database(error)))
    })?;
    if config.get_password().is_none()
        && let Ok(password) = std::env::var("PGPASSWORD")
    {
        config.password(password);
    }
    // `prefer` is the driver's default, and would let anybody on the path turn TLS off.
    if config.get_ssl_mode() == SslMode::Prefer {
        let local = config.get_hosts().iter().all(is_local)
            && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        config.ssl_mode(if local { SslMode::Disable } else { SslMode::Require });
    }
    Ok(config)
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

/// One connection, which is made again after any error.
pub(super) struct Postgres {
    config: Config,
    tls: MakeRustlsConnect,
    lease: Duration,
    timeout: Duration,
    session: Option<Session>,
    runtime: Runtime,
}

struct Session {
    client: Client,
    prepared: HashMap<&'static str, tokio_postgres::Statement>,
    task: JoinHandle<Result<(), tokio_postgres::Error>>,
}

impl Postgres {
    pub(super) fn new(
        config: &Config,
        authorities: Option<&Path>,
        lease: Duration,
        timeout: Duration,
    ) -> Result<Self, StoreError> {
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates(match authorities {
            Some(file) => quic::read_certificates(file).map_err(StoreError::database)?,
            None if config.get_ssl_mode() == SslMode::Disable => Vec::new(),
            None => rustls_native_certs::load_native_certs().certs,
        });
        let tls = rustls::ClientConfig::builder_with_provider(quic::crypto_provider())
            .with_safe_default_protocol_versions()
            .map_err(StoreError::database)?
            .with_root_certificates(roots)
            .with_no_client_auth();
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(StoreError::database)?;
        let (mut config, tls) = (config.clone(), MakeRustlsConnect::new(tls));
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(STORE_CONNECT_TIMEOUT);
        }
        Ok(Self { config, tls, lease, timeout, session: None, runtime })
    }

    async fn connect(&self) -> Result<Session, tokio_postgres::Error> {
        let (client, connection) = self.config.connect(self.tls.clone()).await?;
        let session = Session { client, prepared: HashMap::new(), task: tokio::spawn(connection) };
        // A node that is paused within a transaction must not keep its rooms' rows locked for
        // longer than its lease, or nobody could take them over.
        let settings = format!(
            "SET idle_in_transaction_session_timeout = {}; SET statement_timeout = {}; \
             SET client_min_messages = warning",
            self.lease.as_millis().min(i32::MAX as u128),
            self.timeout.as_millis().min(i32::MAX as u128),
        );
        session.client.batch_execute(&settings).await?;
        Ok(session)
    }
}

impl Database for Postgres {
    fn run(&mut self, statements: &[Statement]) -> Result<Vec<Vec<Row>>, StoreError> {
        let open = self.session.take();
        let work = async {
            let mut session = match open {
                Some(session) => session,
                None => self.connect().await?,
            };
            Ok::<_, tokio_postgres::Error>((session.run(statements).await?, session))
        };
        let outcome = self.runtime.block_on(async {
            let outcome = tokio::time::timeout(self.timeout, work).await;
            // Lets a failed session's task end, which closes its socket and so its transaction.
            tokio::task::yield_now().await;
            outcome
        });
        let silent = |_| StoreError::Database(format!("no answer within {:?}", self.timeout));
        let (rows, session) = outcome.map_err(silent)?.map_err(StoreError::database)?;
        self.session = Some(session);
        Ok(rows)
    }
}

impl Session {
    async fn run(
        &mut self,
        statements: &[Statement],
    ) -> Result<Vec<Vec<Row>>, tokio_postgres::Error> {
        for &Statement { sql, .. } in statements {
            if !self.prepared.contains_key(sql) {
                let fill = |sql: String, (gap, text): &(&str, &str)| sql.replace(gap, text);
                let filled = DIALECT.iter().fold(sql.to_owned(), fill);
                self.prepared.insert(sql, self.client.prepare(&filled).await?);
            }
        }
        // A query is sent when it is first polled. So all are sent, in order, before any is awaited.
        let mut sent = Vec::new();
        for statement in statements {
            let mut query = Box::pin(self.query(statement));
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

    async fn query(&self, statement: &Statement) -> Result<Vec<Row>, tokio_postgres::Error> {
        let parameters = statement.parameters.iter().map(|value| value as &(dyn ToSql + Sync));
        let parameters: Vec<_> = parameters.collect();
        let rows = self.client.query(&self.prepared[statement.sql], &parameters).await?;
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

fn read(row: &tokio_postgres::Row, column: usize) -> Result<Value, tokio_postgres::Error> {
    Ok(match *row.columns()[column].type_() {
        Type::INT8 => row.try_get::<_, Option<i64>>(column)?.into(),
        Type::TEXT => row.try_get::<_, Option<&str>>(column)?.into(),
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
