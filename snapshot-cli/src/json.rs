//! Prints a save as JSON, one object at a time.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::{Serialize, Serializer};
use snapshot_core::{Save, Value};

use crate::inspect::Object;

#[derive(Serialize)]
struct World<'a> {
    format: u32,
    game_version: u32,
    header: String,
    file_size: u64,
    packed_size: u64,
    size_limit: u64,
    types: Vec<Type<'a>>,
    attachments: BTreeMap<&'a str, String>,
    #[serde(serialize_with = "objects")]
    objects: &'a Save,
}

#[derive(Serialize)]
struct Type<'a> {
    name: &'a str,
    objects: u64,
    elements: u64,
    bytes: u64,
}

#[derive(Serialize)]
struct Entry<'a> {
    handle: String,
    r#type: &'a str,
    value: Value<'a>,
}

fn entry((handle, value): Object<'_>) -> Entry<'_> {
    Entry { handle: format!("{handle:?}"), r#type: value.type_name(), value }
}

fn objects<S: Serializer>(save: &Save, out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(save.objects().map(entry))
}

pub fn world(save: &Save, out: &mut dyn Write) -> io::Result<()> {
    let types = save.types().into_iter().map(|it| Type {
        name: it.name,
        objects: it.objects,
        elements: it.elements,
        bytes: it.bytes,
    });
    let world = World {
        format: save.info().format(),
        game_version: save.info().game_version(),
        header: hex::encode(save.info().header_bytes()),
        file_size: save.info().file_size(),
        packed_size: save.info().packed_size(),
        size_limit: save.size_limit(),
        types: types.collect(),
        attachments: save.attachments().map(|(name, bytes)| (name, hex::encode(bytes))).collect(),
        objects: save,
    };
    line(&world, out)
}

pub fn object(object: Object<'_>, out: &mut dyn Write) -> io::Result<()> {
    line(&entry(object), out)
}

fn line(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}
