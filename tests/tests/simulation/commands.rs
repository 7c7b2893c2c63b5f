use sync_client::{Fate, SendError};
use sync_protocol::Cause;
use sync_protocol::limits::MAX_PENDING_COMMANDS;
use tests::game::{Order, Sound, orders};
use tests::sim::{Path, Sim};

fn order(number: u32, bytes: usize) -> Order {
    Order { number, cargo: vec![number as u8; bytes] }
}

#[test]
fn commands_of_every_size_run_once_and_in_order_through_reconnects() {
    let mut sim = Sim::new(1);
    let path = Path { loss: 0.1, duplication: 0.1, ..Path::clean(120) };
    let (sender, other) = (sim.join(path), sim.join(path));
    let sizes = [0, 1, 64 << 10, 300].into_iter().chain(1070..1100).chain([64 << 10; 6]);
    for (number, bytes) in (0..).zip(sizes) {
        sim.bots[sender].session.command(&order(number, bytes)).unwrap();
        sim.run(0.07 * f64::from(number % 5));
        if number % 7 == 6 {
            let now = sim.clock(sender);
            sim.bots[sender].session.disconnect(now, Cause::Closed.into());
        }
    }
    sim.settle();
    sim.run(1.0);
    for bot in [sender, other] {
        let view = sim.bots[bot].session.view().unwrap();
        assert_eq!(orders(view.current, sim.seat(sender)), Vec::from_iter(0..40));
    }
    let deliveries =
        sim.bots[other].events.iter().filter(|e| matches!(e.event, Sound::Delivery(_)));
    assert!(
        deliveries.clone().count() > 30 && deliveries.clone().all(|e| e.fate == Fate::Happened)
    );
}

#[test]
fn a_full_queue_says_so_and_drains_without_a_flood() {
    let mut sim = Sim::new(2);
    let bot = sim.join(Path::clean(100));
    let session = &mut sim.bots[bot].session;
    assert!(matches!(session.command(&order(0, 70_000)), Err(SendError::Encode(_))));
    let taken =
        (0..5000).take_while(|&number| session.command(&order(number, 1500)).is_ok()).count();
    assert_eq!(taken, MAX_PENDING_COMMANDS);
    assert!(matches!(session.command(&order(0, 0)), Err(SendError::Full { .. })));
    sim.settle();
    assert_eq!(orders(sim.room.world(), sim.seat(bot)), Vec::from_iter(0..taken as u32));
    assert_eq!(sim.disconnects(), []);
}

#[test]
fn commands_before_leaving_and_from_the_host_reach_a_spectator() {
    let mut sim = Sim::new(3);
    let setup = sim.spectator(Path::clean(100));
    let (fan, player) = (sim.start(setup), sim.join(Path::clean(100)));
    sim.run(2.0);
    assert_eq!(sim.bots[fan].session.command(&order(0, 0)), Err(SendError::Spectator));
    sim.room.command(&order(1, 0)).unwrap();
    let (now, session) = (sim.clock(player), &mut sim.bots[player].session);
    session.command(&order(2, 0)).unwrap();
    session.leave(now);
    assert_eq!(session.command(&order(3, 0)), Err(SendError::Closed(Cause::Left.into())));
    sim.settle();
    let heard = sim.bots[fan].events.iter().map(|report| report.event);
    let heard: Vec<_> = heard.filter(|sound| matches!(sound, Sound::Delivery(_))).collect();
    assert_eq!(heard, [Sound::Delivery(1), Sound::Delivery(2)]);
}
