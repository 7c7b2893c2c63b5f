//! Every limit that only the server knows. Those that an operator sets have their default here.

use std::time::Duration;

use sync_protocol::limits::{MAX_PENDING_COMMAND_BYTES, MAX_PENDING_COMMANDS};

/// The default for the most connections, counting those that have not joined yet.
pub const DEFAULT_MAX_CONNECTIONS: usize = 4096;

/// The default for the most rooms.
pub const DEFAULT_MAX_ROOMS: usize = 1024;

/// The default for the most seats in a room, held ones included.
pub const DEFAULT_MAX_PLAYERS: usize = 64;

/// The default for the most spectators in a room.
pub const DEFAULT_MAX_SPECTATORS: usize = 256;

/// The default for how fast a snapshot is sent to one client, in bytes per second.
pub const DEFAULT_SNAPSHOT_RATE: u64 = 32 << 20;

/// The most connections that have not been admitted yet.
pub const MAX_HANDSHAKES: usize = 1024;

/// With more handshakes than this under way, a client must first prove that its address is its own.
pub const UNVALIDATED_HANDSHAKES: usize = 64;

/// The time from a client's first packet to the join hook's answer.
pub const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// What a client may send that the server has not read yet.
pub const RECEIVE_WINDOW_BYTES: u32 = 256 << 10;

/// The most messages that wait for a room. Connections then wait their turn.
pub const MAILBOX_MESSAGES: usize = 1024;

/// The most datagrams from a client for each tick, on average. An honest one sends one.
pub const DATAGRAMS_PER_TICK: u64 = 4;

/// The most datagrams from a client at once, as after a stall on the path.
pub const DATAGRAM_BURST: u64 = 1024;

/// The most commands that wait in a seat: a client's share, and what its last process left.
pub const MAX_QUEUED_COMMANDS: usize = 2 * MAX_PENDING_COMMANDS;

/// The most bytes in those commands.
pub const MAX_QUEUED_COMMAND_BYTES: usize = 2 * MAX_PENDING_COMMAND_BYTES;

/// How many of a seat's earlier clients are remembered, so that none takes it back by retrying.
pub const MAX_REPLACED_SESSIONS: usize = 16;

/// How many bytes of one seat's commands run each second, and at once. Everyone must download
/// them, so the rest wait their turn.
pub const COMMAND_BYTES_PER_SECOND: u64 = 256 << 10;

/// What a command costs beyond its bytes, so that tiny ones are bounded too.
pub const COMMAND_OVERHEAD_BYTES: u64 = 256;

/// A tick takes no further command once it has this many bytes of them.
pub const COMMAND_BYTES_PER_TICK: u64 = 128 << 10;

/// The most bytes of frames kept for clients that return.
pub const MAX_HISTORY_BYTES: usize = 8 << 20;

/// How far a client's simulation may trail the room without being watched for progress.
pub const MAX_LAG: Duration = Duration::from_secs(2);

/// The least time between two snapshots that heal one client.
pub const HEAL_INTERVAL: Duration = Duration::from_secs(1);

/// The most encoded snapshots that a room keeps for the next client to ask.
pub const MAX_CACHED_SNAPSHOTS: usize = 2;

/// Under state sync, the most states that one client has not acknowledged. Further ones are skipped.
pub const MAX_UNACKNOWLEDGED_STATES: usize = 64;

/// A client gets no further delta while this many bytes of them are on their way.
pub const MAX_DELTA_BYTES_IN_FLIGHT: usize = 1 << 20;

/// How much longer than two round trips a delta may take before its client's rate is halved.
pub const MAX_QUEUE_DELAY: Duration = Duration::from_millis(100);

/// A client's rate is not halved if its states would then be further apart than this.
pub const MAX_STATE_GAP: Duration = Duration::from_millis(600);

/// How many states in a row may be lost in datagrams before deltas are sent reliably.
pub const MAX_LOST_STATES: u32 = 3;

/// How long a lowered rate, or reliable sending, lasts before the faster way is tried again.
pub const CALM_TIME: Duration = Duration::from_secs(2);

/// The packed bytes of a room's states beyond which each client has only one on its way.
pub const MAX_KEPT_STATE_BYTES: u64 = 1 << 30;

/// The most old states of one view whose memory is kept for new ones.
pub const MAX_SPARE_STATES: usize = 8;

/// The most dropped clients whose states a room keeps, so that they return without a snapshot.
pub const MAX_AWAITED_CLIENTS: usize = 256;

/// How much lost time a room makes up by ticking faster. Beyond it, the room's clock slips.
pub const MAX_CATCH_UP: Duration = Duration::from_millis(500);

/// The most ticks that wait to be written to a replay. The recording stops if the disk is slower.
pub const MAX_UNRECORDED_TICKS: usize = 4096;

/// The size at which a replay's recording stops: weeks of a small room.
pub const MAX_REPLAY_BYTES: u64 = 4 << 30;

/// How long a server that is stopping waits for its rooms, and again for its goodbyes to leave.
pub const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);
