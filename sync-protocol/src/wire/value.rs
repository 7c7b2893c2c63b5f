//! Serde values as bytes. This is the only module that knows about bincode.

use std::any::type_name;
use std::io::{self, Read};

use bincode::config::{self, Config};
use bincode::error::DecodeError;
use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::WireError;
use crate::limits::{
    MAX_ACCEPTED_STACK_BYTES, MAX_COMMAND_BYTES, MAX_DECODED_BYTES, MAX_EVENT_BYTES,
    MAX_INPUT_BYTES, MAX_UNTRUSTED_STACK_BYTES,
};

fn settings() -> impl Config {
    config::standard().with_limit::<MAX_DECODED_BYTES>()
}

pub(crate) fn encode<T: Serialize>(value: &T) -> Result<Vec<u8>, WireError> {
    bincode::serde::encode_to_vec(value, settings())
        .map_err(|error| WireError::Value(type_name::<T>(), error.to_string()))
}

/// Appends one of the protocol's own values, all of which serde can write.
pub(super) fn put_value<T: Serialize>(out: &mut Vec<u8>, value: &T) {
    out.extend(encode(value).expect("the protocol's own types always encode"));
}

/// Encodes a game's input, which must fit in [`MAX_INPUT_BYTES`].
pub fn encode_input<T: Serialize>(input: &T) -> Result<Bytes, WireError> {
    encode_within("an input", input, MAX_INPUT_BYTES)
}

/// Encodes a game's command, which must fit in [`MAX_COMMAND_BYTES`].
pub fn encode_command<T: Serialize>(command: &T) -> Result<Bytes, WireError> {
    encode_within("a command", command, MAX_COMMAND_BYTES)
}

/// Encodes a game's event, which must fit in [`MAX_EVENT_BYTES`].
pub fn encode_event<T: Serialize>(event: &T) -> Result<Bytes, WireError> {
    encode_within("an event", event, MAX_EVENT_BYTES)
}

fn encode_within<T: Serialize>(
    what: &'static str,
    value: &T,
    limit: usize,
) -> Result<Bytes, WireError> {
    let bytes = encode(value)?;
    WireError::check_size(what, bytes.len() as u64, limit)?;
    Ok(bytes.into())
}

/// Decodes a value that nobody has vetted yet.
pub fn decode_untrusted<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, WireError> {
    decode(bytes, MAX_UNTRUSTED_STACK_BYTES)
}

/// Decodes an input or a command that a server has accepted.
pub fn decode_accepted<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, WireError> {
    decode(bytes, MAX_ACCEPTED_STACK_BYTES)
}

fn decode<T: DeserializeOwned>(bytes: &[u8], stack_limit: usize) -> Result<T, WireError> {
    let mut reader = ShallowReader { bytes, stack_base: stack_position(), stack_limit };
    let invalid = |text: &str| WireError::Value(type_name::<T>(), text.to_owned());
    match bincode::serde::decode_from_std_read(&mut reader, settings()) {
        Ok(value) if reader.bytes.is_empty() => Ok(value),
        Ok(_) => Err(WireError::Trailing(reader.bytes.len())),
        Err(DecodeError::Io { inner, .. }) => match inner.kind() {
            io::ErrorKind::UnexpectedEof => Err(WireError::Truncated),
            _ => Err(invalid("it nests too deeply")),
        },
        Err(DecodeError::LimitExceeded) => Err(invalid("it claims an impossible length")),
        Err(DecodeError::OtherString(text)) => Err(invalid(&text)),
        Err(error) => Err(invalid(&error.to_string())),
    }
}

/// Bincode has no depth limit, and a game's command may be a recursive type. Every level of
/// recursion reads at least a byte, so refusing to read from deep in the stack stops it in time.
struct ShallowReader<'a> {
    bytes: &'a [u8],
    stack_base: usize,
    stack_limit: usize,
}

impl Read for ShallowReader<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.stack_base.abs_diff(stack_position()) > self.stack_limit {
            return Err(io::ErrorKind::InvalidData.into());
        }
        self.bytes.read(out)
    }
}

#[inline(never)]
fn stack_position() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}
