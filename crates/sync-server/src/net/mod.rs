//! The driver that connects rooms to QUIC.
//!
//! One runtime carries connections and another carries rooms, so a heavy step delays no packet.
//! Each room is a task with a mailbox; only that task touches it.

mod actor;
mod certificate;
mod connection;
mod directory;
mod link;
mod recorder;
mod server;
mod settings;

pub use certificate::{Certificate, CertificateError};
pub use server::{Server, ServerBuilder, StartError};
