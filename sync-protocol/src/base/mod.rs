//! The lowest layer: ids, names, and the reasons and errors that every other layer reports.

mod account;
mod error;
mod ids;
mod mode;
mod name;
mod reason;
mod speed;
mod timeouts;
mod token;

pub use account::Account;
pub use error::WireError;
pub use ids::{PlayerId, Tick, TickRate};
pub use mode::{InvalidMode, Mode};
pub use name::{InvalidName, Name};
pub use reason::{Cause, NodeAddress, Reason};
pub use speed::Speed;
pub use timeouts::Timeouts;
pub use token::{InvalidToken, ResumeToken};
