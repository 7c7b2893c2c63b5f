//! Files that another program has open.

use std::time::Duration;
use std::{io, thread};

use crate::limits::MAX_BUSY_FILE_WAIT;

const RETRY_INTERVAL: Duration = Duration::from_millis(10);

/// Windows' errors for a file that is open elsewhere: access denied, which is how a rename reports
/// it, and a sharing or lock violation.
const BUSY: &[i32] = if cfg!(windows) { &[5, 32, 33] } else { &[] };

/// Opens, renames or removes a file. On Windows, virus scanners, indexers and cloud services hold
/// a new file for a moment, so there this tries for up to [`MAX_BUSY_FILE_WAIT`].
pub fn retry_while_busy<T>(operation: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    retry(BUSY, thread::sleep, operation)
}

fn retry<T>(
    busy: &[i32],
    mut sleep: impl FnMut(Duration),
    mut operation: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    let is_busy = |error: &io::Error| error.raw_os_error().is_some_and(|it| busy.contains(&it));
    let mut waited = Duration::ZERO;
    loop {
        match operation() {
            Err(error) if is_busy(&error) && waited < MAX_BUSY_FILE_WAIT => sleep(RETRY_INTERVAL),
            outcome => return outcome,
        }
        waited += RETRY_INTERVAL;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The error in the end, and the time waited, if an operation fails so many times.
    fn outcome(code: i32, times: usize) -> (Option<i32>, Duration) {
        let (mut errors, mut waited) = (std::iter::repeat_n(code, times), Duration::ZERO);
        let operation = || errors.next().map_or(Ok(()), |it| Err(io::Error::from_raw_os_error(it)));
        let outcome = retry(&[32], |time| waited += time, operation);
        (outcome.err().and_then(|error| error.raw_os_error()), waited)
    }

    #[test]
    fn only_a_busy_file_is_waited_for_and_not_for_ever() {
        assert_eq!(outcome(32, 3), (None, 3 * RETRY_INTERVAL));
        assert_eq!(outcome(32, usize::MAX), (Some(32), MAX_BUSY_FILE_WAIT));
        assert_eq!(outcome(2, 1), (Some(2), Duration::ZERO));
    }
}
