//! Every kind of trouble at once, drawn from a seed. `SEEDS` sets how many run, from `FIRST_SEED`.

use sync_protocol::{Cause, Mode, Speed, TickRate};
use sync_server::RoomConfig;
use tests::game::{Ledger, Order, Sound, orders};
use tests::motes::drift;
use tests::random::Random;
use tests::referee::Ruling;
use tests::sim::{Path, Sim, seconds};

const TURNS: u32 = 120;
const DEFAULT_SEEDS: u64 = 3;

/// With `refereed`, players have accounts, and the room pauses, changes speed and waits for them.
fn open(seed: u64, mode: Mode, refereed: bool) -> Sim {
    let random = &mut Random::new(!seed);
    // A storm in the larger world is too much for datagrams.
    let motes = if random.chance(0.1) { 100 } else { 3 };
    let game = Ledger { fog: random.chance(0.5), refereed, ..Ledger::with_motes(motes, drift) };
    let game = Ledger { reliable: seed.is_multiple_of(2), ..game };
    let game = match seed % 3 {
        _ if mode == Mode::Lockstep => game,
        0 => game,
        1 => Ledger { fog: true, listed: true, ..game },
        _ => Ledger { listed: true, budgeted: true, motes: motes.max(12), ..game },
    };
    let config =
        RoomConfig::default().mode(mode).send_rate(TickRate::hz(random.pick([7, 20, 30, 60])));
    let config = config.checkpoint_interval(seconds(random.pick([1.0, 10.0])));
    let mut config = config.history(seconds(random.pick([3.0, 10.0])));
    if refereed {
        let floor = Speed::percent(random.pick([30, 100]));
        config = config.min_speed(floor).still_when_empty(random.chance(0.5));
    }
    if game.budgeted {
        config = config.send_budget(random.pick([3000, 20_000]));
    }
    Sim::stored(seed, game, config)
}

fn any_path(random: &mut Random) -> Path {
    let throughput = random.pick([300_000, u64::MAX, u64::MAX]);
    Path { throughput, ..Path::rough(random) }
}

fn start_anyone(sim: &mut Sim) {
    let path = any_path(&mut sim.random);
    let mut setup = if sim.random.chance(0.2) { sim.spectator(path) } else { sim.player(path) };
    let random = &mut sim.random;
    setup.config = (setup.config.input_delay(random.below(8) as u8))
        .max_prediction(random.pick([0, 3, 12, 30]))
        .send_rate(TickRate::hz(random.pick([3, 60, 60, 60])));
    setup.frame_time = seconds(1.0 / random.pick([20.0, 60.0, 144.0]));
    setup.clock_speed = 0.99 + random.fraction() * 0.02;
    setup.hold = 1 + random.below(20);
    if random.chance(0.2) {
        let tick = sim.room.tick().get() + random.below(600);
        setup.game.glitch = tick..tick + 1 + random.below(100);
    }
    let account = sim.bots.len().to_string();
    sim.start(if setup.game.refereed { setup.logged_in(&account) } else { setup });
}

fn change_pace(sim: &mut Sim) {
    let ruling = match sim.random.below(3) {
        0 => Ruling::Speed(sim.random.pick([10, 50, 100, 200])),
        _ => Ruling::Pause(!sim.room.is_paused()),
    };
    sim.room.command(&ruling.order(u32::MAX)).unwrap();
}

/// Ends the match on rough paths. Whoever is cut off meanwhile learns the result by reconnecting.
fn finish(sim: &mut Sim) {
    let present = Vec::from_iter((0..sim.bots.len()).filter(|&bot| sim.bots[bot].alive));
    present.iter().for_each(|&bot| sim.bots[bot].setup.path = any_path(&mut sim.random));
    sim.run(0.5);
    sim.rule(Ruling::Finish(1), u32::MAX);
    sim.run_until(|sim| sim.bots.iter().all(|bot| !bot.alive));
    for bot in present {
        assert_eq!(sim.bots[bot].result(), Some((sim.room.tick(), Sound::Delivery(1))));
    }
    sim.verify();
}

/// Returns whether it crashed when its store was behind.
fn trouble_the_server(sim: &mut Sim) -> bool {
    let outage = sim.random.up_to(seconds(4.0));
    let kept_up = sim.store_has_worked().is_some_and(|time| time > seconds(2.0));
    match sim.random.below(3) {
        0 => sim.fail_store(outage),
        1 if kept_up => sim.restart(outage),
        _ => {
            let lost = sim.crash(outage);
            assert!(lost <= 60 || !kept_up, "{lost} ticks are more than a second");
            return !kept_up;
        }
    }
    false
}

fn play(seed: u64, mode: Mode, turns: u32) -> Sim {
    play_in(open(seed, mode, false), mode, turns)
}

fn play_match(seed: u64, mode: Mode) {
    finish(&mut play_in(open(seed, mode, true), mode, TURNS / 2));
}

fn play_in(mut sim: Sim, mode: Mode, turns: u32) -> Sim {
    let mut sent: Vec<Vec<u32>> = Vec::new();
    // A seat that was given while the store failed may not outlast a crash.
    let mut seats_lost = false;
    let mut leavers = Vec::new();
    start_anyone(&mut sim);
    let refereed = sim.bots[0].setup.game.refereed;
    for number in 0..turns {
        sent.resize(sim.bots.len(), Vec::new());
        let bot = sim.random.below(sim.bots.len() as u64) as usize;
        match sim.random.below(24) {
            0 if sim.bots.len() - leavers.len() < 6 => start_anyone(&mut sim),
            13 if sim.random.chance(0.6) => seats_lost |= trouble_the_server(&mut sim),
            17..21 if refereed => change_pace(&mut sim),
            _ if !sim.bots[bot].alive || leavers.contains(&bot) => {}
            1 => {
                let outage = sim.random.up_to(seconds(14.0));
                sim.cut(bot, outage);
            }
            2 => sim.bots[bot].setup.path = any_path(&mut sim.random),
            3 => {
                let now = sim.clock(bot);
                sim.bots[bot].session.disconnect(now, Cause::Closed.into());
            }
            4 => {
                sim.kill(bot);
                sim.start(sim.bots[bot].setup.clone());
            }
            5..12 => {
                let cargo = vec![7; sim.random.pick([0, 40, 1200, 64 << 10])];
                let taken = sim.bots[bot].session.command(&Order { number, cargo });
                sent[bot].extend(taken.ok().map(|()| number));
            }
            12 if mode == Mode::State => match sim.random.chance(0.5) {
                true => sim.bots[bot].to_damage = 1,
                false => sim.bots[bot].setup.path.largest_datagram = sim.random.pick([30, 500]),
            },
            14 => {
                let (now, time) = (sim.clock(bot), sim.random.up_to(seconds(8.0)));
                if sim.random.chance(0.5) {
                    sim.bots[bot].session.announce_silence(now, time);
                }
                sim.block(bot, time);
            }
            15 => {
                let outage = sim.random.up_to(seconds(0.5));
                sim.cut_upstream(bot, outage);
            }
            16 if sim.random.chance(0.3) => {
                let setup = sim.player(Path::clean(60));
                let (visitor, stay) = (sim.start(setup), sim.random.fraction() * 0.5);
                sim.run(stay);
                let (now, session) = (sim.clock(visitor), &mut sim.bots[visitor].session);
                let _ = session.command(&Order { number, cargo: Vec::new() });
                session.leave(now);
                leavers.push(visitor);
            }
            _ => {}
        }
        let pause = sim.random.fraction() * 0.4;
        sim.run(pause);
    }
    if refereed {
        sim.rule(Ruling::Speed(100), u32::MAX);
        sim.rule(Ruling::Pause(false), u32::MAX);
    }
    sim.settle();
    for (index, bot) in sim.bots.iter().enumerate() {
        let excused = seats_lost && sim.cause(index) == Some(Cause::UnknownToken);
        let has_left = leavers.contains(&index) && sim.cause(index) == Some(Cause::Left);
        assert!(bot.closed.is_none() || excused || has_left, "client {index}: {:?}", bot.closed);
        let (Some(player), Some(sent), true) = (bot.session.player(), sent.get(index), bot.alive)
        else {
            continue;
        };
        let run = orders(sim.room.world(), player);
        assert!(run.ends_with(sent) && run.is_sorted_by(|a, b| a < b), "{sent:?} ran as {run:?}");
    }
    sim
}

fn play_seeds(play: fn(u64)) {
    let setting = |name, default| match std::env::var(name) {
        Ok(text) => text.parse().unwrap_or_else(|_| panic!("{name} is {text:?}, not a number")),
        Err(_) => default,
    };
    let seeds = (setting("FIRST_SEED", 0)..).take(setting("SEEDS", DEFAULT_SEEDS) as usize);
    let failed = seeds.filter(|&seed| std::panic::catch_unwind(|| play(seed)).is_err());
    let failed = Vec::from_iter(failed);
    assert!(failed.is_empty(), "to replay one of {failed:?}, set FIRST_SEED to it and SEEDS to 1");
}

#[test]
fn everyone_converges_in_lockstep() {
    play_seeds(|seed| drop(play(seed, Mode::Lockstep, TURNS)));
}

#[test]
fn everyone_converges_under_state_sync() {
    play_seeds(|seed| drop(play(seed, Mode::State, TURNS)));
}

#[test]
fn a_match_that_pauses_and_changes_speed_reaches_its_result() {
    play_seeds(|seed| play_match(seed, Mode::Lockstep));
    play_seeds(|seed| play_match(seed, Mode::State));
}

#[test]
fn a_rejoin_from_an_earlier_tick_repeats_no_event() {
    play(3572, Mode::Lockstep, TURNS);
}

#[test]
fn a_seed_plays_out_the_same_way_again() {
    for mode in [Mode::Lockstep, Mode::State] {
        let [first, again] = [(); 2].map(|()| play(1, mode, 25));
        assert_eq!((&first.log, first.now), (&again.log, again.now));
        assert!(first.bots.iter().zip(&again.bots).all(|(a, b)| a.traffic == b.traffic));
    }
}
