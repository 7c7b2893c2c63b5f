//! The state that the scenes work on, each once in std containers and once in a world.

pub mod codecs;
pub mod colony;
pub mod flat;
pub mod rich;
