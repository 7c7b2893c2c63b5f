//! How a client draws an object that a budget has deferred. The server follows the same rule to
//! find what was on screen.
//!
//! Such an object gets a new value only now and then. When one comes, the object sets out towards
//! it from the old one, and takes about as long as lay between the two. So it trails the rest of
//! the view by about the time between its refreshes, and never jumps.

use std::collections::VecDeque;

use crate::base::Tick;

/// An object takes this much longer than the time between its values, and one state more, so that it
/// still moves if its next refresh comes a little later than its last.
const STRETCH: f64 = 1.25;

/// How many times faster than real time an object moves while it catches up.
const MAX_SPEED: f64 = 2.0;

/// An object's way from one value to the next.
#[derive(Clone, Copy, Debug)]
pub struct Leg {
    /// The ticks of the two values.
    pub ticks: [Tick; 2],
    /// In how many ticks the object should be at its end.
    time: f64,
}

impl Leg {
    /// The leg that begins as the view sets out from one state to the next. `overdue` has the ticks
    /// of the object's old and new value, if it had been deferred.
    pub fn new([from, to]: [Tick; 2], overdue: Option<[Tick; 2]>) -> Self {
        let state = to.since(from) as f64;
        let Some([since, until]) = overdue else { return Self { ticks: [from, to], time: state } };
        let since = since.min(from);
        Self { ticks: [since, until], time: STRETCH * until.since(since) as f64 + state }
    }

    fn length(self) -> f64 {
        self.ticks[1].since(self.ticks[0]) as f64
    }
}

/// The legs that an object has yet to go, each with a `T`.
#[derive(Debug)]
pub struct Trail<T> {
    legs: VecDeque<(Leg, T)>,
    /// How many ticks of the first leg lie behind it.
    done: f64,
    speed: f64,
}

impl<T> Default for Trail<T> {
    fn default() -> Self {
        Self { legs: VecDeque::new(), done: 0.0, speed: 0.0 }
    }
}

impl<T> Trail<T> {
    /// The present leg first. There is none once the object keeps up with the view.
    pub fn legs(&self) -> &VecDeque<(Leg, T)> {
        &self.legs
    }

    /// How far along the present leg the object is, from 0 to 1.
    pub fn blend(&self) -> f32 {
        self.legs.front().map_or(1.0, |(leg, _)| (self.done / leg.length()) as f32)
    }

    /// Adds a leg, unless it has no length.
    pub fn push(&mut self, leg: Leg, value: T) {
        if leg.length() > 0.0 {
            self.done = if self.legs.is_empty() { 0.0 } else { self.done };
            self.legs.push_back((leg, value));
            let ahead = self.legs.iter().map(|(leg, _)| leg.length()).sum::<f64>() - self.done;
            self.speed = (ahead / leg.time).min(MAX_SPEED);
        }
    }

    /// Moves on, as the view does by so many ticks.
    pub fn advance(&mut self, elapsed: f64) {
        self.done += elapsed * self.speed;
        // An object that ends its way just as the view does must not miss that by a rounding.
        while let Some((leg, _)) = self.legs.pop_front_if(|it| it.0.length() < self.done + 1e-3) {
            self.done = (self.done - leg.length()).max(0.0);
        }
    }
}
