//! The handshake: checks a client's first message before any room sees it.

use std::net::SocketAddr;

use bytes::Bytes;
use sync_protocol::wire::{Build, Hello, Role};
use sync_protocol::{Account, Game, Name, Reason};

/// Reads a client's first message and refuses a build that would not simulate like this one.
#[doc(alias = "handshake")]
pub struct Gate {
    build: Build,
}

impl Gate {
    /// A gate for this program's build of the game.
    pub fn new<G: Game>(game: &G) -> Self {
        Self { build: Build::of(game) }
    }

    /// The request in a first message, or the reason to close the connection with.
    pub fn check(&self, message: Bytes, address: SocketAddr) -> Result<JoinRequest, Reason> {
        let hello = Hello::decode(message)?;
        self.build.check_client(&hello.build)?;
        // A socket for both IPv4 and IPv6 shows the clients of the first as `::ffff:a.b.c.d`.
        let mut address = address;
        address.set_ip(address.ip().to_canonical());
        Ok(JoinRequest { hello, address, account: None })
    }
}

/// A client with a matching build that asks to enter a room.
#[derive(Clone)]
pub struct JoinRequest {
    pub(crate) hello: Hello,
    address: SocketAddr,
    account: Option<Account>,
}

impl JoinRequest {
    /// The room that it asks for, which may not exist yet.
    pub fn room(&self) -> &Name {
        &self.hello.room
    }

    /// The name that it claims.
    pub fn name(&self) -> &Name {
        &self.hello.name
    }

    /// The credentials in its configuration, such as a password or a matchmaker's ticket.
    pub fn credentials(&self) -> &[u8] {
        &self.hello.credentials
    }

    /// The address that it connected from. That may change later, so do not identify it by this.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Whether it only wants to watch.
    pub fn is_spectator(&self) -> bool {
        self.hello.role == Role::Spectate
    }

    /// Whether it claims a seat that it had. The room checks the claim.
    pub fn is_resuming(&self) -> bool {
        matches!(self.hello.role, Role::Resume(_))
    }

    /// Whether it has been in this room before, as a player or as a spectator. Create no room for
    /// such a client, or a match that has ended would come back.
    pub fn is_reconnecting(&self) -> bool {
        self.hello.is_reconnecting()
    }

    /// Who the host has found it to be.
    pub fn account(&self) -> Option<&Account> {
        self.account.as_ref()
    }

    /// Says who it is, once its credentials have been checked. An account has one seat in a room,
    /// which it gets from any machine, and a later login replaces an earlier one.
    #[must_use]
    pub fn with_account(self, account: Account) -> Self {
        Self { account: Some(account), ..self }
    }

    /// Replaces the name that it claims, which is the one that `step` sees.
    #[must_use]
    pub fn with_name(mut self, name: Name) -> Self {
        self.hello.name = name;
        self
    }
}
