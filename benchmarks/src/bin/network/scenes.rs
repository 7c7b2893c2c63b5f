//! Four players with inputs of four bytes, at 60 Hz and a round trip of 100 ms.

use std::thread::sleep;
use std::time::{Duration, Instant};

use demo_physics::Physics;
use sync_protocol::{Conditions, Mode};
use sync_server::RoomConfig;

use crate::Result;
use crate::game::Demo;
use crate::player::{Player, restless, scripted};
use crate::room::{Room, far, seat};

const LOSSES: [f64; 2] = [0.0, 0.05];

pub fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}

/// The bytes per second up and down over ten seconds, of the client that has the most.
pub fn busiest(players: &[Player]) -> Result<[f64; 2]> {
    let read = || Vec::from_iter(players.iter().map(|player| player.link.traffic()));
    let (start, before) = (Instant::now(), read());
    sleep(Duration::from_secs(10));
    let (mut up, mut down) = (0, 0);
    for (before, after) in before.iter().zip(read()) {
        (up, down) = (up.max(after.up - before.up), down.max(after.down - before.down));
    }
    players.iter().try_for_each(|player| player.seen().map(drop))?;
    Ok([up, down].map(|bytes| bytes as f64 / start.elapsed().as_secs_f64()))
}

/// UDP payload, with QUIC's headers, tags and acknowledgements, of the client that has the most.
pub fn traffic() -> Result {
    const TARGET_KIB: f64 = 6.0;
    for loss in LOSSES {
        // The world's size has no effect on the traffic.
        let mut room = Room::open(Demo { physics: Physics::new(100, 7), ..Demo::default() })?;
        let players = room.fill(4, far(loss), restless)?;
        sleep(Duration::from_secs(2));
        let [up, down] = busiest(&players)?.map(|bytes| bytes / 1024.0);
        println!(
            "  {}% loss: {up:.2} KiB/s up, {down:.2} KiB/s down; at most {TARGET_KIB}: {}",
            loss * 100.0,
            verdict(up.max(down) <= TARGET_KIB)
        );
    }
    Ok(())
}

/// From a new client with an old token to the first confirmed tick that has its input.
pub fn restart() -> Result {
    const RESTARTS: usize = 20;
    for (loss, target) in LOSSES.into_iter().zip([1, 3].map(Duration::from_secs)) {
        let (mut room, config) = (Room::open(Demo::default())?, seat()?);
        let _others = room.fill(3, far(loss), scripted)?;
        room.join(config.clone(), far(loss), scripted)?.playing()?;
        let (mut times, mut bytes) = (Vec::new(), 0);
        for pause in (0..RESTARTS as u64).map(|turn| Duration::from_millis(100 + turn * 37)) {
            // Pauses differ, so that the server's copy of the world has every age.
            sleep(pause);
            let player = room.join(config.clone(), far(loss), scripted)?;
            times.push(player.playing()?);
            bytes = bytes.max(player.seen()?.snapshot_bytes);
        }
        let worst = times.iter().copied().max().unwrap_or_default();
        println!(
            "  {}% loss, snapshots up to {bytes} bytes: median {:.0?}, worst of {RESTARTS} \
             {worst:.2?}; at most {target:?}: {}",
            loss * 100.0,
            median(times),
            verdict(worst <= target)
        );
    }
    Ok(())
}

/// What three players lose while a fourth joins, and for comparison while nobody does.
pub fn join(mode: Mode) -> Result {
    let game = Demo { bytes: 100_000_000, ..Demo::default() };
    let mut room = Room::with(game, RoomConfig::default().mode(mode))?;
    let others = room.fill(3, Conditions::default(), scripted)?;
    others.iter().for_each(|player| player.link.set_conditions(far(0.0)));
    sleep(Duration::from_secs(6));

    let before = Losses::so_far(&room, &others)?;
    let joiner = room.join(seat()?, far(0.0), scripted)?;
    let (time, bytes) = (joiner.playing()?, joiner.seen()?.snapshot_bytes);
    let joined = Losses::so_far(&room, &others)?;
    sleep(time);
    let after = Losses::so_far(&room, &others)?;
    println!("  a snapshot of {bytes} bytes, playing after {time:.1?}");
    println!(
        "  the others meanwhile: {}; none: {}",
        joined.since(&before),
        verdict(joined == before)
    );
    println!("  for as long again, with no join: {}", after.since(&joined));
    Ok(())
}

#[derive(PartialEq)]
struct Losses {
    slipped: u64,
    late_inputs: u64,
    stalls: u64,
    reconnects: u64,
}

impl Losses {
    fn so_far(room: &Room, players: &[Player]) -> Result<Self> {
        let mut sum = Self { slipped: room.slipped(), late_inputs: 0, stalls: 0, reconnects: 0 };
        for player in players {
            let stats = player.seen()?.stats;
            sum.late_inputs += stats.late_inputs;
            sum.stalls += stats.stalls;
            sum.reconnects += stats.reconnects;
        }
        Ok(sum)
    }

    fn since(&self, earlier: &Self) -> String {
        format!(
            "{} ticks slipped, {} late inputs, {} stalled frames, {} reconnects",
            self.slipped - earlier.slipped,
            self.late_inputs - earlier.late_inputs,
            self.stalls - earlier.stalls,
            self.reconnects - earlier.reconnects
        )
    }
}

/// All that a poll does outside of `step`, against the eight steps that it runs again.
pub fn rollback() -> Result {
    const TICKS: u8 = 8;
    const MARGIN: u8 = 3;
    const MIN_POLLS: usize = 100;
    const TARGET_PERCENT: f64 = 10.0;
    let mut room = Room::open(Demo::default())?;
    let _others = room.fill(3, far(0.0), scripted)?;
    // The margin makes the client want more than eight ticks, and comes off what it may predict.
    let config = seat()?.input_delay(0).loss_margin(MARGIN).max_prediction(TICKS + MARGIN);
    let player = room.join(config, far(0.0), scripted)?;
    player.playing()?;
    sleep(Duration::from_secs(20));

    let seen = player.seen()?;
    let polls = seen.rollbacks.iter().filter(|poll| poll.ticks == u64::from(TICKS));
    let (steps, engine): (Vec<_>, Vec<_>) =
        polls.map(|poll| (poll.step * u32::from(TICKS), poll.engine)).unzip();
    let count = steps.len();
    if count < MIN_POLLS {
        return Err(format!("only {count} polls rolled back {TICKS} ticks").into());
    }
    let (steps, engine) = (median(steps), median(engine));
    let percent = 100.0 * engine.div_duration_f64(steps);
    println!(
        "  median of {count} polls: {TICKS} steps {steps:.2?}, the engine {engine:.0?}, \
         which adds {percent:.1}%; at most {TARGET_PERCENT}%: {}",
        verdict(percent <= TARGET_PERCENT)
    );
    Ok(())
}
