//! Hands the host the result of a match.
//!
//! The stored room says whether its result is still owed, and stays awake until it is unloaded. So
//! after a crash it starts again, and hands the result over again.

use sync_protocol::Game;

use super::io::Job;
use super::{HostedRoom, Stage};
use crate::host::settings::MatchResult;
use crate::{RoomEvent, panics};

/// How far a run is with handing over its result.
#[derive(Default, PartialEq)]
pub(super) enum Handover {
    #[default]
    NotBegun,
    Running,
    /// One that has failed is tried again when the room next starts.
    Ended,
}

impl<G: Game> HostedRoom<G> {
    pub(super) fn hand_over_result(&mut self) {
        let Stage::Running(run) = &mut self.stage else { return };
        if run.handover != Handover::NotBegun || !run.room.owes_result() {
            return;
        }
        run.handover = Handover::Running;
        let (tick, result) = (run.room.tick(), panics::catch(|| run.room.result()));
        let (settings, room) = (self.settings.clone(), self.name.clone());
        let deliver = move || {
            let Some(hook) = &settings.on_finish else { return Ok(()) };
            let result = result?.ok_or("another version of the game finished the match")?;
            panics::catch(|| hook(MatchResult { room, tick, result }))
        };
        self.outputs.push_back(self.job(|| Job::Result(deliver())));
    }

    pub(super) fn handle_result_taken(&mut self, outcome: Result<(), String>) {
        let (Stage::Running(run) | Stage::Halted(run, ..)) = &mut self.stage else { return };
        run.handover = Handover::Ended;
        match outcome {
            Ok(()) => run.room.note_result_taken(),
            Err(error) => self.report(RoomEvent::PostSetAside { error }),
        }
    }
}
