//! Gives large values a stack that is large enough for them.
//!
//! Rust returns a value through the stack, and an enum cannot be built in place. Without
//! optimisation each level of nesting holds several copies, so a legal value can need many times
//! the 2 MiB of an ordinary thread.

/// Values up to this size fit any stack, and pay for no check.
const SMALL_VALUE: usize = 256;
/// Bounds the copies of a value in the frames that unpack it, and those that each variant adds.
const COPIES: usize = 16;
const COPIES_PER_VARIANT: usize = 4;
/// Room for the frames that hold no value.
const MARGIN: usize = 64 << 10;
/// No more address space is asked for, however many variants a large enum has.
const MAX_STACK: usize = 1 << 30;

pub(super) const fn is_small(size: usize) -> bool {
    size <= SMALL_VALUE
}

/// The stack that building a value takes, if the most demanding of its parts takes `parts`.
pub(super) fn needed(size: usize, variants: usize, parts: usize) -> usize {
    size.saturating_mul(COPIES + COPIES_PER_VARIANT * variants).saturating_add(parts).min(MAX_STACK)
}

/// Runs `work` with `bytes` of stack to spare: on this thread, and on a new stack if need be.
pub(super) fn with_stack<R>(bytes: usize, work: impl FnOnce() -> R) -> R {
    /// If `work` were inlined, its frame would be part of the caller's, on the old stack.
    #[inline(never)]
    fn call<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
    grow(bytes + MARGIN, || call(work))
}

#[cfg(any(unix, windows))]
fn grow<R>(bytes: usize, work: impl FnOnce() -> R) -> R {
    // The new stack is larger than asked for, so that nested calls stay on it.
    stacker::maybe_grow(bytes, bytes + bytes / 2, work)
}

/// WebAssembly has one stack, whose size the linker sets.
#[cfg(not(any(unix, windows)))]
fn grow<R>(_: usize, work: impl FnOnce() -> R) -> R {
    work()
}
