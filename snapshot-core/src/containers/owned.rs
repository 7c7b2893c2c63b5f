//! The world's `Box`.

use std::fmt;

use crate::schema::Implements;
use crate::store::Handle;

/// An object that lives as long as its owner: the world's `Box`, also for `dyn` an interface.
///
/// It is an object like any other, found by [`handle`](Self::handle) and by iteration. Despawning
/// its owner despawns it, and a deep clone copies it. If its `Owned` is merely dropped or
/// overwritten, it stays until [`collect`](crate::World::collect) next traces; to end it at a tick
/// of your choosing, [`despawn`](Self::despawn) it, or [`discard`](crate::HeapMut::discard) what
/// holds it.
///
/// ```
/// # use snapshot_core::{Owned, Snapshot, World};
/// #[derive(Snapshot)]
/// struct Engine(u32);
/// #[derive(Snapshot)]
/// struct Car(Owned<Engine>);
///
/// let mut world = World::new();
/// let engine = Owned::new(Engine(90), &mut world);
/// let car = world.spawn(Car(engine));
/// assert_eq!(world[world[car].0.handle()].0, 90);
/// world.despawn(car);
/// assert_eq!(world.count::<Engine>(), 0);
/// ```
#[must_use = "its object stays for a while if this is dropped; `despawn` ends it now"]
pub struct Owned<T: ?Sized>(pub(crate) Handle<T>);

impl<T: ?Sized> Owned<T> {
    /// A handle to the object.
    pub fn handle(&self) -> Handle<T> {
        self.0
    }

    /// The same object as an interface that it implements.
    pub fn upcast<I: ?Sized>(self) -> Owned<I>
    where
        T: Implements<I>,
    {
        Owned(self.0.upcast())
    }
}

impl<T: ?Sized> fmt::Debug for Owned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Owned").field(&self.0).finish()
    }
}
