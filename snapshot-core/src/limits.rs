//! Every limit on a world and on what is read into one.

use std::time::Duration;

/// A new world's size limit, and the largest world that is loaded unless the caller allows more.
pub const DEFAULT_SIZE_LIMIT: u64 = 256 << 20;

/// The highest size limit that a world can have: lengths and offsets are 32 bits wide.
pub const MAX_SIZE_LIMIT: u64 = u32::MAX as u64;

/// How much memory a load may need, as a multiple of its size limit. A value takes more room in
/// memory than packed: padding, tables and map indexes rarely triple it.
pub const MEMORY_PER_PACKED_BYTE: u64 = 4;

/// The largest value, in memory or packed. Larger data goes in a `List`.
pub const MAX_VALUE_SIZE: usize = 1 << 20;

/// The largest alignment of a value: two cache lines, more than any SIMD type asks for.
pub const MAX_ALIGN: usize = 128;

/// The most objects in a world, and separately the most containers that hold something.
pub const MAX_SLOTS: u32 = (1 << 27) - 1;

/// How often a slot is used before it is retired, so that a stale handle never resolves.
pub const MAX_GENERATION: u32 = (1 << 24) - 1;

/// The most types of object in a world, and separately the most types of container element.
pub const MAX_STORED_TYPES: usize = (1 << 12) - 1;

/// The most types in a schema, counting those that are only fields of others.
pub const MAX_SCHEMA_TYPES: usize = u16::MAX as usize;

/// The largest encoded schema. A thousand ordinary types take about 200 KiB.
pub const MAX_SCHEMA_BYTES: usize = 8 << 20;

/// The most fields, variants, tuple parts and aliases in a schema, all types together.
pub const MAX_SCHEMA_PARTS: usize = 1 << 18;

/// How deeply types nest inside one value. Containers and handles start again from zero.
pub const MAX_TYPE_DEPTH: usize = 64;

/// How many parts without packed bytes, such as `()`, one value may have.
pub const MAX_EMPTY_PARTS: usize = 1024;

/// The longest name of a type, with its generic arguments, or of a field or variant.
pub const MAX_NAME_BYTES: usize = 4096;

/// The largest game-defined header of a save: room for a thumbnail.
pub const MAX_HEADER_BYTES: usize = 1 << 20;

/// The most attachments on a world. Each is another library's whole state, so games have few.
pub const MAX_ATTACHMENTS: usize = 64;

/// The largest encoded attachment. Rapier takes about a kilobyte for a body with its contacts.
pub const MAX_ATTACHMENT_BYTES: usize = 256 << 20;

/// How deeply an attachment or a header nests when it is saved. Each struct, variant, collection
/// and `Some` is a level. Reading is recursive, and this many levels fit an ordinary thread's
/// stack.
pub const MAX_SERDE_DEPTH: usize = 1024;

/// How deeply a value is followed when it is printed. Saving, loading and diffs have no such limit.
pub const MAX_PRINT_DEPTH: usize = 120;

/// The most that a difference or a problem quotes of a value or of the way to it.
pub const MAX_QUOTE_BYTES: usize = 1024;

/// How deeply migration hooks may call each other, through the values that they convert.
pub const MAX_HOOK_DEPTH: usize = 64;

/// How deeply the values nest that a migration step reaches, and how deeply sorted containers and
/// priority queues nest in a save that migrates. Each struct, option and container is a level.
pub const MAX_STEP_DEPTH: usize = 128;

/// After a migration step, a load stops looking for more mismatches once it has this many.
pub const MAX_MISMATCHES: usize = 100;

/// The longest name of a save slot, in bytes of UTF-8. Encoded, it fits a file name anywhere.
pub const MAX_SLOT_NAME_BYTES: usize = 200;

/// How long a save, a load or a deletion on Windows waits for a file that another program has open.
pub const MAX_BUSY_FILE_WAIT: Duration = Duration::from_secs(2);

/// How many bytes of saves a determinism check keeps. For later ticks it keeps only checksums.
pub const MAX_CHECK_HISTORY_BYTES: usize = 1 << 30;
