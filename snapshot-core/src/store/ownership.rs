//! Frees what a value owns, and finds what nothing owns.
//!
//! Safe code can make two containers share a block, or own each other. So both walks use a
//! worklist, check every link, and tolerate repeats.

use super::{Heap, Objects};
use crate::schema::{AnySlice, Link, Snapshot};

/// A [`Heap`] or a [`World`](crate::World): what a container takes in order to change.
///
/// Given the whole world, a container that drops an [`Owned`](crate::Owned) despawns its object at
/// once. Given the heap alone, it leaves that to the next [`collect`](crate::World::collect).
pub trait HeapMut: AsRef<Heap> + Parts {
    /// Frees what `value` owns now, and not at some later `collect`.
    #[inline]
    fn discard<T: Snapshot>(&mut self, value: T) {
        if has_links(&value) {
            let (objects, heap) = self.parts();
            release(objects, heap, |_, pending| value.links(pending));
        }
    }
}

/// Whether the value itself names a block or an object.
#[inline]
pub(crate) fn has_links<T: Snapshot>(value: &T) -> bool {
    let mut any = false;
    value.links(&mut |_| any = true);
    any
}

/// Seals `HeapMut`.
pub trait Parts {
    #[doc(hidden)]
    fn parts(&mut self) -> (Option<&mut Objects>, &mut Heap);

    #[doc(hidden)]
    #[inline]
    fn heap_mut(&mut self) -> &mut Heap {
        self.parts().1
    }

    /// The heap, for changes that add nothing, and so need not know the world's size.
    #[doc(hidden)]
    fn heap_in_place(&mut self) -> &mut Heap;
}

impl HeapMut for Heap {}

impl Parts for Heap {
    #[inline]
    fn parts(&mut self) -> (Option<&mut Objects>, &mut Heap) {
        (None, self)
    }

    #[inline]
    fn heap_in_place(&mut self) -> &mut Heap {
        self
    }
}

/// What `link` owns, if that exists and has the type that the link expects.
#[inline]
pub(super) fn owned_by<'a>(
    link: Link,
    objects: Option<&'a Objects>,
    heap: &'a Heap,
) -> Option<AnySlice<'a>> {
    match link {
        Link::Block(id, ty) => heap.blocks.get(id).filter(|it| it.kind().rust_type() == ty),
        Link::Owned(id, accepts) => {
            let (slot, value) = objects?.find(id)?;
            (slot.is_owned() && accepts(value.kind())).then_some(value)
        }
        Link::Handle(_) => None,
    }
}

/// Frees everything that is owned, at any depth, by the links that `start` reports.
pub(crate) fn release(
    mut objects: Option<&mut Objects>,
    heap: &mut Heap,
    start: impl FnOnce(Option<&mut Objects>, &mut dyn FnMut(Link)),
) {
    let mut pending = std::mem::take(&mut heap.pending);
    start(objects.as_deref_mut(), &mut |link| pending.push(link));
    while let Some(link) = pending.pop() {
        match (link, owned_by(link, objects.as_deref(), heap)) {
            (Link::Block(id, _), Some(values)) => {
                values.links(&mut |link| pending.push(link));
                heap.remove(id);
            }
            (Link::Owned(id, _), found) => match (found.is_some(), &mut objects) {
                (true, Some(objects)) => objects.remove(id, &mut |link| pending.push(link)),
                (_, None) => heap.trace_at = 0,
                _ => {}
            },
            _ => {}
        }
    }
    heap.pending = pending;
    if let Some(objects) = objects {
        heap.objects_size = objects.packed_size();
    }
}

/// Traces if it is due or `forced`, and gives back memory that has become mostly waste.
pub(crate) fn collect(objects: &mut Objects, heap: &mut Heap, forced: bool) {
    heap.objects_size = objects.packed_size();
    if forced || heap.world_size() >= heap.trace_at {
        let (live_objects, live_blocks) = trace(objects, heap);
        for slot in (0..live_objects.len()).filter(|&slot| !live_objects[slot]) {
            if let Some(id) = objects.slots.id_at(slot) {
                objects.remove(id, &mut |_| {});
            }
        }
        for slot in (0..live_blocks.len()).filter(|&slot| !live_blocks[slot]) {
            if let Some(id) = heap.blocks.slots().id_at(slot) {
                heap.remove(id);
            }
        }
        heap.objects_size = objects.packed_size();
        heap.schedule_trace();
    }
    heap.compact_if_wasteful();
}

/// Which slots of objects, and of blocks, are reached from the objects that nothing owns.
fn trace(objects: &Objects, heap: &Heap) -> (Vec<bool>, Vec<bool>) {
    let mut live_objects = vec![false; objects.slots.table.len()];
    let mut live_blocks = vec![false; heap.blocks.slots().table.len()];
    let mut pending = Vec::new();
    for (root, (slot, ())) in objects.slots.table.iter().enumerate() {
        let Some(pool) = objects.pools.get(slot.kind()).filter(|_| !slot.is_owned()) else {
            continue;
        };
        live_objects[root] = true;
        pool.values.values().at(slot.index()).links(&mut |link| pending.push(link));
        while let Some(link) = pending.pop() {
            let Some(values) = owned_by(link, Some(objects), heap) else { continue };
            let live = match link {
                Link::Block(..) => &mut live_blocks,
                _ => &mut live_objects,
            };
            if !std::mem::replace(&mut live[link.id().slot as usize], true) {
                values.links(&mut |link| pending.push(link));
            }
        }
    }
    (live_objects, live_blocks)
}
