//! Apps that check their entities on every frame, and keep a log.

use std::time::{Duration, Instant};

use bevy_app::prelude::*;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_snapshot::prelude::*;
use bevy_state::prelude::*;
use bevy_time::TimeUpdateStrategy;
use bevy_transform::prelude::*;
use snapshot_core::Snapshot;
use sync_client::GameEvent;

use crate::game::{Footprint, Happening, Order, Pad, Rock, Runner, Shot, Yard};

pub const TICK: Duration = Duration::from_millis(50);
pub const TELEPORT: f32 = 50.0;
const PATIENCE: Duration = Duration::from_secs(180);

/// Which object an entity was made for.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub enum Tag {
    Runner(u32),
    Shot(u32),
    Footprint(u64),
    Rock(u64),
}

#[derive(Component, Debug, PartialEq)]
pub struct Health(pub u32);

#[derive(Resource, Default)]
pub struct Log {
    pub states: Vec<SessionState>,
    pub appeared: Vec<(Tag, bool)>,
    pub vanished: Vec<(Tag, bool)>,
    pub events: Vec<GameEvent<Happening>>,
    pub refused: Vec<(Order, String)>,
}

/// The input of the next frame. Its presses last for that frame.
#[derive(Resource, Default)]
struct Keys(Pad);

pub fn app() -> App {
    let mut app = App::new();
    app.add_plugins((bevy_time::TimePlugin, bevy_state::app::StatesPlugin))
        .add_plugins(SnapshotPlugin::new(Yard))
        .mirror_transform(TELEPORT, |it: &Runner| Transform::from_xyz(it.position.x, 0.0, 0.0))
        .mirror_transform(TELEPORT, |it: &Rock| Transform::from_xyz(it.x, 0.0, 0.0))
        .mirror_component(|it: &Rock, _| Health(it.health))
        .init_resource::<Log>()
        .init_resource::<Keys>()
        .add_systems(ReadInput, read_keys)
        .add_systems(Update, (log_messages, check_health))
        .add_observer(|it: On<Appeared>, tags: Query<&Tag>, mut log: ResMut<Log>| {
            log.appeared.push((*tags.get(it.entity).unwrap(), it.is_new));
        })
        .add_observer(|it: On<Vanishing>, tags: Query<&Tag>, mut log: ResMut<Log>| {
            log.vanished.push((*tags.get(it.entity).unwrap(), it.is_destroyed));
        });
    watch(&mut app, |it: &Runner| Tag::Runner(it.player.get()));
    watch(&mut app, |it: &Shot| Tag::Shot(it.player.get()));
    watch(&mut app, |it: &Footprint| Tag::Footprint(it.serial));
    watch(&mut app, |it: &Rock| Tag::Rock(it.serial));
    app
}

/// An app that plays alone on a virtual clock, and has run its first tick.
pub fn solo() -> App {
    let mut app = app();
    app.insert_resource(Session::solo(Yard));
    app.frame(TICK);
    app.frame(TICK);
    app
}

/// Tags each entity once, and then checks that objects and entities always match one to one.
fn watch<T: Snapshot>(app: &mut App, tag: fn(&T) -> Tag) {
    type Mirrored<'w, 's, T> = Query<'w, 's, (&'static Mirror<T>, &'static Tag), Allow<Disabled>>;
    let add = move |added: On<Add, Mirror<T>>,
                    all: Query<&Mirror<T>>,
                    session: Res<Session<Yard>>,
                    mut commands: Commands| {
        let object = session.get(all.get(added.entity).unwrap()).unwrap();
        commands.entity(added.entity).insert(tag(object));
    };
    let forget =
        |it: On<Vanishing>, all: Query<&Mirror<T>>, session: Option<Res<Session<Yard>>>| {
            let found = all.get(it.entity).ok().zip(session.as_ref());
            assert!(found.and_then(|(mirror, session)| session.get(mirror)).is_none());
        };
    let check =
        move |session: Option<Res<Session<Yard>>>, mirrors: Res<Mirrors>, all: Mirrored<T>| {
            let view = session.as_ref().and_then(|session| session.view());
            let objects = Vec::from_iter(view.iter().flat_map(|view| view.iter::<T>()));
            assert_eq!(all.iter().count(), objects.len());
            for (handle, object) in objects {
                let entity = mirrors.entity(handle).unwrap();
                let (mirror, made_for) = all.get(entity).unwrap();
                assert_eq!((mirror.handle(), *made_for), (handle, tag(object.current)));
                assert_eq!(mirrors.object(entity).unwrap().to_bits(), handle.to_bits());
            }
        };
    app.mirror::<T>().add_observer(add).add_observer(forget).add_systems(Update, check);
}

fn check_health(session: If<Res<Session<Yard>>>, rocks: Query<(&Mirror<Rock>, &Health)>) {
    for (mirror, health) in &rocks {
        assert_eq!(health.0, session.get(mirror).unwrap().health);
    }
}

fn read_keys(mut keys: ResMut<Keys>, mut input: ResMut<LocalInput<Yard>>) {
    input.set(keys.0);
    keys.0 = Pad { run: keys.0.run, ..Pad::default() };
}

fn log_messages(
    mut log: ResMut<Log>,
    mut states: MessageReader<StateTransitionEvent<SessionState>>,
    mut events: MessageReader<StepEvent<Yard>>,
    mut refused: MessageReader<CommandRefused<Yard>>,
) {
    log.states.extend(states.read().filter_map(|it| it.exited.and(it.entered)));
    log.events.extend(events.read().map(|it| it.0.clone()));
    log.refused.extend(refused.read().map(|it| (it.command.clone(), it.error.to_string())));
}

pub trait Drive {
    fn app(&mut self) -> &mut App;

    /// Runs a frame of this length on the virtual clock.
    fn frame(&mut self, length: Duration) {
        self.app().insert_resource(TimeUpdateStrategy::ManualDuration(length)).update();
    }

    fn session(&mut self) -> Mut<'_, Session<Yard>> {
        self.app().world_mut().resource_mut()
    }

    fn log(&mut self) -> Mut<'_, Log> {
        self.app().world_mut().resource_mut()
    }

    fn state(&mut self) -> SessionState {
        *self.app().world().resource::<State<SessionState>>().get()
    }

    fn is_playing(&mut self) -> bool {
        self.state() == SessionState::Playing
    }

    fn press(&mut self, pad: Pad) {
        self.app().insert_resource(Keys(pad));
    }

    fn order(&mut self, order: Order) {
        self.app().world_mut().write_message(SendCommand::<Yard>(order));
    }

    fn entity(&mut self, tag: Tag) -> Option<Entity> {
        let world = self.app().world_mut();
        world.query::<(Entity, &Tag)>().iter(world).find(|it| *it.1 == tag).map(|it| it.0)
    }

    /// Where an object is drawn.
    fn x(&mut self, tag: Tag) -> Option<f32> {
        let entity = self.entity(tag)?;
        Some(self.app().world().get::<Transform>(entity)?.translation.x)
    }

    /// How often the local player has jumped in the confirmed world.
    fn jumps(&mut self) -> u32 {
        let session = self.session();
        let mut runners = session.view().unwrap().confirmed.iter::<Runner>();
        runners.find(|it| Some(it.1.player) == session.player()).unwrap().1.jumps
    }

    fn said(&mut self) -> Vec<String> {
        let said = |it: &GameEvent<_>| match &it.event {
            Happening::Said(text) => Some(text.clone()),
            Happening::Fired(_) => None,
        };
        self.log().events.iter().filter_map(said).collect()
    }
}

impl Drive for App {
    fn app(&mut self) -> &mut App {
        self
    }
}

/// Runs frames of all the apps in real time until something holds.
#[track_caller]
pub fn until<const N: usize>(
    mut apps: [&mut App; N],
    mut holds: impl FnMut(&mut [&mut App; N]) -> bool,
) {
    let start = Instant::now();
    loop {
        apps.iter_mut().for_each(|app| app.update());
        if holds(&mut apps) {
            return;
        }
        assert!(start.elapsed() < PATIENCE, "the states are {:?}", apps.map(|it| it.state()));
        std::thread::sleep(Duration::from_millis(20));
    }
}
