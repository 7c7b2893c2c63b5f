//! A client on a thread of its own, at 60 frames a second, behind a link of its own.

use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::thread;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use demo_physics::{Input, Script};
use sync_client::{Client, Notice, Stats, Status};
use sync_protocol::{Game, LossyLink, PlayerId, Reason, Tick};

use crate::Result;
use crate::game::{Demo, STEPS, noise};

/// How long a client may take to play.
const MAX_WAIT: Duration = Duration::from_secs(300);

pub type Controls = fn(u32, Tick) -> Input;

/// What the demo's bots press.
pub fn scripted(player: u32, tick: Tick) -> Input {
    Script::new(0).input(player, tick.get())
}

/// The most traffic that an input can cause: another one on every tick.
pub fn restless(player: u32, tick: Tick) -> Input {
    let [walk, aim, buttons, ..] = noise(player.into(), tick.get()).to_le_bytes();
    Input { walk: walk as i8, aim, thrust: buttons & 1 != 0, fire: buttons & 2 != 0 }
}

/// A poll that confirmed one tick, found its prediction wrong, and ran `ticks` again.
pub struct Rollback {
    pub ticks: u64,
    /// The mean processor time of those steps.
    pub step: Duration,
    /// All of the poll's processor time outside of steps.
    pub engine: Duration,
}

#[derive(Default)]
pub struct Seen {
    pub stats: Stats,
    pub snapshot_bytes: u64,
    pub rollbacks: Vec<Rollback>,
    playing_after: Option<Duration>,
    failure: Option<Reason>,
}

/// Dropping it stops the link first, so the server hears no goodbye, as after a kill.
pub struct Player {
    pub link: LossyLink,
    seen: Arc<Mutex<Seen>>,
}

impl Player {
    pub fn start(
        link: LossyLink,
        client: Client<Demo>,
        controls: Controls,
        since: Instant,
    ) -> Self {
        let seen = Arc::default();
        let shared = Arc::downgrade(&seen);
        thread::spawn(move || play(client, controls, since, &shared));
        Self { link, seen }
    }

    /// Fails if the client has stopped or desynced, since its figures would then mean nothing.
    pub fn seen(&self) -> Result<MutexGuard<'_, Seen>> {
        let seen = self.seen.lock().map_err(|_| "a client panicked")?;
        match &seen.failure {
            Some(reason) => Err(reason.clone().into()),
            None if seen.stats.desyncs > 0 => Err("a client desynced".into()),
            None => Ok(seen),
        }
    }

    /// Waits until a confirmed tick has this player's input, and returns how long that took.
    pub fn playing(&self) -> Result<Duration> {
        let start = Instant::now();
        while start.elapsed() < MAX_WAIT {
            if let Some(after) = self.seen()?.playing_after {
                return Ok(after);
            }
            thread::sleep(Duration::from_millis(20));
        }
        Err(format!("a client was not playing after {MAX_WAIT:?}").into())
    }
}

fn play(mut client: Client<Demo>, controls: Controls, since: Instant, seen: &Weak<Mutex<Seen>>) {
    let mut next_frame = Instant::now();
    while let Some(seen) = seen.upgrade() {
        let (before, player) = (client.stats(), client.player().map_or(0, PlayerId::get));
        STEPS.take();
        let start = ThreadTime::now();
        let polled = client.poll(|tick| controls(player, tick));
        let (total, (stepping, steps), stats) = (start.elapsed(), STEPS.get(), client.stats());

        let Ok(mut seen) = seen.lock() else { return };
        let ticks = stats.predicted_ticks - before.predicted_ticks;
        if stats.rollbacks > before.rollbacks && u64::from(steps) == ticks + 1 {
            seen.rollbacks.push(Rollback {
                ticks,
                step: stepping / steps,
                engine: total - stepping,
            });
        }
        if client.status() == Status::Playing {
            seen.playing_after.get_or_insert_with(|| since.elapsed());
        }
        (seen.stats, seen.failure) = (stats, polled.as_ref().err().cloned());
        for notice in polled.unwrap_or_default() {
            if let Notice::SnapshotLoaded { bytes, .. } = notice {
                seen.snapshot_bytes = bytes;
            }
        }
        drop(seen);
        next_frame = Instant::now().max(next_frame + Demo::TICK_RATE.duration(1));
        thread::sleep(next_frame.saturating_duration_since(Instant::now()));
    }
}
