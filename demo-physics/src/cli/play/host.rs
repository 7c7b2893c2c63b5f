//! A server and three bots on loopback, for as long as the window is open.

use std::net::Ipv4Addr;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use demo_physics::{Physics, Script};
use sync_client::{Client, ClientConfig, Trust};
use sync_protocol::{Game, Mode, Name, PlayerId};
use sync_server::{Certificate, RoomConfig, Server};

use crate::window::RIVALS;

/// All of it is threads and memory, so nothing stays behind when the process is killed.
pub struct Host {
    /// A bot stops when its sender is dropped.
    bots: Vec<Sender<()>>,
    server: Server<Physics>,
    trust: Trust,
}

impl Host {
    pub fn start(game: Physics, mode: Mode, room: &Name) -> Result<Self> {
        let certificate = Certificate::generate()?;
        let trust = Trust::pinned(certificate.der());
        let server = Server::builder(game, certificate)
            .listen((Ipv4Addr::LOCALHOST, 0).into())
            .rooms(RoomConfig::default().mode(mode))
            .start()?;
        let mut host = Self { bots: Vec::new(), server, trust };
        for name in RIVALS {
            // Nobody looks at a bot's world, so it need not predict.
            let config = ClientConfig::player(room.clone(), name.parse()?).max_prediction(0);
            let client = Client::connect(game, host.address(), host.trust(), config)?;
            let (sender, stop) = mpsc::channel();
            let bot = thread::Builder::new().name(name.into());
            bot.spawn(move || play(client, &stop)).context("cannot start a bot")?;
            host.bots.push(sender);
        }
        Ok(host)
    }

    pub fn address(&self) -> String {
        self.server.address().to_string()
    }

    pub fn trust(&self) -> Trust {
        self.trust.clone()
    }
}

/// Plays the script until the host or the client stops. The scoreboard shows a bot that has.
fn play(mut client: Client<Physics>, stop: &Receiver<()>) {
    let (script, mut rest) = (Script::new(0), Duration::ZERO);
    while stop.recv_timeout(rest) == Err(RecvTimeoutError::Timeout) {
        let started = Instant::now();
        let (player, mut commands) = (client.player().map_or(0, PlayerId::get), Vec::new());
        let polled = client.poll(|tick| {
            commands.extend(script.command(player, tick.get()));
            script.input(player, tick.get())
        });
        if polled.is_err() || commands.iter().any(|command| client.command(command).is_err()) {
            return;
        }
        rest = Physics::TICK_RATE.duration(1).saturating_sub(started.elapsed());
    }
}
