//! Finds the mistakes that safe code can make in a world.

use std::fmt;

use super::path::{Path, quote};
use super::{Place, Source, Value, ValueView};
use crate::packed::{Packed, Part};
use crate::schema::{Id, Shape};
use crate::world::World;

/// Something that [`World::verify`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// Where.
    pub place: Place,
    /// What.
    pub kind: ProblemKind,
}

/// What is wrong. All of it is memory-safe and deterministic, and saves and loads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProblemKind {
    /// A container has the same block as another, or an `Owned` the same object. A change to one
    /// shows in both. It comes of moving a value out of a world and restoring the world.
    Shared,
    /// A container's block or an `Owned`'s object is gone. The value was kept outside the world
    /// across a `collect` or a restore, or came from another world, or a migration has dropped
    /// the object.
    Lost,
    /// A handle's object is gone. That is no mistake if the game checks with `get`.
    StaleHandle,
    /// A float is NaN. Its sign and payload differ between platforms and are not saved.
    Nan,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.kind {
            ProblemKind::Shared => "shares its contents with another owner",
            ProblemKind::Lost => "has lost its contents",
            ProblemKind::StaleHandle => "is a handle to an object that is gone",
            ProblemKind::Nan => "is NaN",
        };
        write!(f, "{} {what}", self.place)
    }
}

impl World {
    /// Looks through the whole world for mistakes, and names the object and the field of each.
    #[must_use]
    pub fn verify(&self) -> Vec<Problem> {
        problems(&Packed::of(self))
    }
}

pub(crate) fn problems(packed: &Packed) -> Vec<Problem> {
    let mut audit = Audit {
        packed,
        held_objects: vec![false; packed.directory.object_slots.len as usize],
        held_blocks: vec![false; packed.directory.block_slots.len as usize],
        pending: Vec::new(),
        problems: Vec::new(),
    };
    for root in packed.objects().filter(|object| !object.owned) {
        audit.value(root, &Path::Start(""), Value::of_object(packed, root));
        while let Some((object, path, view)) = audit.pending.pop() {
            audit.view(object, &Path::Start(&path), view);
        }
    }
    audit.problems
}

struct Audit<'a> {
    packed: &'a Packed,
    held_objects: Vec<bool>,
    held_blocks: Vec<bool>,
    /// What lies behind links waits here, so that no chain of them can overflow the stack.
    pending: Vec<(Part<'a>, String, ValueView<'a>)>,
    problems: Vec<Problem>,
}

impl<'a> Audit<'a> {
    fn report(&mut self, object: Part<'a>, path: &Path<'_>, kind: ProblemKind) {
        let place = Place::in_object(&self.packed.schema()[object.ty].name, object.id, path);
        self.problems.push(Problem { place, kind });
    }

    fn value(&mut self, object: Part<'a>, path: &Path<'_>, value: Value<'a>) {
        let mut is_held = false;
        for (id, block) in value.blocks().into_iter().flatten() {
            if block.is_none() {
                self.report(object, path, ProblemKind::Lost);
            } else if std::mem::replace(&mut self.held_blocks[id.slot as usize], true) {
                return self.report(object, path, ProblemKind::Shared);
            }
            is_held = true;
        }
        match (&value.def().shape, value.view()) {
            (Shape::Handle(target), ValueView::Handle(handle)) if handle.id != Id::DANGLING => {
                let found = self.packed.object(handle.id);
                if !found.is_some_and(|it| self.packed.schema()[it.ty].is(target)) {
                    self.report(object, path, ProblemKind::StaleHandle);
                }
            }
            (Shape::Container(..), view) if is_held => {
                self.pending.push((object, quote(path), view))
            }
            (_, view) => self.view(object, path, view),
        }
    }

    fn view(&mut self, object: Part<'a>, path: &Path<'_>, view: ValueView<'a>) {
        match view {
            ValueView::F32(value) if value.is_nan() => self.report(object, path, ProblemKind::Nan),
            ValueView::F64(value) if value.is_nan() => self.report(object, path, ProblemKind::Nan),
            ValueView::Option(Some(value)) => self.value(object, path, value),
            ValueView::Tuple(parts) => {
                (0..)
                    .zip(parts)
                    .for_each(|(at, part)| self.value(object, &Path::Part(path, at), part));
            }
            ValueView::List(items) | ValueView::Set(items) => {
                (0..)
                    .zip(items)
                    .for_each(|(at, item)| self.value(object, &Path::Index(path, at), item));
            }
            ValueView::Map(entries) => entries.map(Value::entry).for_each(|(key, value)| {
                self.value(object, &Path::Key(path, key), key);
                self.value(object, &Path::Key(path, key), value);
            }),
            ValueView::Struct(fields) | ValueView::Variant(_, fields) => {
                for (name, value) in fields {
                    self.value(object, &Path::Field(path, name), value);
                }
            }
            ValueView::Owned(_, None) => self.report(object, path, ProblemKind::Lost),
            ValueView::Owned(handle, Some(value)) => {
                if std::mem::replace(&mut self.held_objects[handle.id.slot as usize], true) {
                    self.report(object, path, ProblemKind::Shared);
                } else if let Some(owned) = self.packed.object(handle.id) {
                    self.pending.push((owned, String::new(), ValueView::Option(Some(value))));
                }
            }
            _ => {}
        }
    }
}
