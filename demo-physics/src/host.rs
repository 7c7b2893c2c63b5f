//! A server and its bots in one process.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use sync_client::{Client, ClientConfig, Trust};
use sync_protocol::{Game, Name, PlayerId};
use sync_server::{Certificate, Server, ServerBuilder};

use crate::{Physics, RIVALS, Script};

/// All of it is threads and memory, so nothing stays behind when the process is killed.
pub struct Host {
    /// A bot stops when its sender is dropped.
    bots: Vec<Sender<()>>,
    /// Where the bots play.
    pub server: Server<Physics>,
    /// What a native client needs to join them.
    pub trust: Trust,
}

impl Host {
    /// Starts a server with the settings that `adjust` adds.
    pub fn start(
        game: Physics,
        certificate: Certificate,
        adjust: impl FnOnce(ServerBuilder<Physics>) -> ServerBuilder<Physics>,
    ) -> Result<Self> {
        let trust = Trust::pinned(certificate.der());
        let server = adjust(Server::builder(game, certificate)).start()?;
        Ok(Self { bots: Vec::new(), server, trust })
    }

    /// Sends three bots into a room.
    pub fn add_bots(&mut self, room: &Name) -> Result<()> {
        for name in RIVALS {
            // Nobody looks at a bot's world, so it need not predict.
            let config = ClientConfig::player(room.clone(), name.parse()?).max_prediction(0);
            let (address, trust) = (self.server.address(), self.trust.clone());
            let client = Client::connect(Physics::default(), address, trust, config)?;
            let (sender, stop) = mpsc::channel();
            let bot = thread::Builder::new().name(name.into());
            bot.spawn(move || play(client, &stop)).context("cannot start a bot")?;
            self.bots.push(sender);
        }
        Ok(())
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
