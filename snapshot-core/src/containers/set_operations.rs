//! The methods that `Set` and `SortedSet` share.

/// Expands inside the `impl` of a set of `K` whose only field is a map, and which has `iter`,
/// `contains`, `insert` and `retain`.
macro_rules! set_operations {
    () => {
        /// Adds each of `items`.
        #[track_caller]
        pub fn extend(&mut self, items: impl IntoIterator<Item = K>, heap: &mut impl HeapMut) {
            for key in items {
                self.insert(key, heap);
            }
        }

        /// Moves all keys of `other` here.
        #[track_caller]
        pub fn append(&mut self, other: &mut Self, heap: &mut impl HeapMut) {
            self.extend(other.drain(heap), heap);
        }

        /// Removes all keys, and returns them in order.
        #[must_use = "use `clear` if you do not need the keys"]
        pub fn drain(&mut self, heap: &mut impl HeapMut) -> Vec<K> {
            self.0.drain(heap).into_iter().map(|(key, ())| key).collect()
        }

        /// The keys that `other` has too, in this set's order.
        pub fn intersection<'a, H: AsRef<Heap>>(
            &'a self,
            other: &'a Self,
            heap: &'a H,
        ) -> impl Iterator<Item = &'a K> {
            self.iter(heap).filter(move |key| other.contains(*key, heap))
        }

        /// The keys that `other` lacks, in this set's order.
        pub fn difference<'a, H: AsRef<Heap>>(
            &'a self,
            other: &'a Self,
            heap: &'a H,
        ) -> impl Iterator<Item = &'a K> {
            self.iter(heap).filter(move |key| !other.contains(*key, heap))
        }

        /// Whether `other` has every key of this set.
        pub fn is_subset(&self, other: &Self, heap: &impl AsRef<Heap>) -> bool {
            self.difference(other, heap).next().is_none()
        }

        /// Whether this set has every key of `other`.
        pub fn is_superset(&self, other: &Self, heap: &impl AsRef<Heap>) -> bool {
            other.is_subset(self, heap)
        }

        /// Whether the sets have no key in common.
        pub fn is_disjoint(&self, other: &Self, heap: &impl AsRef<Heap>) -> bool {
            match self.len(heap) <= other.len(heap) {
                true => self.intersection(other, heap).next().is_none(),
                false => other.intersection(self, heap).next().is_none(),
            }
        }

        /// Adds a copy of each key that only `other` has.
        #[track_caller]
        pub fn union_with(&mut self, other: &Self, heap: &mut impl HeapMut) {
            let new = Vec::from_iter(other.difference(self, heap).map($crate::schema::duplicate));
            for key in &new {
                self.insert($crate::store::deep_clone(key, heap), heap);
            }
        }

        /// Keeps the keys that `other` has too.
        pub fn intersect_with(&mut self, other: &Self, heap: &mut impl HeapMut) {
            self.retain(heap, |key, heap| other.contains(key, heap));
        }

        /// Keeps the keys that `other` lacks.
        pub fn difference_with(&mut self, other: &Self, heap: &mut impl HeapMut) {
            self.retain(heap, |key, heap| !other.contains(key, heap));
        }
    };
}

pub(super) use set_operations;
