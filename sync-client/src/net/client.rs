//! A session on QUIC.

use std::fmt;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use snapshot_core::Changes;
use sync_protocol::limits::MAX_CREDENTIALS_BYTES;
use sync_protocol::wire::Keyframe;
use sync_protocol::{Cause, Game, Mode, PlayerId, Reason, Tick};
use tokio::runtime::{self, Handle, Runtime};
use tokio::sync::oneshot;

use super::dial::Remote;
use super::link::{Goodbye, Link};
use super::nodes::Nodes;
use super::trust::Trust;
use crate::session::{LoadedSnapshot, Output, Session};
use crate::{ClientConfig, Notice, SendError, Stats, Status, View};

/// A player or a spectator in one room. Dropping it tells the server, which holds the seat.
#[must_use = "it disconnects when it is dropped"]
pub struct Client<G: Game> {
    session: Session<G>,
    remote: Arc<Remote>,
    link: Option<Link>,
    loading: Option<oneshot::Receiver<thread::Result<LoadedSnapshot>>>,
    goodbye: Option<Goodbye>,
    catch_up_budget: Duration,
    max_snapshot_bytes: u64,
    runtime: Handle,
    /// Nothing if the runtime is the caller's.
    own_runtime: Option<Runtime>,
}

/// Why a client did not start. A server that cannot be reached is reported by [`Client::poll`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// This is not a server's address.
    #[error("{0:?} is not a host and a port, such as \"example.com:4433\" or \"[::1]:4433\"")]
    Address(String),
    /// The credentials have this many bytes.
    #[error("credentials have at most {MAX_CREDENTIALS_BYTES} bytes, and these have {0}")]
    Credentials(usize),
    /// The system has no threads or handles to spare.
    #[error("cannot start the client's thread: {0}")]
    Thread(#[from] io::Error),
}

impl<G: Game> Client<G> {
    /// Starts connecting to `host:port` on a thread of the client's own, and returns at once.
    ///
    /// Of a server with several nodes, name any, or some with commas between them. The client is
    /// sent to the one that has its room, and learns of the rest.
    pub fn connect(
        game: G,
        server: impl ToString,
        trust: Trust,
        config: ClientConfig,
    ) -> Result<Self, ConnectError> {
        let mut runtime = runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).thread_name("sync-client").enable_all().build()?;
        match Self::connect_on(runtime.handle(), game, server, trust, config) {
            Ok(mut client) => {
                client.own_runtime = Some(runtime);
                Ok(client)
            }
            Err(error) => {
                runtime.shutdown_background();
                Err(error)
            }
        }
    }

    /// The same on the caller's Tokio runtime, which must have I/O and time enabled, so that many
    /// clients can share one thread. Dropping such a client does not wait for its goodbye to leave.
    pub fn connect_on(
        runtime: &Handle,
        game: G,
        server: impl ToString,
        trust: Trust,
        config: ClientConfig,
    ) -> Result<Self, ConnectError> {
        let server = server.to_string();
        let nodes = Nodes::parse(&server).ok_or(ConnectError::Address(server))?;
        let remote = Arc::new(Remote::new(nodes, trust, config.timeouts));
        if config.credentials.len() > MAX_CREDENTIALS_BYTES {
            return Err(ConnectError::Credentials(config.credentials.len()));
        }
        let mut client = Self {
            catch_up_budget: config.catch_up_budget,
            max_snapshot_bytes: Keyframe::max_encoded_bytes(config.size_limit),
            session: Session::new(Arc::new(game), config, Instant::now()),
            remote,
            link: None,
            loading: None,
            goodbye: None,
            runtime: runtime.clone(),
            own_runtime: None,
        };
        client.session.send_input(Instant::now(), |_| G::Input::default());
        client.flush();
        Ok(client)
    }

    /// Brings the world to the present, and returns what has happened since the last poll. Call it
    /// once a frame, at any frame rate, and also while a menu or a loading screen is up: a client
    /// that is not polled goes silent and is dropped.
    ///
    /// `input` is asked once for each tick that has fallen due, which may be none or several.
    ///
    /// # Errors
    ///
    /// Once the client has stopped for good, with the reason. It retries by itself while that can
    /// help.
    pub fn poll(
        &mut self,
        input: impl FnMut(Tick) -> G::Input,
    ) -> Result<Vec<Notice<G::Event>>, Reason> {
        let now = Instant::now();
        if let Some(link) = &mut self.link {
            link.deliver(&mut self.session, now);
        }
        if let Some(Ok(result)) = self.loading.as_mut().map(oneshot::Receiver::try_recv) {
            self.loading = None;
            self.session.handle_loaded(now, result.unwrap_or_else(|panic| resume_unwind(panic)));
        }
        self.session.send_input(now, input);
        self.flush();
        let notices = self.session.simulate(now, || now.elapsed() < self.catch_up_budget);
        self.flush();
        notices
    }

    /// What to draw, from the first snapshot on.
    pub fn view(&self) -> Option<View<'_>> {
        self.session.view()
    }

    /// The objects that were spawned, changed or despawned in the view's `current` world since the
    /// last call. To the first call, every object is new. One that enters or leaves the player's
    /// sight counts as spawned or despawned.
    pub fn take_changes(&mut self) -> Changes {
        self.session.take_changes()
    }

    /// The room's mode, once the server has let the client in.
    pub fn mode(&self) -> Option<Mode> {
        self.session.mode()
    }

    /// What the client is doing, with its progress.
    pub fn status(&self) -> Status {
        self.session.status()
    }

    /// The seat, once the server has given one.
    pub fn player(&self) -> Option<PlayerId> {
        self.session.player()
    }

    /// The counters and measurements so far.
    pub fn stats(&self) -> Stats {
        self.session.stats()
    }

    /// Queues a command, connected or not. It runs exactly once, after those before it.
    pub fn command(&mut self, command: &G::Command) -> Result<(), SendError> {
        self.session.command(command)?;
        self.flush();
        Ok(())
    }

    /// How many commands are not known to have run.
    pub fn pending_commands(&self) -> usize {
        self.session.pending_commands()
    }

    /// Gives up the seat after the commands so far. Go on polling until that fails with
    /// [`Cause::Left`], which takes a round trip.
    pub fn leave(&mut self) {
        self.session.leave(Instant::now());
        self.flush();
    }

    fn flush(&mut self) {
        while let Some(output) = self.session.poll_output() {
            match (output, &self.link) {
                (Output::Connect(hello), _) => {
                    let (remote, limit) = (self.remote.clone(), self.max_snapshot_bytes);
                    self.link = Some(Link::open(&self.runtime, remote, hello, limit));
                }
                (Output::Message(bytes), Some(link)) => {
                    if let Err(reason) = link.send_message(bytes) {
                        self.session.disconnect(Instant::now(), reason);
                    }
                }
                (Output::Datagram(bytes), Some(link)) => link.send_datagram(bytes),
                (Output::Message(_) | Output::Datagram(_), None) => {}
                (Output::Close(reason), _) => self.close(&reason),
                (Output::Load(job), _) => {
                    let (done, loading) = oneshot::channel();
                    self.loading = Some(loading);
                    // Examining a desync runs `step`, whose panic belongs on the game's thread.
                    let run = || catch_unwind(AssertUnwindSafe(|| job.run()));
                    self.runtime.spawn_blocking(|| drop(done.send(run())));
                }
            }
        }
    }

    fn close(&mut self, reason: &Reason) {
        if let Some(link) = self.link.take() {
            self.goodbye = link.close(reason);
        }
    }
}

impl<G: Game> Drop for Client<G> {
    fn drop(&mut self) {
        self.close(&Cause::Closed.into());
        if let Some(runtime) = self.own_runtime.take() {
            if let Some(goodbye) = self.goodbye.take() {
                goodbye.see_off();
            }
            runtime.shutdown_background();
        }
    }
}

impl<G: Game> fmt::Debug for Client<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("session", &self.session).finish_non_exhaustive()
    }
}
