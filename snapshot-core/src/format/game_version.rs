//! The version that a program has declared for its saves.

use std::sync::LazyLock;

/// What `game_version!` submits.
pub struct GameVersion(pub u32);

inventory::collect!(GameVersion);

/// The number in this program's `game_version!`, if it has one.
///
/// # Panics
///
/// If it has more than one.
pub fn declared_game_version() -> Option<u32> {
    static ALL: LazyLock<Vec<u32>> =
        LazyLock::new(|| inventory::iter::<GameVersion>().map(|it| it.0).collect());
    assert!(ALL.len() <= 1, "the program has `game_version!` {} times; keep one", ALL.len());
    ALL.first().copied()
}
