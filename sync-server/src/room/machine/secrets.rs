//! Keeps a server's mistaken choice of lockstep from giving a game's secrets away.

use snapshot_core::replication::Secrets;
use sync_protocol::{Cause, Game, Mode, PlayerId, Reason};

use super::Room;
use crate::RoomEvent;

const REMEDY: &str = "run it under state sync, or say otherwise in `Game::KEEPS_SECRETS`";

/// What a lockstep room has found out about its game's secrets.
#[derive(Default)]
pub(super) struct Exposure {
    /// A type with an `owner_only` field. It stays noted, since a joiner starts from an older world.
    owner_only: Option<&'static str>,
    has_warned: bool,
}

impl<G: Game> Room<G> {
    /// Fails if the world has had an `owner_only` field, and a client is there or `is_joining`.
    ///
    /// Games of the first release may have `server_only` fields, so those only get a warning.
    pub(super) fn check_secrets(&mut self, is_joining: bool) -> Result<(), Reason> {
        if !self.may_expose_secrets() {
            return Ok(());
        }
        let Secrets { owner_only, server_only, .. } = Secrets::in_world(self.world());
        self.exposure.owner_only = self.exposure.owner_only.or(owner_only);
        match (self.exposure.owner_only, server_only) {
            (Some(name), _) if is_joining || !self.connections.is_empty() => {
                let problem = format!(
                    "`{name}` has an `owner_only` field, and lockstep shows it to all: {REMEDY}"
                );
                self.report(RoomEvent::Failed { problem: problem.clone() });
                return Err(Reason::new(Cause::RoomClosed, problem));
            }
            (None, Some(name)) if !self.exposure.has_warned => {
                self.warn(&format!("`{name}` has a `server_only` field"));
            }
            _ => {}
        }
        Ok(())
    }

    /// Warns if the game would hide anything from this client.
    pub(super) fn check_sight(&mut self, player: Option<PlayerId>) {
        if self.may_expose_secrets()
            && !self.exposure.has_warned
            && self.simulation.game.sight(self.world(), player).hides()
        {
            self.warn("`Game::sight` hides objects or events");
        }
    }

    /// A game that names its own mode has made no mistake.
    fn may_expose_secrets(&self) -> bool {
        G::KEEPS_SECRETS && G::MODE.is_none() && self.config.mode_for::<G>() != Mode::State
    }

    fn warn(&mut self, secret: &str) {
        self.exposure.has_warned = true;
        let problem =
            format!("{secret}, but lockstep gives every client the whole world: {REMEDY}");
        self.report(RoomEvent::SecretsExposed { problem });
    }
}
