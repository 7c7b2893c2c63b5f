//! What a player who predicts has yet to be told about their inputs.

use sync_protocol::limits::MAX_RECEIPT_SPAWNS;
use sync_protocol::wire::{Receipt, SpawnReceipt};
use sync_protocol::{Game, PlayerId, Tick};

use super::view::View;
use crate::room::simulation::Simulation;

pub(super) struct Receipts {
    player: PlayerId,
    next: Receipt,
    /// The spawns since the last state.
    new: Vec<SpawnReceipt>,
}

impl Receipts {
    pub(super) fn new(player: PlayerId) -> Self {
        Self { player, next: Receipt::default(), new: Vec::new() }
    }

    /// Notes the tick that has just run.
    pub(super) fn note_tick<G: Game>(&mut self, room: &Simulation<G>) {
        let (tick, spawns) = (room.tick(), &mut self.new);
        let [first, newest] = room.inputs_used.get(&self.player).copied().unwrap_or([tick; 2]);
        self.next.used = newest;
        for spawn in room.spawns.iter().filter(|spawn| spawn.player == self.player) {
            spawns.push(SpawnReceipt {
                ticks: [first, tick],
                order: spawn.order,
                object: spawn.object,
            });
        }
        spawns.drain(..spawns.len().saturating_sub(MAX_RECEIPT_SPAWNS));
    }

    pub(super) fn note_event_message(&mut self) {
        self.next.event_messages += 1;
    }

    /// What goes before the delta from `baseline` to the present `tick`. It names no object that
    /// was missing from the first state after its spawn, since that may be a secret.
    pub(super) fn encode(&mut self, [baseline, tick]: [Tick; 2], view: &View) -> Vec<u8> {
        let spawns = &mut self.next.spawns;
        spawns.retain(|spawn| spawn.ticks[1] > baseline);
        spawns.extend(self.new.drain(..).filter(|spawn| view.contains(spawn.object)));
        spawns.drain(..spawns.len().saturating_sub(MAX_RECEIPT_SPAWNS));
        self.next.encode(tick)
    }
}
