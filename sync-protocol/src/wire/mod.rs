//! The bytes between a client and a server. Games do not need this module; the server, the client
//! and tools that speak to them do.
//!
//! A transport carries three things: ordered reliable messages, unreliable datagrams, and
//! snapshots. Every decoder here takes untrusted bytes.

mod codec;
mod datagram;
mod frame;
mod hello;
mod keyframe;
mod message;
mod state;
mod value;

pub use codec::WireError;
pub use datagram::{ClientDatagram, Progress, ServerDatagram, Stamp};
pub use frame::{Check, Frame, FrameCommand, FrameInput, Request};
pub use hello::{Attempt, Build, Epoch, Hello, PROTOCOL_VERSION, Role};
pub use keyframe::{Keyframe, KeyframeError};
pub use message::{ClientMessage, ServerMessage, Start, Welcome};
pub use state::{DeltaPart, StateDatagram};
pub use value::{decode_accepted, decode_untrusted, encode_command, encode_event, encode_input};

pub use crate::sight::ViewKey;

pub(crate) use value::encode;

#[cfg(test)]
mod tests;
