//! A replay, with a timeline to seek in.

use std::time::Duration;

use crate::Physics;
use eframe::egui::{Slider, Ui};
use sync_client::{Playable, Status};
use sync_protocol::{Cause, Replay, ReplayError, Tick};

use super::screen::{Banner, Controls, Notices, Screen, Timeline};
use super::theme;

pub struct Watch {
    replay: Replay<Physics>,
    timeline: Timeline,
    speed: f32,
    /// Why the last seek failed. Playing stops until one succeeds.
    error: Option<ReplayError>,
}

impl Watch {
    pub fn new(replay: Replay<Physics>) -> Self {
        Self { replay, timeline: Timeline::default(), speed: 1.0, error: None }
    }

    fn is_over(&self) -> bool {
        self.replay.tick() >= self.replay.last_tick()
    }

    fn seek(&mut self, tick: Tick) {
        self.error = self.replay.seek(tick).err();
    }
}

impl Screen for Watch {
    fn title(&self) -> &'static str {
        "Replay"
    }

    fn game(&self) -> &dyn Playable<Physics> {
        &self.replay
    }

    fn game_mut(&mut self) -> &mut dyn Playable<Physics> {
        &mut self.replay
    }

    fn is_held(&self) -> bool {
        self.timeline.paused
    }

    fn pace(&mut self, elapsed: Duration, _: Controls) -> Duration {
        self.timeline.paused |= self.error.is_some();
        self.timeline.pace(elapsed.mul_f32(self.speed))
    }

    fn observe(&mut self, _: &Notices) {
        self.timeline.paused |= self.replay.status() != Status::Playing;
    }

    fn banner(&self) -> Option<Banner> {
        let failure = match self.replay.status() {
            Status::Closed(end) if end.cause() != Cause::Finished => Some(end.detail().to_owned()),
            _ => self.error.as_ref().map(ReplayError::to_string),
        };
        let (title, detail, colour) = match failure {
            Some(failure) => ("The replay cannot go on", failure, theme::DANGER),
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
        let was_paused = self.timeline.paused;
        if let Some(tick) = self.timeline.show(ui, ticks, self.replay.tick().get()) {
            self.seek(Tick::new(tick));
        } else if was_paused && !self.timeline.paused && self.is_over() {
            self.seek(self.replay.first_tick());
        }
    }
}
