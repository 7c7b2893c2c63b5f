//! The programs are in `src/bin`. This library only compiles and runs the examples in the manual.

#[cfg(doctest)]
#[doc = include_str!("../../docs/game-state.md")]
struct GameState;

#[cfg(doctest)]
#[doc = include_str!("../../docs/containers.md")]
struct Containers;

#[cfg(doctest)]
#[doc = include_str!("../../docs/saves.md")]
struct Saves;

#[cfg(doctest)]
#[doc = include_str!("../../docs/determinism.md")]
struct Determinism;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../../docs/state-sync.md")]
struct StateSync;

#[cfg(doctest)]
#[doc = include_str!("../../docs/prediction.md")]
struct Prediction;
