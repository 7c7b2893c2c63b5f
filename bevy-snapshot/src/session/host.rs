//! The settings of a host, and starting one.

use std::error::Error;
use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use sync_client::{Client, ClientConfig, Trust};
use sync_protocol::{Game, Name, ResumeToken, SavedMatch};
use sync_server::{Certificate, RoomConfig, Server, ServerBuilder};

/// A server with one room, and a local player in it. Make a [`Session`](crate::Session) from it.
///
/// The server starts on another thread. If that fails, the session closes with the cause.
#[must_use]
#[doc(alias = "listen server")]
pub struct Host<G: Game> {
    game: G,
    server: ServerBuilder<G>,
    trust: Trust,
    client: ClientConfig,
    room: Name,
    room_config: RoomConfig,
    saved: Option<SavedMatch>,
}

/// The client is dropped first, so that the server has nobody to wait for.
pub(super) struct Started<G: Game> {
    pub(super) client: Client<G>,
    pub(super) server: Server<G>,
    pub(super) room: Name,
}

impl<G: Game + Clone> Host<G> {
    /// Hosts this room, and plays in it under this name. Other players pin the certificate.
    pub fn new(game: G, certificate: Certificate, room: Name, player: Name) -> Self {
        Self {
            trust: Trust::pinned(certificate.der()),
            server: Server::builder(game.clone(), certificate).create_on_join(false),
            game,
            client: ClientConfig::player(room.clone(), player),
            room,
            room_config: RoomConfig::default(),
            saved: None,
        }
    }
}

impl<G: Game> Host<G> {
    /// The UDP address to listen on. Unless set, it is [`DEFAULT_ADDRESS`](sync_server::DEFAULT_ADDRESS),
    /// which only this machine reaches.
    pub fn listen(self, address: SocketAddr) -> Self {
        self.server(|server| server.listen(address))
    }

    /// The room's settings, such as its mode.
    pub fn room(self, room_config: RoomConfig) -> Self {
        Self { room_config, ..self }
    }

    /// Changes the server's other settings.
    pub fn server(self, change: impl FnOnce(ServerBuilder<G>) -> ServerBuilder<G>) -> Self {
        Self { server: change(self.server), ..self }
    }

    /// Changes the local player's settings.
    pub fn client(self, change: impl FnOnce(ClientConfig) -> ClientConfig) -> Self {
        Self { client: change(self.client), ..self }
    }

    /// Carries on a saved match. The local player gets the seat with the lowest number, unless that
    /// belongs to an account. The others wait for their accounts or their tokens.
    pub fn resume(self, saved: SavedMatch) -> Self {
        Self { saved: Some(saved), ..self }
    }

    pub(super) fn start(self) -> Result<Started<G>, Box<dyn Error>> {
        let Self { game, server, trust, mut client, room, room_config, saved } = self;
        // A room takes its timeouts from the server's settings for all rooms.
        let server = server.rooms(room_config.clone());
        let server = match saved {
            None => server.permanent_room(room.clone(), room_config).start()?,
            Some(saved) => {
                let (world, mut record) = saved.into_parts::<G>()?;
                let seat = record.seats.iter_mut().find(|seat| !seat.leaving);
                if let Some(seat) = seat.filter(|seat| seat.account.is_none()) {
                    let token = ResumeToken::generate();
                    (seat.token_digest, client) = (Some(token.digest()), client.token(token));
                }
                let (server, saved) = (server.start()?, SavedMatch::from_parts(world, record));
                server.handle().resume(&room, room_config, saved).wait()?;
                server
            }
        };
        let client = Client::connect(game, from_this_machine(server.address()), trust, client)?;
        Ok(Started { client, server, room })
    }
}

fn from_this_machine(listening: SocketAddr) -> SocketAddr {
    match listening {
        _ if !listening.ip().is_unspecified() => listening,
        SocketAddr::V4(_) => (Ipv4Addr::LOCALHOST, listening.port()).into(),
        SocketAddr::V6(_) => (Ipv6Addr::LOCALHOST, listening.port()).into(),
    }
}

impl<G: Game> fmt::Debug for Host<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").field("room", &self.room).finish_non_exhaustive()
    }
}
