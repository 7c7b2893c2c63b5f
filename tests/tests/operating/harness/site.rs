//! A data folder and an empty store.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use sync_client::Trust;
use sync_protocol::{Name, ResumeToken};
use sync_server::{
    Certificate, RoomEvent, RoomState, Server, ServerBuilder, ServerHandle, StartError, Store,
};
use tempfile::TempDir;
use tests::bank::{Bank, Vault, vault};
use tests::sim::name;

pub struct Site {
    pub folder: TempDir,
    /// That of a schema of its own, if the store is PostgreSQL.
    pub url: Option<String>,
}

/// A server in this process.
pub struct Node {
    pub server: Server<Bank>,
    log: Arc<Mutex<Vec<(Name, RoomEvent)>>>,
}

impl Site {
    pub fn sqlite() -> Self {
        let site = Self { folder: tempfile::tempdir().unwrap(), url: None };
        Certificate::load_or_create(site.path("data")).unwrap();
        site
    }

    pub fn postgres() -> Self {
        let url = std::env::var("SYNC_TEST_POSTGRES").expect("run this through .ci/postgres");
        let schema = format!("test_{}", ResumeToken::generate());
        let url = Some(format!("{url}?options=-csearch_path%3D{schema}"));
        let site = Self { url, ..Self::sqlite() };
        site.execute(&format!("CREATE SCHEMA {schema}"));
        site
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    pub fn trust(&self) -> Trust {
        Trust::pinned_file(self.path("data/cert.pem")).unwrap()
    }

    pub fn store(&self) -> Store {
        match &self.url {
            Some(url) => Store::postgres(url).unwrap(),
            None => Store::sqlite(self.path("data/rooms.sqlite")),
        }
    }

    /// Runs SQL behind the server's back.
    pub fn execute(&self, sql: &str) {
        if self.url.is_some() {
            return self.during(sql, || ());
        }
        let file = rusqlite::Connection::open(self.path("data/rooms.sqlite")).unwrap();
        file.busy_timeout(tests::live::PATIENCE).unwrap();
        file.execute_batch(sql).unwrap();
    }

    /// Runs SQL on PostgreSQL, and keeps the connection open for the time of `work`.
    pub fn during(&self, sql: &str, work: impl FnOnce()) {
        let (runtime, client) = self.connect();
        runtime.block_on(client.batch_execute(sql)).unwrap();
        work();
    }

    /// Whether a query on PostgreSQL finds a row.
    pub fn holds(&self, query: &str) -> bool {
        let (runtime, client) = self.connect();
        !runtime.block_on(client.query(query, &[])).unwrap().is_empty()
    }

    fn connect(&self) -> (tokio::runtime::Runtime, tokio_postgres::Client) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let connected = tokio_postgres::connect(self.url.as_ref().unwrap(), tokio_postgres::NoTls);
        let (client, connection) = runtime.block_on(connected).unwrap();
        runtime.spawn(connection);
        (runtime, client)
    }

    pub fn start(&self) -> Node {
        self.start_with(|builder| builder).unwrap()
    }

    pub fn start_with(
        &self,
        adjust: impl FnOnce(ServerBuilder<Bank>) -> ServerBuilder<Bank>,
    ) -> Result<Node, StartError> {
        let log = Arc::<Mutex<Vec<_>>>::default();
        let (shared, certificate) = (log.clone(), Certificate::load_or_create(self.path("data")));
        let builder = Server::builder(Bank, certificate.unwrap())
            .listen((Ipv4Addr::LOCALHOST, 0).into())
            .store(self.store())
            .observe(move |room, event| {
                println!("{room}: {event}");
                shared.lock().unwrap().push((room.clone(), event.clone()));
            });
        Ok(Node { server: adjust(builder).start()?, log })
    }
}

impl Node {
    pub fn address(&self) -> SocketAddr {
        self.server.address()
    }

    pub fn handle(&self) -> &ServerHandle<Bank> {
        self.server.handle()
    }

    pub fn count(&self, room: &str, wanted: impl Fn(&RoomEvent) -> bool) -> usize {
        let log = self.log.lock().unwrap();
        log.iter().filter(|(of, event)| of.as_str() == room && wanted(event)).count()
    }

    /// Nothing unless the room can run here.
    pub fn vault(&self, room: &str) -> Option<Vault> {
        self.handle().query(&name(room), |world, _| vault(world)).wait().ok()
    }

    pub fn gold(&self, room: &str) -> Option<i64> {
        self.vault(room).map(|vault| vault.gold)
    }

    pub fn state(&self, room: &str) -> Option<RoomState> {
        let mut rooms = self.handle().rooms().wait().unwrap().into_iter();
        rooms.find(|each| each.name.as_str() == room).map(|each| each.state)
    }

    pub fn problem(&self, room: &str) -> Option<String> {
        let RoomState::Failed { problem, .. } = self.state(room)? else { return None };
        Some(problem)
    }

    pub fn runs(&self, room: &str) -> bool {
        matches!(self.state(room), Some(RoomState::Running { .. }))
    }
}
