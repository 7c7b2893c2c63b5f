//! The `demo-web` command.
#![forbid(unsafe_code)]

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use demo_physics::limits::MAX_BODIES;
use demo_physics::{Host, Physics};
use sync_protocol::{Mode, Name};
use sync_server::{Browsers, Certificate, RoomConfig};

/// Builds the demo for browsers, starts a server with bots, and serves the page on this machine.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The TCP port of the page
    #[arg(long, value_name = "PORT", default_value_t = 8080)]
    page_port: u16,
    /// The UDP port of QUIC and WebTransport, and the TCP port of the WebSocket
    #[arg(long, value_name = "PORT", default_value_t = 4433)]
    game_port: u16,
    /// Loose bodies in each room
    #[arg(long, value_name = "N", default_value_t = 500)]
    #[arg(value_parser = clap::value_parser!(u32).range(..=i64::from(MAX_BODIES)))]
    bodies: u32,
    /// The folder for the page's files and the server's certificate
    #[arg(long, value_name = "DIR", default_value = "target/demo-web")]
    data: PathBuf,
    /// The Cargo profile of the page; `dev` builds sooner and runs slowly
    #[arg(long, value_name = "NAME", default_value = "web")]
    profile: String,
}

fn main() -> ExitCode {
    let Err(error) = run(&Arguments::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(arguments: &Arguments) -> Result<()> {
    let site = arguments.data.join("site");
    let page = ["-p", "demo-web", "--bin", "page", "--features", "page"];
    demo_web::bind(
        &demo_web::build(&[&page[..], &["--profile", &arguments.profile]].concat())?,
        &site,
    )?;

    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, arguments.game_port));
    let browsers = Browsers::default().websocket(address).hashes_file(site.join("hashes.txt"));
    let [lockstep, state]: [Name; 2] = ["lockstep".parse()?, "state".parse()?];
    let (game, certificate) =
        (Physics::new(arguments.bodies, 7), Certificate::load_or_create(&arguments.data)?);
    let mut host = Host::start(game, certificate, |server| {
        let server = server.listen(address).browsers(browsers).stop_on_signals();
        server.permanent_room(state.clone(), RoomConfig::default().mode(Mode::State))
    })
    .context("cannot start the server; --game-port chooses another port")?;
    [lockstep, state].iter().try_for_each(|room| host.add_bots(room))?;

    let (quic, websocket) = (host.server.address(), host.server.websocket_address());
    let server = format!("{quic}, ws://{}", websocket.context("there is no WebSocket")?);
    std::fs::write(
        site.join("index.html"),
        include_str!("index.html").replace("{server}", &server),
    )?;
    let page = demo_web::serve(site, arguments.page_port)
        .context("cannot serve the page; choose another port with --page-port")?;
    let cert = arguments.data.join("cert.pem");
    println!(
        "Open http://{page} in as many tabs as you like. Ctrl-C stops the server.\n\
         A native window joins them with:\n  cargo run --release --features window -- \
         play --server {quic} --cert {cert:?} --room lockstep"
    );
    Ok(host.server.wait()?)
}
