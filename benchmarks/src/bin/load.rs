//! Loads a server on one core from the other, on Linux. `docs/benchmarks.md` has the figures.
#![forbid(unsafe_code)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use clap::Parser;
use demo_physics::load::{Load, Tally};
use demo_physics::{Event, Input, Physics, Script};
use snapshot_core::World;
use sync_client::Trust;
use sync_protocol::{Game, Mode, Name, Step, TickRate};
use sync_server::cli::Serve;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const BODIES: u32 = 10;

/// Linux counts processor time in hundredths of a second.
const JIFFIES_PER_SECOND: f64 = 100.0;

/// The demo's rules at 20 Hz.
#[derive(Clone)]
struct Small;

impl Game for Small {
    const NAME: &str = "small";
    const VERSION: &str = "1";
    const TICK_RATE: TickRate = TickRate::hz(20);
    type Input = Input;
    type Command = demo_physics::Command;
    type Event = Event;

    fn create(&self, room: &Name) -> World {
        Physics::new(BODIES, 7).create(room)
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        Physics::advance(world, step);
    }
}

/// Loads a server on one core from the other, with four clients to a room
#[derive(Parser)]
struct Arguments {
    #[arg(long, default_value_t = 1000)]
    clients: u32,
    /// How long to measure, in five parts, once the clients have joined
    #[arg(long, default_value_t = 30)]
    seconds: u64,
    /// Have each client leave after about this many seconds, and a new one join
    #[arg(long)]
    stay: Option<u64>,
    #[arg(long, default_value_t = Mode::Lockstep)]
    mode: Mode,
    #[command(subcommand)]
    child: Option<Role>,
}

#[derive(clap::Subcommand)]
enum Role {
    #[command(hide = true)]
    Serve(Box<Serve>),
}

/// The server's process, which is killed when this is dropped.
struct Server {
    child: Child,
    monitor: String,
}

/// Counters at one moment.
struct Sample {
    at: Instant,
    metrics: String,
    /// The processor seconds of the server, and of the generator.
    used: [f64; 2],
    resident_kib: f64,
}

fn main() -> Result {
    let arguments = Arguments::parse();
    if let Some(Role::Serve(serve)) = &arguments.child {
        return Ok(serve.start(Small, |builder| builder.max_connections(1 << 16))?.wait()?);
    }
    let (folder, own) = (tempfile::tempdir()?, std::process::id().to_string());
    let mut command = Command::new("taskset");
    command.args(["-c", "0"]).arg(std::env::current_exe()?);
    command.args("serve --listen 127.0.0.1:0 --no-replays --log error --mode".split(' '));
    command.arg(arguments.mode.to_string()).arg("--data").arg(folder.path());
    let mut server =
        Server { child: command.stdout(Stdio::piped()).spawn()?, monitor: String::new() };
    let mut lines = BufReader::new(server.child.stdout.take().ok_or("no output")?).lines();
    let mut after = |start| {
        let found = lines.find_map(|line| Some(line.ok()?.strip_prefix(start)?.to_owned()));
        found.ok_or("the server did not start")
    };
    let address = after("listening on ")?;
    server.monitor = after("metrics at http://")?.replace("/metrics", "");
    if !Command::new("taskset").args(["-pc", "1", &own]).output()?.status.success() {
        return Err("this needs two cores".into());
    }

    let load = Load {
        game: Small,
        server: address,
        trust: Trust::pinned_file(folder.path().join("cert.pem"))?,
        rooms: arguments.clients.div_ceil(4),
        clients: arguments.clients,
        stay: arguments.stay.map(Duration::from_secs),
        input: |client, tick| Script::new(0).input(client, tick.get()),
    };
    let idle = server.sample()?;
    load.run(|tally| watch(&arguments, &server, &idle, tally))?
}

fn watch(arguments: &Arguments, server: &Server, idle: &Sample, tally: &Tally) -> Result {
    let clients = f64::from(arguments.clients);
    std::thread::sleep(Duration::from_secs_f64(3.0 + clients / 125.0));
    let mut samples = vec![server.sample()?];
    for part in 0..5 {
        std::thread::sleep(Duration::from_secs(arguments.seconds) / 5);
        samples.push(server.sample()?);
        println!("{}; {tally}", samples[part + 1].since(&samples[part]));
    }
    let most = samples.iter().map(|sample| sample.resident_kib).fold(0.0, f64::max);
    println!("in all: {}", samples[5].since(&samples[0]));
    println!("{:.0} KiB per client, with the worlds", (most - idle.resident_kib) / clients);
    if tally.is_clean() { Ok(()) } else { Err("a client failed or desynced".into()) }
}

impl Server {
    fn sample(&self) -> Result<Sample> {
        let (mut stream, mut metrics) = (TcpStream::connect(&self.monitor)?, String::new());
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n")?;
        stream.read_to_string(&mut metrics)?;
        let read = |process, file| std::fs::read_to_string(format!("/proc/{process}/{file}"));
        let used = |process| -> Result<f64> {
            let stat = read(process, "stat")?;
            let times = stat.rsplit(") ").next().unwrap_or("").split(' ').skip(11).take(2);
            Ok(times.flat_map(str::parse::<f64>).sum::<f64>() / JIFFIES_PER_SECOND)
        };
        let resident_kib = number_after(&read(self.child.id(), "status")?, "VmRSS:");
        let used = [used(self.child.id())?, used(std::process::id())?];
        Ok(Sample { at: Instant::now(), metrics, used, resident_kib })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Sample {
    fn since(&self, earlier: &Self) -> String {
        let seconds = (self.at - earlier.at).as_secs_f64();
        let gain = |name| number_after(&self.metrics, name) - number_after(&earlier.metrics, name);
        let ticks = gain("sync_tick_lateness_seconds_count");
        let punctual = 100.0 * gain("sync_tick_lateness_seconds_bucket{le=\"0.05\"}") / ticks;
        let [server, generator] =
            [0, 1].map(|i| 100.0 * (self.used[i] - earlier.used[i]) / seconds);
        format!(
            "{:.0} ticks/s, {punctual:.2}% under a tick late, {:.0} µs each; server {server:.0}% of \
             a core and {:.1} MiB, {:.2} s unstored; generator {generator:.0}%",
            ticks / seconds,
            1e6 * gain("sync_tick_seconds_sum") / ticks,
            self.resident_kib / 1024.0,
            number_after(&self.metrics, "sync_unstored_seconds"),
        )
    }
}

/// The number that follows `name` at the start of a line.
fn number_after(text: &str, name: &str) -> f64 {
    let number = |line: &str| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok();
    text.lines().find_map(number).unwrap_or(f64::NAN)
}
