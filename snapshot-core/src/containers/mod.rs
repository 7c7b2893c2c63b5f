//! The containers: small values that name blocks in the heap, and inline ones that need none.

mod deque;
mod inline;
mod inline_text;
mod key;
mod list;
mod map;
mod owned;
mod rng;
mod set;
mod stored;
mod text;
mod timers;

pub use deque::Deque;
pub use inline::InlineList;
pub use inline_text::{CapacityError, InlineText};
pub use key::{Key, Lookup};
pub use list::List;
pub use map::Map;
pub use owned::Owned;
pub use rng::Rng;
pub use set::Set;
pub use text::Text;
pub use timers::{TimerId, Timers};
