//! The flags that name a server to dial.

use std::path::PathBuf;

use sync_server::DEFAULT_ADDRESS;

#[derive(clap::Args)]
pub struct Target {
    /// The server's host and port
    #[arg(long, value_name = "HOST:PORT", default_value_t = DEFAULT_ADDRESS.to_string())]
    pub server: String,
    /// The server's cert.pem, the only certificate that is accepted
    #[arg(long, value_name = "FILE")]
    pub cert: PathBuf,
}
