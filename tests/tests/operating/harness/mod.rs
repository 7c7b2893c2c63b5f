//! Servers in this process or their own, and their clients. Tests wait for outcomes.

mod customer;
mod process;
mod proxy;
mod site;

use std::time::{Duration, Instant};

use sync_protocol::Mode;
use tests::live::PATIENCE;

pub use customer::Customer;
pub use process::Process;
pub use site::{Node, Site};

pub const MODES: [Mode; 2] = [Mode::Lockstep, Mode::State];

#[track_caller]
pub fn eventually(mut done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !done() {
        assert!(started.elapsed() < PATIENCE, "it did not happen");
        std::thread::sleep(Duration::from_millis(5));
    }
}
