//! What differs between playing alone, playing online and watching: the controls around the stage.
//! The game itself is a [`Playable`] in all three.

use std::ops::RangeInclusive;
use std::time::Duration;

use demo_physics::{Body, Event, Input, Physics, PlayerId, Rotation};
use eframe::egui::{self, Button, Color32, Key, Slider, Ui, vec2};
use snapshot_core::{Handle, World};
use sync_client::{Notice, Playable, View};

pub type Notices = [Notice<Event>];

/// A game, with its panel and its bar.
pub trait Screen {
    /// What the panel is headed with.
    fn title(&self) -> &'static str;

    fn game(&self) -> &dyn Playable<Physics>;

    fn game_mut(&mut self) -> &mut dyn Playable<Physics>;

    /// Whether its controls have stopped the game.
    fn is_held(&self) -> bool;

    /// Starts a frame, and returns how much game time its controls let pass.
    fn pace(&mut self, elapsed: Duration, controls: Controls) -> Duration;

    /// Sees what has happened in at most one tick's time.
    fn observe(&mut self, notices: &Notices);

    /// Why the game is not simply going on, if so.
    fn banner(&self) -> Option<Banner>;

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

impl<'a> Scene<'a> {
    /// What to draw, if there is anything yet.
    pub fn of(screen: &'a dyn Screen) -> Option<Self> {
        let View { previous, current, blend, .. } = screen.game().view()?;
        let (player, paused) =
            (screen.game().player().map(|player| player.get()), screen.is_held());
        Some(Self { previous, current, blend: if paused { 1.0 } else { blend }, player, paused })
    }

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

/// The controls of a game that no server paces.
#[derive(Default)]
pub struct Timeline {
    pub paused: bool,
}

impl Timeline {
    pub fn pace(&self, elapsed: Duration) -> Duration {
        if self.paused { Duration::ZERO } else { elapsed }
    }

    /// A pause button and a timeline. Returns the tick that it was dragged to, and pauses there.
    pub fn show(&mut self, ui: &mut Ui, ticks: RangeInclusive<u64>, now: u64) -> Option<u64> {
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
