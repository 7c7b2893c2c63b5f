//! How a game names what one viewer sees.

use std::any::Any;
use std::fmt;

use super::named::{Listed, Named};
use crate::replication::grid::{Area, Spatial};
use crate::replication::replica::Replica;
use crate::schema::{Id, Object};
use crate::store::Handle;

/// The priority of an object at the edge of an area. One at the centre has 1.
const EDGE_PRIORITY: f32 = 0.1;

/// The objects that one viewer sees under state sync. Whatever is not named stays hidden.
///
/// An object is shown with its containers and all that it owns. An [`Owned`](crate::Owned) object
/// can also be shown without its holder, but never from behind a field that is hidden from this
/// viewer.
///
/// A priority matters when a client's budget cannot carry every change. It adds up while an object
/// waits, so one of 4 is refreshed about four times as often as one of 1, and none starves. An
/// object that is named twice has the higher priority.
#[doc(alias = "interest management", alias = "relevancy", alias = "area of interest")]
pub struct Interest<'a> {
    pub(super) replica: &'a Replica,
    pub(super) named: &'a mut Named,
}

impl Interest<'_> {
    /// Shows an object, with a priority of 1. A handle that finds nothing is ignored.
    #[inline]
    pub fn show<T: Object + ?Sized>(&mut self, object: Handle<T>) {
        self.show_with_priority(object, 1.0);
    }

    /// Shows an object.
    #[inline]
    pub fn show_with_priority<T: Object + ?Sized>(&mut self, object: Handle<T>, priority: f32) {
        if self.replica.world.contains(object) {
            self.named.add(Listed { id: object.id, priority, may_enter: true });
        }
    }

    /// Shows every object of a type or an interface, with a priority of 1.
    pub fn show_all<T: Object + ?Sized>(&mut self) {
        let kinds = self.replica.world.objects.pools.iter().map(|pool| pool.kind());
        self.named.types.extend(kinds.filter(|kind| T::accepts(kind)).map(|kind| kind.index));
    }

    /// Shows the objects of a type in an area. Their priority falls from 1 at its centre to 0.1 at
    /// its edge.
    ///
    /// The room finds them in a grid, which it builds at the first call and keeps up from what
    /// changes.
    pub fn show_near<T: Spatial>(&mut self, area: Area) {
        let slope = (1.0 / EDGE_PRIORITY - 1.0) / area.radius.max(f32::MIN_POSITIVE);
        self.search::<T>(area, |_, distance| Some(1.0 / (1.0 + slope * distance)));
    }

    /// As [`show_near`](Self::show_near), but `priority` is given each object and its distance.
    /// It hides the object by returning `None`.
    pub fn show_near_with<T: Spatial>(
        &mut self,
        area: Area,
        mut priority: impl FnMut(&T, f32) -> Option<f32>,
    ) {
        let world = &self.replica.world;
        self.search::<T>(area, |id, distance| priority(world.get(Handle::new(id))?, distance));
    }

    /// Asks `visible` about every object. An owned one must pass, and its holder must show too.
    #[doc(hidden)]
    pub fn show_where(&mut self, mut visible: impl FnMut(Handle<dyn Any>) -> bool) {
        let objects = &self.replica.world.objects;
        for pool in &objects.pools {
            for &id in pool.ids.iter() {
                let is_owned = objects.slots.table[id.slot as usize].0.is_owned();
                match (visible(Handle::new(id)), is_owned) {
                    (true, false) => self.named.add(Listed { id, priority: 1.0, may_enter: true }),
                    (false, true) => self.named.refuse(id.slot),
                    _ => {}
                }
            }
        }
    }

    #[inline]
    fn search<T: Spatial>(&mut self, area: Area, mut priority: impl FnMut(Id, f32) -> Option<f32>) {
        let mut nearby = std::mem::take(&mut self.named.nearby);
        let grid = self.replica.grids.get::<T>(&self.replica.world, area);
        for &(id, squared) in grid.search(area, &mut nearby) {
            if let Some(priority) = priority(id, squared.sqrt()) {
                self.named.add(Listed {
                    id,
                    priority,
                    may_enter: squared <= area.radius * area.radius,
                });
            }
        }
        self.named.nearby = nearby;
    }
}

impl fmt::Debug for Interest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interest").finish_non_exhaustive()
    }
}
