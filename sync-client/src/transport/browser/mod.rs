//! The transport in a browser: WebTransport, or else WebSocket. The page's event loop moves the
//! bytes and notes when they arrive.

mod dial;
mod inbox;
mod js;
mod trust;
mod websocket;
mod webtransport;

use std::cell::{OnceCell, RefCell};
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{AbortHandle, abortable};
use sync_protocol::Reason;
use wasm_bindgen_futures::spawn_local;
use web_time::Instant;

pub use self::trust::{Trust, TrustError};

use self::dial::Link;
use self::inbox::Inbox;
use super::route::Route;
use super::{Dial, Incoming, Transport};
use crate::{ClientConfig, TransportKind};

pub(crate) struct Browser {
    remote: Rc<Remote>,
    connection: Option<(Rc<Connection>, AbortHandle)>,
}

/// A server, and how to talk to it.
struct Remote {
    route: RefCell<Route>,
    trust: Trust,
    handshake_timeout: Duration,
}

struct Connection {
    /// With the time at which it opened.
    link: OnceCell<(Link, Instant)>,
    inbox: Inbox,
}

impl Browser {
    /// Nothing unless `addresses` are hosts with ports and URLs of WebSockets, between commas.
    pub(crate) fn new(addresses: &str, trust: Trust, config: &ClientConfig) -> Option<Self> {
        let (route, handshake_timeout) =
            (Route::parse(addresses)?.into(), config.timeouts.longest_silence());
        Some(Self { remote: Rc::new(Remote { route, trust, handshake_timeout }), connection: None })
    }

    fn link(&self) -> Option<&Link> {
        self.connection.as_ref()?.0.link.get().map(|(link, _)| link)
    }
}

impl Connection {
    async fn run(&self, remote: &Remote, hello: Bytes) -> Result<Infallible, Reason> {
        let link = dial::race(&remote.route, &remote.trust, remote.handshake_timeout).await?;
        let (link, _) = self.link.get_or_init(|| (link, Instant::now()));
        link.send_message(hello);
        link.read(&|packet| {
            let reply = self.inbox.take(packet, &remote.route)?;
            reply.into_iter().for_each(|message| link.send_message(message));
            Ok(())
        })
        .await
    }
}

impl Transport for Browser {
    fn connect(&mut self, dial: Dial) {
        if let Some(owner) = &dial.redirect {
            self.remote.route.borrow_mut().redirect(owner);
        }
        let inbox = Inbox::new(dial.max_snapshot_bytes);
        let connection = Rc::new(Connection { link: OnceCell::new(), inbox });
        let (reader, remote) = (connection.clone(), self.remote.clone());
        let (task, handle) = abortable(async move {
            let Err(reason) = reader.run(&remote, dial.hello).await;
            reader.inbox.end(reason);
        });
        spawn_local(async { _ = task.await });
        self.connection = Some((connection, handle));
    }

    fn send_message(&mut self, message: Bytes) {
        if let Some(link) = self.link() {
            link.send_message(message);
        }
    }

    fn send_datagram(&mut self, datagram: Bytes) {
        if let Some(link) = self.link() {
            link.send_datagram(datagram);
        }
    }

    fn close(&mut self, reason: &Reason) {
        let Some((connection, task)) = self.connection.take() else { return };
        task.abort();
        if let Some((link, opened)) = connection.link.get() {
            link.close(reason);
            self.remote.route.borrow_mut().note_end(reason.cause(), opened.elapsed());
        }
    }

    fn receive(&mut self) -> Option<Incoming> {
        self.connection.as_ref()?.0.inbox.pop()
    }

    fn kind(&self) -> Option<TransportKind> {
        self.link().map(Link::kind)
    }
}
