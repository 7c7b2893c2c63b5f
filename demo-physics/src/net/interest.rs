//! What a player is sent under state sync: the bodies around their own, and little else.

use snapshot_core::World;
use sync_protocol::{Area, Game, Interest, PlayerId, Point, Sight, Spatial};

use crate::game::{Barrel, Event, Pickup, Player, Shot, Stage};
use crate::physics::Body;

/// In metres: a little more than the window shows until it is zoomed out.
const RADIUS: f32 = 28.0;

/// It only matters if the server has a budget.
const OWN_PRIORITY: f32 = 100.0;

impl Spatial for Body {
    fn position(&self) -> Point {
        [self.position.x, self.position.y].into()
    }
}

/// A spectator, and a player who has no hull just now, see the whole stage.
pub fn sight<G: Game<Event = Event>>(world: &World, player: Option<PlayerId>) -> Sight<'_, G> {
    let hull = player.and_then(|player| world[Player::find(world, player.get())?].body);
    let Some((own, hull)) = hull.and_then(|own| Some((own, world.get(own)?))) else {
        return Sight::everything();
    };
    let list = move |interest: &mut Interest| {
        interest.show_all::<Stage>();
        interest.show_all::<Player>();
        interest.show_all::<Pickup>();
        interest.show_all::<Barrel>();
        interest.show_all::<Shot>();
        // The outer walls are built first, and reach far beyond their centres.
        let walls = world.iter::<Body>().take_while(|(_, body)| body.is_wall());
        walls.for_each(|(wall, _)| interest.show(wall));
        interest.show_near::<Body>(Area::around(hull.position(), RADIUS));
        interest.show_with_priority(own, OWN_PRIORITY);
    };
    Sight::listed(list).events(move |event| match event {
        Event::Impact { at } | Event::Explosion { at } => {
            (at.position() - hull.position).length() <= RADIUS + Barrel::BLAST_RADIUS
        }
        Event::Fired { .. } | Event::PickedUp { .. } | Event::Downed { .. } => true,
    })
}

#[cfg(test)]
mod tests {
    use snapshot_core::Projection;

    use super::*;
    use crate::{Physics, game};

    #[test]
    fn a_player_gets_the_walls_and_the_bodies_nearby() {
        let mut world = game::create(1000, 7);
        game::join(&mut world, 0, "Ada");
        let centre = world.single::<Player>().unwrap().hull(&world).unwrap().position;
        let mut projection = Projection::new();
        let seen =
            sight::<Physics>(&world, Some(PlayerId::new(0))).project(&world, &mut projection);
        for (index, (handle, body)) in world.iter::<Body>().enumerate() {
            let is_near = (body.position - centre).length() <= RADIUS;
            assert!(seen.contains(handle) == is_near || body.is_wall(), "{body:?}");
            assert!(seen.contains(handle) || index >= 4, "an outer wall is missing");
        }
        assert!(seen.count::<Body>() * 2 < world.count::<Body>() && Stage::of(seen).is_some());
    }
}
