//! A game against scripted players, with saves and rewinding.

use std::time::Duration;
use web_time::Instant;

use crate::{History, Physics, Player, RIVALS, Script, Stage};
use eframe::egui::Ui;
use snapshot_core::World;
use sync_client::Playable;
use sync_protocol::{Game, Offline, PlayerId, Tick};

use super::platform::Folder;
use super::screen::{Banner, Controls, Notices, Screen, Timeline};
use super::slots::Slots;
use super::theme;

const PERSON: u32 = 0;
/// Rewinding is this much faster than playing.
const REWIND_SPEED: usize = 2;

pub struct Solo {
    game: Offline<Physics>,
    history: History,
    timeline: Timeline,
    /// While rewinding, the time that has not added up to a tick yet.
    rewinding: Option<Duration>,
    slots: Slots,
    image_time: Duration,
}

impl Solo {
    pub fn new(name: &str, bodies: u32, seed: u64, saves: Folder) -> Self {
        let mut world = crate::create(bodies, seed);
        for (id, name) in (PERSON..).zip([name].into_iter().chain(RIVALS)) {
            crate::join(&mut world, id, name);
        }
        Self {
            history: History::new(&world),
            game: resume(world),
            timeline: Timeline::default(),
            rewinding: None,
            slots: Slots::new(saves),
            image_time: Duration::ZERO,
        }
    }

    fn seek(&mut self, position: usize) {
        let mut world = std::mem::take(self.game.world_mut());
        self.history.seek(position, &mut world);
        self.game = resume(world);
    }
}

fn resume(world: World) -> Offline<Physics> {
    let connected = world.as_slice::<Player>().iter().filter(|player| player.connected);
    let players = Vec::from_iter(connected.map(|it| it.id).chain([PERSON]).map(PlayerId::new));
    let tick = Tick::new(crate::tick(&world));
    let mut game = Offline::resume(Physics::default(), world, tick, players);
    script_rivals(&mut game);
    game
}

/// Gives everyone but the person their input and command for the next tick.
fn script_rivals(game: &mut Offline<Physics>) {
    let script = Script::new(Stage::of(game.world()).map_or(0, |stage| stage.seed));
    let tick = (game.tick() + 1).get();
    for rival in Vec::from_iter(game.players().skip(1)) {
        game.set_input(rival, &script.input(rival.get(), tick)).expect("a rival has a seat");
        if let Some(command) = script.command(rival.get(), tick) {
            game.command(Some(rival), &command).expect("a scripted command is small");
        }
    }
}

impl Screen for Solo {
    fn title(&self) -> &'static str {
        "Single player"
    }

    fn game(&self) -> &dyn Playable<Physics> {
        &self.game
    }

    fn game_mut(&mut self) -> &mut dyn Playable<Physics> {
        &mut self.game
    }

    fn is_held(&self) -> bool {
        self.timeline.paused
    }

    fn pace(&mut self, elapsed: Duration, controls: Controls) -> Duration {
        self.rewinding = controls.rewind.then(|| self.rewinding.unwrap_or_default() + elapsed);
        let Some(time) = &mut self.rewinding else { return self.timeline.pace(elapsed) };
        let ticks = time.div_duration_f64(Physics::TICK_RATE.duration(1)) as u64;
        *time = time.saturating_sub(Physics::TICK_RATE.duration(ticks));
        self.seek(self.history.reach().0.saturating_sub(ticks as usize * REWIND_SPEED));
        Duration::ZERO
    }

    /// Time passes a tick at a time, so there are notices just when one has run.
    fn observe(&mut self, notices: &Notices) {
        if !notices.is_empty() {
            let started = Instant::now();
            self.history.record(self.game.world());
            self.image_time = (self.image_time * 31 + started.elapsed()) / 32;
            script_rivals(&mut self.game);
        }
    }

    fn banner(&self) -> Option<Banner> {
        let (title, detail) = match (self.history.reach(), self.rewinding) {
            ((0, _), Some(_)) => ("Rewinding", "This is the oldest image"),
            (_, Some(_)) => ("Rewinding", ""),
            _ if self.timeline.paused => ("Paused", "Click a body to see its fields"),
            _ => return None,
        };
        Some(Banner { title, detail: detail.into(), colour: theme::ACCENT })
    }

    fn panel(&mut self, ui: &mut Ui) {
        let (behind, ahead) = self.history.reach();
        let facts = [
            ("Checksum", self.game.world_mut().checksum().to_string()),
            ("An image takes", format!("{:.0?}", self.image_time)),
            ("Images kept", (behind + 1 + ahead).to_string()),
        ];
        theme::section(ui, "Rewind: hold R");
        theme::facts(ui, facts);
        if let Some(loaded) = self.slots.panel(ui, self.game.world()) {
            self.history = History::new(&loaded);
            self.game = resume(loaded);
        }
    }

    fn bar(&mut self, ui: &mut Ui) {
        let (now, (behind, ahead)) = (self.game.tick().get(), self.history.reach());
        let (first, last) = (now.saturating_sub(behind as u64), now.saturating_add(ahead as u64));
        if let Some(tick) = self.timeline.show(ui, first..=last, now) {
            self.seek(tick.saturating_sub(first) as usize);
        }
    }
}
