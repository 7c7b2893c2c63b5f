//! What an operator sees of a server: metrics, the health check and the admin console.

#[cfg(feature = "cli")]
pub(crate) mod console;
mod listener;
pub(crate) mod metrics;
pub(crate) mod monitor;
