//! Keeps a panic in the game's or the host's code from going further.

use std::any::Any;
use std::backtrace::{Backtrace, BacktraceStatus};
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::Once;

use sync_protocol::{Cause, Reason};

/// What the panic hook prints of a panic on this thread.
#[derive(Clone, Copy)]
enum Printing {
    Unchanged,
    Escaped,
    Nothing,
}

thread_local! {
    static PRINTING: Cell<Printing> = const { Cell::new(Printing::Unchanged) };
}

/// The result, or the escaped message of a panic.
pub(crate) fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_with(Printing::Escaped, work)
}

/// The same without a word on standard error, for a panic that is provoked again on purpose.
pub(crate) fn catch_quietly<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_with(Printing::Nothing, work)
}

/// Makes the panics that [`catch`] stops safe for a terminal and a log, since they may quote a
/// player. Every other panic, and one without special characters, goes to the program's own hook.
pub(crate) fn install_hook() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| match PRINTING.get() {
            Printing::Nothing => {}
            Printing::Escaped if message(info.payload()) != text(info.payload()) => print(info),
            _ => previous(info),
        }));
    });
}

fn catch_with<T>(printing: Printing, work: impl FnOnce() -> T) -> Result<T, String> {
    let outer = PRINTING.replace(printing);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    PRINTING.set(outer);
    outcome.map_err(|panic| message(&*panic))
}

fn print(info: &PanicHookInfo<'_>) {
    let place = info.location().map(|place| format!(" at {place}")).unwrap_or_default();
    let backtrace =
        Some(Backtrace::capture()).filter(|it| it.status() == BacktraceStatus::Captured);
    let backtrace = backtrace.map(|it| it.to_string()).unwrap_or_default();
    let report = format!("panicked{place}:\n{}\n{backtrace}", message(info.payload()));
    let _ = std::io::Write::write_all(&mut std::io::stderr(), report.as_bytes());
}

fn text(panic: &(dyn Any + Send)) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}

fn message(panic: &(dyn Any + Send)) -> String {
    Reason::new(Cause::RoomClosed, text(panic)).detail().to_owned()
}
