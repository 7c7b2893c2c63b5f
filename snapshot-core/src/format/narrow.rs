//! Bytes whose values lie close together, stored in one, two or four bits each.
//!
//! In tags, lengths and exponents zstd finds a short match every few bytes by chance, and those
//! cost most of its time. Narrowed, they are fewer bytes with only the real matches left.

/// Bytes are narrowed eight at a time, into as many bytes as each has bits.
const GROUP: usize = 8;

/// How some bytes are narrowed: as their distance from `least`, in `bits` bits.
#[derive(Clone, Copy)]
pub(super) struct Narrowing {
    pub(super) least: u8,
    bits: u8,
}

impl Narrowing {
    pub(super) fn new(least: u8, bits: u8) -> Option<Self> {
        matches!(bits, 1 | 2 | 4).then_some(Self { least, bits })
    }

    /// The tightest one that holds `least..=most`.
    pub(super) fn holding(least: u8, most: u8) -> Option<Self> {
        Self::new(least, [1, 2, 4].into_iter().find(|bits| (most - least) >> bits == 0)?)
    }

    pub(super) fn bits(self) -> u8 {
        self.bits
    }

    /// How many bytes `len` become.
    pub(super) fn narrowed_len(self, len: usize) -> usize {
        len.div_ceil(GROUP) * usize::from(self.bits)
    }

    pub(super) fn narrow(self, bytes: &[u8], out: &mut [u8]) {
        match self.bits {
            1 => narrow::<1>(self.least, bytes, out),
            2 => narrow::<2>(self.least, bytes, out),
            _ => narrow::<4>(self.least, bytes, out),
        }
    }

    pub(super) fn widen(self, narrowed: &[u8], out: &mut [u8]) {
        match self.bits {
            1 => widen::<1>(self.least, narrowed, out),
            2 => widen::<2>(self.least, narrowed, out),
            _ => widen::<4>(self.least, narrowed, out),
        }
    }
}

/// The low `bits` of every `lane` bits.
const fn mask(bits: usize, lane: usize) -> u64 {
    u64::MAX / (u64::MAX >> (64 - lane)) * ((1 << bits) - 1)
}

fn narrow<const BITS: usize>(least: u8, bytes: &[u8], out: &mut [u8]) {
    let ((groups, rest), mut last) = (bytes.as_chunks::<GROUP>(), [least; GROUP]);
    last[..rest.len()].copy_from_slice(rest);
    let narrow = |(out, group): (&mut [u8; BITS], &[u8; GROUP])| {
        let mut word = u64::from_le_bytes(*group) - u64::from_le_bytes([least; GROUP]);
        for step in [1, 2, 4] {
            word = (word | word >> (step * (8 - BITS))) & mask(2 * step * BITS, 16 * step);
        }
        out.copy_from_slice(&word.to_le_bytes()[..BITS]);
    };
    let (whole, tail) = out.as_chunks_mut::<BITS>().0.split_at_mut(groups.len());
    whole.iter_mut().zip(groups).for_each(narrow);
    tail.iter_mut().zip([&last]).for_each(narrow);
}

fn widen<const BITS: usize>(least: u8, narrowed: &[u8], out: &mut [u8]) {
    let widen = |group: &[u8; BITS]| {
        let mut bytes = [0; GROUP];
        bytes[..BITS].copy_from_slice(group);
        let mut word = u64::from_le_bytes(bytes);
        for step in [4, 2, 1] {
            word = (word | word << (step * (8 - BITS))) & mask(step * BITS, 8 * step);
        }
        // Only a damaged save carries from one byte into the next.
        word.wrapping_add(u64::from_le_bytes([least; GROUP])).to_le_bytes()
    };
    let (groups, (whole, rest)) = (narrowed.as_chunks::<BITS>().0, out.as_chunks_mut::<GROUP>());
    whole.iter_mut().zip(groups).for_each(|(out, group)| *out = widen(group));
    if let Some(last) = groups.get(whole.len()) {
        rest.copy_from_slice(&widen(last)[..rest.len()]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_byte_takes_the_lowest_bits() {
        let mut out = [0; 2];
        Narrowing::holding(10, 13).unwrap().narrow(&[11, 10, 12, 13, 13], &mut out);
        assert_eq!(out, [0b11_10_00_01, 0b11]);
    }

    #[test]
    fn narrowed_bytes_widen_again() {
        for (least, count) in [(0, 2), (254, 2), (7, 3), (252, 4), (60, 5), (240, 16)] {
            let narrowing = Narrowing::holding(least, least + (count - 1)).unwrap();
            for len in 1..40_usize {
                let value = |at: usize| least + (at * at / 3 + at) as u8 % count;
                let (bytes, mut widened) = (Vec::from_iter((0..len).map(value)), vec![0; len]);
                let mut narrowed = vec![0; narrowing.narrowed_len(len)];
                narrowing.narrow(&bytes, &mut narrowed);
                narrowing.widen(&narrowed, &mut widened);
                assert_eq!(widened, bytes);
            }
        }
        assert!(Narrowing::holding(0, 16).is_none() && Narrowing::new(0, 3).is_none());
    }
}
