//! Inputs and commands, offline.

use std::time::Duration;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_snapshot::prelude::*;
use bevy_time::{Time, Virtual};

use crate::apps::{Drive, TICK, Tag, app, solo};
use crate::game::{Order, Pad, Yard};

const JUMP: Pad = Pad { run: 0, jumps: 1, fire: false };

#[test]
fn each_press_counts_once_and_a_held_key_on_every_tick_at_any_frame_rate() {
    for frames_per_second in [4, 10, 20, 25, 100, 250] {
        let (mut app, mut presses) = (solo(), 0);
        for frame in 0..frames_per_second {
            let jumps = u8::from(frame % 3 == 0);
            presses += u32::from(jumps);
            app.press(Pad { run: 1, jumps, fire: false });
            app.frame(Duration::from_secs(1) / frames_per_second);
        }
        app.press(Pad::default());
        app.frame(TICK);
        let found = (app.jumps(), app.x(Tag::Runner(0)));
        assert_eq!(found, (presses, Some(20.0)), "at {frames_per_second} frames a second");
    }
}

#[test]
fn a_press_during_a_pause_does_not_fire_after_it() {
    let mut app = solo();
    app.order(Order::Pause(true));
    app.frame(TICK);
    assert!(app.session().is_paused());
    app.press(JUMP);
    app.frame(TICK);
    app.order(Order::Pause(false));
    (0..3).for_each(|_| app.frame(TICK));

    let tick = app.session().view().unwrap().tick;
    app.world_mut().resource_mut::<Time<Virtual>>().pause();
    app.press(JUMP);
    app.frame(TICK);
    assert_eq!(app.session().view().unwrap().tick, tick);
    app.world_mut().resource_mut::<Time<Virtual>>().unpause();
    app.press(JUMP);
    app.frame(TICK);
    assert_eq!(app.jumps(), 1);
}

#[test]
fn an_event_reaches_observers_and_readers_once_when_the_entities_show_it() {
    #[derive(Resource, Default)]
    struct Shots(Vec<usize>);

    let mut app = solo();
    app.init_resource::<Shots>().add_observer(
        |_: On<StepEvent<Yard>>, tags: Query<&Tag>, mut shots: ResMut<Shots>| {
            shots.0.push(tags.iter().filter(|tag| **tag == Tag::Shot(0)).count());
        },
    );
    app.press(Pad { fire: true, ..Pad::default() });
    (0..3).for_each(|_| app.frame(TICK));
    assert_eq!(app.world().resource::<Shots>().0, [1]);
    assert_eq!(Vec::from_iter(app.log().events.iter().map(|it| it.fate)), [Fate::Happened]);
}

#[test]
fn a_command_leaves_in_the_frame_that_writes_it() {
    let mut app = solo();
    let say = |mut orders: MessageWriter<SendCommand<Yard>>| {
        orders.write(SendCommand(Order::Say("hello".into())));
    };
    app.add_systems(Update, say.run_if(run_once)).frame(TICK);
    assert_eq!(app.session().offline_mut().unwrap().step().unwrap().len(), 1);
}

#[test]
fn a_command_that_cannot_be_sent_comes_back_with_the_cause() {
    let mut app = app();
    app.order(Order::Finish);
    app.frame(TICK);
    app.insert_resource(Session::solo(Yard)).order(Order::Say("a".repeat(1 << 20)));
    app.frame(TICK);
    let log = app.log();
    let [(Order::Finish, idle), (Order::Say(_), large)] = &log.refused[..] else { panic!() };
    assert!(idle.ends_with("there is no session") && large.contains("bytes"), "{idle}; {large}");
}

#[test]
fn a_new_session_gets_the_presses_of_its_first_frame_and_no_earlier_ones() {
    let mut app = solo();
    app.press(Pad { jumps: 2, ..Pad::default() });
    app.frame(TICK / 10);
    app.insert_resource(Session::solo(Yard)).press(JUMP);
    (0..3).for_each(|_| app.frame(TICK));
    assert_eq!(app.jumps(), 1);
}

#[test]
fn a_command_goes_to_the_session_for_which_it_was_written() {
    let mut app = solo();
    app.order(Order::Say("old".into()));
    app.insert_resource(Session::solo(Yard)).order(Order::Say("new".into()));
    (0..3).for_each(|_| app.frame(TICK));
    assert_eq!(app.said(), ["new"]);
}
