//! From flags and a file to a running server.

use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use sync_protocol::{Game, Mode};
use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};

use super::error::CliError;
use super::file::File;
use super::typed;
use crate::limits::MAX_WAITING_LOG_LINES;
use crate::{Certificate, Server, ServerBuilder, Store};

/// The store's name in the data folder.
pub(super) const STORE_FILE: &str = "rooms.sqlite";

/// Hosts rooms until it is stopped
#[derive(Clone, clap::Args)]
pub struct Serve {
    /// A TOML file of settings, which flags override
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The folder for the rooms, cert.pem, key.pem and replays, all created if missing
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// The host and UDP port; 0.0.0.0:4433 lets other machines in [default: 127.0.0.1:4433]
    #[arg(long, value_name = "ADDRESS", value_parser = typed::address)]
    listen: Option<SocketAddr>,
    /// lockstep: every client simulates; state: only the server does [default: lockstep]
    #[arg(long, value_name = "MODE")]
    mode: Option<Mode>,
    /// Share rooms with other nodes through postgres://user@host/database, and not SQLite in DIR
    #[arg(long, value_name = "URL")]
    store: Option<String>,
    /// Where other nodes send clients, if it is not the address listened on
    #[arg(long, value_name = "HOST:PORT")]
    advertise: Option<String>,
    /// The TCP address of /metrics and /health [default: 127.0.0.1, and the port of --listen]
    #[arg(long, value_name = "ADDRESS", value_parser = typed::address)]
    monitor: Option<SocketAddr>,
    /// off, error, warn, info, debug or trace [default: info]
    #[arg(long, value_name = "LEVEL", value_parser = |text: &str| text.trim().parse::<LevelFilter>())]
    log: Option<LevelFilter>,
    /// Do not record rooms in DIR/replays
    #[arg(long)]
    no_replays: bool,
}

impl Serve {
    /// Starts a server with a store, a console and metrics, which stops in order on a signal. It
    /// logs to standard output, unless the program has set a `tracing` subscriber.
    ///
    /// `adjust` adds the game's hooks and settings. The file overrides those, and flags the file.
    pub fn start<G: Game>(
        &self,
        game: G,
        adjust: impl FnOnce(ServerBuilder<G>) -> ServerBuilder<G>,
    ) -> Result<Server<G>, CliError> {
        if let Some(required) = G::MODE.filter(|&mode| self.mode.is_some_and(|it| it != mode)) {
            return Err(CliError::Mode(required));
        }
        let file = self.settings()?;
        let data = file.data.clone().ok_or(CliError::NoData)?;
        let (certificate, chain) = match &file.tls {
            Some(tls) => (Certificate::from_pem_files(&tls.chain, &tls.key)?, tls.chain.clone()),
            None => (Certificate::load_or_create(&data)?, data.join("cert.pem")),
        };
        let builder = Server::builder(game, certificate)
            .store(Store::sqlite(data.join(STORE_FILE)))
            .record_replays(data.join("replays"))
            .record_panics(data.join("panics"))
            .console(&data)
            .stop_on_signals();
        let log = log(file.log.unwrap_or(LevelFilter::INFO));
        file.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        let builder = self.apply(file, adjust(builder))?;
        let store = builder.settings.store.to_string();
        let mode = builder.settings.room.mode_for::<G>();
        #[cfg(feature = "web")]
        let hashes_file = builder.ports.browsers.as_ref().and_then(|it| it.hashes_file.clone());
        let mut server = builder.start()?;
        server.log = Some(Box::new(log));

        let monitor =
            server.monitor_address().map(|it| format!("metrics at http://{it}/metrics\n"));
        let (address, monitor) = (server.address(), monitor.unwrap_or_default());
        let greeting = format!(
            "listening on {address}\nclients pin {chain:?}\nrooms are in {store}\n\
             the mode is {mode}\n{monitor}"
        );
        #[cfg(feature = "web")]
        let greeting = greeting + &super::browsers::greeting(&server, hashes_file);
        // The rooms matter more than their log.
        let _ = io::stdout().write_all(greeting.as_bytes());
        Ok(server)
    }

    /// The file, with the flags in place of what it says.
    fn settings(&self) -> Result<File, CliError> {
        let mut warnings = Vec::new();
        let mut path = |typed: &Option<PathBuf>| {
            typed.as_ref().map(|it| typed::path(Path::new(""), it, &mut warnings)).transpose()
        };
        let mut file =
            path(&self.config)?.as_deref().map(File::read).transpose()?.unwrap_or_default();
        file.data = path(&self.data)?.or(file.data);
        file.warnings.extend(warnings);
        file.listen = self.listen.or(file.listen);
        file.store = self.store.as_deref().map(Store::postgres).transpose()?.or(file.store);
        file.advertise = self.advertise.clone().or(file.advertise).map(|it| it.trim().to_owned());
        file.monitor = self.monitor.or(file.monitor);
        file.log = self.log.or(file.log);
        file.replays = self.no_replays.then_some(false).or(file.replays);
        file.rooms.extend(self.mode.map(|mode| ("mode".to_owned(), mode.to_string().into())));
        Ok(file)
    }

    fn apply<G: Game>(
        &self,
        file: File,
        mut builder: ServerBuilder<G>,
    ) -> Result<ServerBuilder<G>, CliError> {
        let (it, ports, limits) = (&mut builder.settings, &mut builder.ports, file.limits);
        ports.listen = file.listen.unwrap_or(ports.listen);
        ports.advertise = file.advertise.or(ports.advertise.take());
        ports.monitor = file.monitor.or(ports.monitor);
        ports.monitor.get_or_insert((Ipv4Addr::LOCALHOST, ports.listen.port()).into());
        #[cfg(feature = "web")]
        super::browsers::apply(file.browsers, &file.data.unwrap_or_default(), &mut ports.browsers);
        it.store = file.store.unwrap_or_else(|| it.store.clone());
        it.store.lease = file.lease.unwrap_or(it.store.lease);
        it.store.authorities = file.store_authorities.or(it.store.authorities.take());
        it.on_demand = file.create_on_join.unwrap_or(it.on_demand);
        it.replays.take_if(|_| file.replays == Some(false));
        it.retention.max_age = limits.max_replay_age.or(it.retention.max_age);
        it.retention.max_bytes = limits.max_replay_bytes.or(it.retention.max_bytes);
        it.max_connections = limits.max_connections.unwrap_or(it.max_connections);
        it.max_handshakes = limits.max_handshakes.unwrap_or(it.max_handshakes);
        it.max_rooms = limits.max_rooms.unwrap_or(it.max_rooms);
        it.max_stored_rooms = limits.max_stored_rooms.unwrap_or(it.max_stored_rooms);
        it.snapshot_rate = limits.snapshot_rate.unwrap_or(it.snapshot_rate);

        let path = self.config.as_deref().unwrap_or(Path::new(""));
        let wrong = |error: serde_json::Error| CliError::File(path.to_owned(), error.to_string());
        if let Some(silence) = file.client_silence {
            it.room.timeouts = it.room.timeouts.silence(silence);
        }
        it.room = it.room.overlay(file.rooms).map_err(wrong)?;
        for (name, keys) in file.permanent {
            let config = it.permanent.get(&name).unwrap_or(&it.room).overlay(keys);
            it.permanent.insert(name, config.map_err(wrong)?);
        }
        Ok(builder)
    }
}

/// Lines are written on a thread of their own, so that no room waits for a terminal.
fn log(level: LevelFilter) -> WorkerGuard {
    let lines = NonBlockingBuilder::default().buffered_lines_limit(MAX_WAITING_LOG_LINES);
    let (writer, guard) = lines.finish(io::stdout());
    let format = tracing_subscriber::fmt().with_target(false).with_max_level(level);
    let _ = format.with_writer(writer).try_init();
    guard
}
