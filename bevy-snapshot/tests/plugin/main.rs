//! Headless apps: offline on a virtual clock, and online against real servers on loopback.

mod apps;
mod game;

mod entities;
mod input;
mod online;
mod recovery;
mod rooms;
mod saves;
mod sessions;
