//! Tells a connection that hangs from one that is slow: on a slow one, bytes keep moving.

use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::timeout;

const CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// Holds whether a byte has moved since the last check.
#[derive(Clone, Default)]
pub(super) struct Watchdog(Arc<AtomicBool>);

pub(super) trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

/// A socket that reports to a [`Watchdog`].
pub(super) struct Watched(Box<dyn Stream>, Watchdog);

impl Watchdog {
    pub(super) fn watch(&self, stream: impl Stream + 'static) -> Watched {
        Watched(Box::new(stream), self.clone())
    }

    /// The result of `work`, or nothing if no byte has moved for `limit`.
    pub(super) async fn run<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        // Checks are counted, so that a pause of this process is not held against the database.
        let (mut work, mut silence) = (pin!(work), Duration::ZERO);
        while silence < limit {
            if let Ok(result) = timeout(CHECK_INTERVAL, &mut work).await {
                return Some(result);
            }
            let moved = self.0.swap(false, Ordering::Relaxed);
            silence = if moved { Duration::ZERO } else { silence + CHECK_INTERVAL };
        }
        None
    }

    fn note<T>(&self, poll: Poll<T>) -> Poll<T> {
        self.0.fetch_or(poll.is_ready(), Ordering::Relaxed);
        poll
    }
}

impl AsyncRead for Watched {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self(stream, watchdog) = self.get_mut();
        watchdog.note(Pin::new(stream).poll_read(context, buffer))
    }
}

impl AsyncWrite for Watched {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let Self(stream, watchdog) = self.get_mut();
        watchdog.note(Pin::new(stream).poll_write(context, bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.get_mut().0).poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.get_mut().0).poll_shutdown(context)
    }
}
