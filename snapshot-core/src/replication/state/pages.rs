//! A list of shared pages that is quick to copy and to compare, however long it is.

use std::sync::Arc;

/// Pages are shared in groups of this many, so that a copy need not count a reference to each.
const GROUP: usize = 64;

type Page<T> = Arc<[T]>;

pub(super) struct Pages<T> {
    groups: Vec<Arc<[Page<T>]>>,
    /// Up to a group of pages, and always the last one. A small table has nothing else.
    tail: Vec<Page<T>>,
}

impl<T> Default for Pages<T> {
    fn default() -> Self {
        Self { groups: Vec::new(), tail: Vec::new() }
    }
}

impl<T> Clone for Pages<T> {
    fn clone(&self) -> Self {
        Self { groups: self.groups.clone(), tail: self.tail.clone() }
    }
}

impl<T: Clone> Pages<T> {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.groups.len() * GROUP + self.tail.len()
    }

    #[inline]
    pub(super) fn get(&self, page: usize) -> Option<&[T]> {
        match self.groups.get(page / GROUP) {
            Some(group) => Some(&group[page % GROUP]),
            None => Some(self.tail.get(page - self.groups.len() * GROUP)?),
        }
    }

    /// Copies the page first, if it is shared.
    #[inline]
    pub(super) fn get_mut(&mut self, page: usize) -> &mut [T] {
        let grouped = self.groups.len() * GROUP;
        Arc::make_mut(match self.groups.get_mut(page / GROUP) {
            Some(group) => &mut Arc::make_mut(group)[page % GROUP],
            None => &mut self.tail[page - grouped],
        })
    }

    pub(super) fn push(&mut self, page: Page<T>) {
        if self.tail.len() == GROUP {
            self.groups.push(self.tail.drain(..).collect());
        }
        self.tail.push(page);
    }

    pub(super) fn truncate(&mut self, len: usize) {
        let groups = len.saturating_sub(1) / GROUP;
        if let Some(group) = self.groups.get(groups) {
            self.tail = group.to_vec();
            self.groups.truncate(groups);
        }
        self.tail.truncate(len - self.groups.len() * GROUP);
    }

    /// The numbers of the pages of either, apart from those in groups that they share.
    #[inline]
    pub(super) fn apart_from<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = usize> {
        let pairs = self.groups.iter().zip(&other.groups).enumerate();
        let rest = pairs.len() * GROUP..self.len().max(other.len());
        let groups = pairs.filter(|(_, (a, b))| !Arc::ptr_eq(a, b));
        groups.flat_map(|(group, _)| group * GROUP..(group + 1) * GROUP).chain(rest)
    }
}
