//! Overlaps the cache misses of scattered work: ask for memory now, and use it a few steps later.
#![allow(unsafe_code)]

const CACHE_LINE: usize = 64;
/// About as many misses as a core keeps in flight.
const DEPTH: usize = 16;

/// Asks for the two cache lines from `address` on. Any address will do: nothing is read.
#[inline(always)]
pub(crate) fn prefetch_chunk(address: *const u8) {
    prefetch(address);
    prefetch(address.wrapping_add(CACHE_LINE));
}

/// Asks for eight cache lines spread over `items`, unless those are only a line or two.
#[inline(always)]
pub(crate) fn prefetch_all<T>(items: &[T]) {
    let (start, step) = (items.as_ptr().cast::<u8>(), size_of_val(items) / 8);
    if step > CACHE_LINE / 4 {
        (0..8).for_each(|part| prefetch(start.wrapping_add(part * step + step / 2)));
    }
}

/// Asks for the cache line of `address`, where stable Rust can.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Holds work back while its memory arrives.
#[derive(Default)]
pub(crate) struct Delay<T> {
    waiting: [T; DEPTH],
    count: usize,
}

impl<T: Default> Delay<T> {
    /// Takes a piece of work, and gives back one that has waited long enough.
    #[inline(always)]
    pub(crate) fn pass(&mut self, work: T) -> Option<T> {
        let oldest = std::mem::replace(&mut self.waiting[self.count % DEPTH], work);
        self.count += 1;
        (self.count > DEPTH).then_some(oldest)
    }

    /// What still waits, in no particular order.
    #[inline]
    pub(crate) fn rest(&mut self) -> impl Iterator<Item = T> {
        self.waiting.iter_mut().take(std::mem::take(&mut self.count)).map(std::mem::take)
    }
}

/// Yields `items` in order, and asks for each one's memory a few turns before.
#[inline]
pub(crate) fn fetching<T>(items: &[T], ask: impl Fn(&T)) -> impl Iterator<Item = &T> {
    let (first, later) = items.split_at(items.len().min(DEPTH));
    first.iter().for_each(&ask);
    let mut later = later.iter();
    items.iter().inspect(move |_| later.next().into_iter().for_each(&ask))
}
