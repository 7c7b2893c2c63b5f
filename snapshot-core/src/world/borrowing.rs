//! Short forms for changing objects together with the heap or with the rest of the world.

use super::World;
use crate::containers::Owned;
use crate::schema::{Object, Snapshot};
use crate::store::{Handle, Heap, HeapMut};

impl World {
    /// Lends an object together with the heap, to change its containers. Returns `None` if the
    /// object is gone.
    #[inline]
    pub fn with<T: Object + ?Sized, R>(
        &mut self,
        handle: Handle<T>,
        change: impl FnOnce(&mut T, &mut Heap) -> R,
    ) -> Option<R> {
        let (objects, heap) = self.split();
        Some(change(objects.get_mut(handle)?, heap))
    }

    /// Lends a field of an object together with the whole world: to put a new [`Owned`] into a
    /// container, or to end those that leave it at once. Returns `None` if the object is gone.
    ///
    /// The field is moved out until `change` ends, and the object has its default meanwhile. So
    /// `change` must not [`collect`](Self::collect) or save the world, which does not hold the
    /// field then. If it despawns the object, what is left in the field is freed at the end.
    pub fn with_field<T: Object + ?Sized, F: Snapshot + Default, R>(
        &mut self,
        handle: Handle<T>,
        field: fn(&mut T) -> &mut F,
        change: impl FnOnce(&mut F, &mut World) -> R,
    ) -> Option<R> {
        let value = std::mem::take(field(self.get_mut(handle)?));
        let mut loan = Loan { world: self, handle, field, value };
        Some(change(&mut loan.value, loan.world))
    }

    /// Visits the objects of a type or an interface with the whole world, so that `visit` can
    /// spawn and despawn. It skips those that are despawned before their turn, and those that are
    /// new.
    pub fn for_each<T: Object + ?Sized>(&mut self, mut visit: impl FnMut(Handle<T>, &mut World)) {
        for handle in self.handles::<T>() {
            if self.contains(handle) {
                visit(handle, self);
            }
        }
    }

    /// Despawns the objects of a type or an interface that `keep` does not accept, once it has
    /// seen all of them.
    pub fn retain<T: Object + ?Sized>(&mut self, mut keep: impl FnMut(&T, &World) -> bool) {
        let dropped = self.iter::<T>().filter(|(_, object)| !keep(object, self));
        for handle in Vec::from_iter(dropped.map(|(handle, _)| handle)) {
            self.despawn(handle);
        }
    }

    /// As [`retain`](Self::retain), and `keep` may change each object and its containers. All of
    /// them count as changed.
    pub fn retain_mut<T: Object + ?Sized>(
        &mut self,
        mut keep: impl FnMut(&mut T, &mut Heap) -> bool,
    ) {
        let (objects, heap) = self.split();
        let dropped =
            objects.iter_mut::<T>().filter_map(|(handle, it)| (!keep(it, heap)).then_some(handle));
        for handle in Vec::from_iter(dropped) {
            self.despawn(handle);
        }
    }
}

/// Puts a field back, also when the borrower panics.
struct Loan<'a, T: Object + ?Sized, F: Snapshot + Default> {
    world: &'a mut World,
    handle: Handle<T>,
    field: fn(&mut T) -> &mut F,
    value: F,
}

impl<T: Object + ?Sized, F: Snapshot + Default> Drop for Loan<'_, T, F> {
    fn drop(&mut self) {
        if let Some(object) = self.world.get_mut(self.handle) {
            std::mem::swap((self.field)(object), &mut self.value);
        }
        // This is the field of an object that is gone, or else what stood in for the field.
        self.world.discard(std::mem::take(&mut self.value));
    }
}

impl<T: Object + ?Sized> Owned<T> {
    /// Ends the object now, and frees all that it owns.
    pub fn despawn(self, world: &mut World) {
        world.discard(self);
    }
}
