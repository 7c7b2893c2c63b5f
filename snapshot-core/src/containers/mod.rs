//! The containers: small values that name blocks in the heap, and inline ones that need none.

mod bit_set;
mod deque;
mod entry;
mod grid;
mod inline;
mod inline_serde;
mod inline_text;
mod key;
mod list;
mod map;
mod owned;
mod priority_queue;
mod rng;
mod set;
mod set_operations;
mod sorted;
mod stored;
mod text;
mod timers;

pub use bit_set::BitSet;
pub use deque::Deque;
pub use entry::MapEntry;
pub use grid::{Grid, GridView, GridViewMut};
pub use inline::InlineList;
pub use inline_text::{CapacityError, InlineText};
pub use key::{Key, Lookup};
pub use list::List;
pub use map::Map;
pub use owned::Owned;
pub use priority_queue::PriorityQueue;
pub use rng::Rng;
pub use set::Set;
pub use sorted::{Compare, SortedMap, SortedSet};
pub use text::Text;
pub use timers::{TimerId, Timers};
