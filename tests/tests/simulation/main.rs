//! The server's and the client's state machines on a virtual clock.

mod chaos;
mod clocks;
mod cluster;
mod commands;
mod desyncs;
mod faults;
mod fixtures;
mod hiding;
mod interpolation;
mod joining;
mod offline;
mod prediction;
mod replays;
mod states;
mod timeouts;
