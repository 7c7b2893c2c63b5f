use snapshot_core::World;
use sync_protocol::{Offline, OfflineError};
use tests::game::{Ledger, Order, Sound, orders};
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
