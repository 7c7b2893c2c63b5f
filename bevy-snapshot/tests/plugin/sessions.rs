//! Starting, changing and ending sessions.

use std::net::{SocketAddr, UdpSocket};
use std::sync::mpsc::{self, Sender};
use std::thread::{self, ThreadId};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_snapshot::prelude::*;
use sync_client::Status;
use sync_protocol::Cause;

use self::SessionState::{Closed, Connecting, Idle, Loading, Playing};
use crate::apps::{Drive, TICK, Tag, app, solo, until};
use crate::game::{Happening, Order, Pad, Rock, Yard};

pub fn host(certificate: &Certificate) -> Host<Yard> {
    let host =
        Host::new(Yard, certificate.clone(), "yard".parse().unwrap(), "Ada".parse().unwrap());
    host.listen("127.0.0.1:0".parse().unwrap())
}

fn address(app: &mut App) -> SocketAddr {
    app.session().server().unwrap().address()
}

#[test]
fn one_app_plays_alone_hosts_joins_and_watches_the_replay() {
    let (certificate, replays) = (Certificate::generate().unwrap(), tempfile::tempdir().unwrap());
    let mut app = solo();
    let alone = app.entity(Tag::Runner(0)).unwrap();

    let hosted = host(&certificate).server(|it| it.record_replays(replays.path()));
    app.insert_resource(Session::from(hosted)).order(Order::Spawn(1, 5.0));
    app.press(Pad { run: 1, ..Pad::default() });
    until([&mut app], |[app]| {
        app.is_playing() && app.x(Tag::Rock(1)).is_some() && app.x(Tag::Runner(0)) > Some(15.0)
    });
    assert!(app.world().get_entity(alone).is_err());
    assert_eq!(app.log().vanished[0], (Tag::Runner(0), false));

    let mut other = crate::apps::app();
    other.insert_resource(Session::from(host(&certificate)));
    until([&mut app, &mut other], |[_, other]| other.is_playing());
    let config = ClientConfig::player("yard".parse().unwrap(), "Bob".parse().unwrap());
    let client =
        Client::connect(Yard, address(&mut other), Trust::pinned(certificate.der()), config);
    app.insert_resource(Session::from(client.unwrap()));
    until([&mut app, &mut other], |apps| {
        apps.iter_mut().all(|it| it.is_playing() && it.x(Tag::Runner(1)) > Some(3.0))
    });
    assert_eq!(app.entity(Tag::Rock(1)), None);

    let open = || {
        let file = std::fs::read_dir(replays.path()).unwrap().next()?.unwrap().path();
        let mut replay = Replay::open(Yard, file).ok()?;
        replay.seek(replay.last_tick()).unwrap();
        let has_all = replay.world().iter::<crate::game::Runner>().any(|it| it.1.position.x > 5.0);
        replay.seek(replay.first_tick()).unwrap();
        (has_all && replay.world().count::<Rock>() == 0).then_some(replay)
    };
    until([&mut app], |_| open().is_some());
    app.insert_resource(Session::from(open().unwrap()));
    while app.state() != Closed {
        app.frame(TICK);
    }
    assert!(app.x(Tag::Runner(0)) > Some(5.0) && app.x(Tag::Rock(1)) == Some(5.0));
    let first = app.session().replay().unwrap().first_tick();
    app.session().replay_mut().unwrap().seek(first).unwrap();
    app.frame(TICK / 10);
    assert!(
        app.log().vanished.iter().rfind(|it| it.0 == Tag::Rock(1)) == Some(&(Tag::Rock(1), false))
    );

    app.world_mut().remove_resource::<Session<Yard>>();
    app.frame(TICK);
    // A quick join can pass through a state within one frame.
    app.log().states.retain(|state| ![Connecting, Loading].contains(state));
    assert_eq!(app.log().states, [Playing, Playing, Playing, Playing, Closed, Playing, Idle]);
}

#[test]
fn a_mirror_reads_nothing_of_the_next_session() {
    let mut app = solo();
    let mut next = Offline::new(Yard, &"yard".parse().unwrap());
    next.join("Bob".parse().unwrap());
    next.step().unwrap();
    sync_client::Playable::take_changes(&mut next);
    let old = app.entity(Tag::Runner(0)).unwrap();
    let world = app.insert_resource(Session::from(next)).world();
    let (session, mirror) = (world.resource::<Session<Yard>>(), world.get(old).unwrap());
    assert!(session.get::<crate::game::Runner>(mirror).is_none());
    assert!(session.view().unwrap().get(mirror.handle()).is_some());
    app.frame(TICK);
    assert_eq!(app.log().appeared.last(), Some(&(Tag::Runner(0), false)));
}

#[test]
fn a_host_can_follow_another_on_its_port_at_once() {
    let (certificate, mut app) = (Certificate::generate().unwrap(), app());
    app.insert_resource(Session::from(host(&certificate)));
    until([&mut app], |[app]| app.is_playing());
    let port = address(&mut app);
    app.insert_resource(Session::from(host(&certificate).listen(port)));
    until([&mut app], |[app]| app.is_playing() || app.state() == Closed);
    assert_eq!(app.session().status(), Status::Playing);
}

#[test]
fn a_session_that_is_replaced_before_its_first_frame_ends_on_another_thread() {
    struct Witness(Sender<ThreadId>);

    impl Drop for Witness {
        fn drop(&mut self) {
            self.0.send(thread::current().id()).unwrap();
        }
    }

    let ((sender, dropped_on), mut app) = (mpsc::channel(), app());
    let witness = Witness(sender);
    let host = host(&Certificate::generate().unwrap());
    let host = host.server(|it| it.on_finish(move |_| _ = std::hint::black_box(&witness)));
    app.insert_resource(Session::from(host)).insert_resource(Session::solo(Yard));
    assert_ne!(dropped_on.recv().unwrap(), thread::current().id());
}

#[test]
fn a_host_that_cannot_listen_closes_with_the_cause() {
    let (taken, mut app) = (UdpSocket::bind("127.0.0.1:0").unwrap(), app());
    let address = taken.local_addr().unwrap();
    app.insert_resource(Session::from(host(&Certificate::generate().unwrap()).listen(address)));
    app.order(Order::Finish);
    until([&mut app], |[app]| app.state() == Closed && app.log().refused.len() == 1);
    let status = app.session().status().to_string();
    assert!(status.contains("cannot host") && status.contains(&address.to_string()), "{status}");
}

#[test]
fn a_finished_match_tells_its_result_and_keeps_its_entities() {
    #[derive(Resource)]
    struct Result(Happening);

    let mut app = solo();
    app.add_observer(|notice: On<SessionNotice<Yard>>, mut commands: Commands| {
        if let Notice::Finished { result, .. } = &notice.0 {
            commands.insert_resource(Result(result.clone()));
        }
    });
    app.order(Order::Finish);
    (0..2).for_each(|_| app.frame(TICK));
    assert_eq!(app.world().resource::<Result>().0, Happening::Said("the end".into()));
    assert_eq!(app.log().states, [Playing, Closed]);
    assert!(app.entity(Tag::Runner(0)).is_some());
}

#[test]
fn leaving_an_offline_game_closes_it() {
    let mut app = solo();
    let tick = app.session().view().unwrap().tick;
    app.session().leave();
    app.frame(TICK);
    assert_eq!((app.state(), app.session().status()), (Closed, Status::Closed(Cause::Left.into())));
    assert_eq!(app.session().view().unwrap().tick, tick);
}

#[test]
#[should_panic = "add `SnapshotPlugin` after `DefaultPlugins`"]
fn the_plugin_says_what_it_needs() {
    App::new().add_plugins(SnapshotPlugin::new(Yard));
}
