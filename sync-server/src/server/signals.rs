//! The signals that stop a server, and the one that reloads its certificate.

use std::io;

/// Takes over the signals at once, and ends at the first.
pub(super) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) =
        (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// SIGHUP, if the server takes signals and the system has it.
pub(super) struct ReloadSignal(#[cfg(unix)] Option<tokio::signal::unix::Signal>);

impl ReloadSignal {
    #[cfg(unix)]
    pub(super) fn new(is_wanted: bool) -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        is_wanted.then(|| signal(SignalKind::hangup())).transpose().map(Self)
    }

    #[cfg(not(unix))]
    pub(super) fn new(_is_wanted: bool) -> io::Result<Self> {
        Ok(Self())
    }

    pub(super) async fn next(&mut self) {
        #[cfg(unix)]
        if let Some(signal) = &mut self.0
            && signal.recv().await.is_some()
        {
            return;
        }
        std::future::pending().await
    }
}
