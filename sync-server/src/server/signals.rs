//! The signals that stop a server, and the one that reloads its certificate.

use std::io;

/// Takes over the signals at once, and ends at the first.
#[cfg(unix)]
pub(super) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Takes over the console's events at once, and ends at the first. After a close, a logoff or a
/// shutdown, Tokio keeps Windows waiting until the process ends or its few seconds are over.
#[cfg(windows)]
pub(super) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_logoff, ctrl_shutdown};
    let mut events = (ctrl_c()?, ctrl_break()?, ctrl_close()?, ctrl_logoff()?, ctrl_shutdown()?);
    Ok(async move {
        let (interrupt, abort, close, logoff, shutdown) = &mut events;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = abort.recv() => {}
            _ = close.recv() => {}
            _ = logoff.recv() => {}
            _ = shutdown.recv() => {}
        }
        // An event that nobody listens for ends the process, as a second Ctrl-C would in the middle
        // of the checkpoints. So the listeners last as long as the runtime.
        tokio::spawn(async move {
            let _events = events;
            std::future::pending::<()>().await;
        });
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
