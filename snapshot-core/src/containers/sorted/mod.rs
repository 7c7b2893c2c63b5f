//! The world's `BTreeMap` and `BTreeSet`, and the order of their keys.

mod map;
mod range;
mod set;
mod tree;

use std::cmp::Ordering;

pub use map::SortedMap;
pub use set::SortedSet;
pub(super) use tree::Tree;

use super::{InlineText, Text};
use crate::store::Heap;

/// An order that may read the heap: that of the keys of a [`SortedMap`] or a [`SortedSet`], and of
/// what they are looked up by.
///
/// Every type with `Ord` has it. So do [`Text`] and [`InlineText`], which go by their bytes and are
/// looked up by `str`. Implement it for a key of your own that holds a text.
///
/// ```
/// # use snapshot_core::{Compare, Heap, Snapshot, Text};
/// # use std::cmp::Ordering;
/// #[derive(Snapshot)]
/// struct Rank {
///     score: u32,
///     name: Text,
/// }
///
/// impl Compare for Rank {
///     fn compare(&self, other: &Self, heap: &Heap) -> Ordering {
///         other.score.cmp(&self.score).then_with(|| self.name.compare(&other.name, heap))
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no order against `{K}`",
    note = "derive `Ord` on a key, or implement `Compare` if it holds a text"
)]
pub trait Compare<K: ?Sized = Self> {
    /// A total order, which depends on nothing but the two values and what they own.
    fn compare(&self, key: &K, heap: &Heap) -> Ordering;
}

impl<K: Ord> Compare<K> for K {
    #[inline]
    fn compare(&self, key: &K, _: &Heap) -> Ordering {
        self.cmp(key)
    }
}

macro_rules! texts {
    ($([$($generics:tt)*] $ty:ty, $key:ty, |$a:ident, $b:ident, $heap:pat_param| $order:expr;)*) => {$(
        impl<$($generics)*> Compare<$key> for $ty {
            #[inline]
            fn compare(&self, $b: &$key, $heap: &Heap) -> Ordering {
                let $a = self;
                $order
            }
        }
    )*};
}

texts! {
    [] Text, Text, |a, b, heap| a.as_bytes(heap).cmp(b.as_bytes(heap));
    [] str, Text, |a, b, heap| a.as_bytes().cmp(b.as_bytes(heap));
    [] &str, Text, |a, b, heap| a.as_bytes().cmp(b.as_bytes(heap));
    [const N: usize] InlineText<N>, InlineText<N>, |a, b, _| a.as_str().cmp(b.as_str());
    [const N: usize] str, InlineText<N>, |a, b, _| a.cmp(b.as_str());
    [const N: usize] &str, InlineText<N>, |a, b, _| (*a).cmp(b.as_str());
}
