//! The console's client.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};

use super::error::CliError;
use super::serve::STORE_FILE;
use super::typed;
use crate::limits::{OPERATOR_TIMEOUT, STOP_TIMEOUT};
use crate::operations::console::protocol::{self, Access, Answer, Call, Request};
use crate::room::PlayerInfo;
use crate::{RoomInfo, RoomState};

/// Operates the server that runs on a data folder
#[derive(Clone, Debug, clap::Args)]
pub struct Admin {
    /// The server's data folder
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Print the answer as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    request: Request,
}

impl Admin {
    /// Sends the request, and prints the answer.
    pub fn run(&self) -> Result<(), CliError> {
        let answer = self.perform(&typed::path(Path::new(""), &self.data, &mut Vec::new())?)?;
        match self.print(&answer, &mut io::stdout().lock()) {
            // A reader that has seen enough, such as `head`, is no failure.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(CliError::Print(error)),
            _ => Ok(()),
        }
    }

    fn perform(&self, data: &Path) -> Result<Answer, CliError> {
        let unreachable = |error| CliError::Unreachable(data.to_owned(), error);
        let (answer, mut rest) = match (self.call(data), &self.request) {
            (Err(_), Request::Backup { file }) if data.join(STORE_FILE).exists() => {
                return back_up(&data.join(STORE_FILE), file);
            }
            (called, _) => called.map_err(unreachable)?,
        };
        Ok(match (answer, &self.request) {
            (Answer::Store(store), Request::Backup { file }) => back_up(&store, file)?,
            (Answer::Error(error), _) => return Err(CliError::Refused(error)),
            (Answer::Save(bytes), Request::Dump { file, .. } | Request::Save { file, .. }) => {
                let wrong = |error: io::Error| CliError::File(file.clone(), error.to_string());
                write_save(rest, bytes, file).map_err(wrong)?;
                Answer::Save(bytes)
            }
            (answer, Request::Shutdown) => {
                rest.read_to_end(&mut Vec::new()).map_err(unreachable)?;
                answer
            }
            (answer, _) => answer,
        })
    }

    fn call(&self, data: &Path) -> io::Result<(Answer, impl Read + use<>)> {
        let access = fs::read(data.join(protocol::FILE)).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => io::Error::other("none is running there"),
            _ => error,
        })?;
        let Access { address, secret } = serde_json::from_slice(&access)?;
        if !address.ip().is_loopback() {
            return Err(io::Error::other("its console is not on this machine"));
        }
        let mut stream = TcpStream::connect_timeout(&address, OPERATOR_TIMEOUT)?;
        stream.set_read_timeout(Some(STOP_TIMEOUT))?;
        let call = serde_json::to_string(&Call { secret, request: self.request.clone() })?;
        stream.write_all((call + "\n").as_bytes())?;
        let (mut stream, mut line) = (BufReader::new(stream), String::new());
        if stream.read_line(&mut line)? == 0 {
            return Err(io::Error::other("it stopped before it answered"));
        }
        Ok((serde_json::from_str(&line)?, stream))
    }

    fn print(&self, answer: &Answer, out: &mut impl Write) -> io::Result<()> {
        match answer {
            _ if self.json => writeln!(out, "{}", serde_json::to_string(answer)?),
            Answer::Done(text) | Answer::Error(text) => writeln!(out, "{text}"),
            Answer::Store(file) => writeln!(out, "{file:?}"),
            Answer::Save(bytes) => writeln!(out, "wrote {bytes} bytes"),
            Answer::Rooms(rooms) if rooms.is_empty() => writeln!(out, "no rooms"),
            Answer::Rooms(rooms) => rooms.iter().try_for_each(|room| print_room(room, out)),
            Answer::Players(players) if players.is_empty() => writeln!(out, "no players"),
            Answer::Players(players) => players.iter().try_for_each(|seat| {
                let PlayerInfo { player, name, connected, account } = seat;
                let state = if *connected { "connected" } else { "held" };
                let account = account.as_ref().map(|it| format!("  account {:?}", it.as_str()));
                let (number, account) = (player.get(), account.unwrap_or_default());
                writeln!(out, "{number:>4}  {state:<9}  {:?}{account}", name.as_str())
            }),
        }
    }
}

fn print_room(room: &RoomInfo, out: &mut impl Write) -> io::Result<()> {
    let RoomInfo { name, tick, state, posts_set_aside } = room;
    let mut state = match state {
        RoomState::Running { players, spectators } => {
            format!("running, players {players}, spectators {spectators}")
        }
        RoomState::Elsewhere { node } => format!("on {}", node.escape_debug()),
        RoomState::Unloaded => "unloaded".to_owned(),
        RoomState::Failed { problem } => format!("failed: {problem}"),
    };
    if *posts_set_aside > 0 {
        state += &format!("; posts set aside: {posts_set_aside}");
    }
    writeln!(out, "{:<24}  tick {:<10}  {state}", format!("{:?}", name.as_str()), tick.get())
}

fn back_up(store: &Path, file: &Path) -> Result<Answer, CliError> {
    let failed = |error| CliError::File(file.to_owned(), format!("cannot copy {store:?}: {error}"));
    let bytes = crate::store::back_up(store, file).map_err(failed)?;
    Ok(Answer::Done(format!("copied {store:?} to {file:?}, {bytes} bytes")))
}

/// Leaves no file unless all of it came.
fn write_save(save: impl Read, bytes: u64, path: &Path) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    let written =
        io::copy(&mut save.take(bytes), &mut file).and_then(|copied| match copied == bytes {
            true => file.sync_all(),
            false => Err(io::Error::other("the server stopped before all of it came")),
        });
    written.inspect_err(|_| _ = fs::remove_file(path))
}
