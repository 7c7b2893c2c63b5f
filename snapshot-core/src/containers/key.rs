//! What can be the key of a map, and what a key can be looked up by.

use std::cmp::Reverse;
use std::hash::{Hash, Hasher};
use std::num::{NonZero, Saturating, Wrapping};
use std::time::Duration;

use super::{InlineList, InlineText, Text};
use crate::schema::{Link, Object, Snapshot, TextForm, Utf8, text_hash};
use crate::store::{Handle, Heap};

/// A key of a [`Map`](crate::Map) or a [`Set`](crate::Set), compared by content. Derive it.
///
/// Integers, `bool`, `char`, durations, handles and texts are keys, and so are options, results,
/// tuples, arrays, inline lists and std's wrappers of keys. Only the derive implements it: the hidden items are not a stable
/// interface.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a key",
    note = "derive `Key` on your own types",
    note = "a float is no key, because NaN does not equal itself; use its `to_bits`"
)]
pub trait Key: Snapshot {
    /// Reads nothing from the heap. A map's index adds the bytes of long texts.
    #[doc(hidden)]
    fn hash_key(&self, hasher: &mut impl Hasher);

    #[doc(hidden)]
    fn same_key(&self, other: &Self, heap: &Heap) -> bool;
}

/// What a key `K` is looked up by: a `K`, or a `str` if the key is a text.
pub trait Lookup<K>: sealed::Lookup<K> {
    #[doc(hidden)]
    fn hash_as_key(&self, hasher: &mut impl Hasher);

    #[doc(hidden)]
    #[inline]
    fn long_texts(&self, _heap: &Heap, _visit: impl FnMut(&[u8])) {}

    #[doc(hidden)]
    fn finds(&self, key: &K, heap: &Heap) -> bool;
}

mod sealed {
    use super::{InlineText, Key, Text};

    pub trait Lookup<K> {}

    impl<K: Key> Lookup<K> for K {}
    impl Lookup<Text> for str {}
    impl<const N: usize> Lookup<InlineText<N>> for str {}
}

impl<K: Key> Lookup<K> for K {
    #[inline]
    fn hash_as_key(&self, hasher: &mut impl Hasher) {
        self.hash_key(hasher);
    }

    #[inline]
    fn long_texts(&self, heap: &Heap, mut visit: impl FnMut(&[u8])) {
        self.links(&mut |link| {
            if let Link::Block(text, _) = link {
                visit(Utf8::as_bytes(heap.slice(Some(text))));
            }
        });
    }

    #[inline]
    fn finds(&self, key: &K, heap: &Heap) -> bool {
        self.same_key(key, heap)
    }
}

macro_rules! plain_keys {
    ($([$($generics:tt)*] $ty:ty),* $(,)?) => {$(
        impl<$($generics)*> Key for $ty {
            #[inline]
            fn hash_key(&self, hasher: &mut impl Hasher) {
                self.hash(hasher);
            }

            #[inline]
            fn same_key(&self, other: &Self, _: &Heap) -> bool {
                self == other
            }
        }
    )*};
}

plain_keys! {
    [] u8, [] u16, [] u32, [] u64, [] u128, [] i8, [] i16, [] i32, [] i64, [] i128,
    [] bool, [] char, [] (), [T: Object + ?Sized] Handle<T>, [const N: usize] InlineText<N>,
    [] Duration, [] NonZero<u8>, [] NonZero<u16>, [] NonZero<u32>, [] NonZero<u64>, [] NonZero<u128>,
    [] NonZero<i8>, [] NonZero<i16>, [] NonZero<i32>, [] NonZero<i64>, [] NonZero<i128>,
}

macro_rules! wrapper_keys {
    ($($ty:ident),*) => {$(
        impl<T: Key> Key for $ty<T> {
            #[inline]
            fn hash_key(&self, hasher: &mut impl Hasher) {
                self.0.hash_key(hasher);
            }

            #[inline]
            fn same_key(&self, other: &Self, heap: &Heap) -> bool {
                self.0.same_key(&other.0, heap)
            }
        }
    )*};
}

wrapper_keys!(Reverse, Saturating, Wrapping);

impl<T: Key, E: Key> Key for Result<T, E> {
    fn hash_key(&self, hasher: &mut impl Hasher) {
        self.is_ok().hash(hasher);
        match self {
            Ok(value) => value.hash_key(hasher),
            Err(error) => error.hash_key(hasher),
        }
    }

    fn same_key(&self, other: &Self, heap: &Heap) -> bool {
        match (self, other) {
            (Ok(a), Ok(b)) => a.same_key(b, heap),
            (Err(a), Err(b)) => a.same_key(b, heap),
            _ => false,
        }
    }
}

macro_rules! sequence_keys {
    ($([$($generics:tt)*] $ty:ty),*) => {$(
        impl<T: Key, $($generics)*> Key for $ty {
            #[inline]
            fn hash_key(&self, hasher: &mut impl Hasher) {
                hasher.write_usize(self.iter().len());
                self.iter().for_each(|part| part.hash_key(hasher));
            }

            #[inline]
            fn same_key(&self, other: &Self, heap: &Heap) -> bool {
                self.iter().len() == other.iter().len()
                    && self.iter().zip(other.iter()).all(|(a, b)| a.same_key(b, heap))
            }
        }
    )*};
}

sequence_keys!([] Option<T>, [const N: usize] [T; N], [const N: usize] InlineList<T, N>);

macro_rules! tuple_keys {
    ($(($($part:ident $index:tt),+))*) => {$(
        impl<$($part: Key),+> Key for ($($part,)+) {
            #[inline]
            fn hash_key(&self, hasher: &mut impl Hasher) {
                $(self.$index.hash_key(hasher);)+
            }

            #[inline]
            fn same_key(&self, other: &Self, heap: &Heap) -> bool {
                $(self.$index.same_key(&other.$index, heap))&&+
            }
        }
    )*};
}

tuple_keys! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}

impl Key for Text {
    #[inline]
    fn hash_key(&self, hasher: &mut impl Hasher) {
        match self.form() {
            TextForm::Short(text) => hasher.write(text),
            TextForm::Long { hash, .. } => hasher.write_u32(hash),
        }
    }

    #[inline]
    fn same_key(&self, other: &Self, heap: &Heap) -> bool {
        match (self.form(), other.form()) {
            (TextForm::Long { hash: a, .. }, TextForm::Long { hash: b, .. }) => {
                a == b && self.as_bytes(heap) == other.as_bytes(heap)
            }
            _ => self.0 == other.0,
        }
    }
}

impl Lookup<Text> for str {
    #[inline]
    fn hash_as_key(&self, hasher: &mut impl Hasher) {
        match self.len() {
            ..=TextForm::MAX_SHORT => hasher.write(self.as_bytes()),
            _ => hasher.write_u32(text_hash(None, self.as_bytes())),
        }
    }

    #[inline]
    fn long_texts(&self, _: &Heap, mut visit: impl FnMut(&[u8])) {
        if self.len() > TextForm::MAX_SHORT {
            visit(self.as_bytes());
        }
    }

    #[inline]
    fn finds(&self, key: &Text, heap: &Heap) -> bool {
        // If a key's block was changed, a lookup must miss it with an index and without one.
        key.as_bytes(heap) == self.as_bytes()
            && match key.form() {
                TextForm::Short(_) => true,
                TextForm::Long { hash, .. } => {
                    self.len() > TextForm::MAX_SHORT && hash == text_hash(None, self.as_bytes())
                }
            }
    }
}

impl<const N: usize> Lookup<InlineText<N>> for str {
    fn hash_as_key(&self, hasher: &mut impl Hasher) {
        self.hash(hasher);
    }

    fn finds(&self, key: &InlineText<N>, _: &Heap) -> bool {
        key.as_str() == self
    }
}
