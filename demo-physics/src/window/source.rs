//! What the window needs from a game, wherever that runs.

use std::ops::RangeInclusive;

use demo_physics::{Body, Command, Event, Input, PlayerId, Rotation, TICKS_PER_SECOND};
use eframe::egui::{self, Button, Color32, Key, Slider, Ui, vec2};
use snapshot_core::{Handle, World};

use super::limits::MAX_TICKS_PER_FRAME;

/// A game that is played alone, played online, or watched.
pub trait Source {
    /// What the panel is headed with.
    fn title(&self) -> &'static str;

    /// Brings the game up to this frame, and returns what has happened.
    fn advance(&mut self, seconds: f32, controls: Controls) -> Vec<Event>;

    /// What to draw, if there is anything yet.
    fn scene(&self) -> Option<Scene<'_>>;

    /// Why the game is not simply going on, if so.
    fn banner(&self) -> Option<Banner>;

    /// Sends a command as the player.
    fn command(&mut self, _command: Command) {}

    /// Its part of the side panel.
    fn panel(&mut self, ui: &mut Ui);

    /// The bar under the stage.
    fn bar(&mut self, ui: &mut Ui);
}

/// A notice over the stage.
pub struct Banner {
    pub title: &'static str,
    pub detail: String,
    pub colour: Color32,
}

/// What is held down.
#[derive(Clone, Copy, Default)]
pub struct Controls {
    pub input: Input,
    pub rewind: bool,
}

/// A moment between two worlds: two ticks, or two states from a server.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub previous: &'a World,
    pub current: &'a World,
    pub blend: f32,
    /// Whom the controls move.
    pub player: Option<PlayerId>,
    pub paused: bool,
}

impl Scene<'_> {
    /// A body where it is at this moment. One handle finds it in both worlds.
    pub fn body(&self, handle: Handle<Body>) -> Option<Body> {
        let mut body = *self.current.get(handle)?;
        if let Some(before) = self.previous.get(handle) {
            let mix = |from, to| from + (to - from) * self.blend;
            body.position = mix(before.position, body.position);
            body.rotation = Rotation(mix(before.rotation.0, body.rotation.0));
        }
        Some(body)
    }
}

/// Turns frames of any length into ticks, for a game that no server paces.
#[derive(Default)]
pub struct Playhead {
    pub paused: bool,
    /// The part of a tick that has passed since the last one.
    fraction: f32,
}

impl Playhead {
    /// How many ticks fall due in a frame.
    pub fn due(&mut self, seconds: f32) -> u32 {
        let ticks = self.fraction + seconds * f32::from(TICKS_PER_SECOND);
        self.fraction = ticks.fract();
        (ticks as u32).min(MAX_TICKS_PER_FRAME)
    }

    pub fn blend(&self) -> f32 {
        if self.paused { 1.0 } else { self.fraction }
    }

    /// A pause button and a timeline. Returns the tick that it was dragged to, and pauses there.
    pub fn timeline(&mut self, ui: &mut Ui, ticks: RangeInclusive<u64>, now: u64) -> Option<u64> {
        const TICK_LABEL_WIDTH: f32 = 90.0;
        let button = Button::new(if self.paused { "Play" } else { "Pause" }).shortcut_text("P");
        let clicked = ui.add(button.min_size(vec2(80.0, 0.0))).clicked();
        self.paused ^= clicked || pressed(ui, Key::P);

        let mut wanted = now;
        // A slider draws a range of one value half full.
        let (first, last) = ticks.into_inner();
        let ticks = first..=last.max(first.saturating_add(1));
        ui.spacing_mut().slider_width = (ui.available_width() - TICK_LABEL_WIDTH).max(0.0);
        let slider = ui.add(Slider::new(&mut wanted, ticks).show_value(false).smart_aim(false));
        self.paused |= slider.is_pointer_button_down_on() || slider.changed();
        ui.monospace(format!("tick {now}"));
        slider.changed().then_some(wanted.min(last))
    }
}

/// Whether a key went down in this frame, other than by repeating or in a text field.
pub fn pressed(ui: &Ui, wanted: Key) -> bool {
    let is_press = |event: &egui::Event| match *event {
        egui::Event::Key { key, pressed, repeat, .. } => key == wanted && pressed && !repeat,
        _ => false,
    };
    !ui.ctx().text_edit_focused() && ui.input(|input| input.events.iter().any(is_press))
}
