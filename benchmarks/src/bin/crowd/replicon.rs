//! bevy_replicon, with the hand-written grid to tell it what comes into sight and what leaves.

use std::collections::VecDeque;

use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy_replicon::prelude::*;
use bevy_replicon::server::visibility::client_visibility::ClientVisibility;
use bevy_replicon::server::visibility::filters_mask::FilterBit;
use bevy_replicon::server::visibility::registry::FilterRegistry;
use bevy_replicon::shared::replication::registry::ReplicationRegistry;
use bytes::Bytes;
use cpu_time::ThreadTime;
use serde::{Deserialize, Serialize};

use crate::grid::Grid;
use crate::zone::{Cost, ROUND_TRIP, Replicator, STEP, Unit, Zone, avatar, in_steps};

/// Fields that change together are one component, so that the others are not sent with them.
#[derive(Component, Serialize, Deserialize, PartialEq)]
struct Pose([u32; 2], u16);

#[derive(Component, Serialize, Deserialize, PartialEq)]
struct Health(u16);

#[derive(Component, Serialize, Deserialize)]
struct Looks(u16, u32);

#[derive(Message, Serialize, Deserialize)]
struct Hit([u32; 2], u8);

fn pose(unit: &Unit) -> Pose {
    Pose(unit.position.map(|it| in_steps(it) as u32), in_steps(unit.heading) as u16)
}

struct Client {
    app: App,
    entity: Entity,
    visible: Vec<u32>,
    /// What it has sent on each of the last ticks, by channel.
    upstream: VecDeque<Vec<(usize, Bytes)>>,
}

pub struct Replicon {
    zone: Zone,
    grid: Grid,
    server: App,
    entities: Vec<Entity>,
    clients: Vec<Client>,
    in_sight: FilterBit,
    spare: Vec<u32>,
}

fn app() -> App {
    let shared = RepliconSharedPlugin { auth_method: AuthMethod::None };
    let plugins = RepliconPlugins.set(shared).set(ServerPlugin::new(PostUpdate));
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, StatesPlugin, plugins));
    app.replicate::<Pose>().replicate::<Health>().replicate_once::<Looks>();
    app.add_server_message::<Hit>(Channel::Ordered).finish();
    app
}

impl Replicon {
    pub fn new(size: usize, viewers: usize) -> Self {
        let (zone, mut server) = (Zone::new(size), app());
        server.world_mut().resource_mut::<NextState<ServerState>>().set(ServerState::Running);
        server.update();
        let world = server.world_mut();
        let in_sight = world.resource_scope(|world, mut filters: Mut<FilterRegistry>| {
            world.resource_scope(|world, mut registry: Mut<ReplicationRegistry>| {
                filters.register_scope::<Entity>(world, &mut registry, ScopeLifetime::WhileVisible)
            })
        });
        let bundle =
            |it: &Unit| (Replicated, pose(it), Health(it.health), Looks(it.model, it.outfit));
        let entities = Vec::from_iter(zone.units.iter().map(|it| world.spawn(bundle(it)).id()));
        let client = |_| {
            let mut connection = world.spawn(ConnectedClient { max_size: 1200 });
            let mut visibility = connection.get_mut::<ClientVisibility>().expect("it is required");
            entities.iter().for_each(|&entity| visibility.set(entity, in_sight, false));
            let (mut app, upstream) = (app(), vec![Vec::new(); ROUND_TRIP].into());
            app.world_mut().resource_mut::<NextState<ClientState>>().set(ClientState::Connected);
            app.update();
            Client { app, entity: connection.id(), visible: Vec::new(), upstream }
        };
        let (clients, grid) = ((0..viewers).map(client).collect(), Grid::new(&zone));
        Self { zone, grid, server, entities, clients, in_sight, spare: Vec::new() }
    }

    fn prepare(&mut self, viewer: usize) {
        let Self { zone, grid, server, entities, clients, in_sight, spare } = self;
        let (client, eyes, world) =
            (&mut clients[viewer], &zone.units[avatar(viewer)], server.world_mut());
        for (channel, message) in client.upstream.pop_front().into_iter().flatten() {
            world.resource_mut::<ServerMessages>().insert_received(client.entity, channel, message);
        }
        spare.clear();
        spare.extend(grid.visible(eyes.position, client.visible.iter().copied()));
        let mut visibility =
            world.get_mut::<ClientVisibility>(client.entity).expect("it is required");
        let mut set =
            |unit: u32, is_visible| visibility.set(entities[unit as usize], *in_sight, is_visible);
        let mut before = client.visible.iter().copied().peekable();
        for &unit in &*spare {
            std::iter::from_fn(|| before.next_if(|&it| it < unit)).for_each(|it| set(it, false));
            if before.next_if_eq(&unit).is_none() {
                set(unit, true);
            }
        }
        before.for_each(|unit| set(unit, false));
        std::mem::swap(&mut client.visible, spare);
        for (position, damage) in zone.hits.iter().filter(|hit| eyes.is_near(hit.0)) {
            let message = Hit(position.map(|it| in_steps(it) as u32), *damage);
            let targets = SendTargets::Single(ClientId::Client(client.entity));
            world.write_message(ToClients { targets, message });
        }
    }
}

impl Replicator for Replicon {
    fn tick(&mut self) -> Cost {
        self.zone.step();
        for &index in &self.zone.changed {
            let (unit, world) = (&self.zone.units[index], self.server.world_mut());
            let mut entity = world.entity_mut(self.entities[index]);
            entity.get_mut::<Pose>().expect("it has one").set_if_neq(pose(unit));
            entity.get_mut::<Health>().expect("it has one").set_if_neq(Health(unit.health));
        }
        let start = ThreadTime::now();
        self.grid.update(&self.zone);
        (0..self.clients.len()).for_each(|viewer| self.prepare(viewer));
        self.server.update();
        let mut messages = self.server.world_mut().resource_mut::<ServerMessages>();
        let sent = Vec::from_iter(messages.drain_sent());
        let cost = Cost { time: start.elapsed(), bytes: sent.iter().map(|it| it.2.len()).sum() };

        for Client { app, entity, upstream, .. } in &mut self.clients {
            let mut messages = app.world_mut().resource_mut::<ClientMessages>();
            for (_, channel, message) in sent.iter().filter(|it| it.0 == *entity) {
                messages.insert_received(*channel, message.clone());
            }
            app.update();
            upstream
                .push_back(app.world_mut().resource_mut::<ClientMessages>().drain_sent().collect());
        }
        let world = self.clients[0].app.world_mut();
        let mut poses = world.query::<&Pose>();
        self.zone.assert_seen(poses.iter(world).map(|pose| pose.0.map(|it| it as f32 * STEP)));
        cost
    }
}
