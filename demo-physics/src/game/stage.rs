//! What there is one of: the clock, the dice, the alarms and the chat.

use snapshot_core::{Deque, Handle, Heap, Rng, Snapshot, Text, TimerId, Timers, World};

use super::PlayerId;
use super::behaviour::Behaviour;
use crate::limits::MAX_TEXT_CHARS;
use crate::math::{Draw, Vec2};
use crate::physics::Body;

/// The room that the game is played in. Its floor is at height 0, and its middle at x = 0.
#[derive(Snapshot, Debug)]
pub struct Stage {
    tick: u64,
    /// The seed that it was built from.
    pub seed: u64,
    /// The width and the height between its walls.
    pub size: Vec2,
    /// The latest lines of chat, oldest first.
    pub chat: Deque<ChatLine>,
    pub(super) dropped_crates: Deque<Handle<Body>>,
    rng: Rng,
    alarms: Timers<Handle<dyn Behaviour>>,
}

/// Something that was said.
#[derive(Snapshot, Debug)]
pub struct ChatLine {
    /// When.
    pub tick: u64,
    /// By whom, or `None` for the host.
    pub speaker: Option<PlayerId>,
    /// The words, without control characters.
    pub text: Text,
}

impl Stage {
    pub(super) fn new(seed: u64, size: Vec2, rng: Rng) -> Self {
        let (chat, dropped_crates, alarms) = Default::default();
        Self { tick: 0, seed, size, chat, dropped_crates, rng, alarms }
    }

    /// The stage of a world, if it has one.
    pub fn of(world: &World) -> Option<&Self> {
        world.as_slice().first()
    }

    pub(super) fn split(world: &mut World) -> Option<(&mut Self, &mut Heap)> {
        let (handle, _) = world.iter::<Self>().next()?;
        let (objects, heap) = world.split();
        Some((&mut objects[handle], heap))
    }
}

/// How many ticks a world has run.
pub fn tick(world: &World) -> u64 {
    Stage::of(world).map_or(0, |stage| stage.tick)
}

/// A world that has no stage gets a bare one.
pub(super) fn advance_clock(world: &mut World) {
    if let Some((stage, _)) = Stage::split(world) {
        stage.tick = stage.tick.saturating_add(1);
    } else {
        let _ = world.try_spawn(Stage { tick: 1, ..Stage::new(0, Vec2::ZERO, Rng::new(0)) });
    }
}

/// Calls `alarm` on a behaviour after `ticks`, unless the world is full or the clock has run out.
pub(super) fn set_alarm(
    world: &mut World,
    behaviour: Handle<dyn Behaviour>,
    ticks: u64,
) -> Option<TimerId> {
    let (stage, heap) = Stage::split(world)?;
    stage.alarms.try_schedule(stage.tick.checked_add(ticks)?, behaviour, heap).ok()
}

pub(super) fn cancel_alarm(world: &mut World, alarm: Option<TimerId>) {
    if let (Some(alarm), Some((stage, heap))) = (alarm, Stage::split(world)) {
        _ = stage.alarms.cancel(alarm, heap);
    }
}

pub(super) fn next_alarm(world: &mut World) -> Option<Handle<dyn Behaviour>> {
    let (stage, heap) = Stage::split(world)?;
    stage.alarms.pop_due(stage.tick, heap)
}

/// A number from the world's own dice.
pub(super) fn roll(world: &mut World, low: f32, high: f32) -> f32 {
    Stage::split(world).map_or(low, |(stage, _)| stage.rng.between(low, high))
}

/// A free place under the ceiling. On a wide stage it is near the middle, so that players meet.
pub(super) fn drop_point(world: &mut World) -> Vec2 {
    const SPREAD: f32 = 40.0;
    let size = Stage::of(world).map_or(Vec2::ZERO, |stage| stage.size);
    let spread = crate::math::min(SPREAD, size.x * 0.5 - 1.0);
    Vec2::new(roll(world, -spread, spread), size.y - 1.0)
}

/// A player's words as the world keeps them: bounded, and harmless in a terminal.
pub(super) fn plain_text(words: &str, world: &mut World) -> Option<Text> {
    let kept: String = words.chars().filter(|it| !it.is_control()).take(MAX_TEXT_CHARS).collect();
    Text::try_new(&kept, world).ok()
}
