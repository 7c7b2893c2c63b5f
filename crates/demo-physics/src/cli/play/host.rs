//! A server and three bots on loopback, for as long as the window is open.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use demo_physics::Physics;
use sync_protocol::{Mode, Name};
use sync_server::{Certificate, RoomConfig, Server};
use tempfile::TempDir;

use crate::window::RIVALS;

pub struct Host {
    bots: Vec<Child>,
    server: Server<Physics>,
    folder: TempDir,
}

impl Host {
    pub fn start(game: Physics, mode: Mode, room: &Name) -> Result<Self> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let server = Server::builder(game, Certificate::load_or_create(&folder)?)
            .listen((Ipv4Addr::LOCALHOST, 0).into())
            .rooms(RoomConfig::default().mode(mode))
            .start()?;
        let mut host = Self { bots: Vec::new(), server, folder };
        for name in RIVALS {
            let mut bot = Command::new(std::env::current_exe()?);
            // Nobody looks at a bot's world, so it need not predict.
            bot.args(["bot", "--max-prediction=0", "--name", name, "--server", &host.address()]);
            bot.arg(format!("--room={}", room.as_str())).arg("--cert").arg(host.certificate());
            let bot = bot.stdin(Stdio::null()).stdout(Stdio::null()).spawn();
            host.bots.push(bot.context("cannot start a bot")?);
        }
        Ok(host)
    }

    pub fn address(&self) -> String {
        self.server.address().to_string()
    }

    pub fn certificate(&self) -> PathBuf {
        self.folder.path().join("cert.pem")
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        for bot in &mut self.bots {
            let _ = bot.kill().and_then(|()| bot.wait());
        }
    }
}
