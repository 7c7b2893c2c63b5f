//! Prediction and reconciliation: the confirmed world, and the guesses that run ahead of it.
//!
//! The confirmed world only ever steps forward, so it is itself the point to roll back to. A
//! rollback of any depth then costs two copies of what changed, and a client holds three worlds
//! however far it predicts.

use std::collections::VecDeque;

use bytes::Bytes;
use snapshot_core::{Checksum, World};
use sync_protocol::wire::{Emitted, Frame, FrameInput, Keyframe, StepContext};
use sync_protocol::{Game, Tick, WireError};

use crate::session::inputs::Inputs;
use crate::view::View;

pub(super) struct Timeline {
    confirmed: Keyframe,
    current: World,
    tick: Tick,
    previous: World,
    previous_tick: Tick,
    /// The guesses that lead from `confirmed` to `current`, or nothing if no guesses do.
    guesses: Option<VecDeque<Frame>>,
}

/// The outcome of a confirmed tick.
pub(super) struct Stepped<E> {
    pub(super) events: Vec<Emitted<E>>,
    pub(super) checksum: Checksum,
    /// Whether the server got the same world.
    pub(super) agrees: bool,
    pub(super) mispredicted: bool,
}

impl Timeline {
    /// Takes two copies of the confirmed world with it.
    pub(super) fn new(confirmed: Keyframe, [current, previous]: [World; 2]) -> Self {
        let (tick, guesses) = (confirmed.frame.tick, Some(VecDeque::new()));
        Self { confirmed, current, tick, previous, previous_tick: tick, guesses }
    }

    /// The tick that is shown.
    pub(super) fn tick(&self) -> Tick {
        self.tick
    }

    pub(super) fn confirmed(&self) -> &Keyframe {
        &self.confirmed
    }

    pub(super) fn view(&self, blend: f32) -> View<'_> {
        let Self { current, previous, confirmed: Keyframe { frame, world }, .. } = self;
        let (tick, previous_tick, confirmed_tick) = (self.tick, self.previous_tick, frame.tick);
        View {
            tick,
            current,
            previous_tick,
            previous,
            blend,
            confirmed_tick,
            confirmed: world,
            deferred: None,
        }
    }

    /// Shows the confirmed world.
    pub(super) fn rewind(&mut self) {
        self.current.clone_from(&self.confirmed.world);
        self.previous.clone_from(&self.confirmed.world);
        (self.tick, self.previous_tick) = (self.confirmed.frame.tick, self.confirmed.frame.tick);
        self.guesses = Some(VecDeque::new());
    }

    /// Runs the next confirmed frame. `goal` is the tick that will be shown next, if any.
    pub(super) fn confirm<G: Game>(
        &mut self,
        game: &G,
        frame: Bytes,
        goal: Option<Tick>,
    ) -> Result<Stepped<G::Event>, WireError> {
        let Keyframe { frame: last, world } = &mut self.confirmed;
        let (frame, check) = last.decode_next(frame)?;
        let guess = self.guesses.as_mut().and_then(VecDeque::pop_front);
        if guess.as_ref() != Some(&frame) {
            self.guesses = None;
            if goal == Some(frame.tick) {
                self.previous.clone_from(world);
                self.previous_tick = last.tick;
            }
        }
        let mispredicted = guess.is_some() && self.guesses.is_none();
        let events = frame.run_on_client(game, world)?;
        *last = frame;
        let checksum = world.checksum();
        Ok(Stepped { events, checksum, agrees: check == checksum.into(), mispredicted })
    }

    /// Brings the shown world to `goal`, rolling back first if a guess was wrong.
    pub(super) fn show<G: Game>(
        &mut self,
        game: &G,
        goal: Tick,
        own: Option<&Inputs>,
        mut predicted: impl FnMut(Tick, Vec<Emitted<G::Event>>),
    ) -> Result<(), WireError> {
        let guesses = self.guesses.get_or_insert_with(|| {
            self.current.clone_from(&self.confirmed.world);
            self.tick = self.confirmed.frame.tick;
            VecDeque::new()
        });
        while self.tick < goal {
            let frame = guess(game, guesses.back().unwrap_or(&self.confirmed.frame), own)?;
            if frame.tick == goal {
                self.previous.clone_from(&self.current);
                self.previous_tick = self.tick;
            }
            predicted(frame.tick, frame.run_on_client(game, &mut self.current)?);
            self.tick = frame.tick;
            guesses.push_back(frame);
        }
        if self.tick.since(self.previous_tick) > 1 {
            self.previous.clone_from(&self.current);
            self.previous_tick = self.tick;
        }
        Ok(())
    }
}

/// Predicts the frame after `last`: no seat changes, no commands, and the game's guess for each
/// input that is not known. A player whose input was late is expected to be late again.
fn guess<G: Game>(game: &G, last: &Frame, own: Option<&Inputs>) -> Result<Frame, WireError> {
    let tick = last.tick + 1;
    let next = |input: &FrameInput| {
        let player = input.player;
        Ok(match own.filter(|own| own.player == player).and_then(|own| own.get(tick)) {
            Some(bytes) => FrameInput { player, bytes: bytes.clone(), late: false },
            None => FrameInput { player, bytes: input.guess_next(game)?, late: input.late },
        })
    };
    let inputs = last.inputs.iter().map(next).collect::<Result<_, WireError>>()?;
    // Nothing is predicted during a pause, so one that `last` was part of is over.
    let context = StepContext { paused: false, ..last.context.clone() };
    Ok(Frame { tick, inputs, context, ..Frame::default() })
}
