//! Where the client stands against the server's clock.
//!
//! Two things are measured on every datagram: when an input had to leave to make that tick, and
//! when the tick's frame arrived. Neither needs the clocks to agree or the path to be symmetric.
//! Inputs follow the earliest of the first, and the world follows the latest of the second.

use std::time::Duration;

use sync_protocol::wire::Stamp;
use sync_protocol::{Speed, Tick, TickRate};
use web_time::Instant;

use super::inputs::InputSchedule;
use super::pacer::Pacer;
use crate::ClientConfig;
use crate::limits::{CLEAN_MARGIN, FIRST_LOSS_MEMORY, LOSS_MEMORY, MAX_POLL_GAP};

/// The share of datagrams that may be slower than allowed for.
const OUTLIERS: f64 = 0.03;

/// The share of the time that may pass in longer frames than inputs lead by. One hitch is less.
const LONG_FRAMES: f64 = 0.08;

/// The weight of one sample in the smoothed round trip.
const ROUND_TRIP_GAIN: f64 = 1.0 / 16.0;

pub(super) struct Clock {
    rate: TickRate,
    speed: Speed,
    started: Instant,
    /// When the speed last changed, and how many ticks had passed by then.
    changed: (Instant, f64),
    /// Positions count from the first tick seen, so they keep their fractions at any tick.
    anchor: Option<Tick>,
    send: Pacer,
    arrive: Pacer,
    polled: Instant,
    /// The usual time between polls: an input may wait that long to be sent.
    poll_gap: f64,
    /// For each recent tick, the time between the polls around it. At an uneven frame rate, an
    /// input waits for as long as the longer frames take.
    poll_gaps: Pacer,
    round_trip: Option<f64>,
    /// Until when the link counts as one that loses datagrams.
    lossy_until: Instant,
}

impl Clock {
    pub(super) fn new(rate: TickRate, now: Instant) -> Self {
        Self {
            rate,
            speed: Speed::NORMAL,
            started: now,
            changed: (now, 0.0),
            anchor: None,
            send: Pacer::new(rate, OUTLIERS),
            arrive: Pacer::new(rate, 1.0 - OUTLIERS),
            polled: now,
            poll_gap: 1.0,
            poll_gaps: Pacer::new(rate, 1.0 - LONG_FRAMES),
            round_trip: None,
            lossy_until: now + FIRST_LOSS_MEMORY,
        }
    }

    /// Goes on at another speed without a jump in what is shown.
    pub(super) fn set_speed(&mut self, now: Instant, speed: Speed) {
        let round_trip_before = self.ticks(self.round_trip());
        self.poll_gap *= f64::from(speed.get()) / f64::from(self.speed.get());
        (self.changed, self.speed) = ((now, self.local(now)), speed);
        // Inputs lead by a round trip, which now spans more or fewer ticks. Too long a lead does no
        // harm while it shrinks, but too short a one makes them late.
        let further = self.ticks(self.round_trip()) - round_trip_before;
        self.send.shift(-further, further > 0.0);
    }

    /// Measures anew, after the room's clock has stood still.
    pub(super) fn restart(&mut self) {
        let fresh = Self::new(self.rate, self.started);
        (self.anchor, self.send, self.arrive) = (None, fresh.send, fresh.arrive);
    }

    pub(super) fn stamp(&self, now: Instant) -> Stamp {
        Stamp(now.saturating_duration_since(self.started).as_millis() as u16)
    }

    /// Notes when it became possible to show `tick`. The sample stands for `ticks` of them.
    pub(super) fn observe_arrival(&mut self, arrived: Instant, tick: Tick, ticks: u64) {
        let offset = self.offset(arrived, tick);
        (0..ticks).for_each(|_| self.arrive.sample(offset));
    }

    /// Notes when an input had to leave for `tick`. The sample stands for `ticks` of them.
    pub(super) fn observe_echo(
        &mut self,
        arrived: Instant,
        tick: Tick,
        echo: Option<Stamp>,
        ticks: u64,
    ) {
        let Some(Stamp(echo)) = echo else { return };
        let seconds = f64::from(self.stamp(arrived).0.wrapping_sub(echo) as i16) / 1000.0;
        let offset = self.offset(arrived, tick) - seconds * self.ticks_per_second();
        (0..ticks).for_each(|_| self.send.sample(offset));
        let round_trip = self.round_trip.get_or_insert(seconds);
        *round_trip += (seconds - *round_trip) * ROUND_TRIP_GAIN;
    }

    /// Notes that a datagram seems to be lost, or that an input was late.
    pub(super) fn observe_loss(&mut self) {
        self.lossy_until = self.polled + LOSS_MEMORY;
    }

    /// Moves on to `now`. The pace changes gently only if somebody is watching.
    pub(super) fn advance(&mut self, now: Instant, config: &ClientConfig, watched: bool) {
        let elapsed = now.saturating_duration_since(self.polled);
        self.polled = self.polled.max(now);
        let gap = elapsed.min(MAX_POLL_GAP);
        // An average over the last second, or over the whole connection while that is shorter.
        let age = self.polled.duration_since(self.started).as_secs_f64();
        let weight = gap.as_secs_f64() / age.clamp(f64::EPSILON, 1.0);
        self.poll_gap += (self.ticks(gap) - self.poll_gap) * weight;
        let passed =
            self.local(self.polled).floor() - (self.local(self.polled) - self.ticks(gap)).floor();
        (0..passed as u64).for_each(|_| self.poll_gaps.sample(gap.as_secs_f64()));
        let long_gap = self.poll_gaps.measured().unwrap_or(0.0) * self.ticks_per_second();
        if !watched {
            self.send.release();
            self.arrive.release();
        }
        let (margin, elapsed) = (self.margin(config), self.ticks(elapsed));
        self.send.steer(-margin - self.poll_gap.max(long_gap), elapsed);
        self.arrive.steer(margin, elapsed);
    }

    pub(super) fn input_schedule(&self, config: &ClientConfig) -> Option<InputSchedule> {
        let (deadline, margin) = (self.send.measured()?, self.margin(config));
        let tick = |offset| self.at(offset).map(|(tick, _)| tick);
        Some(InputSchedule {
            due: tick(self.send.offset()?)?,
            risky: tick(deadline - margin)?,
            too_late: tick(deadline - margin / 2.0)?,
        })
    }

    /// The tick to show and how far into it the present lies: `delay` behind the inputs, but no
    /// more than `prediction` ahead of the frames that should have arrived.
    pub(super) fn present(&self, delay: u64, prediction: u64) -> Option<(Tick, f32)> {
        let arrived = self.arrive.offset()?;
        let wanted = self.send.offset().map_or(arrived, |send| send + delay as f64);
        self.at(wanted.max(arrived - prediction as f64))
    }

    pub(super) fn round_trip(&self) -> Duration {
        Duration::from_secs_f64(self.round_trip.unwrap_or(0.0).max(0.0))
    }

    /// The ticks to spare in each direction.
    fn margin(&self, config: &ClientConfig) -> f64 {
        match config.margin {
            Some(datagrams) => datagrams.into(),
            None if self.polled < self.lossy_until => 1.0,
            // Outliers and drift reach further on a link that varies more.
            None => {
                (self.ticks(CLEAN_MARGIN) + self.send.spread().max(self.arrive.spread())).min(1.0)
            }
        }
    }

    fn at(&self, offset: f64) -> Option<(Tick, f32)> {
        let (anchor, position) = (self.anchor?, self.local(self.polled) - offset);
        let whole = position.floor();
        let tick = if whole < 0.0 { anchor.back(-whole as u64) } else { anchor + whole as u64 };
        Some((tick, (position - whole) as f32))
    }

    fn offset(&mut self, time: Instant, tick: Tick) -> f64 {
        self.local(time) - distance(*self.anchor.get_or_insert(tick), tick)
    }

    fn local(&self, time: Instant) -> f64 {
        let (at, ticks) = self.changed;
        ticks + self.ticks(time.saturating_duration_since(at))
            - self.ticks(at.saturating_duration_since(time))
    }

    fn ticks(&self, duration: Duration) -> f64 {
        duration.as_secs_f64() * self.ticks_per_second()
    }

    fn ticks_per_second(&self) -> f64 {
        f64::from(self.rate.get()) * f64::from(self.speed.get()) / f64::from(Speed::NORMAL.get())
    }
}

fn distance(from: Tick, to: Tick) -> f64 {
    to.since(from) as f64 - from.since(to) as f64
}
