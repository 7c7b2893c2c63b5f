//! The world's `String`.
#![allow(unsafe_code)]

use std::fmt;

use crate::schema::{TextForm, Utf8, text_hash};
use crate::store::{Heap, HeapMut, SizeLimitError};

/// Text in a world. It takes 16 bytes, and up to 15 bytes of UTF-8 need nothing more.
///
/// It follows the conventions of [`List`](crate::List). The rest of `String` is on
/// [`as_str`](Self::as_str) and in [`with_string`](Self::with_string).
#[derive(Default)]
pub struct Text(pub(super) [u8; TextForm::WIDTH]);

impl Text {
    /// A copy of `text`.
    #[track_caller]
    pub fn new(text: &str, heap: &mut impl HeapMut) -> Self {
        SizeLimitError::or_panic(Self::try_new(text, heap))
    }

    /// A copy of `text`, unless the world is at its size limit.
    pub fn try_new(text: &str, heap: &mut impl HeapMut) -> Result<Self, SizeLimitError> {
        if text.len() <= TextForm::MAX_SHORT {
            return Ok(Self(TextForm::Short(text.as_bytes()).to_bytes()));
        }
        let mut block = None;
        heap.heap_mut().extend(&mut block, Utf8::from_str(text))?;
        let block = block.expect("the text is not empty");
        Ok(Self(TextForm::Long { block, hash: text_hash(None, text.as_bytes()) }.to_bytes()))
    }

    #[inline]
    pub(super) fn form(&self) -> TextForm<'_> {
        TextForm::read(&self.0)
    }

    /// The text as UTF-8.
    #[inline]
    pub fn as_bytes<'a>(&'a self, heap: &'a impl AsRef<Heap>) -> &'a [u8] {
        match self.form() {
            TextForm::Short(text) => text,
            TextForm::Long { block, .. } => Utf8::as_bytes(heap.as_ref().slice(Some(block))),
        }
    }

    /// The text. For one of more than 15 bytes, this takes time in proportion to its length.
    #[inline]
    pub fn as_str<'a>(&'a self, heap: &'a impl AsRef<Heap>) -> &'a str {
        let bytes = self.as_bytes(heap);
        if matches!(self.form(), TextForm::Short(_)) || is_long_ascii(bytes) {
            // SAFETY: ASCII is UTF-8. A short text is made only from a `str` or from a part of one
            // that ends between characters, or by `unpack`, which checks it.
            return unsafe { str::from_utf8_unchecked(bytes) };
        }
        str::from_utf8(bytes).expect("only whole characters are stored or loaded")
    }

    /// The length in bytes.
    #[inline]
    pub fn len(&self, heap: &impl AsRef<Heap>) -> usize {
        self.as_bytes(heap).len()
    }

    /// Whether the length is zero.
    pub fn is_empty(&self, heap: &impl AsRef<Heap>) -> bool {
        self.len(heap) == 0
    }

    /// Replaces the text, and frees the old one.
    #[track_caller]
    pub fn set(&mut self, text: &str, heap: &mut impl HeapMut) {
        SizeLimitError::or_panic(self.try_set(text, heap));
    }

    /// Replaces the text, unless the world is at its size limit.
    pub fn try_set(&mut self, text: &str, heap: &mut impl HeapMut) -> Result<(), SizeLimitError> {
        let old = std::mem::replace(self, Self::try_new(text, heap)?);
        heap.discard(old);
        Ok(())
    }

    /// Appends `text`.
    #[track_caller]
    pub fn push_str(&mut self, text: &str, heap: &mut impl HeapMut) {
        SizeLimitError::or_panic(self.try_push_str(text, heap));
    }

    /// Appends `text`, unless the world is at its size limit.
    pub fn try_push_str(
        &mut self,
        text: &str,
        heap: &mut impl HeapMut,
    ) -> Result<(), SizeLimitError> {
        *self = match self.form() {
            TextForm::Long { block, hash } if !self.is_empty(heap) => {
                heap.heap_mut().extend(&mut Some(block), Utf8::from_str(text))?;
                let hash = text_hash(Some(hash), text.as_bytes());
                Self(TextForm::Long { block, hash }.to_bytes())
            }
            _ => Self::try_new(&[self.as_str(heap), text].concat(), heap)?,
        };
        Ok(())
    }

    /// Appends a character.
    #[track_caller]
    pub fn push(&mut self, character: char, heap: &mut impl HeapMut) {
        self.push_str(character.encode_utf8(&mut [0; 4]), heap);
    }

    /// Appends another text.
    #[track_caller]
    pub fn push_text(&mut self, other: &Self, heap: &mut impl HeapMut) {
        let other = other.as_str(heap).to_owned();
        self.push_str(&other, heap);
    }

    /// Becomes a copy of another text, and frees the old one.
    #[track_caller]
    pub fn copy_from(&mut self, other: &Self, heap: &mut impl HeapMut) {
        self.with_string(heap, |text, heap| other.as_str(heap).clone_into(text));
    }

    /// Lends the text as a `String`, for `insert`, `replace_range`, `retain` and the like, while
    /// the heap can be read.
    #[track_caller]
    pub fn with_string<H: HeapMut, R>(
        &mut self,
        heap: &mut H,
        change: impl FnOnce(&mut String, &H) -> R,
    ) -> R {
        let mut text = self.as_str(heap).to_owned();
        let result = change(&mut text, heap);
        if text != self.as_str(heap) {
            self.set(&text, heap);
        }
        result
    }

    /// Appends what is written to the result. A write fails at the world's size limit.
    ///
    /// ```
    /// # use snapshot_core::{Text, World};
    /// use std::fmt::Write;
    ///
    /// # let mut world = World::new();
    /// let mut log = Text::default();
    /// write!(log.writer(&mut world), "day {}: {} arrived", 12, "Ada")?;
    /// assert_eq!(log.as_str(&world), "day 12: Ada arrived");
    /// # Ok::<(), std::fmt::Error>(())
    /// ```
    pub fn writer<'a>(&'a mut self, heap: &'a mut impl HeapMut) -> impl fmt::Write + 'a {
        Writer(self, heap.heap_mut())
    }

    /// Removes the last character, if there is one.
    pub fn pop(&mut self, heap: &mut impl HeapMut) -> Option<char> {
        let (start, last) = self.as_str(heap).char_indices().next_back()?;
        self.truncate(start, heap);
        Some(last)
    }

    /// Keeps the first `len` bytes. Panics if that splits a character.
    #[track_caller]
    pub fn truncate(&mut self, len: usize, heap: &mut impl HeapMut) {
        let text = self.as_str(heap);
        let kept = text.split_at(len.min(text.len())).0.as_bytes();
        match self.form() {
            TextForm::Long { block, .. } if kept.len() > TextForm::MAX_SHORT => {
                *self = Self(TextForm::Long { block, hash: text_hash(None, kept) }.to_bytes());
                heap.heap_mut().truncate::<Utf8>(&mut Some(block), len);
            }
            _ => {
                let short = Self(TextForm::Short(kept).to_bytes());
                heap.discard(std::mem::replace(self, short));
            }
        }
    }

    /// Makes the text empty, and frees its block.
    pub fn clear(&mut self, heap: &mut impl HeapMut) {
        heap.discard(std::mem::take(self));
    }
}

/// Whether there are at least 16 bytes, all ASCII. `is_ascii` goes through a name byte by byte.
#[inline]
fn is_long_ascii(bytes: &[u8]) -> bool {
    let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) else { return false };
    let ends = u128::from_ne_bytes(*first) | u128::from_ne_bytes(*last);
    ends & u128::from_ne_bytes([0x80; 16]) == 0 && (bytes.len() <= 32 || bytes.is_ascii())
}

struct Writer<'a>(&'a mut Text, &'a mut Heap);

impl fmt::Write for Writer<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.try_push_str(text, self.1).map_err(|_| fmt::Error)
    }
}

/// Shows a short text, or names the block. [`World::debug`](crate::World::debug) prints any text.
impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.form() {
            TextForm::Short(text) => String::from_utf8_lossy(text).fmt(f),
            TextForm::Long { block, .. } => write!(f, "<text in block {block:?}>"),
        }
    }
}
