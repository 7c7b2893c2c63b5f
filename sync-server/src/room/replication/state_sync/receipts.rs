//! What a player who predicts has yet to be told about their inputs.

use sync_protocol::limits::MAX_RECEIPT_SPAWNS;
use sync_protocol::wire::{Receipt, SpawnReceipt};
use sync_protocol::{Game, PlayerId, Tick};

use crate::room::simulation::Simulation;

pub(super) struct Receipts {
    player: PlayerId,
    next: Receipt,
}

impl Receipts {
    pub(super) fn new(player: PlayerId) -> Self {
        Self { player, next: Receipt::default() }
    }

    /// Notes the tick that has just run.
    pub(super) fn note_tick<G: Game>(&mut self, room: &Simulation<G>) {
        let (tick, spawns) = (room.tick(), &mut self.next.spawns);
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

    /// What goes before the delta from `baseline` to the present `tick`.
    pub(super) fn encode(&mut self, [baseline, tick]: [Tick; 2]) -> Vec<u8> {
        self.next.spawns.retain(|spawn| spawn.ticks[1] > baseline);
        self.next.encode(tick)
    }
}
