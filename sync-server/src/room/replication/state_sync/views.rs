//! What all of a room's views have in common, and the making of a tick's states from them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use bytes::Bytes;
use snapshot_core::replication::{Replica, Secrets, ViewEncoder};
use sync_protocol::wire::ViewKey;
use sync_protocol::{Game, Tick};

use super::client::{Client, Turn};
use super::view::{Source, State, View};
use super::workers::Workers;
use crate::room::simulation::Simulation;

pub(super) struct Views {
    /// With the tick that it is of. Nothing until the first join's job has made it, since that costs the whole world.
    pub(super) replica: Option<(Replica, Tick)>,
    /// A view that is one client's own stays with that client.
    pub(super) shared: BTreeMap<ViewKey, View>,
    pub(super) workers: Workers,
}

/// Brings a replica up to date, which costs what has changed since it last was.
pub(super) fn follow<'a, G: Game>(
    (replica, tick): &'a mut (Replica, Tick),
    room: &'a Simulation<G>,
) -> Source<'a, G> {
    if std::mem::replace(tick, room.tick()) != room.tick() {
        replica.update(&room.world, room.tick().get());
    }
    Source {
        game: &room.game,
        world: &room.world,
        replica,
        tick: room.tick(),
        predicts: room.predicts,
    }
}

/// Whether players must not share views, because each is owed fields that no other may see, or
/// exact floats to predict from.
pub(super) fn owners_differ<G: Game>(room: &Simulation<G>) -> bool {
    let Secrets { owner_only, owner, .. } = Secrets::in_world(&room.world);
    owner_only.is_some() || room.predicts && owner.is_some()
}

impl Views {
    pub(super) fn new(threads: usize) -> Self {
        Self { replica: None, shared: BTreeMap::new(), workers: Workers::new(threads) }
    }

    /// Gives each of these clients the state of the present tick.
    pub(super) fn send<G: Game>(
        &mut self,
        now: Instant,
        room: &Simulation<G>,
        due: Vec<(&mut Client, Turn)>,
    ) {
        let Some(replica) = self.replica.as_mut().filter(|_| !due.is_empty()) else { return };
        let (source, owners_differ) = (follow(replica, room), owners_differ(room));

        // A sight cannot leave its thread, so a client's own view is served where it is first asked for.
        let mut due = Vec::from_iter(due.into_iter().map(|(client, turn)| (client, turn, None)));
        self.workers.for_each(&mut due, |encoder, (client, turn, shared)| {
            let mut sight = source.game.sight(source.world, client.viewer.player);
            *shared = client.shared_view(&sight, owners_differ);
            let view = client.own_view.take();
            if shared.is_none() {
                let mut view = view.unwrap_or_else(|| View::new(None, client.viewer.player));
                let state = view.capture(&source, &mut sight, encoder, client.budget(now, *turn));
                client.send_state(now, *turn, &view, &state, |base| delta(encoder, base, &state));
                view.forget_notes_through(client.acknowledged().unwrap_or(state.tick));
                client.own_view = Some(view);
            }
        });

        let mut members = BTreeMap::<ViewKey, Vec<_>>::new();
        for (client, turn, shared) in due {
            if let Some(key) = shared {
                self.shared.entry(key).or_insert_with(|| View::new(shared, None));
                members.entry(key).or_default().push((client, turn));
            }
        }
        let teams =
            self.shared.iter_mut().filter_map(|(key, view)| Some((view, members.remove(key)?)));
        self.workers.for_each(&mut Vec::from_iter(teams), |encoder, (view, members)| {
            let mut sight = source.game.sight(source.world, members[0].0.viewer.player);
            let (state, mut deltas) =
                (view.capture(&source, &mut sight, encoder, None), BTreeMap::new());
            for (client, turn) in members {
                client.send_state(now, *turn, view, &state, |base| match base.shared {
                    Some(key) => {
                        let encode = || delta(encoder, base, &state);
                        deltas.entry((key, base.tick)).or_insert_with(encode).clone()
                    }
                    None => delta(encoder, base, &state),
                });
            }
        });
    }

    /// Drops all other shared views.
    pub(super) fn retain(&mut self, needed: impl Iterator<Item = ViewKey>) {
        let needed = BTreeSet::from_iter(needed);
        self.shared.retain(|key, _| needed.contains(key));
    }

    /// The bytes of all views and states, given each client's own view and the states that it holds.
    pub(super) fn measure<'a>(
        &'a self,
        clients: impl Iterator<Item = (Option<&'a View>, Vec<&'a State>)>,
    ) -> u64 {
        let (mut bytes, mut shared) = (0, BTreeMap::<ViewKey, Vec<&State>>::new());
        for (view, mut states) in clients {
            states.retain(|&it| {
                it.shared.map(|key| shared.entry(key).or_default().push(it)).is_none()
            });
            bytes += memory(view, states);
        }
        for (key, states) in shared {
            bytes += memory(self.shared.get(&key), states);
        }
        bytes as u64
    }
}

/// Each state counts for what it does not share with the next.
fn memory<'a>(view: Option<&'a View>, mut states: Vec<&'a State>) -> usize {
    states.extend(view.and_then(View::latest));
    states.sort_unstable_by_key(|state| state.tick);
    states.dedup_by_key(|state| state.tick);
    let older = states.windows(2).map(|pair| pair[0].contents.memory_beyond(&pair[1].contents));
    view.map_or(0, View::memory) + older.sum::<usize>()
}

fn delta(encoder: &mut ViewEncoder, baseline: &State, state: &State) -> Bytes {
    encoder.encode(&baseline.contents, &state.contents).into()
}
