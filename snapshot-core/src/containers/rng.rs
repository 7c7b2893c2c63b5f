//! Random numbers that roll back and reload with the world.

use std::convert::Infallible;

use rand_core::{SeedableRng, TryRng};

use crate::Snapshot;

/// A seeded generator for the `rand` traits, to keep in an object: xoshiro256++.
///
/// Its sequence is part of the save format and never changes. That of `rand`'s distributions may
/// change between its versions, so peers should use the same one. It is not for secrets.
#[derive(Snapshot, Clone, Debug, PartialEq, Eq)]
#[snapshot(name = "snapshot::Rng")]
pub struct Rng {
    state: [u64; 4],
}

impl Rng {
    /// A generator whose state is `seed`, stretched by SplitMix64.
    pub fn new(mut seed: u64) -> Self {
        let state = [(); 4].map(|()| {
            seed = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
            let mixed = (seed ^ seed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
            mixed ^ mixed >> 31
        });
        Self { state }
    }
}

/// The seed 0. This is what clients see of a generator that is `server_only`.
impl Default for Rng {
    fn default() -> Self {
        Self::new(0)
    }
}

impl TryRng for Rng {
    type Error = Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.try_next_u64()? >> 32) as u32)
    }

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        let [a, b, c, d] = self.state;
        self.state = [a ^ d ^ b, b ^ c ^ a, c ^ a ^ b << 17, (d ^ b).rotate_left(45)];
        Ok(a.wrapping_add(d).rotate_left(23).wrapping_add(a))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        for chunk in bytes.chunks_mut(8) {
            chunk.copy_from_slice(&self.try_next_u64()?.to_le_bytes()[..chunk.len()]);
        }
        Ok(())
    }
}

impl SeedableRng for Rng {
    type Seed = [u8; 32];

    fn from_seed(seed: [u8; 32]) -> Self {
        let state = std::array::from_fn(|word| u64::from_le_bytes(seed.as_chunks().0[word]));
        // A state of zeros would stay zero.
        if state == [0; 4] { Self::new(0) } else { Self { state } }
    }

    fn seed_from_u64(seed: u64) -> Self {
        Self::new(seed)
    }
}
