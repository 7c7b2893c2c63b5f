//! Every kind of trouble at once, drawn from a seed. `SEEDS=n` runs more of them.

use sync_protocol::Cause;
use tests::game::{Order, orders};
use tests::sim::{Path, Sim, seconds};

fn start_anyone(sim: &mut Sim) {
    let path = Path::rough(&mut sim.random);
    let mut setup = if sim.random.chance(0.2) { sim.spectator(path) } else { sim.player(path) };
    let random = &mut sim.random;
    setup.config = (setup.config.input_delay(random.below(8) as u8))
        .max_prediction([0, 3, 12, 30][random.below(4) as usize]);
    setup.frame_time = seconds(1.0 / [20.0, 60.0, 144.0][random.below(3) as usize]);
    setup.clock_speed = 0.99 + random.fraction() * 0.02;
    setup.hold = 1 + random.below(20);
    if random.chance(0.2) {
        let tick = sim.room.tick().get() + random.below(600);
        setup.game.glitch = tick..tick + 1 + random.below(100);
    }
    sim.start(setup);
}

fn play(seed: u64) {
    let mut sim = Sim::new(seed);
    let mut sent: Vec<Vec<u32>> = Vec::new();
    start_anyone(&mut sim);
    for number in 0..120 {
        sent.resize(sim.bots.len(), Vec::new());
        let bot = sim.random.below(sim.bots.len() as u64) as usize;
        match sim.random.below(24) {
            0 if sim.bots.len() < 6 => start_anyone(&mut sim),
            _ if !sim.bots[bot].alive => {}
            1 => {
                let outage = sim.random.up_to(seconds(14.0));
                sim.cut(bot, outage);
            }
            2 => sim.bots[bot].setup.path = Path::rough(&mut sim.random),
            3 => {
                let now = sim.clock(bot);
                sim.bots[bot].session.disconnect(now, Cause::Closed.into());
            }
            // A first hello that is still on its way would look like the newer process.
            4 if sim.bots[bot].session.player().is_some() => {
                sim.kill(bot);
                sim.start(sim.bots[bot].setup.clone());
            }
            5..12 => {
                let cargo = vec![7; [0, 40, 1200, 64 << 10][sim.random.below(4) as usize]];
                let taken = sim.bots[bot].session.command(&Order { number, cargo });
                sent[bot].extend(taken.ok().map(|()| number));
            }
            _ => {}
        }
        let pause = sim.random.fraction() * 0.4;
        sim.run(pause);
    }
    sim.settle();
    for (index, bot) in sim.bots.iter().enumerate() {
        assert_eq!(bot.closed, None, "client {index}");
        let (Some(player), Some(sent), true) = (bot.session.player(), sent.get(index), bot.alive)
        else {
            continue;
        };
        let run = orders(sim.room.world(), player);
        assert!(run.ends_with(sent) && run.is_sorted_by(|a, b| a < b), "{sent:?} ran as {run:?}");
    }
}

#[test]
fn everyone_converges_once_the_network_heals() {
    let seeds = std::env::var("SEEDS").map_or(100, |count| count.parse().unwrap());
    for seed in 0..seeds {
        assert!(std::panic::catch_unwind(|| play(seed)).is_ok(), "seed {seed}");
    }
}
