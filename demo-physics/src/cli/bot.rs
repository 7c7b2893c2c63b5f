//! `demo-physics bot`

pub mod report;

use std::io::{self, Write};
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use demo_physics::{Event, Physics, Script};
use sync_client::{Client, ClientConfig, Notice, Status, Trust};
use sync_protocol::{Game, Mode, Name, PlayerId, Tick};

use super::target::Target;

use report::{Outcome, Report};

/// Joins a room and plays changing inputs
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    target: Target,
    /// The room to join, which the server creates if need be
    #[arg(long, value_name = "NAME", default_value = "lobby")]
    room: Name,
    /// The player's name
    #[arg(long, value_name = "NAME", default_value = "bot")]
    name: Name,
    /// Keep the resume token here, so that the next run returns to the same seat
    #[arg(long, value_name = "FILE")]
    session: Option<PathBuf>,
    /// Watch without a seat
    #[arg(long, conflicts_with = "session")]
    spectate: bool,
    /// Stop when this tick of the room is confirmed, and print its checksum; under state sync, stop
    /// at the first state at or after it
    #[arg(long, value_name = "T")]
    #[arg(value_parser = clap::value_parser!(u64).range(..=Tick::MAX.get()))]
    until_tick: Option<u64>,
    /// In lockstep, ticks before an input shows
    #[arg(long, value_name = "TICKS", default_value_t = 2)]
    input_delay: u8,
    /// In lockstep, ticks to run ahead of the confirmed ones; 0 is pure lockstep
    #[arg(long, value_name = "TICKS", default_value_t = 12)]
    max_prediction: u8,
    /// Stop retrying this long after the connection first fails
    #[arg(long, value_name = "SECONDS", default_value_t = 15)]
    give_up_after: u32,
    /// Print each line as JSON
    #[arg(long)]
    json: bool,
}

struct Bot {
    client: Client<Physics>,
    until: Option<Tick>,
    json: bool,
}

pub fn main(arguments: &Arguments) -> Result<()> {
    let trust = Trust::pinned_file(&arguments.target.cert)?;
    let client =
        Client::connect(Physics::default(), &arguments.target.server, trust, config(arguments)?)?;
    let mut bot = Bot { client, until: arguments.until_tick.map(Tick::new), json: arguments.json };
    let outcome = bot.play()?;
    bot.print(&Report::Done(outcome))
}

fn config(arguments: &Arguments) -> Result<ClientConfig> {
    let (room, name) = (arguments.room.clone(), arguments.name.clone());
    let config = match &arguments.session {
        Some(path) => ClientConfig::player(room, name).token_file(path)?,
        None if arguments.spectate => ClientConfig::spectator(room, name),
        None => ClientConfig::player(room, name),
    };
    Ok(config
        .input_delay(arguments.input_delay)
        .max_prediction(arguments.max_prediction)
        .give_up_after(Duration::from_secs(arguments.give_up_after.into())))
}

impl Bot {
    fn play(&mut self) -> Result<Outcome> {
        let (mut waiting_since, mut next_frame) = (Some(Instant::now()), Instant::now());
        loop {
            for notice in self.poll()? {
                if let Some(outcome) = self.read(notice)? {
                    return Ok(outcome);
                }
            }
            if self.client.status() != Status::Playing {
                waiting_since.get_or_insert_with(Instant::now);
            } else if let (Some(since), Some(view)) = (waiting_since.take(), self.client.view()) {
                let milliseconds = since.elapsed().as_millis() as u64;
                self.print(&Report::Playing { tick: view.confirmed_tick.get(), milliseconds })?;
            }
            next_frame = Instant::now().max(next_frame + Physics::TICK_RATE.duration(1));
            thread::sleep(next_frame.saturating_duration_since(Instant::now()));
        }
    }

    fn poll(&mut self) -> Result<Vec<Notice<Event>>> {
        let (script, player) = (Script::new(0), self.client.player().map_or(0, PlayerId::get));
        let mut commands = Vec::new();
        let notices = self.client.poll(|tick| {
            commands.extend(script.command(player, tick.get()));
            script.input(player, tick.get())
        })?;
        // If the client has just stopped, the next poll says why.
        if !matches!(self.client.status(), Status::Closed(_)) {
            for command in &commands {
                self.client.command(command).context("cannot send a command")?;
            }
        }
        Ok(notices)
    }

    /// Returns the outcome once the last tick is confirmed.
    fn read(&self, notice: Notice<Event>) -> Result<Option<Outcome>> {
        let report = match notice {
            Notice::Confirmed { tick, checksum, .. } => match self.until {
                Some(until) if tick > until && self.client.mode() == Some(Mode::Lockstep) => {
                    bail!("tick {until} is over: the server's snapshot is already of tick {tick}")
                }
                Some(until) if tick >= until => {
                    let stats = self.client.stats();
                    return Ok(Some(Outcome {
                        mode: self.client.mode().unwrap_or_default(),
                        player: self.client.player().map(PlayerId::get),
                        tick: tick.get(),
                        checksum: checksum.to_string(),
                        desyncs: stats.desyncs,
                        reconnects: stats.reconnects,
                        rollbacks: stats.rollbacks,
                        late_inputs: stats.late_inputs,
                    }));
                }
                _ => return Ok(None),
            },
            Notice::Admitted { player, returning, .. } => {
                Report::Admitted { player: player.map(PlayerId::get), returning }
            }
            Notice::SnapshotLoaded { tick, bytes, .. } => {
                Report::Snapshot { tick: tick.get(), bytes }
            }
            Notice::Desync(desync) => Report::Desync {
                tick: desync.tick.get(),
                differences: desync.differences.iter().map(ToString::to_string).collect(),
            },
            Notice::Reconnecting { reason, .. } => {
                Report::Reconnecting { reason: reason.to_string() }
            }
            _ => return Ok(None),
        };
        self.print(&report).map(|()| None)
    }

    fn print(&self, report: &Report) -> Result<()> {
        let line = if self.json { serde_json::to_string(report)? } else { report.to_string() };
        Ok(writeln!(io::stdout(), "{line}")?)
    }
}
