//! Makes a click last for a frame. A slider ignores one that begins and ends between two frames,
//! as a tap on a touchpad does.

use eframe::egui::Event;

/// The events that wait for the next frame.
#[derive(Default)]
pub struct Taps(Vec<Event>);

impl Taps {
    /// Holds back a release that follows a press, and all that comes after it.
    pub fn stretch(&mut self, events: &mut Vec<Event>) {
        events.splice(..0, self.0.drain(..));
        let is_button = |event: &Event, down| match *event {
            Event::PointerButton { pressed, .. } => pressed == down,
            _ => false,
        };
        // Only the last click is stretched, so that a slow window builds up no backlog.
        let Some(press) = events.iter().rposition(|event| is_button(event, true)) else { return };
        if let Some(release) = events[press..].iter().position(|event| is_button(event, false)) {
            self.0 = events.split_off(press + release);
        }
    }
}
