//! A server that can be restarted, and a native player.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use browser_tests::Collection;
use sync_client::{Client, ClientConfig, Notice, Trust};
use sync_server::{Browsers, Certificate, RoomConfig, Server, Store};
use tempfile::TempDir;

use crate::guest::SITE;
use crate::webdriver::{Chromium, wait_until};

pub struct Host {
    server: Option<Server<Collection>>,
    data: TempDir,
    certificate: Option<Certificate>,
    settings: (RoomConfig, Browsers),
    pub quic: SocketAddr,
    pub websocket: SocketAddr,
}

impl Host {
    /// Without a certificate, it makes its own.
    pub fn start(rooms: RoomConfig, browsers: Browsers, certificate: Option<Certificate>) -> Self {
        let (data, any) = (tempfile::tempdir().unwrap(), (Ipv4Addr::LOCALHOST, 0).into());
        let settings = (rooms, browsers);
        let mut host =
            Self { server: None, data, certificate, settings, quic: any, websocket: any };
        host.restart();
        host
    }

    /// Starts anew from its folder, on the same ports.
    pub fn restart(&mut self) {
        self.server = None;
        let (rooms, browsers) = self.settings.clone();
        let own = || Certificate::load_or_create(self.data.path()).unwrap();
        let server = Server::builder(Collection, self.certificate.clone().unwrap_or_else(own))
            .listen(self.quic)
            .browsers(browsers.websocket(self.websocket).hashes_file(SITE.0.join(self.hashes())))
            .store(Store::sqlite(self.data.path().join("rooms.sqlite")))
            .rooms(rooms);
        let server = self.server.insert(server.start().unwrap());
        (self.quic, self.websocket) = (server.address(), server.websocket_address().unwrap());
    }

    fn hashes(&self) -> String {
        format!("hashes/{}.txt", self.data.path().file_name().unwrap().display())
    }

    /// The guest's query, for a client that has both transports to choose from.
    pub fn query(&self, room: &str) -> String {
        self.query_for(room, &format!("{},ws://{}", self.quic, self.websocket))
    }

    pub fn query_for(&self, room: &str, server: &str) -> String {
        format!("room={room}&published={}&server={server}", self.hashes())
    }

    /// A player who has pinned `cert.pem`, and has the same list of addresses as the page.
    pub fn native(&self, room: &str) -> Native {
        let trust = Trust::pinned_file(self.data.path().join("cert.pem")).unwrap();
        let config = ClientConfig::player(room.parse().unwrap(), "Bo".parse().unwrap());
        let server = format!("{}, ws://{}", self.quic, self.websocket);
        let mut client = Client::connect(Collection, server, trust, config).unwrap();
        let native = Native(Arc::default());
        let confirmed = Arc::downgrade(&native.0);
        std::thread::spawn(move || {
            while let (Some(confirmed), Ok(notices)) = (confirmed.upgrade(), client.poll(|_| 1)) {
                for notice in notices {
                    if let Notice::Confirmed { tick, checksum, .. } = notice {
                        confirmed.lock().unwrap().insert(tick.get(), checksum.to_string());
                    }
                }
                std::thread::sleep(Duration::from_millis(10));
            }
        });
        native
    }
}

/// It plays until it is dropped.
pub struct Native(Arc<Mutex<BTreeMap<u64, String>>>);

impl Native {
    /// Waits until both have confirmed thirty of the same ticks from now on, with equal checksums.
    #[track_caller]
    pub fn agree_with(&self, page: &Chromium) {
        let from = page.expect("status", "playing").ticks().keys().max().map_or(0, |tick| tick + 1);
        let pairs = || {
            let (report, own) = (page.report(), self.0.lock().unwrap());
            let pair =
                |(tick, seen): (&u64, &&str)| Some((seen.to_string(), own.get(tick)?.clone()));
            (Vec::from_iter(report.ticks().range(from..).filter_map(pair)), report)
        };
        let (pairs, report) = wait_until(pairs, |(pairs, _)| pairs.len() >= 30);
        assert!(pairs.iter().all(|(page, native)| page == native), "{pairs:?}");
        assert!(pairs[0] != pairs[29] && report.get("desyncs") == "0", "{report:?}");
    }
}
