//! Attachments in a delta. Nothing is known of their fields, so their words are compared.

use super::DeltaError;
use super::bits::{BitReader, BitWriter};
use crate::attachment::Attachments;
use crate::limits::{MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS, MAX_NAME_BYTES};
use crate::packed::Damage;

/// The bytes of the attachment of this name, or none.
fn bytes_of<'a>(attachments: &'a Attachments, name: &str) -> Option<&'a [u8]> {
    attachments.encoded().find(|it| it.0 == name).map(|it| it.1)
}

/// Eight bytes at a time, and zeros for ever after.
fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
    bytes.chunks(8).map(word).chain(std::iter::repeat(0))
}

fn write_bytes(old: &[u8], new: &[u8], out: &mut BitWriter) {
    out.number(new.len() as u64);
    out.column(words(old).zip(words(new)).take(new.len().div_ceil(8)).map(|(old, new)| old ^ new));
}

fn read_bytes(old: &[u8], len: usize, bits: &mut BitReader<'_>) -> Result<Vec<u8>, Damage> {
    let words = bits.column(len.div_ceil(8))?.into_iter().zip(words(old));
    Ok(words.flat_map(|(change, old)| (old ^ change).to_le_bytes()).take(len).collect())
}

pub(super) fn write(base: &Attachments, world: &Attachments, out: &mut BitWriter) {
    let differ = base.checksum() != world.checksum();
    out.flag(differ);
    if !differ {
        return;
    }
    out.number(world.encoded().len() as u64);
    for (name, new) in world.encoded() {
        let old = bytes_of(base, name);
        write_bytes(&[], name.as_bytes(), out);
        out.flag(old != Some(new));
        if old != Some(new) {
            write_bytes(old.unwrap_or_default(), new, out);
        }
    }
}

/// Changes `world`, a copy of the base's attachments. Those that change may take `limit` bytes.
pub(super) fn read(
    world: &mut Attachments,
    limit: u64,
    bits: &mut BitReader<'_>,
) -> Result<(), DeltaError> {
    if !bits.flag()? {
        return Ok(());
    }
    let (mut names, mut changed, mut size) = (Vec::new(), Vec::new(), 0);
    for _ in 0..bits.count(MAX_ATTACHMENTS)? {
        let len = bits.count(MAX_NAME_BYTES)?;
        let name = String::from_utf8_lossy(&read_bytes(&[], len, bits)?).into_owned();
        if bits.flag()? {
            let len = bits.count(MAX_ATTACHMENT_BYTES)?;
            size += len as u64;
            if size > limit {
                return Err(DeltaError::TooLarge(limit));
            }
            let old = bytes_of(world, &name).unwrap_or_default();
            changed.push((name.clone(), read_bytes(old, len, bits)?));
        }
        names.push(name);
    }
    world.retain(|name| names.iter().any(|kept| kept == name));
    changed.into_iter().try_for_each(|(name, bytes)| {
        let cause = |cause| DeltaError::Damaged(format!("as for its attachment {name:?}, {cause}"));
        world.insert_encoded(&name, bytes).map_err(cause)
    })
}
