//! A B-tree whose nodes are lists, so that it packs, frees and rolls back as they do.
//!
//! Its shape is part of a game's history, so the constants and the steps here are fixed. Safe code
//! can share or lose a node, so no step relies on the tree being well formed, and every descent
//! is bounded.

use super::Compare;
use crate::Snapshot;
use crate::arena::prefetch_all;
use crate::containers::List;
use crate::containers::entry::Spot;
use crate::schema::duplicate;
use crate::store::{Heap, SizeLimitError};

/// A node with this many entries is split before it gets another.
const MAX_ENTRIES: usize = 31;
/// A node with fewer, other than the root, is joined with a neighbour.
const MIN_ENTRIES: usize = 8;
/// No world has room for a tree that is this high.
pub(super) const MAX_HEIGHT: usize = 16;

#[derive(Snapshot)]
pub(crate) struct Tree<K, V> {
    pub(super) root: Node<K, V>,
    len: u32,
}

/// Only the root is ever without entries. So the lists of any other node keep their blocks, and a
/// duplicate of the node serves to change it.
#[derive(Snapshot)]
#[snapshot(name = "snapshot::SortedNode")]
pub(super) struct Node<K, V> {
    pub(super) entries: List<(K, V)>,
    /// One more than there are entries, or none in a leaf.
    pub(super) children: List<Node<K, V>>,
}

/// Which entry to remove.
pub(super) enum Wanted<'a, Q: ?Sized> {
    First,
    Last,
    Key(&'a Q),
}

#[inline]
fn search<K, V>(
    entries: &[(K, V)],
    key: &(impl Compare<K> + ?Sized),
    heap: &Heap,
) -> Result<usize, usize> {
    // Each step of the search would otherwise wait for a cache line of its own in a large map.
    prefetch_all(entries);
    entries.binary_search_by(|entry| key.compare(&entry.0, heap).reverse())
}

/// Inserts into a node's list. The caller has checked the size limit, or only moves the value.
#[inline]
fn insert_at<T: Snapshot>(list: &mut List<T>, index: usize, value: T, heap: &mut Heap) -> Spot {
    heap.extend_past_limit(&mut list.block, std::slice::from_ref(&value));
    let elements = list.elements(heap);
    let (index, len) = (index.min(elements.len() - 1), elements.len());
    elements.into_range(index..len).rotate_right(1);
    Spot { block: list.block, index }
}

impl<K, V> Node<K, V> {
    const fn new() -> Self {
        Self { entries: List::new(), children: List::new() }
    }
}

impl<K, V> Tree<K, V> {
    pub(super) const fn new() -> Self {
        Self { root: Node::new(), len: 0 }
    }
}

impl<K: Compare + Snapshot, V: Snapshot> Tree<K, V> {
    /// A tree whose blocks are gone reads as empty, as a list does.
    #[inline]
    pub(super) fn len(&self, heap: &Heap) -> usize {
        if self.root.entries.is_empty(heap) { 0 } else { self.len as usize }
    }

    /// The key's entry and where it is, or else where it would go.
    #[inline]
    pub(super) fn find<'h>(
        &self,
        key: &(impl Compare<K> + ?Sized),
        heap: &'h Heap,
    ) -> Result<(Spot, &'h (K, V)), Spot> {
        let (mut node, mut height) = (&self.root, 1);
        loop {
            let (entries, block) = (node.entries.as_slice(heap), node.entries.block);
            let index = match search(entries, key, heap) {
                Ok(index) => return Ok((Spot { block, index }, &entries[index])),
                Err(index) => index,
            };
            match node.children.get(index, heap) {
                Some(child) if height < MAX_HEIGHT => (node, height) = (child, height + 1),
                _ => return Err(Spot { block, index }),
            }
        }
    }

    /// Adds an entry whose key `find` has missed at `vacancy`. Without a block, it searches.
    #[inline]
    #[track_caller]
    pub(super) fn insert_new(
        &mut self,
        vacancy: Spot,
        entry: (K, V),
        heap: &mut Heap,
    ) -> Result<Spot, SizeLimitError> {
        let mut leaf = List::<(K, V)>::at(vacancy.block);
        let spot = match leaf.len(heap) {
            1..MAX_ENTRIES => {
                heap.check_room(Heap::cost_of::<(K, V)>(1))?;
                insert_at(&mut leaf, vacancy.index, entry, heap)
            }
            _ => self.insert_with_new_nodes(entry, heap)?,
        };
        self.len = self.len.saturating_add(1);
        Ok(spot)
    }

    /// Splits the full nodes on the way down, so that each has room for its child's middle entry.
    #[track_caller]
    fn insert_with_new_nodes(
        &mut self,
        entry: (K, V),
        heap: &mut Heap,
    ) -> Result<Spot, SizeLimitError> {
        if self.root.entries.is_empty(heap) {
            let mut entries = List::new();
            entries.try_push(entry, heap)?;
            *self = Self { root: Node { entries, children: List::new() }, len: 0 };
            return Ok(Spot { block: self.root.entries.block, index: 0 });
        }
        let path = std::iter::successors(Some(&self.root), |node| node.children.first(heap));
        let most_nodes = path.take(MAX_HEIGHT).count() + 1;
        let values = Heap::cost_of::<(K, V)>(1) + Heap::cost_of::<Node<K, V>>(most_nodes);
        heap.check_room(heap.room_for(2 * most_nodes)? + values)?;

        if self.root.entries.len(heap) >= MAX_ENTRIES {
            let mut children = List::new();
            insert_at(&mut children, 0, duplicate(&self.root), heap);
            self.root = Node { entries: List::new(), children };
            self.root.split_child(0, heap);
        }
        let mut node = duplicate(&self.root);
        let place = |node: &Node<K, V>, heap: &Heap| {
            search(node.entries.as_slice(heap), &entry.0, heap).unwrap_or_else(|index| index)
        };
        for _ in 0..2 * MAX_HEIGHT {
            let index = place(&node, heap);
            match node.children.get(index, heap) {
                Some(child) if child.entries.len(heap) >= MAX_ENTRIES => {
                    node.split_child(index, heap)
                }
                Some(child) => node = duplicate(child),
                None => break,
            }
        }
        let index = place(&node, heap);
        Ok(insert_at(&mut node.entries, index, entry, heap))
    }

    #[inline]
    pub(super) fn remove<Q: Compare<K> + ?Sized>(
        &mut self,
        wanted: &Wanted<'_, Q>,
        heap: &mut Heap,
    ) -> Option<(K, V)> {
        let removed = self.root.remove(wanted, 1, heap)?;
        self.len = self.len.saturating_sub(1);
        if self.root.entries.block.is_none() {
            self.root = self.root.children.pop(heap).unwrap_or(Node::new());
        }
        Some(removed)
    }

    /// Where each entry is, in order.
    pub(super) fn spots(&self, heap: &Heap) -> Vec<Spot> {
        let (mut spots, mut nodes_left) = (Vec::new(), heap.blocks.slots().table.len());
        self.root.add_spots(&mut spots, (1, &mut nodes_left), heap);
        spots
    }
}

impl<K: Compare + Snapshot, V: Snapshot> Node<K, V> {
    /// Moves the upper half of a child to a new one, and its middle entry here.
    fn split_child(&mut self, index: usize, heap: &mut Heap) {
        let Some(mut left) = self.children.get(index, heap).map(duplicate) else { return };
        let (middle, mut right) = (left.entries.len(heap) / 2, Self::new());
        left.entries.move_tail(middle + 1, &mut right.entries, heap);
        left.children.move_tail(middle + 1, &mut right.children, heap);
        let Some(entry) = left.entries.pop(heap) else { return };
        insert_at(&mut self.entries, index, entry, heap);
        insert_at(&mut self.children, index + 1, right, heap);
    }

    /// Joins a child with a neighbour, and splits them evenly if they are too many for one.
    fn refill_child(&mut self, index: usize, heap: &mut Heap) {
        let pairs = self.entries.len(heap).min(self.children.len(heap).saturating_sub(1));
        let Some(index) = pairs.checked_sub(1).map(|last| index.min(last)) else { return };
        let mut left = duplicate(&self.children.as_slice(heap)[index]);
        let mut right = self.children.remove(index + 1, heap);
        let between = self.entries.remove(index, heap);
        insert_at(&mut left.entries, usize::MAX, between, heap);
        right.entries.move_tail(0, &mut left.entries, heap);
        right.children.move_tail(0, &mut left.children, heap);
        if left.entries.len(heap) > MAX_ENTRIES {
            self.split_child(index, heap);
        }
    }

    fn remove<Q: Compare<K> + ?Sized>(
        &mut self,
        wanted: &Wanted<'_, Q>,
        depth: usize,
        heap: &mut Heap,
    ) -> Option<(K, V)> {
        let (entries, children) = (self.entries.as_slice(heap), self.children.as_slice(heap));
        let last = entries.len().checked_sub(1)?;
        let found = match (wanted, children.is_empty()) {
            (Wanted::Key(key), _) => search(entries, *key, heap),
            (Wanted::First, true) => Ok(0),
            (Wanted::First, false) => Err(0),
            (Wanted::Last, true) => Ok(last),
            (Wanted::Last, false) => Err(last + 1),
        };
        let (Ok(index) | Err(index)) = found;
        let Some(child) = children.get(index).filter(|_| depth < MAX_HEIGHT) else {
            return found.ok().map(|index| self.entries.remove(index, heap));
        };
        let mut child = duplicate(child);
        let removed = match found {
            Err(_) => child.remove(wanted, depth + 1, heap)?,
            // The entry before it is in a leaf, and takes its place.
            Ok(_) => {
                let before = child.remove::<Q>(&Wanted::Last, depth + 1, heap)?;
                std::mem::replace(self.entries.get_mut(index, heap)?, before)
            }
        };
        if child.entries.len(heap) < MIN_ENTRIES {
            self.refill_child(index, heap);
        }
        Some(removed)
    }

    fn add_spots(
        &self,
        spots: &mut Vec<Spot>,
        (depth, nodes_left): (usize, &mut usize),
        heap: &Heap,
    ) {
        if depth > MAX_HEIGHT || *nodes_left == 0 {
            return;
        }
        *nodes_left -= 1;
        let (len, children) = (self.entries.len(heap), self.children.as_slice(heap));
        for index in 0..=len {
            if let Some(child) = children.get(index) {
                child.add_spots(spots, (depth + 1, nodes_left), heap);
            }
            spots.extend((index < len).then_some(Spot { block: self.entries.block, index }));
        }
    }
}
