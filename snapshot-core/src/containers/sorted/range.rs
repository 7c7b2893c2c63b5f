//! Walks a range of a tree's entries from either end.
//!
//! In order, a tree is its leaves with one entry of an inner node between each two. Each end of a
//! walk is in a leaf, and finds the next one from its parent or else from the root, so a walk needs no
//! stack.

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

struct End<'h, K, V> {
    path: Path,
    /// The leaf's parent and its level. The root has a parent without entries.
    parent: (Parts<'h, K, V>, usize),
    entries: slice::Iter<'h, (K, V)>,
}

pub(super) struct Walk<'h, K, V> {
    root: Parts<'h, K, V>,
    heap: &'h Heap,
    /// Once both ends are in one leaf, what is left is the front's entries and then the back's.
    front: End<'h, K, V>,
    back: End<'h, K, V>,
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
        let (mut front, from) = descend(root, heap, |_, (entries, _)| match start {
            Bound::Included(key) => below(entries, key),
            Bound::Excluded(key) => up_to(entries, key),
            Bound::Unbounded => 0,
        });
        let (mut back, to) = descend(root, heap, |_, (entries, _)| match end {
            Bound::Included(key) => up_to(entries, key),
            Bound::Excluded(key) => below(entries, key),
            Bound::Unbounded => entries.len(),
        });
        let (first, last) = (front.entries.as_slice(), back.entries.as_slice());
        (front.entries, back.entries) = match order(front.path).cmp(&order(back.path)) {
            Ordering::Less => (first[from..].iter(), last[..to].iter()),
            Ordering::Equal => (first.get(from..to).unwrap_or_default().iter(), [].iter()),
            Ordering::Greater => ([].iter(), [].iter()),
        };
        Self { root, heap, front, back, leaves_left: heap.blocks.slots().table.len() }
    }

    fn ends_have_met(&self) -> bool {
        order(self.front.path) >= order(self.back.path)
    }

    /// Moves one end to its next leaf, and returns the entry between the two.
    #[inline]
    fn next_leaf(&mut self, forwards: bool) -> Option<&'h (K, V)> {
        self.leaves_left = self.leaves_left.checked_sub(1)?;
        let (end, other) = match forwards {
            true => (&mut self.front, &self.back),
            false => (&mut self.back, &self.front),
        };
        let between = match end.move_to_sibling(forwards, self.heap) {
            Some(between) => between,
            None => end.move_to_cousin(forwards, self.root, self.heap)?,
        };
        if end.path == other.path {
            end.entries = [].iter();
        }
        Some(between)
    }
}

/// The entry that is passed on the way from a child to its neighbour, and that neighbour.
#[inline]
fn beside(child: u8, forwards: bool) -> (usize, usize) {
    let child = usize::from(child);
    if forwards { (child, child + 1) } else { (child.wrapping_sub(1), child.wrapping_sub(1)) }
}

impl<'h, K: Snapshot, V: Snapshot> End<'h, K, V> {
    #[inline]
    fn move_to_sibling(&mut self, forwards: bool, heap: &'h Heap) -> Option<&'h (K, V)> {
        let ((entries, children), level) = self.parent;
        let (between, next) = beside(self.path[level], forwards);
        let (between, leaf) = (entries.get(between)?, children.get(next)?);
        (self.path[level], self.entries) = (next as u8, leaf.entries.iter(heap));
        Some(between)
    }

    #[inline(never)]
    fn move_to_cousin(
        &mut self,
        forwards: bool,
        root: Parts<'h, K, V>,
        heap: &'h Heap,
    ) -> Option<&'h (K, V)> {
        let (path, mut turn) = (self.path, None);
        descend(root, heap, |level, (entries, children)| {
            let (between, next) = beside(path[level], forwards);
            if let Some(between) = entries.get(between).filter(|_| !children.is_empty()) {
                turn = Some((level, between, next));
            }
            path[level].into()
        });
        let (turn, between, next) = turn?;
        (*self, _) = descend(root, heap, |level, (entries, _)| match level.cmp(&turn) {
            Ordering::Less => path[level].into(),
            Ordering::Equal => next,
            Ordering::Greater if forwards => 0,
            Ordering::Greater => entries.len(),
        });
        Some(between)
    }
}

#[inline]
fn order(path: Path) -> u128 {
    u128::from_be_bytes(path)
}

/// Goes down to a leaf, and returns an end with all its entries, and what `choose` made of those.
#[inline]
fn descend<'h, K: Snapshot, V: Snapshot>(
    mut node: Parts<'h, K, V>,
    heap: &'h Heap,
    mut choose: impl FnMut(usize, Parts<'h, K, V>) -> usize,
) -> (End<'h, K, V>, usize) {
    let (mut path, mut level, mut parent) = (Path::default(), 0, Default::default());
    loop {
        let index = choose(level, node);
        let Some(child) = node.1.get(index).filter(|_| level + 1 < MAX_HEIGHT) else {
            return (End { path, parent, entries: node.0.iter() }, index);
        };
        (path[level], parent, level) = (index as u8, (node, level), level + 1);
        node = (child.entries.as_slice(heap), child.children.as_slice(heap));
    }
}

impl<'h, K: Snapshot, V: Snapshot> Iterator for Walk<'h, K, V> {
    type Item = (&'h K, &'h V);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (key, value) = match self.front.entries.next() {
            Some(entry) => entry,
            None if self.ends_have_met() => self.back.entries.next()?,
            None => self.next_leaf(true)?,
        };
        Some((key, value))
    }

    /// Goes through each leaf in a loop of its own.
    #[inline]
    fn fold<B, F: FnMut(B, Self::Item) -> B>(mut self, mut result: B, mut add: F) -> B {
        while let Some(entry) = self.next() {
            let rest = std::mem::take(&mut self.front.entries).map(|(key, value)| (key, value));
            result = add(result, entry);
            result = rest.fold(result, &mut add);
        }
        result
    }
}

impl<K: Snapshot, V: Snapshot> DoubleEndedIterator for Walk<'_, K, V> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        let (key, value) = match self.back.entries.next_back() {
            Some(entry) => entry,
            None if self.ends_have_met() => self.front.entries.next_back()?,
            None => self.next_leaf(false)?,
        };
        Some((key, value))
    }
}
