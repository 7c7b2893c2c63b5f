use snapshot_core::World;
use sync_protocol::{Cause, Offline, OfflineError, PlayerId, SavedMatch};
use tests::game::{Avatar, Ledger, Order, Sound, orders};
use tests::referee::{Ruling, account, member};
use tests::sim::name;

#[test]
fn an_offline_game_carries_on_from_its_save() {
    let mut original = Offline::new(Ledger::default(), &name("room"));
    let [gone, ada] = ["Bob", "Ada"].map(|player| original.join(name(player)));
    original.step().unwrap();
    original.leave(gone);
    original.step().unwrap();
    let unknown = Err(OfflineError::UnknownPlayer(gone));
    assert_eq!(original.set_input(gone, &[1; 4]), unknown);
    assert_eq!(original.command(Some(gone), &Order { number: 0, cargo: Vec::new() }), unknown);

    let saved = World::from_bytes(&original.world().to_bytes()).unwrap();
    let mut resumed = Offline::resume(Ledger::default(), saved, original.tick(), [ada]);
    for game in [&mut original, &mut resumed] {
        assert_eq!(game.join(name("Cy")).get(), 2);
        game.set_input(ada, &[2, 0, 0, 0]).unwrap();
        game.command(Some(ada), &Order { number: 5, cargo: Vec::new() }).unwrap();
        assert_eq!(game.step().unwrap(), [Sound::Delivery(5)]);
        assert_eq!(orders(game.world(), ada), [5]);
    }
    assert_eq!(resumed.world_mut().checksum(), original.world_mut().checksum());
}

fn refereed(accounts: &[&str]) -> Offline<Ledger> {
    let mut game = Offline::new(Ledger::refereed(), &name("room"));
    accounts.iter().for_each(|id| _ = game.join_as(name(id), account(id)).unwrap());
    game.step().unwrap();
    game
}

fn rule(game: &mut Offline<Ledger>, ruling: Ruling) {
    game.command(None, &ruling.order(0)).unwrap();
    game.step().unwrap();
}

fn reload(game: &Offline<Ledger>) -> Offline<Ledger> {
    let world = World::from_bytes(&game.save().world().to_bytes()).unwrap();
    Offline::from_saved(Ledger::refereed(), SavedMatch::from_world(world).unwrap()).unwrap()
}

fn join(game: &mut Offline<Ledger>, id: &str) -> Result<u32, Cause> {
    game.join_as(name(id), account(id)).map(PlayerId::get).map_err(|reason| reason.cause())
}

#[test]
fn a_saved_match_gives_accounts_their_own_seats_in_any_order() {
    let mut original = refereed(&["ada", "bob"]);
    // `step` has not seen this one, so it is not in the save.
    original.join(name("Cy"));
    let mut resumed = reload(&original);
    assert_eq!(resumed.world_mut().checksum(), original.world_mut().checksum());
    assert_eq!(join(&mut resumed, "bob"), Ok(1));
    resumed.step().unwrap();
    let avatars = resumed.world().iter::<Avatar>().map(|(_, avatar)| avatar.connected);
    assert_eq!((Vec::from_iter(avatars), resumed.tick().get()), (vec![false, true], 2));
    assert_eq!(["dan", "ada"].map(|id| join(&mut resumed, id)), [Ok(3), Ok(0)]);
    resumed.step().unwrap();
    assert_eq!(member(resumed.world(), PlayerId::new(3)).account.as_str(resumed.world()), "dan");
}

#[test]
fn bans_locks_and_kicks_hold_offline_and_through_a_save() {
    let mut game = refereed(&["ada", "bob"]);
    rule(&mut game, Ruling::Lock(true));
    rule(&mut game, Ruling::Ban(PlayerId::new(1)));
    for mut game in [reload(&game), game] {
        let answers = ["ada", "bob", "cy"].map(|id| join(&mut game, id));
        assert_eq!(answers, [Ok(0), Err(Cause::Banned), Err(Cause::Locked)]);
        rule(&mut game, Ruling::Unban(account("bob")));
        assert_eq!(game.world().iter::<Avatar>().count(), 1);
        rule(&mut game, Ruling::Lock(false));
        assert_eq!(join(&mut game, "bob"), Ok(2));
    }
}

#[test]
fn a_paused_game_ticks_only_for_commands_and_a_finished_one_never() {
    let mut game = refereed(&["ada"]);
    rule(&mut game, Ruling::Pause(true));
    game.step().unwrap();
    assert_eq!((game.tick().get(), game.is_paused()), (2, true));
    rule(&mut game, Ruling::Speed(9999));
    rule(&mut game, Ruling::Pause(false));
    game.step().unwrap();
    assert_eq!((game.tick().get(), game.speed().get()), (5, 400));
    assert_eq!(member(game.world(), PlayerId::new(0)).paused_ticks, 2);

    rule(&mut game, Ruling::Finish(7));
    for mut game in [reload(&game), game] {
        game.step().unwrap();
        assert_eq!((game.tick().get(), game.result()), (6, Some(Sound::Delivery(7))));
        assert_eq!(game.command(None, &Ruling::Post.order(0)), Err(OfflineError::Finished));
        assert_eq!(join(&mut game, "ada"), Err(Cause::Finished));
    }
}

#[test]
fn an_offline_game_hands_over_its_posts_once() {
    let mut game = refereed(&[]);
    rule(&mut game, Ruling::Post);
    game.step().unwrap();
    let posts = Vec::from_iter(game.take_posts().into_iter().map(|it| (it.to, it.command.number)));
    assert_eq!(posts, [(None, 1), (Some(name("annex")), 2)]);
    assert!(game.take_posts().is_empty());
}
