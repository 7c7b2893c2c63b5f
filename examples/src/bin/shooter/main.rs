//! A top-down shooter with prediction and lag compensation, over QUIC: `shooter [ROUND_TRIP_MS]`.
//!
//! Three scripted players fight to the end of a match, each behind a slow link. They know only what
//! their own screens show, and aim at the very middle of what is drawn there.

mod game;
mod screen;
mod state;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use glam::Vec2;
use sync_client::{Client, ClientConfig, Notice, Trust};
use sync_protocol::{Conditions, LossyLink, PlayerId};
use sync_server::{Certificate, Server};

use crate::game::{SIGHT, Shooter};
use crate::screen::Screen;
use crate::state::{Event, Input, Inventory, Soldier, Weapon};

const FRAME: Duration = Duration::from_millis(16);
const PATIENCE: Duration = Duration::from_secs(180);

struct Player {
    client: Client<Shooter>,
    screen: Screen,
    input: Input,
    /// With the rifle.
    shots: u32,
    hits: u32,
    winner: Option<PlayerId>,
}

impl Player {
    /// The game loop.
    fn frame(&mut self) -> Result<()> {
        for notice in self.client.poll(|_tick| self.input)? {
            match notice {
                // A game would start its sounds at `is_new`, which is a round trip sooner.
                Notice::Event(report) if report.is_certain() => self.count(report.event),
                Notice::Finished { result: Event::Won(winner), .. } => self.winner = Some(winner),
                _ => {}
            }
        }
        let changes = self.client.take_changes();
        if let Some(view) = self.client.view() {
            self.screen.update(&view, &changes);
        }
        self.input = self.decide().unwrap_or_default();
        Ok(())
    }

    fn count(&mut self, event: Event) {
        let is_me = |player| u32::from(Some(player) == self.client.player());
        match event {
            Event::Fired(by, Weapon::Rifle) => self.shots += is_me(by),
            Event::Hit { by, with: Weapon::Rifle, .. } => self.hits += is_me(by),
            _ => {}
        }
    }

    /// Stands in for a keyboard and a mouse: circles the depot, and fires at the nearest enemy.
    fn decide(&self) -> Option<Input> {
        let (view, player) = (self.client.view()?, self.client.player()?);
        let &Soldier { position, inventory, .. } =
            &view.predicted[Soldier::of(view.predicted, player)?];
        let orbit = if inventory.bullets == 0 { 0.0 } else { 5.0 + player.get() as f32 };
        let walk =
            position.perp() * 0.3 + position.normalize_or_zero() * (orbit - position.length());
        let walk = walk.normalize_or_zero();
        let enemies =
            self.screen.sprites.values().filter(|it| it.is_soldier && it.player != player);
        // The shot leaves from where this tick's step ends.
        let offsets = enemies.map(|enemy| enemy.position - (position + walk / 6.0));
        let nearest = offsets
            .filter(|it| it.length() < SIGHT - 1.0)
            .min_by(|a, b| a.length().total_cmp(&b.length()));
        let weapon = if inventory.rockets > 0 { Weapon::Launcher } else { Weapon::Rifle };
        Some(Input {
            walk: (walk * 127.0).to_array().map(|it| it as i8),
            aim: nearest.map_or(0.0, Vec2::to_angle),
            fire: nearest.map(|_| weapon),
        })
    }

    fn report(&self) -> Option<()> {
        let (view, player) = (self.client.view()?, self.client.player()?);
        let is_secret = |it: &Soldier| it.player == player || it.inventory == Inventory::default();
        println!(
            "player {player}: {} of {} rifle shots hit, {} corrections, others' inventories {}",
            self.hits,
            self.shots,
            self.client.stats().corrections,
            if view.current.as_slice().iter().all(is_secret) { "hidden" } else { "visible" },
        );
        Some(())
    }
}

fn main() -> Result<()> {
    let millis = std::env::args().nth(1).map_or(Ok(150), |millis| millis.parse());
    let round_trip = Duration::from_millis(millis.context("give the round trip in milliseconds")?);
    let certificate = Certificate::generate()?;
    let trust = Trust::pinned(certificate.der());
    let server = Server::builder(Shooter, certificate).listen("127.0.0.1:0".parse()?).start()?;

    let (mut players, mut links) = (Vec::new(), Vec::new());
    for name in ["Ada", "Bob", "Cy"] {
        let link =
            LossyLink::start(server.address(), Conditions::default().round_trip(round_trip), 0)?;
        let config = ClientConfig::player("arena".parse()?, name.parse()?);
        let client = Client::connect(Shooter, link.address(), trust.clone(), config)?;
        let (screen, input) = (Screen::new(), Input::default());
        players.push(Player { client, screen, input, shots: 0, hits: 0, winner: None });
        links.push(link);
    }

    let started = Instant::now();
    while players.iter().any(|player| player.winner.is_none()) {
        ensure!(started.elapsed() < PATIENCE, "nobody has won in {PATIENCE:?}");
        players.iter_mut().filter(|player| player.winner.is_none()).try_for_each(Player::frame)?;
        std::thread::sleep(FRAME);
    }
    let Player { client, screen, winner, .. } = &players[0];
    print!("Ada's last screen:\n{}", screen.draw(&client.view().context("Ada has no world")?));
    players.iter().try_for_each(Player::report).context("a player has no seat")?;
    println!("player {} wins", winner.context("there is no winner")?);
    Ok(())
}
