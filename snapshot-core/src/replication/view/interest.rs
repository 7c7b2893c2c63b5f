//! How a game names what one viewer sees.

use std::any::Any;
use std::fmt;

use foldhash::HashMap;

use super::members::Node;
use crate::replication::grid::{Area, Spatial};
use crate::replication::replica::Replica;
use crate::replication::site::Site;
use crate::schema::{Id, Object, TypeIndex};
use crate::store::Handle;

/// A priority is at least this, so that no object waits for ever.
const MIN_PRIORITY: f32 = 1e-3;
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
    /// What the viewer has. Naming one of them marks it with `update`.
    pub(super) nodes: &'a mut HashMap<Site, Node>,
    pub(super) update: u32,
    pub(super) named: &'a mut Named,
}

/// What an interest has said, apart from its marks on the view.
#[derive(Default)]
pub(super) struct Named {
    /// The objects that the view lacks, with their priorities.
    pub(super) entering: Vec<(Id, f32)>,
    /// The types whose objects are all shown, in order once the interest is complete.
    pub(super) types: Vec<TypeIndex>,
    /// Whether any object was named by itself.
    pub(super) has_list: bool,
    /// A bit for each slot, up to the last owned object that stays hidden although its holder shows.
    refused: Vec<u64>,
    nearby: Vec<(Id, f32)>,
}

impl Named {
    pub(super) fn clear(&mut self) {
        self.entering.clear();
        self.types.clear();
        self.refused.clear();
        self.has_list = false;
    }

    #[inline]
    pub(super) fn has_type(&self, site: Site, ty: TypeIndex) -> bool {
        !site.is_block() && self.types.binary_search(&ty).is_ok()
    }

    pub(super) fn has_refusals(&self) -> bool {
        !self.refused.is_empty()
    }

    #[inline]
    pub(super) fn refuses(&self, site: Site) -> bool {
        let word = self.refused.get(site.slot() as usize / 64).filter(|_| !site.is_block());
        word.is_some_and(|word| word >> (site.slot() % 64) & 1 == 1)
    }

    fn refuse(&mut self, slot: u32) {
        let word = slot as usize / 64;
        self.refused.resize(self.refused.len().max(word + 1), 0);
        self.refused[word] |= 1 << (slot % 64);
    }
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
            self.name(object.id, priority, true);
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
                    (true, false) => self.name(id, 1.0, true),
                    (false, true) => self.named.refuse(id.slot),
                    _ => {}
                }
            }
        }
    }

    fn search<T: Spatial>(&mut self, area: Area, mut priority: impl FnMut(Id, f32) -> Option<f32>) {
        let mut nearby = std::mem::take(&mut self.named.nearby);
        self.replica.grids.get::<T>(&self.replica.world, area).search(area, &mut nearby);
        for &(id, squared) in &nearby {
            if let Some(priority) = priority(id, squared.sqrt()) {
                self.name(id, priority, squared <= area.radius * area.radius);
            }
        }
        self.named.nearby = nearby;
    }

    #[inline]
    fn name(&mut self, id: Id, priority: f32, may_enter: bool) {
        let priority = priority.max(MIN_PRIORITY);
        self.named.has_list = true;
        match self.nodes.get_mut(&Site::object(id.slot)) {
            Some(node) if node.id == id => {
                let is_again = std::mem::replace(&mut node.named_in, self.update) == self.update;
                node.priority = if is_again { node.priority.max(priority) } else { priority };
            }
            _ if may_enter => self.named.entering.push((id, priority)),
            _ => {}
        }
    }
}

impl fmt::Debug for Interest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interest").finish_non_exhaustive()
    }
}
