//! Copies of objects and values, within a world and between worlds.

use super::World;
use crate::schema::{Object, Snapshot, duplicate};
use crate::store::{Excerpt, Handle, Origin, SizeLimitError, deep_clone};

impl World {
    /// Spawns a copy of an object and of all that it owns. Handles among the copied objects point
    /// to the copies. Returns `None` if the object is gone, and panics at the size limit.
    #[track_caller]
    pub fn spawn_copy<T: Object + ?Sized>(&mut self, handle: Handle<T>) -> Option<Handle<T>> {
        SizeLimitError::or_panic(self.try_spawn_copy(handle))
    }

    /// As [`spawn_copy`](Self::spawn_copy), unless the world is at its size limit.
    pub fn try_spawn_copy<T: Object + ?Sized>(
        &mut self,
        handle: Handle<T>,
    ) -> Result<Option<Handle<T>>, SizeLimitError> {
        self.paste(self.excerpt(handle), Origin::ThisWorld)
    }

    /// As [`spawn_copy`](Self::spawn_copy), for an object of another world, such as a prefab.
    /// Handles to objects that were not copied dangle.
    #[track_caller]
    pub fn spawn_copy_from<T: Object + ?Sized>(
        &mut self,
        source: &World,
        handle: Handle<T>,
    ) -> Option<Handle<T>> {
        SizeLimitError::or_panic(self.try_spawn_copy_from(source, handle))
    }

    /// As [`spawn_copy_from`](Self::spawn_copy_from), unless the world is at its size limit.
    pub fn try_spawn_copy_from<T: Object + ?Sized>(
        &mut self,
        source: &World,
        handle: Handle<T>,
    ) -> Result<Option<Handle<T>>, SizeLimitError> {
        self.paste(source.excerpt(handle), Origin::OtherWorld)
    }

    /// A copy of a value with its own copy of all that it owns. Panics at the size limit.
    ///
    /// ```
    /// # use snapshot_core::{List, Snapshot, World};
    /// # #[derive(Snapshot)]
    /// # struct Wagon(List<u8>);
    /// # let mut world = World::new();
    /// # let loot = List::from_items([1, 2], &mut world);
    /// # let wagon = world.spawn(Wagon(loot));
    /// let mut loot = world.deep_clone(|world| &world[wagon].0);
    /// loot.clear(&mut world);
    /// assert_eq!(world[wagon].0.len(&world), 2);
    /// ```
    #[track_caller]
    pub fn deep_clone<T: Snapshot>(&mut self, value: impl FnOnce(&World) -> &T) -> T {
        deep_clone(&duplicate(value(self)), self)
    }

    /// As [`deep_clone`](Self::deep_clone), for a value of another world. Handles to objects that
    /// were not copied dangle.
    #[track_caller]
    pub fn deep_clone_from<T: Snapshot>(&mut self, source: &World, value: &T) -> T {
        let excerpt = Excerpt::of_value(value, Some(&source.objects), &source.heap);
        let (objects, heap) = self.split();
        let copy = excerpt.paste_value(duplicate(value), Origin::OtherWorld, Some(objects), heap);
        SizeLimitError::or_panic(copy)
    }

    pub(crate) fn excerpt<T: Object + ?Sized>(&self, handle: Handle<T>) -> Option<Excerpt> {
        self.get(handle)?;
        Excerpt::of_object(handle.id, &self.objects, &self.heap)
    }

    fn paste<T: ?Sized>(
        &mut self,
        excerpt: Option<Excerpt>,
        origin: Origin,
    ) -> Result<Option<Handle<T>>, SizeLimitError> {
        let (objects, heap) = self.split();
        excerpt.map(|it| it.paste_object(origin, objects, heap).map(Handle::new)).transpose()
    }
}
