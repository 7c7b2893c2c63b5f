//! State sync in a crowded zone, over real QUIC: one player on a slow link, and 200 on good ones.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use sync_client::{Client, Notice, Status, Trust};
use sync_protocol::{Conditions, Game, LossyLink, TickRate};
use sync_server::{Certificate, RoomConfig, Server};
use tests::zone::{Creature, Meter, Zone};

use crate::Result;
use crate::room::{far, seat};
use crate::scenes::verdict;

/// The argument that makes this program the server of [`crowded`].
pub const SERVE: &str = "--serve-zone";

/// 20,000 creatures, a tenth of them walking, of which a hero sees about 250.
const CROWDED: Zone = Zone { creatures: 20_000, movers: 2000, side: 1000.0, radius: 64.0 };
const CLIENTS: usize = 200;

const MAX_WAIT: Duration = Duration::from_secs(40);

struct Player {
    link: LossyLink,
    client: Client<Zone>,
    states: u64,
}

impl Player {
    fn join(zone: Zone, server: SocketAddr, folder: &Path, path: Conditions) -> Result<Self> {
        let link = LossyLink::start(server, path, 0)?;
        let trust = Trust::pinned_file(folder.join("cert.pem"))?;
        // One thread polls them all, so one that is behind skips to its newest state at once.
        let config = seat()?.catch_up_budget(Duration::ZERO);
        Ok(Self { client: Client::connect(zone, link.address(), trust, config)?, link, states: 0 })
    }

    fn poll(&mut self, presses: u32) -> Result {
        for notice in self.client.poll(|_| presses)? {
            match notice {
                Notice::Confirmed { .. } => self.states += 1,
                Notice::Desync(desync) => return Err(desync.to_string().into()),
                _ => {}
            }
        }
        Ok(())
    }
}

fn serve(zone: Zone, config: RoomConfig, folder: &Path) -> Result<Server<Zone>> {
    let builder = Server::builder(zone, Certificate::load_or_create(folder)?).rooms(config);
    Ok(builder.listen((Ipv4Addr::LOCALHOST, 0).into()).start()?)
}

/// Calls `frame` so many times a second, until it returns true or the time is up.
fn run(rate: u32, time: Duration, mut frame: impl FnMut() -> Result<bool>) -> Result<bool> {
    let (start, mut next) = (Instant::now(), Instant::now());
    while start.elapsed() < time {
        if frame()? {
            return Ok(true);
        }
        next = Instant::now().max(next + Duration::from_secs(1) / rate);
        sleep(next.saturating_duration_since(Instant::now()));
    }
    Ok(false)
}

/// Waits until all play, and then lets the rate settle.
fn enter(players: &mut [Player], rate: u32) -> Result {
    let poll = |players: &mut [Player]| players.iter_mut().try_for_each(|player| player.poll(0));
    let plays = |player: &Player| player.client.status() == Status::Playing;
    run(rate, MAX_WAIT, || poll(players).map(|()| players.iter().all(plays)))?;
    let waiting = Vec::from_iter(players.iter().filter(|player| !plays(player)));
    if let Some(Player { client, .. }) = waiting.first() {
        let (count, status, stats) = (waiting.len(), client.status(), client.stats());
        let first = format!("the first is {status}, with {stats:?}");
        return Err(format!("{count} clients were not playing after {MAX_WAIT:?}; {first}").into());
    }
    run(rate, Duration::from_secs(6), || poll(players).map(|()| false)).map(drop)
}

/// What a player sees behind 128 kbit/s with a queue of 250 ms, at 60 frames a second.
pub fn slow() -> Result {
    const TIME: Duration = Duration::from_secs(30);
    const LATENCY: Duration = Duration::from_millis(320);
    const WAIT: Duration = Duration::from_secs(4);
    let config = RoomConfig::default;
    for (label, movers, config) in [
        ("300 movers, fixed at 10 states a second", 300, config().send_rate(TickRate::hz(10))),
        ("300 movers, no budget", 300, config()),
        ("1,500 movers, a budget of 512 kbit/s", 1500, config().send_budget(64_000)),
    ] {
        let (folder, zone) = (tempfile::tempdir()?, Zone::melee(movers));
        let server = serve(zone, config, folder.path())?;
        let path = far(0.0).bandwidth(128_000, Duration::from_millis(250));
        let mut players = [Player::join(zone, server.address(), folder.path(), path)?];
        enter(&mut players, 60)?;
        let [mut player] = players;
        let before = player.link.traffic().down;
        let mut meter = Meter::new(Instant::now(), player.client.stats(), 0);
        run(60, TIME, || {
            player.poll(meter.presses)?;
            let (client, now) = (&player.client, Instant::now());
            let (view, seat) = client.view().zip(client.player()).ok_or("it has no seat")?;
            meter.look(now, view, seat, client.stats());
            Ok(false)
        })?;
        let kbit = (player.link.traffic().down - before) as f64 * 0.008 / TIME.as_secs_f64();
        let is_met = meter.frozen_frames == 0
            && meter.mean_latency() <= LATENCY
            && meter.longest_wait <= WAIT;
        println!("  {label}: {meter}, {kbit:.0} kbit/s of UDP payload: {}", verdict(is_met));
    }
    Ok(())
}

/// Prints its address. Then it answers each line with its processor time, resident memory and tick.
pub fn serve_crowded(folder: &Path) -> Result {
    let server = serve(CROWDED, RoomConfig::default().max_players(CLIENTS), folder)?;
    println!("{}", server.address());
    for _ in std::io::stdin().lines() {
        let memory = memory_stats::memory_stats().ok_or("memory cannot be measured")?;
        let tick = server.handle().rooms().wait()?.first().map_or(0, |room| room.tick.get());
        println!(
            "{} {} {tick}",
            ProcessTime::now().as_duration().as_secs_f64(),
            memory.physical_mem
        );
    }
    Ok(())
}

/// All that a server's process spends on one room of 200: steps, views, the store, QUIC and its
/// system calls.
pub fn crowded() -> Result {
    const TIME: Duration = Duration::from_secs(10);
    let (folder, mut command) = (tempfile::tempdir()?, Command::new(std::env::current_exe()?));
    command.arg(SERVE).arg(folder.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
    // It stops when its input closes.
    let mut server = command.spawn()?;
    let (mut input, output) = server.stdin.take().zip(server.stdout.take()).ok_or("no pipes")?;
    let mut lines = BufReader::new(output).lines();
    let mut line = || -> Result<String> { Ok(lines.next().ok_or("the server stopped")??) };
    let address = line()?.parse()?;
    let mut read = |players: &[Player]| -> Result<Vec<f64>> {
        writeln!(input)?;
        let own = players.iter().map(|it| [it.states, it.link.traffic().down]);
        let own = own.fold([0; 2], |sum, it| [sum[0] + it[0], sum[1] + it[1]]);
        let numbers = Vec::from_iter(line()?.split(' ').map(str::parse::<f64>));
        numbers.into_iter().chain(own.map(|sum| Ok(sum as f64))).map(|it| Ok(it?)).collect()
    };

    let join = |_| Player::join(CROWDED, address, folder.path(), far(0.0));
    let (rate, mut players) = (Zone::TICK_RATE.get().into(), vec![join(0)?]);
    enter(&mut players, rate)?;
    let alone = read(&players)?[1];
    players.extend((1..CLIENTS).map(join).collect::<Result<Vec<_>>>()?);
    enter(&mut players, rate)?;
    let (start, before) = (Instant::now(), read(&players)?);
    run(rate, TIME, || players.iter_mut().try_for_each(|it| it.poll(0)).map(|()| false))?;
    let (after, seconds) = (read(&players)?, start.elapsed().as_secs_f64());
    let [busy, _, ticks, states, bytes] = std::array::from_fn(|at| after[at] - before[at]);

    let views = players.iter().filter_map(|player| player.client.view());
    let seen = views.map(|view| view.current.count::<Creature>()).sum::<usize>() / CLIENTS;
    let (each, mebibytes) = (seconds * CLIENTS as f64, after[1] / f64::from(1 << 20));
    println!(
        "  {CLIENTS} clients who see {seen} creatures: {:.1} ticks and {:.1} states a second, \
         {:.0} kbit/s each\n  the server: {:.1} ms a tick, {:.0}% of a core, {mebibytes:.0} MiB \
         resident, {:.0} KiB for each client after the first",
        ticks / seconds,
        states / each,
        bytes * 0.008 / each,
        busy * 1000.0 / ticks,
        busy * 100.0 / seconds,
        (after[1] - alone) / 1024.0 / (CLIENTS - 1) as f64,
    );
    drop((players, input));
    Ok(server.wait().map(drop)?)
}
