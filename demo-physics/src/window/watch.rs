//! A replay, with a timeline to seek in.

use demo_physics::{Event, Physics};
use eframe::egui::{Slider, Ui};
use snapshot_core::Image;
use sync_protocol::{Replay, ReplayError, Tick};

use super::source::{Banner, Controls, Playhead, Scene, Source};
use super::theme;

pub struct Watch {
    replay: Replay<Physics>,
    previous: Image,
    playhead: Playhead,
    speed: f32,
    /// Playing stops at an error, until a seek succeeds.
    error: Option<ReplayError>,
}

impl Watch {
    pub fn new(replay: Replay<Physics>) -> Self {
        let previous = replay.world().snapshot();
        Self { replay, previous, playhead: Playhead::default(), speed: 1.0, error: None }
    }

    fn is_over(&self) -> bool {
        self.replay.tick() >= self.replay.last_tick()
    }

    fn seek(&mut self, tick: Tick) {
        self.error = self.replay.seek(tick).err();
        self.replay.world().snapshot_into(&mut self.previous);
    }
}

impl Source for Watch {
    fn title(&self) -> &'static str {
        "Replay"
    }

    fn advance(&mut self, seconds: f32, _: Controls) -> Vec<Event> {
        let mut events = Vec::new();
        for _ in 0..self.playhead.due(seconds * self.speed) {
            if self.playhead.paused || self.error.is_some() {
                break;
            }
            self.replay.world().snapshot_into(&mut self.previous);
            match self.replay.step() {
                Ok(Some(happened)) => events.extend(happened),
                Ok(None) => self.playhead.paused = true,
                Err(error) => (self.playhead.paused, self.error) = (true, Some(error)),
            }
        }
        events
    }

    fn scene(&self) -> Option<Scene<'_>> {
        let (previous, current) = (&*self.previous, self.replay.world());
        let (blend, paused) = (self.playhead.blend(), self.playhead.paused);
        Some(Scene { previous, current, blend, player: None, paused })
    }

    fn banner(&self) -> Option<Banner> {
        let (title, detail, colour) = match &self.error {
            Some(error) => ("The replay cannot go on", error.to_string(), theme::DANGER),
            None if !self.is_over() => return None,
            None if self.replay.is_cut_off() => {
                ("The end", "The file is cut off here".into(), theme::FLAME)
            }
            None => ("The end", "Play starts it again".into(), theme::ACCENT),
        };
        Some(Banner { title, detail, colour })
    }

    fn panel(&mut self, ui: &mut Ui) {
        let (first, last) = (self.replay.first_tick(), self.replay.last_tick());
        let facts = [
            ("Room", self.replay.header().room.as_str().to_owned()),
            ("Ticks", format!("{first} to {last}")),
            ("Keyframes", self.replay.keyframe_count().to_string()),
            ("Checksum", self.replay.checksum().to_string()),
        ];
        theme::section(ui, "Recording");
        theme::facts(ui, facts);
        let speed = Slider::new(&mut self.speed, 0.1..=4.0).logarithmic(true);
        ui.add(speed.max_decimals(2).suffix(" ×").text("speed"));
    }

    fn bar(&mut self, ui: &mut Ui) {
        let ticks = self.replay.first_tick().get()..=self.replay.last_tick().get();
        let was_paused = self.playhead.paused;
        if let Some(tick) = self.playhead.timeline(ui, ticks, self.replay.tick().get()) {
            self.seek(Tick::new(tick));
        } else if was_paused && !self.playhead.paused && self.is_over() {
            self.seek(self.replay.first_tick());
        }
    }
}
