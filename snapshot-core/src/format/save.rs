//! A save that is read without the game's types.

use std::any::Any;
use std::fmt;
use std::ops::ControlFlow;

use serde::de::DeserializeOwned;

use super::{LoadError, Mismatch, SaveInfo};
use crate::arena::SlotRecord;
use crate::inspect::{Difference, Problem, Source, Value, differences, problems};
use crate::packed::Packed;
use crate::store::{BLOCK_SLOT_WIDTH, Handle, element_cost, object_cost};

/// The contents of a save, checked, for tools and migration hooks. It needs none of the game's
/// types. [`Loader::inspect`](crate::Loader::inspect) reads one.
pub struct Save {
    pub(crate) info: SaveInfo,
    /// Its values are valid.
    pub(crate) packed: Packed,
}

/// How much of a save one type takes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TypeUsage<'a> {
    /// The type.
    pub name: &'a str,
    /// How many objects have it.
    pub objects: u64,
    /// How many elements of containers have it.
    pub elements: u64,
    /// What they count for in the packed size, with their slots.
    pub bytes: u64,
}

impl Save {
    pub(crate) fn checked(info: SaveInfo, packed: Packed) -> Result<Self, LoadError> {
        packed.validate()?;
        Ok(Self { info, packed })
    }

    /// Its versions and header.
    pub fn info(&self) -> &SaveInfo {
        &self.info
    }

    /// The saved world's [size limit](crate::World::size_limit).
    pub fn size_limit(&self) -> u64 {
        self.packed.directory.limit
    }

    /// The types of its objects and of its containers' elements, in order of name.
    pub fn types(&self) -> Vec<TypeUsage<'_>> {
        let (packed, schema) = (&self.packed, self.packed.schema());
        let unused = |ty| TypeUsage { name: &schema[ty].name, objects: 0, elements: 0, bytes: 0 };
        let mut types: Vec<TypeUsage<'_>> = schema.indexes().map(unused).collect();
        for &(ty, len) in &packed.directory.pools {
            let each = SlotRecord::WIDTH as u64 + object_cost(schema[ty].width);
            types[ty.get()].objects = len.into();
            types[ty.get()].bytes = u64::from(len) * each;
        }
        for block in packed.blocks() {
            let (usage, len) = (&mut types[block.ty.get()], block.len as u64);
            usage.elements += len;
            usage.bytes += BLOCK_SLOT_WIDTH as u64 + len * element_cost(schema[block.ty].width);
        }
        types.retain(|usage| usage.bytes > 0);
        types
    }

    /// Every object, in the order in which a world iterates them.
    pub fn objects(&self) -> impl Iterator<Item = (Handle<dyn Any>, Value<'_>)> {
        let packed = &self.packed;
        let objects = packed.objects_in_order();
        objects.map(|object| (Handle::new(object.id), Value::of_object(packed, object)))
    }

    /// The object that has this handle, of whatever type. A migrated object keeps its handle.
    pub fn get(&self, handle: Handle<impl ?Sized>) -> Option<Value<'_>> {
        Some(Value::of_object(&self.packed, self.packed.object(handle.id)?))
    }

    /// The name and the bytes of each [attachment](crate::attachment), in order of name.
    pub fn attachments(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.packed.attachments()
    }

    /// Decodes an attachment as the type that it had when it was saved.
    pub fn attachment<T: DeserializeOwned>(&self, name: &str) -> Result<T, LoadError> {
        let bytes = self.attachments().find(|it| it.0 == name).ok_or("there is none".to_owned());
        bytes.and_then(|(_, bytes)| crate::attachment::decode(bytes)).map_err(|cause| {
            LoadError::Migration(vec![Mismatch::new(&format!("attachment {name:?}"), cause)])
        })
    }

    /// As [`World::verify`](crate::World::verify).
    #[must_use]
    pub fn verify(&self) -> Vec<Problem> {
        problems(&self.packed)
    }

    /// As [`diff_with`](crate::diff_with). Fields are matched by name, so the saves may come from
    /// different builds. Versions and headers are not compared.
    pub fn diff_with(&self, after: &Self, mut report: impl FnMut(Difference) -> ControlFlow<()>) {
        differences(&self.packed, &after.packed, &mut report);
    }
}

impl fmt::Debug for Save {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Save").field("info", &self.info).field("types", &self.types()).finish()
    }
}
