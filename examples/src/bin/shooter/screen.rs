//! Presentation: a sprite for each soldier and rocket, drawn as text.

use std::any::Any;
use std::collections::HashMap;

use glam::Vec2;
use snapshot_core::{Changes, Handle};
use sync_client::{Smoother, View};
use sync_protocol::{Angle, PlayerId};

use crate::game::{ARENA, TELEPORT};
use crate::state::{Depot, Rocket, Soldier};

pub struct Sprite {
    pub player: PlayerId,
    pub is_soldier: bool,
    pub position: Vec2,
    heading: Angle,
}

pub struct Screen {
    pub sprites: HashMap<Handle<dyn Any>, Sprite>,
    poses: Smoother<(Vec2, Angle)>,
}

impl Screen {
    pub fn new() -> Self {
        Self { sprites: HashMap::new(), poses: Smoother::new(TELEPORT) }
    }

    pub fn update(&mut self, view: &View, changes: &Changes) {
        // A predicted rocket keeps its sprite when the server's takes its place.
        let kept = changes
            .replaced
            .iter()
            .filter_map(|(old, new)| Some((*new, self.sprites.remove(old)?)));
        let kept = Vec::from_iter(kept);
        changes.despawned.iter().for_each(|gone| _ = self.sprites.remove(gone));
        self.sprites.extend(kept);

        for (soldier, it) in view.iter::<Soldier>() {
            let pose = self.poses.get(view, soldier, |it| (it.position, Angle(it.heading)));
            self.place(soldier.upcast(), it.current.player, true, pose);
        }
        for (rocket, it) in view.iter::<Rocket>() {
            let pose =
                self.poses.get(view, rocket, |it| (it.position, Angle(it.velocity.to_angle())));
            self.place(rocket.upcast(), it.current.player, false, pose);
        }
    }

    fn place(
        &mut self,
        object: Handle<dyn Any>,
        player: PlayerId,
        is_soldier: bool,
        pose: Option<(Vec2, Angle)>,
    ) {
        let Some((position, heading)) = pose else { return };
        let sprite =
            self.sprites.entry(object).or_insert(Sprite { player, is_soldier, position, heading });
        (sprite.position, sprite.heading) = (position, heading);
    }

    /// A soldier is their number with a gun, a rocket is `*`, and a depot is `+`.
    pub fn draw(&self, view: &View) -> String {
        let mut rows = vec![vec!['.'; 2 * ARENA.x as usize + 1]; ARENA.y as usize + 1];
        let mut put = |at: Vec2, glyph| {
            let Vec2 { x, y } = (at.clamp(-ARENA, ARENA) + ARENA) * Vec2::new(1.0, 0.5);
            rows[y.round() as usize][x.round() as usize] = glyph;
        };
        view.iter::<Depot>().for_each(|(_, depot)| put(depot.current.0, '+'));
        for &Sprite { player, is_soldier, position, heading } in self.sprites.values() {
            if is_soldier {
                put(position + Vec2::from_angle(heading.0) * 1.5, 'o');
                put(position, char::from_digit(player.get() % 36, 36).unwrap_or('?'));
            } else {
                put(position, '*');
            }
        }
        rows.into_iter().rev().flat_map(|row| row.into_iter().chain(['\n'])).collect()
    }
}
