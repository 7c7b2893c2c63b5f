//! A real server with one room, and apps that join it.

use std::time::Duration;

use bevy_app::prelude::*;
use bevy_snapshot::prelude::*;
use sync_client::Stats;
use sync_protocol::{Conditions, LossyLink, Mode, Name, Timeouts};
use sync_server::{RoomConfig, Server};

use crate::apps::{Drive, app, until};
use crate::game::{Order, Yard};

pub struct Room {
    pub server: Server<Yard>,
    certificate: Certificate,
    pub name: Name,
}

impl Room {
    pub fn new(config: RoomConfig) -> Self {
        let (certificate, name) =
            (Certificate::generate().unwrap(), "yard".parse::<Name>().unwrap());
        let server =
            Server::builder(Yard, certificate.clone()).listen("127.0.0.1:0".parse().unwrap());
        // A seat outlasts any test, so only a leave frees it.
        let config = config.grace(Duration::from_secs(600));
        Self {
            server: server.permanent_room(name.clone(), config).start().unwrap(),
            certificate,
            name,
        }
    }

    pub fn of(mode: Mode) -> Self {
        Self::new(RoomConfig::default().mode(mode))
    }

    pub fn join(&self, conditions: Conditions, timeouts: Timeouts) -> (App, LossyLink) {
        self.join_with(conditions, |config| config.timeouts(timeouts))
    }

    pub fn join_with(
        &self,
        conditions: Conditions,
        change: impl FnOnce(ClientConfig) -> ClientConfig,
    ) -> (App, LossyLink) {
        let link = LossyLink::start(self.server.address(), conditions, 7).unwrap();
        let config = ClientConfig::player(self.name.clone(), "Ada".parse().unwrap());
        let config = change(config.input_delay(0).loss_margin(2).max_prediction(30));
        let trust = Trust::pinned(self.certificate.der());
        let client = Client::connect(Yard, link.address(), trust, config).unwrap();
        let mut app = app();
        app.insert_resource(Session::from(client));
        (app, link)
    }

    pub fn player(&self, conditions: Conditions) -> (App, LossyLink) {
        let (mut app, link) = self.join(conditions, Timeouts::default());
        until([&mut app], |[app]| app.is_playing());
        (app, link)
    }

    /// Stops the server, and carries the match on in another at the same address.
    pub fn restore(self, mode: Mode) -> Self {
        let Self { server, certificate, name } = self;
        let (saved, address) = (server.handle().save(&name).wait().unwrap(), server.address());
        drop(server);
        let server = Server::builder(Yard, certificate.clone()).listen(address).start().unwrap();
        server.handle().resume(&name, RoomConfig::default().mode(mode), saved).wait().unwrap();
        Self { server, certificate, name }
    }

    pub fn order(&self, order: Order) {
        self.server.handle().command(&self.name, order).wait().unwrap();
    }
}

pub fn stats(app: &mut App) -> Stats {
    app.session().client().unwrap().stats()
}

pub fn tick(app: &mut App) -> u64 {
    app.session().view().unwrap().confirmed_tick.get()
}
