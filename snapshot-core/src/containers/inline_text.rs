//! A text that lies inside its owner.
#![allow(unsafe_code)]

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use super::InlineList;

/// An inline list or text had no room. Nothing was changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("an inline container would pass its capacity of {capacity}")]
pub struct CapacityError {
    pub(super) capacity: usize,
}

impl CapacityError {
    #[track_caller]
    pub(super) fn or_panic<T>(result: Result<T, Self>) -> T {
        match result {
            Ok(value) => value,
            Err(error) => panic!("{error}"),
        }
    }
}

/// Up to `N` bytes of UTF-8 that need no heap. It dereferences to a `str`, and is `Copy`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct InlineText<const N: usize>(pub(super) InlineList<u8, N>);

impl<const N: usize> InlineText<N> {
    /// A copy of `text`. Panics if it is longer than `N` bytes; `try_from` does not.
    #[track_caller]
    pub fn new(text: &str) -> Self {
        CapacityError::or_panic(text.try_into())
    }

    /// As many whole characters of `text` as fit.
    pub fn truncated(text: &str) -> Self {
        Self::new(&text[..text.floor_char_boundary(N)])
    }

    /// The text.
    #[inline]
    pub fn as_str(&self) -> &str {
        // SAFETY: only this file changes the bytes, and it adds and removes whole characters.
        // `unpack` goes through `new`.
        unsafe { str::from_utf8_unchecked(&self.0) }
    }

    /// Appends `text`. Panics if it does not fit.
    #[track_caller]
    pub fn push_str(&mut self, text: &str) {
        CapacityError::or_panic(self.try_push_str(text));
    }

    /// Appends `text`, if all of it fits.
    pub fn try_push_str(&mut self, text: &str) -> Result<(), CapacityError> {
        if text.len() > N - self.0.len() {
            return Err(CapacityError { capacity: N });
        }
        self.0.extend(text.bytes());
        Ok(())
    }

    /// Appends a character. Panics if it does not fit.
    #[track_caller]
    pub fn push(&mut self, character: char) {
        self.push_str(character.encode_utf8(&mut [0; 4]));
    }

    /// Removes the last character, if there is one.
    pub fn pop(&mut self) -> Option<char> {
        let (start, last) = self.char_indices().next_back()?;
        self.0.truncate(start);
        Some(last)
    }

    /// Makes the text empty.
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl<const N: usize> TryFrom<&str> for InlineText<N> {
    type Error = CapacityError;

    fn try_from(text: &str) -> Result<Self, CapacityError> {
        let mut inline = Self::default();
        inline.try_push_str(text).map(|()| inline)
    }
}

impl<const N: usize> Deref for InlineText<N> {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl<const N: usize> Hash for InlineText<N> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.as_str().hash(hasher);
    }
}

impl<const N: usize> fmt::Write for InlineText<N> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.try_push_str(text).map_err(|_| fmt::Error)
    }
}

impl<const N: usize> fmt::Display for InlineText<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl<const N: usize> fmt::Debug for InlineText<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}
