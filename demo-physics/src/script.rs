//! Stand-ins for people at the controls.

use snapshot_core::{Rng, World};

use crate::game::{self, Command, Event, Input, Player, PlayerId, Stage};
use crate::math::Draw;

/// The names of the scripted players in a window.
pub const RIVALS: [&str; 3] = ["Finch", "Rook", "Wren"];

/// How long a scripted player keeps to one plan.
const PLAN_TICKS: u64 = 40;
/// A scripted player sends one command in this many ticks, on average.
const TICKS_PER_COMMAND: u32 = 400;
const NAMES: [&str; 4] = ["Amber", "Teal", "Violet", "Lime"];
const PHRASES: [&str; 3] =
    ["Over here!", "Mind the barrels.", "That tower was standing a moment ago."];

/// Inputs and commands that depend only on a seed, the player and the tick. It keeps no state, so
/// it carries on from any save.
#[derive(Clone, Copy, Debug)]
pub struct Script {
    seed: u64,
}

impl Script {
    /// The script for a seed.
    pub fn new(seed: u64) -> Self {
        Self { seed }
    }

    /// What a player holds down in a tick.
    pub fn input(self, player: PlayerId, tick: u64) -> Input {
        // Players change their plans on different ticks.
        let time = tick.wrapping_add(u64::from(player) * 11);
        let mut dice = self.dice(player, time / PLAN_TICKS, 0);
        let walk = [-127, -127, 0, 127, 127][dice.below(5) as usize];
        let (aim, sweep) = (dice.below(256) as u8, dice.below(3) as u8);
        let swept = ((time % PLAN_TICKS) as u8).wrapping_mul(sweep.wrapping_sub(1));
        Input {
            walk,
            aim: aim.wrapping_add(swept),
            thrust: dice.below(5) < 2,
            fire: dice.below(2) == 0,
        }
    }

    /// The command that a player sends in a tick. Most ticks have none.
    pub fn command(self, player: PlayerId, tick: u64) -> Option<Command> {
        let mut dice = self.dice(player, tick, 1);
        (dice.below(TICKS_PER_COMMAND) == 0).then(|| match PHRASES.get(dice.below(6) as usize) {
            Some(&phrase) => Command::Say(phrase.into()),
            None => Command::DropCrate,
        })
    }

    /// A new game with four players, for [`play`](Self::play).
    pub fn start(bodies: u32, seed: u64) -> World {
        let mut world = game::create(bodies, seed);
        (0..).zip(NAMES).for_each(|(id, name)| game::join(&mut world, id, name));
        world
    }

    /// Advances a world by one tick, with all connected players scripted from its own seed.
    pub fn play(world: &mut World) -> Vec<Event> {
        Self::play_with(world, None)
    }

    /// As [`play`](Self::play), but one player may have a person's input.
    pub fn play_with(world: &mut World, person: Option<(PlayerId, Input)>) -> Vec<Event> {
        let script = Self::new(Stage::of(world).map_or(0, |stage| stage.seed));
        let tick = game::tick(world).saturating_add(1);
        let connected = world.as_slice::<Player>().iter().filter(|player| player.connected);
        let mut scripted: Vec<_> = connected.map(|player| player.id).collect();
        scripted.retain(|&player| person.is_none_or(|(person, _)| person != player));
        for &player in &scripted {
            if let Some(command) = script.command(player, tick) {
                game::obey(world, Some(player), &command);
            }
        }
        let inputs = scripted.into_iter().map(|player| (player, script.input(player, tick)));
        game::step(world, person.into_iter().chain(inputs))
    }

    fn dice(self, player: PlayerId, time: u64, purpose: u64) -> Rng {
        use rand_core::Rng as _;
        let mix = |mixed: u64, part: u64| Rng::new(mixed).next_u64() ^ part;
        Rng::new([u64::from(player), time, purpose].into_iter().fold(self.seed, mix))
    }
}
