//! Variable-length numbers and byte strings.

use bytes::{Buf, Bytes};

use crate::base::{Tick, WireError};

/// Seven bits to a byte, lowest first.
pub(super) fn put_number(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

pub(super) fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_number(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

/// Reads without copying. A count is never used to allocate, so a huge one only runs out of bytes.
pub(super) struct Reader(pub(super) Bytes);

impl Reader {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn byte(&mut self) -> Result<u8, WireError> {
        self.0.try_get_u8().map_err(|_| WireError::Truncated)
    }

    pub(super) fn u16(&mut self) -> Result<u16, WireError> {
        self.0.try_get_u16_le().map_err(|_| WireError::Truncated)
    }

    pub(super) fn u64(&mut self) -> Result<u64, WireError> {
        self.0.try_get_u64_le().map_err(|_| WireError::Truncated)
    }

    /// A byte in which only the `known` bits may be set.
    pub(super) fn flags(&mut self, known: u8) -> Result<u8, WireError> {
        let flags = self.byte()?;
        if flags & !known == 0 { Ok(flags) } else { Err(WireError::Invalid("flags")) }
    }

    pub(super) fn number(&mut self) -> Result<u64, WireError> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            if shift == 63 && byte > 1 {
                break;
            }
            number |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(WireError::Invalid("number"))
    }

    pub(super) fn tick(&mut self) -> Result<Tick, WireError> {
        self.number()?.try_into()
    }

    pub(super) fn take(&mut self, len: usize) -> Result<Bytes, WireError> {
        if len <= self.0.len() { Ok(self.0.split_to(len)) } else { Err(WireError::Truncated) }
    }

    pub(super) fn bytes(&mut self, what: &'static str, limit: usize) -> Result<Bytes, WireError> {
        let len = WireError::check_size(what, self.number()?, limit)?;
        self.take(len)
    }

    pub(super) fn finish(self) -> Result<(), WireError> {
        if self.is_empty() { Ok(()) } else { Err(WireError::Trailing(self.0.len())) }
    }
}
