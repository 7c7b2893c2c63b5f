//! Messages on a stream.

use std::sync::Arc;

use bytes::Bytes;
use quinn::{ReadError, ReadExactError, RecvStream, SendStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::closing::reason;
use crate::base::{Cause, Reason, WireError};
use crate::limits::MAX_OUTBOX_BYTES;

/// What a queued message costs beyond its bytes, so that tiny ones are bounded too.
pub const MESSAGE_OVERHEAD: usize = 128;

/// Reads one message of at most `limit` bytes. Cancelling this loses the place in the stream.
pub async fn read_message(stream: &mut RecvStream, limit: usize) -> Result<Bytes, Reason> {
    let failed = |error| match error {
        ReadExactError::ReadError(ReadError::ConnectionLost(error)) => reason(&error),
        _ => WireError::Truncated.into(),
    };
    let mut len = [0; 4];
    stream.read_exact(&mut len).await.map_err(failed)?;
    let mut message =
        vec![0; WireError::check_size("a message", u32::from_le_bytes(len).into(), limit)?];
    stream.read_exact(&mut message).await.map_err(failed)?;
    Ok(message.into())
}

/// Messages that wait for a stream, up to [`MAX_OUTBOX_BYTES`]. Sending never blocks.
#[derive(Debug)]
pub struct Outbox {
    queue: mpsc::UnboundedSender<(Bytes, OwnedSemaphorePermit)>,
    space: Arc<Semaphore>,
}

impl Outbox {
    /// Starts a task on the current runtime that writes to `stream`.
    pub fn spawn(mut stream: SendStream) -> Self {
        let (queue, mut waiting) = mpsc::unbounded_channel::<(Bytes, OwnedSemaphorePermit)>();
        tokio::spawn(async move {
            while let Some((message, _space)) = waiting.recv().await {
                let len = Bytes::copy_from_slice(&(message.len() as u32).to_le_bytes());
                if stream.write_all_chunks(&mut [len, message]).await.is_err() {
                    break;
                }
            }
            // Dropping the stream would end it, which the peer would take for a cut-off message
            // if it came before the closing packet with the true reason.
            let _ = stream.stopped().await;
        });
        Self { queue, space: Arc::new(Semaphore::new(MAX_OUTBOX_BYTES)) }
    }

    /// Queues a message, unless the peer has left too many unread.
    pub fn send(&self, message: Bytes) -> Result<(), Reason> {
        let cost = u32::try_from(message.len() + MESSAGE_OVERHEAD).unwrap_or(u32::MAX);
        let space =
            self.space.clone().try_acquire_many_owned(cost).map_err(|_| Cause::Backlogged)?;
        // Whoever reads from the connection reports its end.
        let _ = self.queue.send((message, space));
        Ok(())
    }
}
