//! A `Client` on standard input and output. It plays, outlasts a reconnect, and leaves.
#![forbid(unsafe_code)]

use std::collections::VecDeque;

use sync_client::transport::{Bytes, Dial, Incoming, Instant, Transport};
use sync_client::{Client, ClientConfig, Notice, Status};
use sync_protocol::{Cause, Reason};
use wasm_session::{Collection, Kind, Pot, read, write};

#[cfg(target_family = "wasm")]
use self::node::{stdin, stdout};
#[cfg(not(target_family = "wasm"))]
use std::io::{stdin, stdout};

#[derive(Default)]
struct Pipe {
    arrived: VecDeque<(Kind, Bytes)>,
    /// A browser's sockets are not `Send` either.
    #[cfg(target_family = "wasm")]
    _not_send: std::rc::Rc<()>,
}

impl Transport for Pipe {
    fn connect(&mut self, dial: Dial) {
        write(&mut stdout(), Kind::Hello, &dial.hello);
    }

    fn send_message(&mut self, message: Bytes) {
        write(&mut stdout(), Kind::Message, &message);
    }

    fn send_datagram(&mut self, datagram: Bytes) {
        write(&mut stdout(), Kind::Datagram, &datagram);
    }

    fn close(&mut self, reason: &Reason) {
        self.arrived.clear();
        write(&mut stdout(), Kind::Close, &[reason.cause().code() as u8]);
    }

    fn receive(&mut self) -> Option<Incoming> {
        if self.arrived.is_empty() {
            write(&mut stdout(), Kind::Over, &[]);
            while self.arrived.back().is_none_or(|(kind, _)| *kind != Kind::Over) {
                self.arrived.push_back(read(&mut stdin()));
            }
        }
        match self.arrived.pop_front()? {
            (Kind::Message, bytes) => Some(Incoming::Message(bytes)),
            (Kind::Datagram, bytes) => Some(Incoming::Datagram(bytes, Instant::now())),
            (Kind::Snapshot, bytes) => Some(Incoming::Snapshot(bytes)),
            (Kind::Close, code) => Some(Incoming::Closed(Cause::from_code(code[0].into()).into())),
            _ => None,
        }
    }
}

fn main() {
    #[cfg(target_family = "wasm")]
    std::panic::set_hook(Box::new(|panic| node::error(&panic.to_string())));

    let config = ClientConfig::player("hall".parse().unwrap(), "Ada".parse().unwrap());
    let mut client = Client::with_transport(Collection, Pipe::default(), config).unwrap();
    client.command(&"hello".to_owned()).unwrap();
    let (mut heard, mut report) = (Vec::new(), String::new());
    let end = loop {
        match client.poll(|tick| (tick.get() % 7) as u8) {
            Ok(notices) => heard.extend(notices.into_iter().filter_map(|notice| match notice {
                Notice::Event(report) => Some(report.event),
                _ => None,
            })),
            Err(reason) => break reason,
        }
        if let Some(view) = client.view() {
            let Pot(coins) = view.confirmed.single().unwrap();
            report = format!("{} {coins}", view.confirmed_tick);
        }
        if client.stats().reconnects > 0 && client.status() == Status::Playing && !heard.is_empty()
        {
            client.leave();
        }
    };
    assert_eq!(
        (end.cause(), heard, client.stats().desyncs),
        (Cause::Left, vec!["hello".into()], 0)
    );
    write(&mut stdout(), Kind::Report, report.as_bytes());
}

/// The standard streams of Node.js, since those of wasm32 lead nowhere.
#[cfg(target_family = "wasm")]
mod node {
    use std::io::{Read, Result, Write};

    use wasm_bindgen::prelude::wasm_bindgen;

    #[wasm_bindgen(module = "node:fs")]
    extern "C" {
        #[wasm_bindgen(js_name = readSync)]
        fn read_sync(descriptor: u32, into: &mut [u8]) -> usize;
        #[wasm_bindgen(js_name = writeSync)]
        fn write_sync(descriptor: u32, bytes: &[u8]) -> usize;
    }

    #[wasm_bindgen(js_namespace = console)]
    extern "C" {
        pub fn error(text: &str);
    }

    pub struct Stream(u32);

    pub fn stdin() -> Stream {
        Stream(0)
    }

    pub fn stdout() -> Stream {
        Stream(1)
    }

    impl Read for Stream {
        fn read(&mut self, into: &mut [u8]) -> Result<usize> {
            Ok(read_sync(self.0, into))
        }
    }

    impl Write for Stream {
        fn write(&mut self, bytes: &[u8]) -> Result<usize> {
            Ok(write_sync(self.0, bytes))
        }

        fn flush(&mut self) -> Result<()> {
            Ok(())
        }
    }
}
