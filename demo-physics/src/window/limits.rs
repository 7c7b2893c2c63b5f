//! Every limit of the window.

/// The most ticks that one frame plays. On a slower machine the game slows down, and stays usable.
pub const MAX_TICKS_PER_FRAME: u32 = 8;

/// The most sparks and blasts on show. One more replaces the oldest.
pub const MAX_EFFECTS: usize = 256;

/// How many seconds the network plots show.
pub const PLOT_SECONDS: f64 = 20.0;

/// The most players on the scoreboard.
pub const MAX_SCORES_SHOWN: usize = 8;

/// The most lines of chat on show.
pub const MAX_CHAT_SHOWN: usize = 4;

/// The most characters of a name or a line of chat on show.
pub const MAX_CHARS_SHOWN: usize = 60;

/// The most arrivals that the sliders hold back. Further ones wait in the transport.
pub const MAX_DELAYED_PACKETS: usize = 4096;
