//! Shows a save, or one object in it, to a person.

use std::any::Any;
use std::io::{self, Write};
use std::str::FromStr;

use bytesize::ByteSize;
use snapshot_core::{Handle, Save, Value};

use crate::failure::Failure;

/// How much of the game's header the summary shows. `--json` has all of it.
const HEADER_PREVIEW_BYTES: usize = 48;
/// Longer names of types push their own row out, and not the whole table.
const MAX_NAME_COLUMN: usize = 48;

pub type Object<'a> = (Handle<dyn Any>, Value<'a>);

/// A handle as it is printed, or its slot alone.
#[derive(Clone)]
pub struct ObjectName {
    slot: u32,
    generation: Option<u32>,
}

impl FromStr for ObjectName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |it: &str| it.parse().or(Err("expected a handle such as 17v2, or a slot"));
        Ok(match text.split_once('v') {
            Some((slot, it)) => Self { slot: number(slot)?, generation: Some(number(it)?) },
            None => Self { slot: number(text)?, generation: None },
        })
    }
}

impl ObjectName {
    pub fn find<'a>(&self, save: &'a Save) -> Result<Object<'a>, Failure> {
        let Self { slot, generation } = *self;
        let name = |(handle, _): &Object<'_>| format!("{handle:?}");
        let start = format!("{slot}v");
        let found = save.objects().find(|object| name(object).starts_with(&start));
        let object = found.ok_or_else(|| Failure::NoObject(format!("slot {slot} is empty")))?;
        match generation.map(|it| format!("{start}{it}")).filter(|it| *it != name(&object)) {
            None => Ok(object),
            Some(wanted) => Err(Failure::NoObject(format!(
                "there is no object {wanted}; its slot holds {} {}",
                object.1.type_name(),
                name(&object)
            ))),
        }
    }
}

pub fn object((handle, value): Object<'_>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{handle:?} {value:#?}")
}

pub fn summary(save: &Save, out: &mut dyn Write) -> io::Result<()> {
    let (info, mut types) = (save.info(), save.types());
    let header = info.header_bytes();
    let preview = &header[..header.len().min(HEADER_PREVIEW_BYTES)];
    let header = match header.len() {
        0 => "none".to_owned(),
        len if len == preview.len() => format!("{len} B: \"{}\"", preview.escape_ascii()),
        len => format!("{len} B: \"{}\"…", preview.escape_ascii()),
    };
    let (packed, limit) = (ByteSize(info.packed_size()), ByteSize(save.size_limit()));
    writeln!(out, "format        {}", info.format())?;
    writeln!(out, "game version  {}", info.game_version())?;
    writeln!(out, "header        {header}")?;
    writeln!(out, "file size     {}", ByteSize(info.file_size()))?;
    writeln!(out, "packed size   {packed} of at most {limit}")?;
    writeln!(out, "objects       {}", types.iter().map(|it| it.objects).sum::<u64>())?;

    types.sort_by_key(|usage| std::cmp::Reverse(usage.bytes));
    let widths = types.iter().map(|usage| usage.name.chars().count());
    let width = widths.fold("(free slots)".len(), usize::max).min(MAX_NAME_COLUMN);
    writeln!(out, "\n{:width$} {:>10} {:>10} {:>12}", "type", "objects", "elements", "bytes")?;
    for usage in &types {
        let (name, objects, elements) = (usage.name, usage.objects, usage.elements);
        writeln!(out, "{name:width$} {objects:>10} {elements:>10} {:>12}", usage.bytes)?;
    }
    let mut rest = info.packed_size() - types.iter().map(|usage| usage.bytes).sum::<u64>();
    for (name, bytes) in save.attachments() {
        writeln!(out, "{:width$} {:>34}", format!("attachment {name:?}"), bytes.len())?;
        rest -= bytes.len() as u64;
    }
    match rest {
        0 => Ok(()),
        rest => writeln!(out, "{:width$} {rest:>34}", "(free slots)"),
    }
}
