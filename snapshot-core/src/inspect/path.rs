//! Names a place in a world: an object, and the way from it to a field.

use std::any::Any;
use std::fmt::{self, Write};

use super::Value;
use crate::limits::MAX_QUOTE_BYTES;
use crate::schema::Id;
use crate::store::Handle;

/// An object and a field in it. It prints as `Body 17v2 .velocity.x`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    object: Option<(String, Handle<dyn Any>)>,
    path: String,
}

impl Place {
    pub(super) fn in_object(type_name: &str, id: Id, path: &Path<'_>) -> Self {
        Self { object: Some((type_name.to_owned(), Handle::new(id))), path: quote(path) }
    }

    pub(super) fn in_world(path: impl fmt::Display) -> Self {
        Self { object: None, path: path.to_string() }
    }

    /// The object, unless the place is in the world's own bookkeeping.
    pub fn handle(&self) -> Option<Handle<dyn Any>> {
        Some(self.object.as_ref()?.1)
    }

    /// The name of the object's type.
    pub fn type_name(&self) -> Option<&str> {
        Some(&self.object.as_ref()?.0)
    }

    /// The way from the object to the field, such as `.bag[2].heal`. Empty for the object itself.
    pub fn path(&self) -> &str {
        &self.path
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.object {
            Some((type_name, handle)) => write!(f, "{type_name} {handle:?}")?,
            None => f.write_str("world")?,
        }
        if self.path.is_empty() { Ok(()) } else { write!(f, " {}", self.path) }
    }
}

/// A way that lives on the stack of a walk, and becomes text only when it is needed.
pub(super) enum Path<'a> {
    Start(&'a str),
    Field(&'a Path<'a>, &'a str),
    Part(&'a Path<'a>, usize),
    Index(&'a Path<'a>, usize),
    Key(&'a Path<'a>, Value<'a>),
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Start(start) => f.write_str(start),
            Self::Field(path, name) => write!(f, "{path}.{name}"),
            Self::Part(path, index) => write!(f, "{path}.{index}"),
            Self::Index(path, index) => write!(f, "{path}[{index}]"),
            Self::Key(path, key) => write!(f, "{path}[{key:?}]"),
        }
    }
}

/// `text`, cut short at `MAX_QUOTE_BYTES`.
pub(super) fn quote(text: impl fmt::Display) -> String {
    struct Capped(String);

    impl Write for Capped {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let end = text.floor_char_boundary(MAX_QUOTE_BYTES - self.0.len());
            self.0.push_str(&text[..end]);
            if end == text.len() { Ok(()) } else { Err(fmt::Error) }
        }
    }

    let mut capped = Capped(String::new());
    match write!(capped, "{text}") {
        Ok(()) => capped.0,
        Err(_) => capped.0 + "…",
    }
}
