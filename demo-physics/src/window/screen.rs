//! What differs between playing alone, playing online and watching: the controls around the stage.
//! The game itself is a [`Playable`] in all three.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::time::Duration;

use crate::{Body, Event, Input, Physics, PlayerId, Rotation, Vec2};
use eframe::egui::{self, Button, Color32, Key, Slider, Ui, vec2};
use snapshot_core::Handle;
use sync_client::{Notice, Playable, Smoother, View};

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

    /// Whether to outline the player's hull where the server last had it.
    fn shows_ghost(&self) -> bool {
        false
    }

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

/// Each body's position, and the direction of its x axis.
pub type Poses = RefCell<Smoother<([f32; 2], [f32; 2])>>;

/// What is drawn in one frame.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub view: View<'a>,
    poses: &'a Poses,
    /// Whom the controls move.
    pub player: Option<PlayerId>,
    pub paused: bool,
}

impl<'a> Scene<'a> {
    /// What to draw, if there is anything yet.
    pub fn of(screen: &'a dyn Screen, poses: &'a Poses) -> Option<Self> {
        let player = screen.game().player().map(|player| player.get());
        Some(Self { view: screen.game().view()?, poses, player, paused: screen.is_held() })
    }

    /// A body where it is at this moment.
    pub fn body(&self, handle: Handle<Body>) -> Option<Body> {
        let mut body = *self.view.get(handle)?.current;
        if self.paused {
            return Some(body);
        }
        let pose = |it: &Body| ([it.position.x, it.position.y], [it.rotation.0.x, it.rotation.0.y]);
        let ([x, y], [cos, sin]) = self.poses.borrow_mut().get(&self.view, handle, pose)?;
        (body.position, body.rotation) = (Vec2::new(x, y), Rotation(Vec2::new(cos, sin)));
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
