//! What a server sends to one client is tampered with.
#![no_main]

use snapshot_fuzz::plant;
use snapshot_fuzz::table::{Victim, seeds, tamper};

libfuzzer_sys::fuzz_target!(init: plant(seeds()), |data: &[u8]| tamper(Victim::Client, data));
