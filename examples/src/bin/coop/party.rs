//! Scripted players. A real game would poll one client in its frame loop, and draw its view.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use sync_client::{Client, ClientConfig, Notice, Status, Trust};
use sync_protocol::{Name, Reason};

use crate::game::{Event, Miner, Miners};

const FRAME: Duration = Duration::from_millis(16);
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Player {
    pub client: Client<Miners>,
    pub digs: bool,
    pub events: Vec<Event>,
    pub result: Option<Event>,
    pub closed: Option<Reason>,
}

impl Player {
    pub fn gold(&self) -> u32 {
        let miners = self.client.view().into_iter().flat_map(|view| view.confirmed.iter::<Miner>());
        let mut own = miners.filter(|(_, miner)| Some(miner.player) == self.client.player());
        own.next().map_or(0, |(_, miner)| miner.gold)
    }

    fn poll(&mut self) {
        match self.client.poll(|_tick| self.digs) {
            Ok(notices) => notices.into_iter().for_each(|notice| self.note(notice)),
            Err(reason) => self.closed = Some(reason),
        }
    }

    fn note(&mut self, notice: Notice<Event>) {
        match notice {
            Notice::Event(report) if report.is_certain() => self.events.push(report.event),
            Notice::Finished { result, .. } => self.result = Some(result),
            _ => {}
        }
    }
}

/// All who have come to one room, in order.
pub struct Party {
    server: String,
    trust: Trust,
    room: Name,
    pub players: Vec<Player>,
}

impl Party {
    pub fn new(server: impl ToString, trust: Trust, room: &Name) -> Self {
        Self { server: server.to_string(), trust, room: room.clone(), players: Vec::new() }
    }

    /// Logs in with no resume token, as from a new machine, and waits to play or to be refused.
    pub fn join(&mut self, ticket: &str) -> Result<usize> {
        let config = ClientConfig::player(self.room.clone(), "miner".parse()?).credentials(ticket);
        let client = Client::connect(Miners, &self.server, self.trust.clone(), config)?;
        let (index, events) = (self.players.len(), Vec::new());
        self.players.push(Player { client, digs: false, events, result: None, closed: None });
        let is_in = |it: &Player| it.client.status() == Status::Playing || it.closed.is_some();
        self.play_until(|players| is_in(&players[index])).map(|()| index)
    }

    pub fn play_until(&mut self, done: impl Fn(&[Player]) -> bool) -> Result<()> {
        let started = Instant::now();
        while !done(&self.players) {
            ensure!(started.elapsed() < PATIENCE, "the party has waited for {PATIENCE:?}");
            self.players.iter_mut().for_each(Player::poll);
            std::thread::sleep(FRAME);
        }
        Ok(())
    }

    /// Plays until everyone who is still connected has heard of an event, and prints it.
    pub fn hear(&mut self, event: Event) -> Result<()> {
        let has_heard = |it: &Player| it.events.contains(&event) || it.closed.is_some();
        self.play_until(|players| players.iter().all(has_heard))?;
        println!("all hear {event:?}");
        Ok(())
    }
}
