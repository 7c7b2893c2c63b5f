//! The last message of a connection that the server ends on purpose.

use bytes::Bytes;

use super::codec::{Reader, put_bytes, put_number};
use crate::base::{Cause, Reason, Tick, WireError};
use crate::limits::{MAX_DETAIL_BYTES, MAX_EVENT_BYTES};

/// Every tick up to this one has been sent in the messages before. The client closes the
/// connection, and plays those ticks out before it acts on the reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Goodbye {
    /// The room's last tick.
    pub tick: Tick,
    /// Why the connection ends.
    pub reason: Reason,
    /// The encoded result of a match that is over.
    pub result: Option<Bytes>,
}

impl Goodbye {
    pub(super) fn put(&self, out: &mut Vec<u8>) {
        put_number(out, self.tick.get());
        put_number(out, self.reason.cause().code().into());
        put_bytes(out, self.reason.detail().as_bytes());
        self.result.iter().for_each(|result| put_bytes(out, result));
    }

    pub(super) fn read(reader: &mut Reader) -> Result<Self, WireError> {
        let (tick, cause) = (reader.tick()?, Cause::from_code(reader.number()?));
        let detail = reader.bytes("a reason", MAX_DETAIL_BYTES)?;
        let result = (!reader.is_empty()).then(|| reader.bytes("a result", MAX_EVENT_BYTES));
        let reason = Reason::new(cause, String::from_utf8_lossy(&detail));
        Ok(Self { tick, reason, result: result.transpose()? })
    }
}
