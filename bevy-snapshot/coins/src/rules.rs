//! The rules, which know nothing of Bevy but its vectors.

use bevy_math::Vec2;
use snapshot_core::{Snapshot, World};
use sync_protocol::{Game, Name, PlayerId, SeatChange, Step};

/// From the middle of the field to a corner.
pub const FIELD: Vec2 = Vec2::new(400.0, 220.0);
/// The coins that win a round.
pub const GOAL: u8 = 10;
const COINS: usize = 12;
const REACH: f32 = 34.0;

#[derive(Snapshot)]
pub struct Runner {
    pub player: PlayerId,
    pub position: Vec2,
    velocity: Vec2,
    pub score: u8,
    /// The ticks until it can dash again.
    breath: u8,
}

#[derive(Snapshot)]
pub struct Coin(pub Vec2);

/// How many coins there have been.
#[derive(Snapshot)]
struct Mint(u16);

#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct Pad {
    pub run: [i8; 2],
    pub dash: bool,
}

#[derive(Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Won(pub PlayerId);

#[derive(Clone)]
pub struct Coins;

impl Game for Coins {
    const NAME: &str = "coins";
    const VERSION: &str = "1";
    type Input = Pad;
    type Command = ();
    type Event = Won;

    fn create(&self, _room: &Name) -> World {
        let mut world = World::new();
        world.spawn(Mint(0));
        world
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        for change in step.changes() {
            match *change {
                SeatChange::Joined(player, _) => {
                    let (position, velocity) = (Vec2::ZERO, Vec2::ZERO);
                    world.spawn(Runner { player, position, velocity, score: 0, breath: 0 });
                }
                SeatChange::Left(player) => world.retain::<Runner>(|it, _| it.player != player),
                _ => {}
            }
        }
        for runner in world.handles::<Runner>() {
            let pad = step.input(world[runner].player).copied().unwrap_or_default();
            let (position, before) = (world[runner].run(pad), world.count::<Coin>());
            world.retain::<Coin>(|coin, _| coin.0.distance(position) > REACH);
            world[runner].score += (before - world.count::<Coin>()) as u8;
            if world[runner].score >= GOAL {
                step.emit_reliable(Won(world[runner].player));
                world.iter_mut::<Runner>().for_each(|(_, it)| it.score = 0);
            }
        }
        while world.count::<Coin>() < COINS {
            let Some(Mint(count)) = world.single_mut() else { break };
            *count = count.wrapping_add(1);
            // These two ratios spread the coins evenly.
            let spot = (Vec2::new(0.754_877_7, 0.569_840_3) * f32::from(*count)).fract();
            world.spawn(Coin((spot * 2.0 - 1.0) * FIELD));
        }
    }

    fn guess_input(&self, last: &Pad) -> Pad {
        Pad { dash: false, ..*last }
    }

    fn merge_input(&self, earlier: &Pad, later: &Pad) -> Pad {
        Pad { dash: earlier.dash || later.dash, ..*later }
    }
}

impl Runner {
    fn run(&mut self, pad: Pad) -> Vec2 {
        let heading = Vec2::from(pad.run.map(f32::from)).normalize_or_zero();
        self.velocity = self.velocity.move_towards(heading * 4.0, 0.6);
        self.breath = self.breath.saturating_sub(1);
        if pad.dash && self.breath == 0 {
            (self.velocity, self.breath) = (heading * 14.0, 45);
        }
        self.position = (self.position + self.velocity).clamp(-FIELD, FIELD);
        self.position
    }
}
