//! What a session needs of a mode. Lockstep and state sync each implement it.

use bytes::Bytes;
use snapshot_core::Changes;
use sync_protocol::wire::{Claim, Progress, ServerMessage, Welcome};
use sync_protocol::{Cause, Game, Reason, Tick};
use web_time::Instant;

use super::clock::Clock;
use super::inputs::{InputReceipt, Inputs};
use super::load::{Loaded, Plan};
use super::output::Results;
use crate::{ClientConfig, Status, View};

/// What a mode has at hand while it brings the view to the present.
pub(super) struct Poll<'a> {
    pub(super) clock: &'a mut Clock,
    /// Nothing for a spectator.
    pub(super) own: Option<&'a Inputs>,
    pub(super) config: &'a ClientConfig,
    /// Whether there is time for more catching up.
    pub(super) in_budget: &'a mut dyn FnMut() -> bool,
}

/// One way to keep a copy of the room's world. It outlasts connections. An error ends the present
/// one.
pub(super) trait Replication<G: Game> {
    /// Whether the present is shown.
    fn is_live(&self) -> bool;

    fn view(&self) -> Option<View<'_>>;

    fn status(&self, own: Option<&Inputs>) -> Status;

    /// The tick from which it could go on without a snapshot.
    fn have(&self) -> Option<Tick>;

    /// The tick to acknowledge, and whether a later frame has overtaken the next.
    fn received(&self) -> (Tick, bool);

    /// The progress to report in a datagram.
    fn take_progress(&mut self) -> Progress;

    /// When the newest state arrived, if the server wants to know.
    fn newest_arrival(&self) -> Option<Instant> {
        None
    }

    /// What is on screen, if the server may rewind to that.
    fn claim(&self) -> Option<Claim> {
        None
    }

    /// Says which of the objects that have appeared and vanished only entered and left the sight.
    fn explain(&mut self, _changes: &mut Changes) {}

    /// A connection begins.
    fn start(
        &mut self,
        welcome: &Welcome,
        is_new_epoch: bool,
        out: &mut Results<G>,
    ) -> Result<(), Reason>;

    /// The connection has ended, and with it any snapshot on its way.
    fn interrupt(&mut self, out: &mut Results<G>);

    fn read_datagram(
        &mut self,
        arrived: Instant,
        bytes: Bytes,
        clock: &mut Clock,
        out: &mut Results<G>,
    ) -> Result<(), Reason>;

    fn read_message(
        &mut self,
        now: Instant,
        message: ServerMessage,
        out: &mut Results<G>,
    ) -> Result<(), Reason>;

    /// This much of a snapshot has arrived.
    fn note_transfer(&mut self, received: u64, total: u64);

    /// A whole snapshot has arrived, and is about to be loaded.
    fn plan_load(&mut self) -> Result<Plan, Reason>;

    /// That snapshot has been loaded.
    fn adopt(&mut self, loaded: Loaded, out: &mut Results<G>) -> Result<(), Reason>;

    /// Brings the view to the present. Returns the tick that is shown, unless it is catching up.
    fn advance(&mut self, poll: Poll<'_>, out: &mut Results<G>) -> Result<Option<Tick>, Reason>;

    /// In place of `advance` while no tick follows those that have arrived: plays them all, without
    /// the clock. With `rewind`, the view gives up any prediction beyond them. Returns whether it is
    /// done.
    fn play_out(
        &mut self,
        poll: Poll<'_>,
        rewind: bool,
        out: &mut Results<G>,
    ) -> Result<bool, Reason>;

    /// How far the player's inputs have come.
    fn input_receipt(&self) -> InputReceipt;
}

pub(super) fn out_of_turn() -> Reason {
    Reason::new(Cause::Violation, "a message out of turn")
}

pub(super) fn unasked_snapshot() -> Reason {
    Reason::new(Cause::Violation, "a snapshot that was not asked for")
}
