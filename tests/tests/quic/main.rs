//! The drivers, over real QUIC. The demo's tests run them in separate processes too.

mod absence;
mod admission;
mod carriers;
mod faults;
mod matches;
mod one_loop;
mod play;
mod states;
mod transports;
mod trust;
