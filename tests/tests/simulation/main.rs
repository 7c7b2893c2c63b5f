//! The server's and the client's state machines on a virtual clock.

mod accounts;
mod chaos;
mod clocks;
mod cluster;
mod commands;
mod desyncs;
mod endings;
mod events;
mod faults;
mod fixtures;
mod hiding;
mod interest;
mod interpolation;
mod joining;
mod leaving;
mod links;
mod offline;
mod pace;
mod prediction;
mod presses;
mod replays;
mod seats;
mod secrets;
mod states;
mod timeouts;
mod windows;
