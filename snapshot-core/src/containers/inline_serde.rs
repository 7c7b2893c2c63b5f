//! Serde for the inline containers, so that they can travel in inputs, commands and events. They
//! have the form of a `Vec` and of a `String`.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{InlineList, InlineText};
use crate::schema::Snapshot;

impl<T: Serialize, const N: usize> Serialize for InlineList<T, N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<const N: usize> Serialize for InlineText<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

/// Reads a `T`, and stops at the first item that does not fit.
struct Bounded<T>(PhantomData<T>);

impl<'de, T: Snapshot + Deserialize<'de>, const N: usize> Deserialize<'de> for InlineList<T, N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Bounded::<Self>(PhantomData))
    }
}

impl<'de, T: Snapshot + Deserialize<'de>, const N: usize> Visitor<'de>
    for Bounded<InlineList<T, N>>
{
    type Value = InlineList<T, N>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a sequence of at most {N} items")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut list = InlineList::new();
        while let Some(item) = items.next_element()? {
            list.try_push(item).map_err(|_| Error::invalid_length(N + 1, &self))?;
        }
        Ok(list)
    }
}

impl<'de, const N: usize> Deserialize<'de> for InlineText<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(Bounded::<Self>(PhantomData))
    }
}

impl<const N: usize> Visitor<'_> for Bounded<InlineText<N>> {
    type Value = InlineText<N>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a text of at most {N} bytes")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        text.try_into().map_err(|_| E::invalid_length(text.len(), &self))
    }
}
