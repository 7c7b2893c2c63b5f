//! What one client sends is tampered with. The room and the other player must not be affected.
#![no_main]

use snapshot_fuzz::plant;
use snapshot_fuzz::table::{Victim, seeds, tamper};

libfuzzer_sys::fuzz_target!(init: plant(seeds()), |data: &[u8]| tamper(Victim::Server, data));
