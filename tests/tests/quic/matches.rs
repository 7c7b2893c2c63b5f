//! The host's side of a match: its hooks, its endings and its saves.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::Duration;

use sync_client::{ClientConfig, Notice};
use sync_protocol::{Cause, Mode, Offline, PlayerId, Reason, Replay, SavedMatch, Speed};
use sync_server::{Certificate, JoinRequest, RequestError, RoomConfig, ServerBuilder, Store};
use tests::bank::Bank;
use tests::game::{Ledger, Order, Sound, orders};
use tests::live::{Guest, Host, PATIENCE, player, poll_until};
use tests::referee::{Ruling, account, member};
use tests::sim::{MODES, PASSWORD, name};

fn game() -> Ledger {
    Ledger { reliable: true, ..Ledger::refereed() }
}

async fn check(request: JoinRequest) -> Result<JoinRequest, Reason> {
    tokio::time::sleep(Duration::from_millis(5)).await;
    match str::from_utf8(request.credentials()).unwrap().strip_suffix(PASSWORD) {
        Some("panic") => panic!("this hook was told to panic"),
        Some("expired") => Err(Reason::new(Cause::Unavailable, "get a new ticket")),
        Some(id) => Ok(request.clone().with_account(account(id)).with_name(name("Verified"))),
        None => Err(Reason::new(Cause::Denied, "wrong password")),
    }
}

fn host(mode: Mode, adjust: impl FnOnce(ServerBuilder<Ledger>) -> ServerBuilder<Ledger>) -> Host {
    Host::with(game(), Certificate::generate().unwrap(), |builder| {
        adjust(builder.rooms(RoomConfig::default().mode(mode)).authenticate(check))
    })
}

fn connect(host: &Host, config: ClientConfig, id: &str) -> Guest {
    let config = config.credentials(format!("{id}{PASSWORD}"));
    Guest::new(game(), host.server.address(), host.trust.clone(), config)
}

fn log_in(host: &Host, id: &str) -> Guest {
    let mut guest = connect(host, player("room"), id);
    poll_until([&mut guest], |[it]| it.is_playing() || it.closed.is_some());
    guest
}

fn rule(guest: &mut Guest, ruling: Ruling, number: u32) {
    guest.client.command(&ruling.order(number)).unwrap();
    let player = guest.client.player().unwrap();
    poll_until([guest], |[it]| {
        orders(it.client.view().unwrap().confirmed, player).contains(&number)
    });
}

fn result(guest: &Guest) -> Option<Sound> {
    guest.notices.iter().find_map(|notice| match *notice {
        Notice::Finished { result, .. } => Some(result),
        _ => None,
    })
}

#[test]
fn the_hook_says_who_a_client_is_before_admit_sees_it() {
    let host = host(Mode::Lockstep, |builder| {
        builder.admit(|it| (it.account() != Some(&account("eve"))).then_some(()).ok_or("no".into()))
    });
    let wrong = Guest::new(game(), host.server.address(), host.trust.clone(), player("room"));
    assert_eq!(wrong.end().detail(), "wrong password");
    assert_eq!(log_in(&host, "eve").end().detail(), "no");
    assert_eq!(log_in(&host, "panic").end().detail(), "the join hook failed");

    let mut ada = connect(&host, player("room"), "expired");
    poll_until([&mut ada], |[it]| matches!(it.notices[..], [Notice::Reconnecting { .. }, ..]));
    ada.client.set_credentials(format!("ada{PASSWORD}"));
    poll_until([&mut ada], |[it]| it.is_playing());
    let elsewhere = log_in(&host, "ada");
    assert_eq!(
        (elsewhere.client.player(), ada.end().cause()),
        (Some(PlayerId::new(0)), Cause::Replaced)
    );
    let seats = host.server.handle().players(&name("room")).wait().unwrap();
    assert_eq!((seats.len(), &seats[0].name), (1, &name("Verified")));
}

#[test]
fn a_room_that_is_deleted_as_it_posts_is_played_out() {
    for mode in MODES {
        let (posted, post) = mpsc::channel();
        let host = host(mode, |builder| builder.receive(move |it| _ = posted.send(it.room)));
        let handle = host.server.handle();
        let (mut ada, mut bob) = (log_in(&host, "ada"), log_in(&host, "bob"));
        let mut fan = connect(&host, ClientConfig::spectator(name("room"), name("fan")), "cy");
        poll_until([&mut ada, &mut bob, &mut fan], |[.., fan]| fan.is_playing());
        let deleting = handle.clone();
        let deleted = std::thread::spawn(move || deleting.delete(&post.recv().unwrap()).wait());
        ada.client.command(&Ruling::Post.order(77)).unwrap();
        poll_until([&mut ada, &mut bob, &mut fan], |all| all.iter().all(|it| it.closed.is_some()));
        assert_eq!(deleted.join().unwrap(), Ok(()));
        let last = [&ada, &bob, &fan].map(Guest::tick).into_iter().max().unwrap();
        for guest in [ada, bob, fan] {
            assert!(guest.events.contains(&Sound::Delivery(77)), "{mode}");
            assert_eq!(
                (guest.client.view().unwrap().tick, guest.end().cause()),
                (last, Cause::RoomClosed)
            );
        }
    }
}

#[test]
fn a_spectator_who_reconnects_creates_no_room() {
    let certificate = tempfile::tempdir().unwrap();
    let start = |address| {
        let certificate = Certificate::load_or_create(certificate.path()).unwrap();
        Host::with(Ledger::default(), certificate, |builder| builder.listen(address))
    };
    let first = start("127.0.0.1:0".parse().unwrap());
    let mut fan = first.join(ClientConfig::spectator(name("room"), name("fan")));
    poll_until([&mut fan], |[it]| it.is_playing());
    let address = first.server.address();
    drop(first);
    let second = start(address);
    assert_eq!(fan.end().to_string(), "the room has stopped: it is gone");
    assert_eq!(second.server.handle().rooms().wait(), Ok(Vec::new()));
}

#[test]
fn the_host_and_every_player_get_the_result_even_from_a_later_server() {
    for mode in MODES {
        let (folder, (finished, results)) = (tempfile::tempdir().unwrap(), mpsc::channel());
        let start = || {
            let (store, finished) = (Store::sqlite(folder.path().join("rooms")), finished.clone());
            host(mode, |builder| builder.store(store).on_finish(move |it| _ = finished.send(it)))
        };
        let first = start();
        let (mut ada, mut bob) = (log_in(&first, "ada"), log_in(&first, "bob"));
        ada.client.command(&Ruling::Finish(5).order(77)).unwrap();
        poll_until([&mut ada, &mut bob], |all| all.iter().all(|it| it.closed.is_some()));
        let told = results.recv_timeout(PATIENCE).unwrap();
        assert_eq!((told.room, told.result), (name("room"), Sound::Delivery(5)));
        assert_eq!(bob.client.view().unwrap().tick, told.tick);
        drop(first);

        let late = log_in(&start(), "bob");
        for guest in [ada, bob, late] {
            assert_eq!(result(&guest), Some(Sound::Delivery(5)));
            assert_eq!(guest.end().cause(), Cause::Finished);
        }
    }
}

#[test]
fn a_hook_loads_the_match_that_a_room_starts_from() {
    let mut solo = Offline::new(game(), &name("room"));
    let seats = ["ada", "bob"].map(|id| solo.join_as(name(id), account(id)).unwrap());
    solo.command(Some(seats[1]), &Order { number: 9, cargo: Vec::new() }).unwrap();
    solo.step().unwrap();
    let (saved, calls) = (solo.save(), AtomicU32::new(0));
    let host = host(Mode::Lockstep, |builder| {
        builder.load_room(move |room| {
            let (saved, call) = (saved.clone(), calls.fetch_add(1, Relaxed));
            async move {
                tokio::time::sleep(Duration::from_millis(5)).await;
                match (room.as_str(), call) {
                    (_, 0) => panic!("this hook was told to panic"),
                    ("room", _) => Ok(Some(saved)),
                    ("new", _) => Ok(None),
                    _ => Err(Reason::new(Cause::Denied, "no such campaign")),
                }
            }
        })
    });
    let bob = log_in(&host, "bob");
    assert!(matches!(bob.notices[0], Notice::Reconnecting { .. }));
    assert_eq!(bob.client.player(), Some(seats[1]));
    assert_eq!(orders(bob.client.view().unwrap().confirmed, seats[1]), [9]);
    assert_eq!(connect(&host, player("other"), "cy").end().detail(), "no such campaign");
    poll_until([&mut connect(&host, player("new"), "cy")], |[it]| it.is_playing());
    let rooms = host.server.handle().rooms().wait().unwrap();
    assert_eq!(Vec::from_iter(rooms.iter().map(|it| it.name.as_str())), ["new", "room"]);
}

#[test]
fn a_match_that_cannot_be_resumed_leaves_no_room_and_a_rooms_own_pace_is_its_own() {
    let still = RoomConfig::default().still_when_empty(true);
    let host = host(Mode::Lockstep, |builder| builder.rooms(still));
    let (handle, room) = (host.server.handle(), name("room"));
    let foreign = Offline::new(Bank, &room).save();
    let refusal = handle.resume(&room, RoomConfig::default(), foreign).wait().unwrap_err();
    assert_eq!(
        refusal.to_string(),
        r#"the match cannot be resumed: the match is of another game, "bank""#
    );

    let own = || Offline::new(game(), &room).save();
    assert_eq!(handle.resume(&room, RoomConfig::default(), own()).wait(), Ok(()));
    assert_eq!(
        handle.resume(&room, RoomConfig::default(), own()).wait(),
        Err(RequestError::Exists)
    );
    let started = std::time::Instant::now();
    while handle.save(&room).wait().unwrap().tick().get() < 3 {
        assert!(started.elapsed() < PATIENCE, "it has the server's `still_when_empty`");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Plays a match that uses all that the formats of this release add, and leaves it paused.
fn record_into(folder: &std::path::Path) {
    let store = Store::sqlite(folder.join("rooms.sqlite"));
    let host = host(Mode::Lockstep, |it| it.store(store).record_replays(folder.join("replays")));
    let (mut ada, mut bob) = (log_in(&host, "ada"), log_in(&host, "bob"));
    let eve = log_in(&host, "eve").client.player().unwrap();
    for (number, ruling) in
        (1..).zip([Ruling::Ban(eve), Ruling::Lock(true), Ruling::Speed(150), Ruling::Pause(true)])
    {
        rule(&mut ada, ruling, number);
    }
    rule(&mut bob, Ruling::Lock(true), 5);
    host.server
        .handle()
        .save(&name("room"))
        .wait()
        .unwrap()
        .save(folder.join("match.snap"))
        .unwrap();
    drop((ada, bob, host));
    let replay = fs::read_dir(folder.join("replays")).unwrap().next().unwrap().unwrap();
    fs::rename(replay.path(), folder.join("match.replay")).unwrap();
    fs::remove_dir(folder.join("replays")).unwrap();
}

fn assert_is_the_recorded_match(folder: &std::path::Path) {
    let mut replay = Replay::open(game(), folder.join("match.replay")).unwrap();
    replay.verify().unwrap();
    let bob = member(replay.world(), PlayerId::new(1));
    assert!(bob.account.as_str(replay.world()) == "bob" && bob.paused_ticks > 0);

    let saved = SavedMatch::load(folder.join("match.snap")).unwrap();
    replay.seek(saved.tick()).unwrap();
    let mut solo = Offline::from_saved(game(), saved).unwrap();
    assert_eq!(solo.world_mut().checksum(), replay.checksum());
    assert_eq!((solo.is_paused(), solo.speed()), (true, Speed::percent(150)));
    let offline = ["bob", "eve", "cy"].map(|id| solo.join_as(name(id), account(id)));

    let copy = tempfile::tempdir().unwrap();
    fs::copy(folder.join("rooms.sqlite"), copy.path().join("rooms")).unwrap();
    let host = host(Mode::Lockstep, |it| it.store(Store::sqlite(copy.path().join("rooms"))));
    let online = ["bob", "eve", "cy"].map(|id| log_in(&host, id));
    assert!(online[0].client.is_paused());
    let online = online.map(|it| it.closed.map_or_else(|| Ok(it.client.player().unwrap()), Err));
    let expected = [Ok(PlayerId::new(1)), Err(Cause::Banned.into()), Err(Cause::Locked.into())];
    assert_eq!((&online, &offline), (&expected, &expected));
}

fn fixture() -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "fixtures", "match-1"].iter().collect()
}

#[test]
fn a_replay_a_save_and_a_store_all_hold_the_match_and_no_credentials() {
    let folder = tempfile::tempdir().unwrap();
    record_into(folder.path());
    assert_is_the_recorded_match(folder.path());
    for file in ["match.replay", "rooms.sqlite"] {
        let bytes = fs::read(folder.path().join(file)).unwrap();
        let has = |text: &str| bytes.windows(text.len()).any(|it| it == text.as_bytes());
        assert!(has("bob") && !has(PASSWORD), "{file}");
    }
}

#[test]
fn the_fixtures_of_replay_2_store_2_and_match_1_still_open() {
    assert_is_the_recorded_match(&fixture());
}

#[test]
#[ignore = "records the fixtures of a new version, and overwrites none"]
fn record() {
    fs::create_dir(fixture()).unwrap();
    record_into(&fixture());
}
