//! What a frame costs with 1,000 objects and with 10,000, when 100 of them move on each tick.
//!
//! The apps of a row take turns frame by frame, so that a busy machine slows them alike, and a figure
//! is the median of the frames that showed one new tick.

use std::time::{Duration, Instant};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_math::Vec3;
use bevy_snapshot::prelude::*;
use bevy_time::TimeUpdateStrategy;
use bevy_transform::prelude::*;
use snapshot_core::{Snapshot, World};
use sync_client::Smoother;
use sync_protocol::{Game, Mode, Name, Step, Tick};
use sync_server::RoomConfig;

const CHANGES: usize = 100;
const SIZES: [usize; 2] = [1_000, 10_000];
const TELEPORT: f32 = 10.0;
const WARM_UP: usize = 100;

#[derive(Snapshot)]
struct Unit {
    position: Vec3,
    velocity: Vec3,
    health: u32,
    team: u32,
}

#[derive(Component, PartialEq)]
struct Health(u32);

#[derive(Clone, Copy)]
struct Crowd {
    size: usize,
    movers: Movers,
}

/// They are spread evenly over the pool, so that few share a chunk of memory.
#[derive(Clone, Copy, Debug)]
enum Movers {
    None,
    Same,
    Others,
}

impl Game for Crowd {
    const NAME: &str = "crowd";
    const VERSION: &str = "1";
    type Input = ();
    type Command = ();
    type Event = ();

    fn create(&self, _room: &Name) -> World {
        let mut world = World::new();
        for at in 0..self.size {
            let (position, velocity) = (Vec3::splat(at as f32), Vec3::splat(0.25));
            world.spawn(Unit { position, velocity, health: 100, team: at as u32 % 4 });
        }
        world
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        let stride = self.size / CHANGES;
        let first = match self.movers {
            Movers::None => return,
            Movers::Same => 0,
            Movers::Others => step.tick().get() as usize * 7 % stride,
        };
        for at in (first..self.size).step_by(stride) {
            world.range_mut::<Unit>(at..=at).iter_mut().for_each(|it| it.position += it.velocity);
        }
    }
}

/// What an app without the plugin's transforms does: it asks a smoother for every object.
fn visit_all(
    session: Res<Session<Crowd>>,
    mut all: Query<(&Mirror<Unit>, &mut Transform)>,
    mut smoother: Local<Option<Smoother<Vec3>>>,
) {
    let Some(view) = session.view() else { return };
    let smoother = smoother.get_or_insert_with(|| Smoother::new(TELEPORT));
    for (mirror, mut transform) in &mut all {
        let position = smoother.get(&view, mirror.handle(), |it| it.position).unwrap();
        transform.set_if_neq(Transform::from_translation(position));
    }
}

fn app(crowd: Crowd, mode: Option<Mode>, visits_all: bool) -> Result<App> {
    let mut app = App::new();
    app.add_plugins((bevy_time::TimePlugin, bevy_state::app::StatesPlugin))
        .add_plugins(SnapshotPlugin::new(crowd))
        .mirror_component(|it: &Unit, _| Health(it.health));
    if visits_all {
        app.world_mut().register_required_components::<Mirror<Unit>, Transform>();
        app.add_systems(Update, visit_all);
    } else {
        app.mirror_transform(TELEPORT, |it: &Unit| Transform::from_translation(it.position));
    }
    let Some(mode) = mode else {
        let tick = TimeUpdateStrategy::ManualDuration(Crowd::TICK_RATE.duration(1));
        app.insert_resource(tick).insert_resource(Session::solo(crowd));
        return Ok(app);
    };
    let host = Host::new(crowd, Certificate::generate()?, "crowd".parse()?, "Ada".parse()?);
    // With fewer states than ticks, no frame would show just one.
    let room = RoomConfig::default().mode(mode).send_rate(Crowd::TICK_RATE);
    let host = host.listen("127.0.0.1:0".parse()?).room(room);
    app.insert_resource(Session::from(host));
    Ok(app)
}

fn tick(app: &App) -> Option<Tick> {
    Some(app.world().resource::<Session<Crowd>>().view()?.tick)
}

/// The median frame of each size, in microseconds.
fn measure(movers: Movers, mode: Option<Mode>, visits_all: bool) -> Result<[f64; 2]> {
    let [small, large] = SIZES.map(|size| app(Crowd { size, movers }, mode, visits_all));
    let (mut apps, mut times) = ([small?, large?], [Vec::new(), Vec::new()]);
    let (frames, start) = (WARM_UP + if mode.is_some() { 500 } else { 3000 }, Instant::now());
    for round in 0.. {
        // Whichever goes first after a sleep finds the caches colder.
        for at in [round % 2, 1 - round % 2] {
            let (before, began) = (tick(&apps[at]), Instant::now());
            apps[at].update();
            let time = began.elapsed();
            times[at].extend((tick(&apps[at]) == before.map(|it| it + 1)).then_some(time));
        }
        if times.iter().all(|all| all.len() >= frames) {
            break;
        }
        if mode.is_some() {
            assert!(start.elapsed() < Duration::from_secs(120), "the rooms do not play");
            std::thread::sleep(Crowd::TICK_RATE.duration(1) / 4);
        }
    }
    for (app, size) in apps.iter_mut().zip(SIZES) {
        let mut drawn = app.world_mut().query_filtered::<&Transform, With<Health>>();
        assert_eq!(drawn.iter(app.world()).count(), size);
    }
    Ok(times.map(|mut all| {
        let all = &mut all[WARM_UP..];
        all.select_nth_unstable(all.len() / 2).1.as_secs_f64() * 1e6
    }))
}

fn main() -> Result {
    println!("| Session | Transforms | Movers | 1,000 objects | 10,000 objects | Ratio |");
    println!("|---|---|---|---|---|---|");
    let sessions =
        [("Offline", None), ("Lockstep", Some(Mode::Lockstep)), ("State sync", Some(Mode::State))];
    for (name, mode) in sessions {
        let rows = [(Movers::Same, false), (Movers::Others, false), (Movers::None, false)];
        for (movers, visits_all) in rows.into_iter().chain([(Movers::Same, true)]) {
            // A world at rest gets few states, so no frame would show just one new tick.
            if matches!((mode, movers), (Some(Mode::State), Movers::None)) {
                continue;
            }
            let [small, large] = measure(movers, mode, visits_all)?;
            let (by, ratio) = (if visits_all { "Visiting all" } else { "Plugin" }, large / small);
            println!(
                "| {name} | {by} | {movers:?} | {small:.0} µs | {large:.0} µs | {ratio:.2}× |"
            );
        }
    }
    Ok(())
}
