//! A bot in a process of its own, behind a lossy link.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use sync_protocol::{LossyLink, Tick};

use crate::cli::bot::report::{Outcome, Report};

/// How long a bot may print nothing.
const MAX_SILENCE: Duration = Duration::from_secs(60);

/// The most lines that wait to be read. The bot then waits too.
const MAX_WAITING_LINES: usize = 256;

pub struct Client {
    pub name: &'static str,
    command: Command,
    process: Child,
    lines: Receiver<String>,
    pub link: LossyLink,
}

impl Client {
    /// `folder` has the server's certificate, and takes the resume token.
    pub fn start(
        name: &'static str,
        folder: &Path,
        link: LossyLink,
        last_tick: Tick,
    ) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["bot", "--json", "--room", "tour", "--name", name]);
        command.arg("--server").arg(link.address().to_string());
        command.arg("--cert").arg(folder.join("cert.pem"));
        command.arg("--session").arg(folder.join(name));
        command.arg("--until-tick").arg(last_tick.to_string());
        command.stdin(Stdio::null()).stdout(Stdio::piped());
        let (process, lines) = spawn(&mut command)?;
        Ok(Self { name, command, process, lines, link })
    }

    /// Ends the process with no chance to say goodbye.
    pub fn kill(&mut self) {
        // It may have ended already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }

    pub fn restart(&mut self) -> Result<()> {
        (self.process, self.lines) = spawn(&mut self.command)?;
        Ok(())
    }

    pub fn next_report(&mut self) -> Result<Report> {
        match self.lines.recv_timeout(MAX_SILENCE) {
            Ok(line) => Ok(serde_json::from_str(&line)?),
            Err(RecvTimeoutError::Timeout) => bail!("{} is stuck", self.name),
            Err(_) => bail!("{} ended early, with {}", self.name, self.process.wait()?),
        }
    }

    /// Waits until the bot plays, and returns from which tick.
    pub fn enter(&mut self) -> Result<u64> {
        loop {
            if let Report::Playing { tick, .. } = self.next_report()? {
                return Ok(tick);
            }
        }
    }

    pub fn finish(&mut self) -> Result<Outcome> {
        loop {
            if let Report::Done(outcome) = self.next_report()? {
                return Ok(outcome);
            }
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.kill();
    }
}

fn spawn(command: &mut Command) -> Result<(Child, Receiver<String>)> {
    let mut process = command.spawn().context("cannot start a client process")?;
    let output = BufReader::new(process.stdout.take().expect("it was piped"));
    let (sender, lines) = mpsc::sync_channel(MAX_WAITING_LINES);
    thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|it| sender.send(it)));
    Ok((process, lines))
}
