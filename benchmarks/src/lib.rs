//! Races the engine against its peers. `docs/benchmarks.md` has the method and the figures.
#![forbid(unsafe_code)]

pub mod data;
pub mod race;
pub mod report;
pub mod scenes;
