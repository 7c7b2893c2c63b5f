//! Finds the host that takes writes, and connects to it.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;
use tokio_postgres::config::Host;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::session::Session;
use super::tls;
use super::url::{Endpoint, Url};
use super::watchdog::{Watchdog, Watched};
use crate::limits::{STORE_CONNECT_TIMEOUT, STORE_SILENCE};
use crate::store::tables::NodeId;
use crate::store_error::StoreError;

const UNKNOWN_AUTHORITY: &str =
    "; name the database's certificate, or its authority's, with sslrootcert= in the URL";

/// What a node's connections share.
pub(in crate::store) struct Dialer {
    url: Url,
    tls: MakeRustlsConnect,
    node: NodeId,
    lease: Duration,
    /// The host to try first: the last that worked, or the one after a host that hung.
    preferred: AtomicUsize,
}

impl Dialer {
    pub(in crate::store) fn new(
        url: &Url,
        authorities: Option<&Path>,
        node: NodeId,
        lease: Duration,
    ) -> Result<Self, StoreError> {
        let (tls, preferred) = (tls::connector(url, authorities)?, AtomicUsize::new(0));
        Ok(Self { url: url.clone(), tls, node, lease, preferred })
    }

    /// Makes this host the last to be tried.
    pub(super) fn avoid(&self, host: usize) {
        let _ =
            self.preferred.compare_exchange(host, host + 1, Ordering::Relaxed, Ordering::Relaxed);
    }

    /// A new session and the number of its host. `replaced` is the backend of the session before.
    pub(super) async fn dial(
        &self,
        watchdog: &Watchdog,
        replaced: Option<i64>,
    ) -> Result<(Session, usize), StoreError> {
        let (count, first) = (self.url.endpoints.len(), self.preferred.load(Ordering::Relaxed));
        let usual = if count == 1 { STORE_CONNECT_TIMEOUT } else { STORE_SILENCE };
        let limit = self.url.config.get_connect_timeout().map_or(usual, |limit| *limit);
        let mut problems = Vec::new();
        for host in (first..first + count).map(|turn| turn % count) {
            let endpoint = &self.url.endpoints[host];
            let problem = match self.connect(endpoint, watchdog, limit, replaced).await {
                Ok(session) => {
                    self.preferred.store(host, Ordering::Relaxed);
                    return Ok((session, host));
                }
                Err(error) => error.to_string(),
            };
            let untrusted =
                ["UnknownIssuer", "CaUsedAsEndEntity"].iter().any(|it| problem.contains(it));
            let problem = problem + if untrusted { UNKNOWN_AUTHORITY } else { "" };
            problems.push(if count == 1 {
                problem
            } else {
                format!("host {}: {problem}", host + 1)
            });
        }
        Err(StoreError::Database(problems.join("; ")))
    }

    async fn connect(
        &self,
        endpoint: &Endpoint,
        watchdog: &Watchdog,
        limit: Duration,
        replaced: Option<i64>,
    ) -> Result<Session, StoreError> {
        let socket = open_socket(endpoint, watchdog, limit).await.map_err(|error| {
            StoreError::Database(format!("error connecting to server: {error}"))
        })?;
        let Ok(tls) =
            MakeTlsConnect::<Watched>::make_tls_connect(&mut self.tls.clone(), &endpoint.name);
        let start = async {
            let connected = self.url.config.connect_raw(socket, tls).await;
            let (client, connection) = connected.map_err(StoreError::database)?;
            Session::start(client, tokio::spawn(connection), self.node, self.lease, replaced).await
        };
        watchdog.run(limit, start).await.unwrap_or_else(|| Err(StoreError::silent(limit)))
    }
}

async fn open_socket(
    Endpoint { host, port, .. }: &Endpoint,
    watchdog: &Watchdog,
    limit: Duration,
) -> io::Result<Watched> {
    match host {
        Host::Tcp(name) => {
            let mut failure = io::Error::other("its name has no address");
            for address in lookup_host((name.as_str(), *port)).await? {
                match timeout(limit, TcpStream::connect(address)).await {
                    Ok(Ok(socket)) => {
                        return socket.set_nodelay(true).map(|()| watchdog.watch(socket));
                    }
                    Ok(Err(error)) => failure = error,
                    Err(_) => failure = io::Error::other(StoreError::silent(limit)),
                }
            }
            Err(failure)
        }
        #[cfg(unix)]
        Host::Unix(folder) => {
            let socket = tokio::net::UnixStream::connect(folder.join(format!(".s.PGSQL.{port}")));
            Ok(watchdog.watch(timeout(limit, socket).await??))
        }
    }
}
