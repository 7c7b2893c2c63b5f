//! Walks a range of a tree's entries from either end.
//!
//! In order, a tree is its leaves with one entry of an inner node between each two. Each end of a
//! walk is in a leaf, and finds the next one from the root, so a walk needs no stack.

use std::cmp::Ordering;
use std::ops::Bound;
use std::slice;

use super::Compare;
use super::tree::{MAX_HEIGHT, Node};
use crate::schema::Snapshot;
use crate::store::Heap;

/// The child that is taken at each level. Paths are in the order of their leaves.
type Path = [u8; MAX_HEIGHT];

/// A node's entries and children.
type Parts<'h, K, V> = (&'h [(K, V)], &'h [Node<K, V>]);

pub(super) struct Walk<'h, K, V> {
    root: Parts<'h, K, V>,
    heap: &'h Heap,
    /// Once both ends are in one leaf, what is left is the front's entries and then the back's.
    front: (Path, slice::Iter<'h, (K, V)>),
    back: (Path, slice::Iter<'h, (K, V)>),
    /// Ends a walk through nodes that are shared.
    leaves_left: usize,
}

impl<'h, K: Snapshot, V: Snapshot> Walk<'h, K, V> {
    #[inline]
    pub(super) fn new<Q: Compare<K> + ?Sized>(
        root: &Node<K, V>,
        (start, end): (Bound<&Q>, Bound<&Q>),
        heap: &'h Heap,
    ) -> Self {
        let root = (root.entries.as_slice(heap), root.children.as_slice(heap));
        let below = |entries: &[(K, V)], key: &Q| {
            entries.partition_point(|it| key.compare(&it.0, heap).is_gt())
        };
        let up_to = |entries: &[(K, V)], key: &Q| {
            entries.partition_point(|it| key.compare(&it.0, heap).is_ge())
        };
        let (first, first_leaf, from) = descend(root, heap, |_, (entries, _)| match start {
            Bound::Included(key) => below(entries, key),
            Bound::Excluded(key) => up_to(entries, key),
            Bound::Unbounded => 0,
        });
        let (last, last_leaf, to) = descend(root, heap, |_, (entries, _)| match end {
            Bound::Included(key) => up_to(entries, key),
            Bound::Excluded(key) => below(entries, key),
            Bound::Unbounded => entries.len(),
        });
        let (front, back): (&[_], &[_]) = match order(first).cmp(&order(last)) {
            Ordering::Less => (&first_leaf[from..], &last_leaf[..to]),
            Ordering::Equal => (first_leaf.get(from..to).unwrap_or_default(), &[]),
            Ordering::Greater => (&[], &[]),
        };
        let leaves_left = heap.blocks.slots().table.len();
        Self { root, heap, front: (first, front.iter()), back: (last, back.iter()), leaves_left }
    }

    fn ends_have_met(&self) -> bool {
        order(self.front.0) >= order(self.back.0)
    }

    /// Moves one end to its next leaf, and returns the entry between the two.
    fn next_leaf(&mut self, forwards: bool) -> Option<&'h (K, V)> {
        self.leaves_left = self.leaves_left.checked_sub(1)?;
        let (path, mut turn) = (if forwards { self.front.0 } else { self.back.0 }, None);
        descend(self.root, self.heap, |level, (entries, children)| {
            let child = usize::from(path[level]);
            let between = entries.get(if forwards { child } else { child.wrapping_sub(1) });
            if let Some(between) = between.filter(|_| !children.is_empty()) {
                turn = Some((level, between));
            }
            child
        });
        let (turn, between) = turn?;
        let (path, leaf, _) = descend(self.root, self.heap, |level, (entries, _)| {
            let child = usize::from(path[level]);
            match (level.cmp(&turn), forwards) {
                (Ordering::Less, _) => child,
                (Ordering::Equal, true) => child + 1,
                (Ordering::Equal, false) => child - 1,
                (Ordering::Greater, true) => 0,
                (Ordering::Greater, false) => entries.len(),
            }
        });
        let (end, other) = match forwards {
            true => (&mut self.front, &self.back),
            false => (&mut self.back, &self.front),
        };
        *end = (path, if path == other.0 { [].iter() } else { leaf.iter() });
        Some(between)
    }
}

#[inline]
fn order(path: Path) -> u128 {
    u128::from_be_bytes(path)
}

/// Goes down to a leaf, and returns the way there, its entries, and what `choose` made of those.
#[inline]
fn descend<'h, K: Snapshot, V: Snapshot>(
    mut node: Parts<'h, K, V>,
    heap: &'h Heap,
    mut choose: impl FnMut(usize, Parts<'h, K, V>) -> usize,
) -> (Path, &'h [(K, V)], usize) {
    let (mut path, mut level) = (Path::default(), 0);
    loop {
        let index = choose(level, node);
        let Some(child) = node.1.get(index).filter(|_| level + 1 < MAX_HEIGHT) else {
            return (path, node.0, index);
        };
        (path[level], level) = (index as u8, level + 1);
        node = (child.entries.as_slice(heap), child.children.as_slice(heap));
    }
}

impl<'h, K: Snapshot, V: Snapshot> Iterator for Walk<'h, K, V> {
    type Item = (&'h K, &'h V);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (key, value) = match self.front.1.next() {
            Some(entry) => entry,
            None if self.ends_have_met() => self.back.1.next()?,
            None => self.next_leaf(true)?,
        };
        Some((key, value))
    }
}

impl<K: Snapshot, V: Snapshot> DoubleEndedIterator for Walk<'_, K, V> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        let (key, value) = match self.back.1.next_back() {
            Some(entry) => entry,
            None if self.ends_have_met() => self.front.1.next_back()?,
            None => self.next_leaf(false)?,
        };
        Some((key, value))
    }
}
