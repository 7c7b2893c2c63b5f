//! One suite for QUIC, WebTransport and WebSocket. `tests/browser` has a real browser on the last two.

mod browsers;
mod pipe;
mod suite;

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sync_client::transport::{Bytes, Dial, Incoming, Instant, Transport};
use sync_client::{Client, ClientConfig};
use sync_protocol::Reason;
use sync_protocol::wire::Packet;
use sync_server::{Browsers, Certificate, ServerBuilder};
use tests::game::Ledger;
use tests::live::{Guest, Host, PATIENCE};

use self::pipe::{Carrier, Pipe, RUNTIME, Target};

const CARRIERS: [Carrier; 3] = [Carrier::Quic, Carrier::WebTransport, Carrier::WebSocket];

/// A server on all three, and the way to it on one.
fn host(
    carrier: Carrier,
    (game, browsers): (Ledger, Browsers),
    adjust: impl FnOnce(ServerBuilder<Ledger>) -> ServerBuilder<Ledger>,
) -> (Host, Target) {
    println!("{carrier:?}");
    let certificate = Certificate::generate().unwrap();
    let own = pipe::hash(certificate.der());
    let browsers = browsers.websocket((Ipv4Addr::LOCALHOST, 0).into());
    let host = Host::with(game, certificate, |it| adjust(it.browsers(browsers)));
    let (address, hashes) = match carrier {
        Carrier::Quic => (host.server.address(), own),
        Carrier::WebTransport => (host.server.address(), host.server.certificate_hashes()),
        Carrier::WebSocket => (host.server.websocket_address().unwrap(), String::new()),
    };
    (host, Target { carrier, address, hashes, headers: Vec::new() })
}

impl Target {
    fn join(&self, config: ClientConfig) -> Guest {
        self.join_stalling(config, Arc::default())
    }

    /// Nothing is taken from the pipe while the flag is set.
    fn join_stalling(&self, config: ClientConfig, is_stalled: Arc<AtomicBool>) -> Guest {
        let transport = Piped { target: self.clone(), pipe: None, is_stalled };
        Client::with_transport(Ledger::default(), transport, config).unwrap().into()
    }
}

impl Pipe {
    fn send(&self, packet: Packet) {
        let _ = self.sender.send(packet);
    }

    /// The next packet that `wanted` takes.
    fn find<T>(&mut self, wanted: impl Fn(Packet) -> Option<T>) -> T {
        let found = async {
            loop {
                if let Some(found) = wanted(self.receiver.recv().await.expect("it has ended")) {
                    return found;
                }
            }
        };
        RUNTIME.block_on(async { tokio::time::timeout(PATIENCE, found).await.unwrap() })
    }

    fn end(mut self) -> Reason {
        self.find(|packet| if let Packet::Close(reason) = packet { Some(reason) } else { None })
    }
}

struct Piped {
    target: Target,
    pipe: Option<Pipe>,
    is_stalled: Arc<AtomicBool>,
}

impl Transport for Piped {
    fn connect(&mut self, dial: Dial) {
        self.pipe.insert(self.target.open()).send(Packet::Message(dial.hello));
    }

    fn send_message(&mut self, message: Bytes) {
        self.pipe.as_ref().unwrap().send(Packet::Message(message));
    }

    fn send_datagram(&mut self, datagram: Bytes) {
        self.pipe.as_ref().unwrap().send(Packet::Datagram(datagram));
    }

    fn close(&mut self, reason: &Reason) {
        self.pipe.take().unwrap().send(Packet::Close(reason.clone()));
    }

    fn receive(&mut self) -> Option<Incoming> {
        let pipe = self.pipe.as_mut().filter(|_| !self.is_stalled.load(Ordering::Relaxed))?;
        Some(match pipe.receiver.try_recv().ok()? {
            Packet::Message(bytes) => Incoming::Message(bytes),
            Packet::Datagram(bytes) => Incoming::Datagram(bytes, Instant::now()),
            Packet::SnapshotPart(whole) => Incoming::Snapshot(whole),
            Packet::Close(reason) => Incoming::Closed(reason),
            other => panic!("{other:?}"),
        })
    }
}
