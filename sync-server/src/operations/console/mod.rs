//! The admin console.
//!
//! It listens on loopback and wants a secret from a file that only the server's user can read,
//! which works alike on every platform and at any depth of folders.

pub(crate) mod protocol;

use std::io;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use sync_protocol::{Game, PlayerId, ResumeToken};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::listener::listen;
use crate::files;
use crate::host::{RequestError, RoomState, ServerHandle, StartError};
use crate::limits::{MAX_CONSOLE_REQUEST_BYTES, OPERATOR_TIMEOUT};
use protocol::{Access, Answer, Call, Request};

/// Removes the file when the console closes.
struct Published(PathBuf);

impl Drop for Published {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

/// Returns what serves the console until it is dropped.
pub(crate) fn open<G: Game>(
    folder: &Path,
    server: ServerHandle<G>,
) -> Result<impl Future<Output = ()> + use<G>, StartError> {
    let (path, secret) = (folder.join(protocol::FILE), ResumeToken::generate());
    let failed = |error| StartError::Console(path.clone(), error);
    let answer = move |stream| converse(stream, secret, server.clone());
    let (address, serve) = listen((Ipv4Addr::LOCALHOST, 0).into(), answer).map_err(failed)?;
    let access = serde_json::to_vec(&Access { address, secret: secret.to_string() });
    files::write(&path, &access.map_err(|error| failed(error.into()))?, true).map_err(failed)?;
    let published = Published(path);
    Ok(async move {
        let _published = published;
        serve.await;
    })
}

async fn converse<G: Game>(
    mut stream: TcpStream,
    secret: ResumeToken,
    server: ServerHandle<G>,
) -> io::Result<()> {
    let (mut line, mut save) = (Vec::new(), Vec::new());
    let mut reader = BufReader::new((&mut stream).take(MAX_CONSOLE_REQUEST_BYTES));
    timeout(OPERATOR_TIMEOUT, reader.read_until(b'\n', &mut line)).await??;
    // Only hashes are compared, so timing tells nothing.
    let is_owner =
        |given: &str| given.parse().is_ok_and(|it: ResumeToken| it.digest() == secret.digest());
    let mut stops = false;
    let answer = match serde_json::from_slice(&line) {
        Ok(Call { secret, request }) if is_owner(&secret) => {
            tracing::info!("console: {request:?}");
            stops = matches!(request, Request::Shutdown);
            let done = perform(&server, request, &mut save).await;
            done.unwrap_or_else(|error| Answer::Error(error.to_string()))
        }
        Ok(_) => Answer::Error("the secret is wrong".to_owned()),
        Err(_) => Answer::Error("the server does not know this request".to_owned()),
    };
    let line = serde_json::to_string(&answer)? + "\n";
    let sent = stream.write_all(line.as_bytes()).await;
    if stops {
        server.shutdown();
        // The client waits for the connection to close, which it does when all has stopped.
        std::future::pending::<()>().await;
    }
    sent.and(stream.write_all(&save).await)
}

async fn perform<G: Game>(
    server: &ServerHandle<G>,
    request: Request,
    save: &mut Vec<u8>,
) -> Result<Answer, RequestError> {
    let done = |text: &str| Answer::Done(text.to_owned());
    Ok(match request {
        Request::Rooms => Answer::Rooms(server.rooms().await?),
        Request::Players { room } => Answer::Players(server.players(&room).await?),
        Request::OpenJoins => {
            server.set_joins_open(true);
            done("joins are open")
        }
        Request::CloseJoins => {
            server.set_joins_open(false);
            done("joins are closed")
        }
        Request::Kick { room, player, why } => {
            match server.kick(&room, PlayerId::new(player), &why).await? {
                true => done("kicked"),
                false => Answer::Error(format!("the room has no player {player}")),
            }
        }
        Request::Checkpoint { mut rooms } => {
            if rooms.is_empty() {
                let all = server.rooms().await?.into_iter();
                let running = all.filter(|room| matches!(room.state, RoomState::Running { .. }));
                rooms = running.map(|room| room.name).collect();
            }
            let count = rooms.len();
            server.checkpoint(rooms).await?;
            done(&format!("rooms stored: {count}"))
        }
        Request::Dump { room, .. } => {
            *save = server.dump(&room).await?;
            Answer::Save(save.len() as u64)
        }
        Request::Save { room, .. } => {
            *save = server.save_bytes(room).await?;
            Answer::Save(save.len() as u64)
        }
        Request::Resume { room, file } => {
            server.resume_file(room, file).await.map(|()| done("resumed"))?
        }
        Request::Backup { .. } => server.store_file().await?.map_or_else(
            || Answer::Error("the store is not a file; back PostgreSQL up with pg_dump".to_owned()),
            Answer::Store,
        ),
        Request::Delete { room } => server.delete(&room).await.map(|()| done("deleted"))?,
        Request::Retry => server.retry().await.map(|()| done("failed rooms start again"))?,
        Request::Drain => done(&format!("rooms moved: {}", server.drain().await?)),
        Request::Shutdown => done("stopped"),
    })
}
