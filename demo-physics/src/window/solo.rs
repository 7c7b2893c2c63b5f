//! A game against scripted players, with saves and rewinding.

use std::time::{Duration, Instant};

use demo_physics::{Command, Event, History, PlayerId, Script};
use eframe::egui::Ui;
use snapshot_core::{SaveFolder, World};

use super::slots::Slots;
use super::source::{Banner, Controls, Playhead, Scene, Source};
use super::theme;

const PERSON: PlayerId = 0;
/// The scripted players.
pub const RIVALS: [&str; 3] = ["Finch", "Rook", "Wren"];
/// Rewinding is this much faster than playing.
const REWIND_SPEED: usize = 2;

pub struct Solo {
    world: World,
    history: History,
    playhead: Playhead,
    rewinding: bool,
    slots: Slots,
    /// It waits for the next tick, so that the world always equals an image in the history.
    command: Option<Command>,
    step_time: Duration,
    image_time: Duration,
}

impl Solo {
    pub fn new(name: &str, bodies: u32, seed: u64, saves: SaveFolder) -> Self {
        let mut world = demo_physics::create(bodies, seed);
        for (id, name) in (PERSON..).zip([name].into_iter().chain(RIVALS)) {
            demo_physics::join(&mut world, id, name);
        }
        Self {
            history: History::new(&world),
            world,
            playhead: Playhead::default(),
            rewinding: false,
            slots: Slots::new(saves),
            command: None,
            step_time: Duration::ZERO,
            image_time: Duration::ZERO,
        }
    }

    fn step(&mut self, controls: Controls) -> Vec<Event> {
        let smooth = |mean: &mut Duration, sample: Duration| *mean = (*mean * 31 + sample) / 32;
        if let Some(command) = self.command.take() {
            demo_physics::obey(&mut self.world, Some(PERSON), &command);
        }
        let started = Instant::now();
        let events = Script::play_with(&mut self.world, Some((PERSON, controls.input)));
        let stepped = Instant::now();
        self.history.record(&self.world);
        smooth(&mut self.image_time, stepped.elapsed());
        smooth(&mut self.step_time, stepped - started);
        events
    }
}

impl Source for Solo {
    fn title(&self) -> &'static str {
        "Single player"
    }

    fn advance(&mut self, seconds: f32, controls: Controls) -> Vec<Event> {
        let due = self.playhead.due(seconds);
        self.rewinding = controls.rewind;
        if self.rewinding {
            let (behind, _) = self.history.reach();
            self.history.seek(behind.saturating_sub(due as usize * REWIND_SPEED), &mut self.world);
        }
        let due = if self.rewinding || self.playhead.paused { 0 } else { due };
        (0..due).flat_map(|_| self.step(controls)).collect()
    }

    fn scene(&self) -> Option<Scene<'_>> {
        let blend = if self.rewinding { 1.0 } else { self.playhead.blend() };
        let (previous, current) = (self.history.previous(), &self.world);
        Some(Scene { previous, current, blend, player: Some(PERSON), paused: self.playhead.paused })
    }

    fn banner(&self) -> Option<Banner> {
        let (title, detail) = match self.history.reach() {
            (0, _) if self.rewinding => ("Rewinding", "This is the oldest image"),
            _ if self.rewinding => ("Rewinding", ""),
            _ if self.playhead.paused => ("Paused", "Click a body to see its fields"),
            _ => return None,
        };
        Some(Banner { title, detail: detail.into(), colour: theme::ACCENT })
    }

    fn command(&mut self, command: Command) {
        self.command = Some(command);
    }

    fn panel(&mut self, ui: &mut Ui) {
        let (behind, ahead) = self.history.reach();
        let facts = [
            ("Checksum", self.world.checksum().to_string()),
            ("A step takes", format!("{:.0?}", self.step_time)),
            ("An image takes", format!("{:.0?}", self.image_time)),
            ("Images kept", (behind + 1 + ahead).to_string()),
        ];
        theme::section(ui, "Rewind: hold R");
        theme::facts(ui, facts);
        if let Some(loaded) = self.slots.panel(ui, &self.world) {
            self.history = History::new(&loaded);
            self.world = loaded;
        }
    }

    fn bar(&mut self, ui: &mut Ui) {
        let (now, (behind, ahead)) = (demo_physics::tick(&self.world), self.history.reach());
        let (first, last) = (now.saturating_sub(behind as u64), now.saturating_add(ahead as u64));
        if let Some(tick) = self.playhead.timeline(ui, first..=last, now) {
            self.history.seek(tick.saturating_sub(first) as usize, &mut self.world);
        }
    }
}
