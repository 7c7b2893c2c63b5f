//! Entities, components and transforms, offline.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bevy_app::prelude::*;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_snapshot::prelude::*;
use bevy_transform::prelude::*;

use crate::apps::{Drive, Health, TELEPORT, TICK, Tag, app, solo};
use crate::game::{Body, Order, Pad, Rock, Yard};

fn with_rocks(mut app: App, count: u64) -> App {
    (0..count).for_each(|serial| app.order(Order::Spawn(serial, 0.0)));
    (0..3).for_each(|_| app.frame(TICK));
    app
}

#[test]
fn an_entity_lives_as_long_as_its_object_and_is_whole_when_its_mirror_is_added() {
    #[derive(Resource, Debug, PartialEq)]
    struct Seen(f32, u32);

    let mut app = solo();
    app.add_observer(
        |it: On<Add, Mirror<Rock>>, all: Query<(&Transform, &Health)>, mut commands: Commands| {
            let (transform, health) = all.get(it.entity).unwrap();
            commands.insert_resource(Seen(transform.translation.x, health.0));
        },
    );
    app.order(Order::Spawn(7, 30.0));
    app.frame(TICK);
    assert_eq!(app.world().resource::<Seen>(), &Seen(30.0, 1000));
    assert_eq!(app.log().appeared, [(Tag::Runner(0), true), (Tag::Rock(7), true)]);
    assert_eq!(app.world_mut().query::<&Mirrored>().iter(app.world()).count(), 2);

    let rock = app.entity(Tag::Rock(7)).unwrap();
    app.order(Order::Remove(7));
    app.order(Order::Spawn(8, 0.0));
    app.frame(TICK);
    assert_eq!(app.log().vanished, [(Tag::Rock(7), true)]);
    assert!(app.world().get_entity(rock).is_err());
    assert_eq!(app.world().resource::<Mirrors>().object(rock), None);
}

#[test]
fn change_detection_names_just_what_has_changed() {
    #[derive(Resource, Default)]
    struct Found([Vec<Tag>; 3]);

    fn find<C: Component, const AT: usize>(all: Query<&Tag, Changed<C>>, mut found: ResMut<Found>) {
        found.0[AT] = all.iter().copied().collect();
    }

    let mut app = solo();
    let systems = (find::<Mirror<Rock>, 0>, find::<Health, 1>, find::<Transform, 2>);
    app.init_resource::<Found>().add_systems(Update, systems);
    let mut app = with_rocks(app, 5);
    let mut after = |order: Option<Order>| {
        order.into_iter().for_each(|order| app.order(order));
        app.frame(TICK);
        app.world().resource::<Found>().0.clone()
    };
    let (rock, none) = (|serial| vec![Tag::Rock(serial)], Vec::new);
    assert_eq!(after(None), [none(), none(), none()]);
    assert_eq!(after(Some(Order::Hit(1))), [rock(1), rock(1), none()]);
    assert_eq!(after(Some(Order::Mark(2))), [rock(2), none(), none()]);
    assert_eq!(after(Some(Order::Move(3, 0.0))), [none(), none(), none()]);
    // The frame is at the start of the tick's blend, and the next is past its end.
    assert_eq!(after(Some(Order::Move(4, 9.0))), [rock(4), none(), none()]);
    assert_eq!(after(None), [none(), none(), rock(4)]);
    assert_eq!(after(None), [none(), none(), none()]);
}

#[test]
fn objects_at_rest_are_not_read() {
    #[derive(Component, PartialEq)]
    struct Marks(usize);

    let (mut app, reads) = (app(), Arc::new(AtomicUsize::new(0)));
    let [first, second] = [reads.clone(), reads.clone()];
    app.insert_resource(Session::solo(Yard))
        .mirror_transform(TELEPORT, move |it: &Rock| {
            first.fetch_add(1, Ordering::Relaxed);
            Transform::from_xyz(it.x, 0.0, 0.0)
        })
        .mirror_component(move |it: &Rock, world| {
            second.fetch_add(1, Ordering::Relaxed);
            Marks(it.marks.len(world))
        });
    let mut app = with_rocks(app, 100);
    assert!(reads.swap(0, Ordering::Relaxed) >= 200);
    app.order(Order::Move(3, 9.0));
    app.order(Order::Mark(3));
    (0..3).for_each(|_| app.frame(TICK));
    assert!((1..10).contains(&reads.swap(0, Ordering::Relaxed)));
    (0..3).for_each(|_| app.frame(TICK));
    assert_eq!(reads.load(Ordering::Relaxed), 0);
    let rock = app.entity(Tag::Rock(3)).unwrap();
    assert_eq!(app.world().get::<Marks>(rock).unwrap().0, 1);
}

#[test]
fn a_transform_moves_evenly_between_ticks_and_jumps_a_teleport() {
    let mut app = with_rocks(solo(), 1);
    app.press(Pad { run: 5, ..Pad::default() });
    app.order(Order::Move(0, TELEPORT + 1.0));
    app.frame(TICK);
    for frame in 1..=12 {
        app.frame(TICK / 5);
        let x = app.x(Tag::Runner(0)).unwrap();
        assert!((x - frame as f32).abs() < 1e-3, "frame {frame} is at {x}");
        assert_eq!(app.x(Tag::Rock(0)), Some(TELEPORT + 1.0));
    }
}

#[test]
fn a_type_and_its_interface_share_an_entity() {
    let mut app = solo();
    app.mirror::<dyn Body>().order(Order::Spawn(0, 4.0));
    app.frame(TICK);
    let (rock, world) = (app.entity(Tag::Rock(0)).unwrap(), app.world());
    let body = world.get::<Mirror<dyn Body>>(rock).unwrap();
    assert_eq!(world.resource::<Session<Yard>>().get(body).unwrap().x(), 4.0);
}

#[test]
fn an_object_whose_entity_went_with_its_parent_gets_another() {
    let mut app = with_rocks(solo(), 2);
    let [parent, child] = [0, 1].map(|serial| app.entity(Tag::Rock(serial)).unwrap());
    app.order(Order::Move(1, 99.0));
    app.frame(TICK);
    app.world_mut().entity_mut(parent).add_child(child);
    app.world_mut().despawn(parent);
    app.order(Order::Remove(0));
    app.order(Order::Hit(1));
    app.frame(TICK);
    let again = app.entity(Tag::Rock(1)).unwrap();
    assert_eq!(app.x(Tag::Rock(1)), Some(99.0));
    assert_eq!(app.world().get(again), Some(&Health(999)));
    assert_eq!(app.log().appeared.last(), Some(&(Tag::Rock(1), false)));
}

#[test]
fn a_disabled_entity_is_kept_up_to_date() {
    let mut app = with_rocks(solo(), 1);
    let rock = app.entity(Tag::Rock(0)).unwrap();
    app.world_mut().entity_mut(rock).insert(Disabled);
    app.order(Order::Move(0, 9.0));
    (0..2).for_each(|_| app.frame(TICK));
    app.world_mut().entity_mut(rock).remove::<Disabled>();
    assert_eq!(app.x(Tag::Rock(0)), Some(9.0));
}

#[test]
fn a_mirrored_descendant_lives_as_long_as_its_own_object() {
    let mut app = with_rocks(solo(), 3);
    let [parent, child, grandchild] = [0, 1, 2].map(|it| app.entity(Tag::Rock(it)).unwrap());
    let hand = app.world_mut().spawn(ChildOf(parent)).add_child(child).id();
    app.world_mut().entity_mut(child).add_child(grandchild);
    app.order(Order::Remove(0));
    app.frame(TICK);
    assert!(app.world().get_entity(hand).is_err());
    assert_eq!(app.entity(Tag::Rock(1)), Some(child));
    assert_eq!(app.world().get(grandchild), Some(&ChildOf(child)));

    app.order(Order::Remove(1));
    app.order(Order::Remove(2));
    app.frame(TICK);
    assert_eq!(app.log().vanished, [0, 1, 2].map(|it| (Tag::Rock(it), true)));
}

#[test]
fn nothing_more_appears_of_a_session_that_an_observer_has_ended() {
    for is_replaced in [false, true] {
        let mut app = with_rocks(solo(), 1);
        let rock = app.entity(Tag::Rock(0)).unwrap();
        app.world_mut().entity_mut(rock).observe(
            move |_: On<Vanishing>, mut commands: Commands| match is_replaced {
                true => commands.insert_resource(Session::solo(Yard)),
                false => commands.remove_resource::<Session<Yard>>(),
            },
        );
        app.add_observer(|_: On<Insert, Health>| panic!("a component was written"));
        app.order(Order::Remove(0));
        app.order(Order::Spawn(1, 0.0));
        // The checks in `Update` would find the entities of a session that has just ended.
        let update = app.world_mut().resource_mut::<Schedules>().remove(Update).unwrap();
        app.frame(TICK);
        app.add_schedule(update).frame(TICK);
        assert_eq!(app.log().vanished, [(Tag::Rock(0), true), (Tag::Runner(0), false)]);
        assert!(app.log().appeared.iter().all(|it| it.0 != Tag::Rock(1)));
        let entities = app.world_mut().query::<&Mirrored>().iter(app.world()).count();
        assert_eq!(entities, usize::from(is_replaced));
    }
}
