//! Every limit of the game.

/// The most loose bodies on a new stage. They take about half of a world's default size limit.
pub const MAX_BODIES: u32 = 1_000_000;

/// How far a body may be from the origin, in metres: three times the edge of the widest stage.
/// One that gets further is removed.
pub const MAX_DISTANCE: f32 = 20_000.0;

/// The highest speed, in metres per second. Walls are thicker than a tick's travel.
pub const MAX_SPEED: f32 = 50.0;

/// The fastest spin, in radians per second. Contacts assume that a tick turns a body little.
pub const MAX_SPIN: f32 = 20.0;

/// The most pairs to test in a tick, for each body. The densest heap has about six; the limit
/// keeps a save with all its bodies in one place from taking quadratic memory.
pub const MAX_PAIRS_PER_BODY: usize = 32;

/// The most impacts that one tick reports. More could not be told apart by ear or eye.
pub const MAX_IMPACT_EVENTS: usize = 8;

/// How many dropped crates stay on the stage. One more removes the oldest.
pub const MAX_DROPPED_CRATES: usize = 256;

/// How many lines of chat the stage keeps.
pub const MAX_CHAT_LINES: usize = 32;

/// The characters of a name or a line of chat that are kept.
pub const MAX_TEXT_CHARS: usize = 500;

/// How far back a [`History`](crate::History) reaches: twenty seconds.
pub const MAX_HISTORY_TICKS: usize = 1200;

/// The packed bytes of all images in a history. A large world gets a shorter one.
pub const MAX_HISTORY_BYTES: u64 = 256 << 20;
