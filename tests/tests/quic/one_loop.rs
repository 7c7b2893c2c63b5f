//! One presentation, which cannot tell a client from an offline game or a replay.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use sync_client::{Notice, Playable, SendError, Status};
use sync_protocol::{Cause, Offline, Replay, Tick};
use sync_server::Certificate;
use tests::game::{Avatar, Ledger, Order, Sound, Taps, totals};
use tests::live::{Guest, Host, PATIENCE, player};
use tests::referee::{Member, Ruling};
use tests::sim::name;

const FRAME: Duration = Duration::from_millis(7);

/// Orders a delivery, finishes the match, and returns the deliveries and the result that it was shown.
fn present(game: &mut dyn Playable<Ledger>, wait: Duration) -> (Vec<Sound>, Option<Tick>) {
    let (started, mut sounds, mut finished) = (Instant::now(), Vec::new(), None);
    let (mut objects, mut blends) = (BTreeSet::new(), 0);
    let _ = game.command(&Order { number: 7, cargo: Vec::new() });
    let end = loop {
        assert!(started.elapsed() < PATIENCE, "{}", game.status());
        let notices = match game.advance(FRAME, &mut |_| [1, 0, 0, 0]) {
            Ok(notices) => notices,
            Err(reason) => break reason,
        };
        for notice in notices {
            match notice {
                Notice::Event(it) if it.event == Sound::Delivery(7) => sounds.push(it.event),
                Notice::Finished { tick, .. } => finished = Some(tick),
                _ => {}
            }
        }
        let changes = game.take_changes();
        objects.extend(changes.spawned.into_iter().chain(changes.changed));
        objects.retain(|object| !changes.despawned.contains(object));
        if let Some(view) = game.view() {
            assert_eq!(totals(view.current).tick, view.tick.get());
            assert_eq!(totals(view.previous).tick, view.previous_tick.get());
            assert_eq!(
                objects.len(),
                view.current.count::<Avatar>() + 1 + view.current.count::<Member>()
            );
            let has_played = view.current.single::<Avatar>().is_some_and(|it| it.distance > 0);
            blends += usize::from(has_played && view.previous_tick < view.tick && view.blend < 1.0);
        }
        if blends == 20 {
            blends += 1;
            let _ = game.command(&Ruling::Finish(9).order(8));
        }
        std::thread::sleep(wait);
    };
    assert_eq!((end.cause(), game.status()), (Cause::Finished, Status::Closed(end.clone())));
    assert_eq!(game.view().map(|view| view.tick), finished);
    (sounds, finished)
}

#[test]
fn a_client_its_replay_and_an_offline_game_show_the_same_match() {
    let (game, folder) =
        (Ledger { reliable: true, ..Ledger::refereed() }, tempfile::tempdir().unwrap());
    let certificate = Certificate::generate().unwrap();
    let host = Host::with(game.clone(), certificate, |it| it.record_replays(folder.path()));
    let mut guest =
        Guest::new(game.clone(), host.server.address(), host.trust.clone(), player("room"));
    let online = present(&mut guest.client, FRAME);
    assert_eq!(online.0, [Sound::Delivery(7)]);
    drop(host);

    let file = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    let mut replay = Replay::open(game.clone(), file).unwrap();
    for _ in 0..2 {
        assert_eq!(present(&mut replay, Duration::ZERO), online);
        replay.seek(replay.first_tick()).unwrap();
    }
    assert_eq!(replay.command(&Ruling::Finish(9).order(0)), Err(SendError::Spectator));

    let mut offline = Offline::new(game, &name("room"));
    offline.join(name("Ada"));
    assert_eq!(present(&mut offline, Duration::ZERO).0, online.0);
}

#[test]
fn an_offline_game_follows_the_time_that_it_is_given_and_the_pace_that_step_sets() {
    let game = Ledger { taps: Some(Taps::Replaced), ..Ledger::refereed() };
    let mut offline = Offline::new(game, &name("room"));
    offline.join(name("Ada"));
    let mut asked_in = |seconds: f64, ruling: Option<Ruling>| {
        if let Some(ruling) = ruling {
            Playable::command(&mut offline, &ruling.order(0)).unwrap();
        }
        let mut asked = 0;
        let mut input = |_| {
            asked += 1;
            [1, 0, 0, 0]
        };
        offline.advance(Duration::from_secs_f64(seconds), &mut input).unwrap();
        asked
    };
    assert_eq!([asked_in(0.5, None), asked_in(0.0, None), asked_in(3600.0, None)], [30, 0, 60]);
    assert_eq!([asked_in(0.5, Some(Ruling::Pause(true))), asked_in(0.5, None)], [1, 0]);
    assert_eq!([asked_in(0.5, Some(Ruling::Pause(false))), asked_in(0.5, None)], [0, 30]);
    assert_eq!([asked_in(0.017, Some(Ruling::Speed(50))), asked_in(1.0, None)], [1, 30]);
    assert_eq!(offline.world().single::<Avatar>().unwrap().distance, 152, "each tap counts once");
}
