//! A simulated client, and what it must be able to rely on at every poll.

use std::collections::BTreeMap;
use std::mem::{replace, take};
use std::time::Duration;

use snapshot_core::Checksum;
use sync_client::session::Session;
use sync_client::{ClientConfig, EventId, Fate, GameEvent, Notice, Status};
use sync_protocol::{Mode, Reason, Tick};

use super::{Packet, Path};
use crate::game::{Ledger, Sound, totals};
use crate::motes::{Digest, digest};
use crate::random::mix;

#[derive(Clone)]
pub struct Setup {
    pub game: Ledger,
    pub config: ClientConfig,
    pub path: Path,
    pub frame_time: Duration,
    /// The speed of its clock against the server's.
    pub clock_speed: f64,
    /// How many ticks it holds an input.
    pub hold: u64,
    /// How many steps fit in its budget for catching up.
    pub steps_per_poll: u32,
}

/// What a client called final while it followed a server that has since crashed.
pub(super) struct Past {
    timeline: usize,
    confirmed: Vec<(Tick, Checksum)>,
    events: Vec<GameEvent<Sound>>,
    seen: BTreeMap<Tick, Digest>,
}

/// What a client called final while it followed one timeline.
#[derive(Clone, Copy)]
pub(super) struct Testimony<'a> {
    pub(super) confirmed: &'a [(Tick, Checksum)],
    pub(super) events: &'a [GameEvent<Sound>],
    pub(super) seen: &'a BTreeMap<Tick, Digest>,
}

pub struct Bot {
    pub setup: Setup,
    pub session: Session<Ledger>,
    pub alive: bool,
    pub closed: Option<Reason>,
    pub confirmed: Vec<(Tick, Checksum)>,
    pub events: Vec<GameEvent<Sound>>,
    /// For each notice of missed events, whether reliable ones may be among them.
    pub missed: Vec<bool>,
    /// All other notices.
    pub notices: Vec<Notice<Sound>>,
    /// Each status that differed from the one before.
    pub statuses: Vec<Status>,
    /// The time and the shown tick with its blend, of each poll in play.
    pub shown: Vec<(Duration, f64)>,
    /// Under state sync, the digest of each world that the view has had.
    seen: BTreeMap<Tick, Digest>,
    /// All that the room has sent it, lost or not, and when.
    pub traffic: Vec<(Duration, Packet)>,
    /// All that it has sent, lost or not, and when.
    pub sent: Vec<(Duration, Packet)>,
    /// How many of the next pieces of a delta are altered on the way, and how many have been.
    pub to_damage: u64,
    /// In a game of taps, those that wait for the next tick that asks.
    pub taps: u8,
    pub(super) blocked_until: Duration,
    pub(super) muted_until: Duration,
    pub(super) damaged: u64,
    pub(super) seed: u64,
    pub(super) connection: Option<usize>,
    /// How many crashes came before the world that it follows, and before its latest snapshot.
    pub(super) timeline: usize,
    pub(super) loaded_from: usize,
    past: Vec<Past>,
    unsettled: BTreeMap<EventId, (Tick, Sound)>,
}

pub fn input(seed: u64, hold: u64, tick: Tick) -> [u8; 4] {
    (mix(seed, tick.get() / hold) as u32).to_le_bytes()
}

impl Bot {
    pub(super) fn new(setup: Setup, session: Session<Ledger>, seed: u64) -> Self {
        Self {
            setup,
            session,
            alive: true,
            closed: None,
            confirmed: Vec::new(),
            events: Vec::new(),
            missed: Vec::new(),
            notices: Vec::new(),
            statuses: Vec::new(),
            shown: Vec::new(),
            seen: BTreeMap::new(),
            traffic: Vec::new(),
            sent: Vec::new(),
            to_damage: 0,
            taps: 0,
            blocked_until: Duration::ZERO,
            muted_until: Duration::ZERO,
            damaged: 0,
            seed,
            connection: None,
            timeline: 0,
            loaded_from: 0,
            past: Vec::new(),
            unsettled: BTreeMap::new(),
        }
    }

    pub fn input(&self, tick: Tick) -> [u8; 4] {
        input(self.seed, self.setup.hold, tick)
    }

    pub fn snapshots(&self) -> usize {
        self.notices.iter().filter(|each| matches!(each, Notice::SnapshotLoaded { .. })).count()
    }

    pub fn retries(&self) -> Vec<&Reason> {
        let reasons = self.notices.iter().filter_map(|notice| match notice {
            Notice::Reconnecting { reason, .. } => Some(reason),
            _ => None,
        });
        reasons.collect()
    }

    /// The furthest that the shown time strayed from real time's pace between two polls.
    pub fn worst_pace(&self, from_seconds: f64) -> f64 {
        let pace = |pair: &[(Duration, f64)]| {
            ((pair[1].1 - pair[0].1) / 60.0 / (pair[1].0 - pair[0].0).as_secs_f64() - 1.0).abs()
        };
        let pairs = self.shown.windows(2).filter(|pair| pair[0].0.as_secs_f64() > from_seconds);
        pairs.map(pace).reduce(f64::max).unwrap()
    }

    pub(super) fn observe(&mut self, now: Duration, notices: Vec<Notice<Sound>>) {
        let status = self.session.status();
        for notice in notices {
            match notice {
                Notice::Confirmed { tick, checksum, .. } => self.confirmed.push((tick, checksum)),
                Notice::Event(event) => self.settle(event),
                Notice::EventsMissed { reliable, .. } => self.missed.push(reliable),
                Notice::SnapshotLoaded { .. } | Notice::Admitted { .. }
                    if self.loaded_from != self.timeline =>
                {
                    self.change_timeline();
                    self.notices.push(notice);
                }
                other => self.notices.push(other),
            }
        }
        if matches!(status, Status::Entering | Status::Playing) {
            match self.session.mode() {
                Some(Mode::State) => self.check_states(now),
                _ => self.check_view(now),
            }
        } else {
            assert_eq!(self.unsettled, BTreeMap::new(), "predictions were left open");
        }
        if self.statuses.last() != Some(&status) {
            self.statuses.push(status);
        }
    }

    pub(super) fn testimony(&self, timeline: usize) -> Option<Testimony<'_>> {
        let Self { confirmed, events, seen, .. } = self;
        match self.past.iter().find(|past| past.timeline == timeline) {
            Some(Past { confirmed, events, seen, .. }) => {
                Some(Testimony { confirmed, events, seen })
            }
            None => (timeline == self.timeline).then_some(Testimony { confirmed, events, seen }),
        }
    }

    fn change_timeline(&mut self) {
        self.past.push(Past {
            timeline: replace(&mut self.timeline, self.loaded_from),
            confirmed: take(&mut self.confirmed),
            events: take(&mut self.events),
            seen: take(&mut self.seen),
        });
        self.shown.clear();
    }

    fn settle(&mut self, report: GameEvent<Sound>) {
        let (known, event) = (self.unsettled.remove(&report.id), (report.tick, report.event));
        assert_eq!(known, (!report.is_new()).then_some(event), "{report:?}");
        if report.fate == Fate::Predicted {
            assert!(!self.unsettled.values().any(|other| *other == event), "twice: {report:?}");
            self.unsettled.insert(report.id, event);
        }
        self.events.push(report);
    }

    fn check_states(&mut self, now: Duration) {
        let view = self.session.view().unwrap();
        let ticks = [view.previous_tick, view.tick, view.confirmed_tick];
        assert!(ticks.is_sorted() && (0.0..=1.0).contains(&view.blend), "{ticks:?} {}", view.blend);
        for (tick, world) in ticks.into_iter().zip([view.previous, view.current, view.confirmed]) {
            self.seen.entry(tick).or_insert_with(|| digest(world));
        }
        let span = view.tick.since(view.previous_tick) as f64;
        let shown = view.previous_tick.get() as f64 + span * f64::from(view.blend);
        assert!(self.shown.last().is_none_or(|&(_, last)| last <= shown), "back to {shown}");
        self.shown.push((now, shown));
    }

    fn check_view(&mut self, now: Duration) {
        let view = self.session.view().unwrap();
        let (current, previous) = (totals(view.current).tick, totals(view.previous).tick);
        // A room that carries on from a later tick has a world that has not stepped yet.
        if previous != 0 {
            assert_eq!(current, view.tick.get());
            assert!(current - previous <= 1, "ticks {previous} and {current} are shown");
        }
        assert!(view.confirmed_tick <= view.tick && (0.0..=1.0).contains(&view.blend));
        assert!(self.unsettled.values().all(|&(tick, _)| tick > view.confirmed_tick));
        self.shown.push((now, view.tick.get() as f64 + f64::from(view.blend)));
    }
}
