//! Carries out commands.

use snapshot_core::{HeapMut, World};

use super::{ChatLine, Command, Player, PlayerId, Stage, level, stage};
use crate::limits::{MAX_CHAT_LINES, MAX_DROPPED_CRATES};
use crate::math::{Vec2, min, within};
use crate::physics::{self, Body};

/// Carries out a command of a player, or of the host. Call it before the tick's
/// [`step`](crate::step).
pub fn obey(world: &mut World, sender: Option<PlayerId>, command: &Command) {
    // A command that does not fit in the world does nothing.
    let _ = match command {
        Command::Say(words) => say(world, sender, words),
        Command::DropCrate => drop_crate(world, sender),
        Command::Quake => return quake(world),
    };
}

fn say(world: &mut World, speaker: Option<PlayerId>, words: &str) -> Option<()> {
    let line =
        ChatLine { tick: stage::tick(world), speaker, text: stage::plain_text(words, world)? };
    let (stage, heap) = Stage::split(world)?;
    if stage.chat.len(heap) >= MAX_CHAT_LINES {
        let oldest = stage.chat.pop_front(heap);
        heap.discard(oldest);
    }
    stage.chat.try_push_back(line, heap).ok()
}

fn drop_crate(world: &mut World, sender: Option<PlayerId>) -> Option<()> {
    let size = Stage::of(world)?.size;
    let place = match sender {
        Some(sender) => {
            let player = &world[Player::find(world, sender)?];
            let ahead = super::Input::direction(player.aim) * 1.5;
            let place = player.hull(world)?.position + Vec2::new(ahead.x, 1.5);
            Vec2::new(within(place.x, size.x * 0.5 - 0.5), min(place.y, size.y - 0.5))
        }
        None => stage::drop_point(world),
    };
    let (stage, heap) = Stage::split(world)?;
    if stage.dropped_crates.len(heap) >= MAX_DROPPED_CRATES {
        let oldest = stage.dropped_crates.pop_front(heap)?;
        physics::remove(world, oldest);
    }
    let body = world.try_spawn(level::wooden_crate(place)).ok()?;
    let (stage, heap) = Stage::split(world)?;
    stage.dropped_crates.try_push_back(body, heap).ok()
}

fn quake(world: &mut World) {
    for handle in world.handles::<Body>() {
        let jolt = Vec2::new(stage::roll(world, -1.5, 1.5), stage::roll(world, 2.0, 4.0));
        if let Some(body) = physics::wake(world, handle) {
            body.velocity += jolt;
        }
    }
}
