//! The transport on quinn. A Tokio thread moves the bytes and notes when they arrive.

mod connection;
mod dial;
mod trust;

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use sync_protocol::Reason;
use tokio::runtime::{self, Handle, Runtime};

pub(crate) use self::dial::Remote;
pub use self::trust::{Trust, TrustError};

use self::connection::{ClosingPacket, Connection};
use super::{Dial, Incoming, Transport};
use crate::TransportKind;

pub(crate) struct Quic {
    remote: Arc<Remote>,
    connection: Option<Connection>,
    closing: Option<ClosingPacket>,
    runtime: Handle,
    /// Nothing if the runtime is the caller's.
    own_runtime: Option<Runtime>,
}

impl Quic {
    /// Runs on a thread of its own.
    pub(crate) fn new(remote: Remote) -> io::Result<Self> {
        let mut runtime = runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).thread_name("sync-client").enable_all().build()?;
        let mut quic = Self::on(runtime.handle(), remote);
        quic.own_runtime = Some(runtime);
        Ok(quic)
    }

    /// Runs on the caller's runtime.
    pub(crate) fn on(runtime: &Handle, remote: Remote) -> Self {
        let (remote, runtime) = (Arc::new(remote), runtime.clone());
        Self { remote, connection: None, closing: None, runtime, own_runtime: None }
    }
}

impl Transport for Quic {
    fn connect(&mut self, dial: Dial) {
        if let Some(owner) = &dial.redirect {
            self.remote.nodes().redirect(owner);
        }
        self.connection = Some(Connection::open(&self.runtime, self.remote.clone(), dial));
    }

    fn send_message(&mut self, message: Bytes) {
        if let Some(connection) = &self.connection {
            connection.send_message(message);
        }
    }

    fn send_datagram(&mut self, datagram: Bytes) {
        if let Some(connection) = &self.connection {
            connection.send_datagram(datagram);
        }
    }

    fn close(&mut self, reason: &Reason) {
        if let Some(connection) = self.connection.take() {
            self.closing = connection.close(reason);
            self.remote.nodes().note_end(reason.cause());
        }
    }

    fn receive(&mut self) -> Option<Incoming> {
        self.connection.as_ref()?.receive()
    }

    fn kind(&self) -> Option<TransportKind> {
        Some(TransportKind::Quic)
    }
}

impl Drop for Quic {
    fn drop(&mut self) {
        if let Some(runtime) = self.own_runtime.take() {
            if let Some(closing) = self.closing.take() {
                closing.wait_until_sent();
            }
            runtime.shutdown_background();
        }
    }
}
