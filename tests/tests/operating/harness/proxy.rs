//! A TCP path to the test's database that can be slow, or hang.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::Site;

pub struct Proxy {
    /// The site's URL, by way of this proxy.
    pub url: String,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    connections: AtomicU64,
    /// Connections with a lower number pass nothing on, and stay open.
    hung_below: AtomicU64,
}

impl Site {
    /// The `host:port` of its database.
    pub fn database(&self) -> &str {
        self.url.as_ref().unwrap().split(['@', '/']).nth(3).unwrap()
    }

    /// `rate` is the bytes a second that it passes on to the database.
    pub fn proxy(&self, rate: f64) -> Proxy {
        let (listener, database) = (TcpListener::bind("127.0.0.1:0").unwrap(), self.database());
        let url = self
            .url
            .as_ref()
            .unwrap()
            .replace(database, &listener.local_addr().unwrap().to_string());
        let (state, database) = (Arc::<State>::default(), database.to_owned());
        let shared = state.clone();
        std::thread::spawn(move || {
            for near in listener.incoming().map_while(Result::ok) {
                let (far, number) = (
                    TcpStream::connect(&database).unwrap(),
                    shared.connections.fetch_add(1, Relaxed),
                );
                for (from, to, rate) in [(&near, &far, rate), (&far, &near, f64::INFINITY)] {
                    let ([from, to], state) =
                        ([from, to].map(|it| it.try_clone().unwrap()), shared.clone());
                    std::thread::spawn(move || state.relay(number, from, to, rate));
                }
            }
        });
        Proxy { url, state }
    }
}

impl Proxy {
    /// The connections that are open never answer again, as after a failover. New ones work.
    pub fn hang(&self) {
        self.state.hung_below.store(self.state.connections.load(Relaxed), Relaxed);
    }
}

impl State {
    fn relay(&self, number: u64, mut from: TcpStream, mut to: TcpStream, rate: f64) {
        let mut buffer = [0; 16 << 10];
        to.set_nodelay(true).unwrap();
        loop {
            let count = from.read(&mut buffer).unwrap_or(0);
            if number < self.hung_below.load(Relaxed) {
                return std::mem::forget((from, to));
            }
            std::thread::sleep(Duration::from_secs_f64(count as f64 / rate));
            if count == 0 || to.write_all(&buffer[..count]).is_err() {
                return drop(to.shutdown(Shutdown::Both));
            }
        }
    }
}
