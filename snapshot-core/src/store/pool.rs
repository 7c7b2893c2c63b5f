//! The objects of one type, side by side.

use super::sums::PoolSums;
use crate::arena::{Column, Table};
use crate::schema::{AnySlice, AnySliceMut, Id, Kind};

pub(crate) struct RawPool {
    pub(crate) ids: Table<Id>,
    pub(crate) values: Column,
    pub(super) sums: PoolSums,
}

impl RawPool {
    pub(super) fn new(kind: &'static Kind) -> Self {
        Self { ids: Table::default(), values: Column::new(kind), sums: PoolSums::default() }
    }

    #[inline]
    pub(crate) fn kind(&self) -> &'static Kind {
        self.values.values().kind()
    }

    #[inline]
    pub(super) fn all(&self) -> (&[Id], AnySlice<'_>) {
        (&self.ids, self.values.values())
    }

    #[inline]
    pub(super) fn all_mut(&mut self) -> (&[Id], AnySliceMut<'_>) {
        (&self.ids, self.values.lend(0..self.ids.len()))
    }

    /// Returns the object that took the place of the one at `index`.
    pub(super) fn swap_remove(&mut self, index: usize) -> Option<Id> {
        let last = self.ids.len() - 1;
        let moved = self.ids[last];
        *self.ids.get_mut(index) = moved;
        self.ids.truncate(last);
        self.values.swap_remove(index);
        (index != last).then_some(moved)
    }

    pub(super) fn copy_from(&mut self, source: Option<&Self>) {
        if let Some(source) = source {
            self.ids.copy_from(&source.ids);
            self.values.copy_from(&source.values);
        } else {
            self.ids.truncate(0);
            self.values.truncate(0);
        }
    }
}
