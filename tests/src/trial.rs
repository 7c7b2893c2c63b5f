//! A marksman's time on the range, on a virtual clock.

use std::time::Duration;

use sync_client::Stats;
use sync_protocol::Mode;
use sync_server::RoomConfig;

use crate::range::{Marksman, Range, moment, soldier};
use crate::rig::{Link, Rig};

/// How it felt to play.
#[derive(Debug)]
pub struct Feel {
    pub shots: u32,
    pub hits: u32,
    pub key_delays: Vec<Duration>,
    /// The furthest that targets were drawn behind the server.
    pub view_delay: Duration,
    pub corrections: u64,
    pub late_inputs: u64,
}

impl Feel {
    /// What a marksman has found between two readings of the client's counters.
    pub fn new(
        marksman: Marksman,
        hits: u32,
        view_delay: Duration,
        [before, after]: [Stats; 2],
    ) -> Self {
        Self {
            shots: marksman.shots,
            hits,
            key_delays: marksman.key_delays,
            view_delay,
            corrections: after.corrections - before.corrections,
            late_inputs: after.late_inputs - before.late_inputs,
        }
    }

    pub fn hit_percent(&self) -> f64 {
        f64::from(self.hits) * 100.0 / f64::from(self.shots)
    }

    pub fn worst_key_delay(&self) -> Duration {
        self.key_delays.iter().copied().max().expect("a key was pressed")
    }
}

/// A range under state sync with one player in it, whose margins have settled.
pub fn open<const HZ: u16>(
    seed: u64,
    game: Range<HZ>,
    config: RoomConfig,
    link: Link,
) -> Rig<Range<HZ>> {
    let mut rig = Rig::new(seed, game, config.mode(Mode::State));
    rig.join(link);
    rig.enter();
    rig.run(4.0);
    rig
}

/// Has the first player run and shoot, and waits for the last shot to land.
pub fn play<const HZ: u16>(rig: &mut Rig<Range<HZ>>, seconds: f64) -> Feel {
    let player = rig.peers[0].session.player().unwrap();
    let hits = |rig: &Rig<_>| rig.room.world()[soldier(rig.room.world(), player).unwrap()].hits;
    let (mut marksman, mut behind) = (Marksman::new(rig.random.bits(), rig.now), 0.0_f64);
    let (stats, hits_before) = (rig.peers[0].session.stats(), hits(rig));
    for (is_armed, seconds) in [(true, seconds), (false, 1.0)] {
        marksman.is_armed = is_armed;
        rig.watch(seconds, |rig| {
            let to_go = rig.room.poll_timeout().unwrap().saturating_duration_since(rig.now);
            let present = rig.room.tick().get() as f64 + 1.0 - to_go.as_secs_f64() * f64::from(HZ);
            let peer = &mut rig.peers[0];
            let view = peer.session.view().unwrap();
            behind = behind.max(present - moment(&view));
            marksman.frame(rig.now, &view, player, &mut peer.input);
        });
    }
    let view_delay = Duration::from_secs_f64(behind / f64::from(HZ));
    Feel::new(marksman, hits(rig) - hits_before, view_delay, [stats, rig.peers[0].session.stats()])
}
