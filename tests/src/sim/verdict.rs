//! What must hold at the end of any simulation.

use std::collections::BTreeSet;

use bytes::Bytes;
use snapshot_core::Checksum;
use sync_client::Status;
use sync_protocol::wire::Frame;
use sync_protocol::{Cause, Game, Mode, PlayerId, Reason, SeatChange, Tick};
use sync_server::RoomEvent;

use super::{Bot, Path, Sim, name};
use crate::game::Sound;
use crate::motes::expected_digest;

impl Sim {
    /// The confirmed frames so far.
    pub fn frames(&self) -> Vec<Frame> {
        self.decode(&self.frames)
    }

    fn decode(&self, frames: &[(Bytes, Checksum)]) -> Vec<Frame> {
        let mut last = Frame { tick: self.first_tick, ..Frame::default() };
        let decode = |(bytes, _): &(Bytes, _)| {
            last = last.decode_next(bytes.clone()).unwrap().0;
            last.clone()
        };
        frames.iter().map(decode).collect()
    }

    pub fn seat(&self, bot: usize) -> PlayerId {
        self.bots[bot].session.player().unwrap()
    }

    pub fn is_playing(&self, bot: usize) -> bool {
        self.bots[bot].session.status() == Status::Playing
    }

    pub fn cause(&self, bot: usize) -> Option<Cause> {
        self.bots[bot].closed.as_ref().map(Reason::cause)
    }

    /// What `step` has been told about a client's seat.
    pub fn story(&self, bot: usize) -> Vec<&'static str> {
        let told = |event: &RoomEvent| match event {
            RoomEvent::Seat { change, .. } => match *change {
                SeatChange::Joined(player, _) => Some((player, "joined")),
                SeatChange::Dropped(player) => Some((player, "dropped")),
                SeatChange::Returned(player) => Some((player, "returned")),
                SeatChange::Left(player) => Some((player, "left")),
                _ => None,
            },
            _ => None,
        };
        let own = |(player, word)| (player == self.seat(bot)).then_some(word);
        self.log.iter().filter_map(told).filter_map(own).collect()
    }

    /// Why the room has ended connections.
    pub fn disconnects(&self) -> Vec<Cause> {
        let cause = |event: &RoomEvent| match event {
            RoomEvent::Disconnected { reason, .. } => Some(reason.cause()),
            _ => None,
        };
        self.log.iter().filter_map(cause).collect()
    }

    /// The desyncs that the room has heard of.
    pub fn desyncs(&self) -> Vec<(Option<PlayerId>, Tick)> {
        let desync = |event: &RoomEvent| match *event {
            RoomEvent::Desync { player, tick, .. } => Some((player, tick)),
            _ => None,
        };
        self.log.iter().filter_map(desync).collect()
    }

    /// Heals the network, lets every running client reach the present, and calls `verify`.
    #[track_caller]
    pub fn settle(&mut self) {
        for bot in &mut self.bots {
            bot.setup.path = Path { round_trip: bot.setup.path.round_trip, ..Path::clean(0) };
        }
        let (goal, timeline) = (self.room.tick() + 60, self.abandoned.len());
        let settled = |bot: &Bot| {
            bot.session.status() == Status::Playing
                && bot.timeline == timeline
                && bot.session.pending_commands() == 0
                && bot.confirmed.last().is_some_and(|&(tick, _)| tick >= goal)
        };
        self.run_until(|sim| sim.bots.iter().filter(|bot| bot.alive).all(settled));
        self.verify();
    }

    /// Holds all that the server and the clients have called final against an offline run of the
    /// confirmed frames, and those frames against what the clients pressed.
    #[track_caller]
    pub fn verify(&self) {
        for (timeline, frames) in self.abandoned.iter().chain([&self.frames]).enumerate() {
            self.verify_timeline(timeline, frames);
        }
        for (index, bot) in self.bots.iter().enumerate() {
            if bot.session.mode() == Some(Mode::State) || bot.setup.game.glitch == self.game.glitch
            {
                let desyncs = bot.session.stats().desyncs;
                assert!(desyncs <= bot.damaged, "a false alarm at client {index}");
            }
        }
    }

    #[track_caller]
    fn verify_timeline(&self, timeline: usize, frames: &[(Bytes, Checksum)]) {
        let bots = self.bots.iter().enumerate();
        let witnesses =
            bots.filter_map(|(index, bot)| Some((index, bot, bot.testimony(timeline)?)));
        let witnesses = Vec::from_iter(witnesses);
        let mut world = self.game.create(&name("room"));
        let mut checksums: Vec<Checksum> = vec![world.checksum()];
        let mut values = BTreeSet::from_iter(expected_digest(&world, false, None).into_values());
        let mut sounds = BTreeSet::<(Tick, Sound)>::new();
        for (frame, (_, recorded)) in self.decode(frames).iter().zip(frames) {
            let events = frame.run(&self.game, &mut world).unwrap();
            sounds.extend(events.into_iter().map(|sound| (frame.tick, sound)));
            checksums.push(world.checksum());
            assert_eq!(world.checksum(), *recorded, "the server at tick {}", frame.tick);
            if self.game.budgeted {
                values.extend(expected_digest(&world, false, None).into_values());
            }
            for (index, bot, said) in &witnesses {
                if let Some(seen) = said.seen.get(&frame.tick) {
                    let expected = expected_digest(&world, self.game.fog, bot.session.player());
                    let is_older =
                        |(object, value)| expected.contains_key(object) && values.contains(value);
                    let is_right =
                        *seen == expected || self.game.budgeted && seen.iter().all(is_older);
                    assert!(is_right, "client {index} at tick {}", frame.tick);
                }
            }
            for input in frame.inputs.iter().filter(|input| !input.late && self.game.taps.is_none())
            {
                let mut owners =
                    self.bots.iter().filter(|b| b.session.player() == Some(input.player));
                assert!(owners.any(|bot| input.bytes == bot.input(frame.tick)[..]), "{frame:?}");
            }
        }
        for (index, bot, said) in witnesses {
            let mirrors = bot.session.mode() == Some(Mode::State);
            for &(tick, checksum) in said.confirmed.iter().filter(|_| !mirrors) {
                let expected = checksums[tick.since(self.first_tick) as usize];
                assert_eq!(checksum, expected, "client {index} at tick {tick}");
            }
            let certain = said.events.iter().filter(|report| report.is_certain());
            let certain = Vec::from_iter(certain.map(|report| (report.tick, report.event)));
            for report in &certain {
                assert!(sounds.contains(report), "{report:?}");
                assert!(!mirrors || self.game.is_audible(report.1, bot.session.player()));
            }
            assert!(certain.is_sorted_by_key(|&(tick, _)| tick), "client {index}");
            let bells = certain.iter().filter(|(_, sound)| *sound == Sound::Bell);
            let bells = Vec::from_iter(bells.map(|&(tick, _)| tick));
            assert!(bells.is_sorted_by(|a, b| a < b), "client {index} heard a bell twice");
            let gaps = bells.windows(2).filter(|pair| pair[0] + 10 < pair[1]).count();
            let told = bot.missed.iter().filter(|&&reliable| reliable >= self.game.reliable);
            assert!(gaps <= told.count(), "client {index} missed bells untold: {bells:?}");
        }
    }
}
