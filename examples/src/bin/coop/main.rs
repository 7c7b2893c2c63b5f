//! A co-op match from its lobby to its result, over QUIC: `coop [lockstep|state]`.
//!
//! Two accounts chat, ready up and dig. They pause, and the host saves the match. On another server
//! they resume it in the other order, each with their own gold, and finish it.

mod game;
mod party;

use std::path::Path;
use std::sync::mpsc;

use anyhow::{Context, Result};
use sync_client::Trust;
use sync_protocol::{Cause, Mode, Name, PlayerId, Reason, SavedMatch};
use sync_server::{Certificate, JoinRequest, MatchResult, RoomConfig, Server};

use crate::game::{Command, DYNAMITE_PRICE, Event, Miners};
use crate::party::Party;

/// Stands in for a call to a platform's web service.
async fn check_ticket(request: JoinRequest) -> Result<JoinRequest, Reason> {
    let account = match request.credentials() {
        b"ticket-7f3a" => "ada",
        b"ticket-c210" => "bob",
        b"ticket-09be" => "cy",
        _ => return Err(Reason::new(Cause::Denied, "the ticket is not valid")),
    };
    let name: Name = account.parse().map_err(|error| Reason::new(Cause::Denied, error))?;
    Ok(request.with_account(name.clone().into()).with_name(name))
}

struct Host {
    server: Server<Miners>,
    party: Party,
    results: mpsc::Receiver<MatchResult<Event>>,
}

fn host(room: &Name, config: &RoomConfig) -> Result<Host> {
    let (certificate, (report, results)) = (Certificate::generate()?, mpsc::channel());
    let trust = Trust::pinned(certificate.der());
    let server = Server::builder(Miners, certificate)
        .listen("127.0.0.1:0".parse()?)
        .rooms(config.clone())
        .authenticate(check_ticket)
        .on_finish(move |result| _ = report.send(result))
        .start()?;
    Ok(Host { party: Party::new(server.address(), trust, room), server, results })
}

fn seat(party: &Party, index: usize) -> Result<PlayerId> {
    party.players[index].client.player().context("the player has no seat")
}

fn first_evening(room: &Name, config: &RoomConfig, save: &Path) -> Result<()> {
    let Host { server, mut party, .. } = host(room, config)?;
    let (ada, bob) = (party.join("ticket-7f3a")?, party.join("ticket-c210")?);
    println!("Ada is player {}, and Bob is player {}", seat(&party, ada)?, seat(&party, bob)?);
    party.players[ada].client.command(&Command::Say("ready?".into()))?;
    party.hear(Event::Said(seat(&party, ada)?, "ready?".into()))?;
    for player in [ada, bob] {
        party.players[player].client.command(&Command::Ready)?;
    }
    party.hear(Event::Started)?;
    let cy = party.join("ticket-09be")?;
    println!("Cy is late: {}", party.players[cy].client.status());

    party.players[ada].digs = true;
    party.play_until(|players| players[ada].gold() >= DYNAMITE_PRICE)?;
    party.players[bob].client.command(&Command::Pause(true))?;
    party.play_until(|players| players[ada].client.is_paused())?;
    party.players[bob].client.command(&Command::Say("tomorrow?".into()))?;
    party.hear(Event::Said(seat(&party, bob)?, "tomorrow?".into()))?;

    let saved = server.handle().save(room).wait()?;
    saved.save(save)?;
    println!(
        "saved with {} gold for Ada, and {} for Bob",
        party.players[ada].gold(),
        party.players[bob].gold()
    );
    server.handle().delete(room).wait()?;
    party.play_until(|players| players.iter().all(|player| player.closed.is_some()))
}

fn second_evening(room: &Name, config: &RoomConfig, save: &Path) -> Result<()> {
    let Host { server, mut party, results } = host(room, config)?;
    server.handle().resume(room, config.clone(), SavedMatch::load(save)?).wait()?;
    let bob = party.join("ticket-c210")?;
    println!("Bob is back first, as player {}", seat(&party, bob)?);
    party.players[bob].client.command(&Command::Blast)?;
    party.hear(Event::TooPoor(seat(&party, bob)?))?;
    let ada = party.join("ticket-7f3a")?;
    println!(
        "Ada is back as player {}, with {} gold",
        seat(&party, ada)?,
        party.players[ada].gold()
    );

    party.players[ada].client.command(&Command::Pause(false))?;
    party.play_until(|players| players.iter().all(|player| !player.client.is_paused()))?;
    party.players[ada].client.command(&Command::Blast)?;
    party.play_until(|players| players.iter().all(|player| player.closed.is_some()))?;
    for (name, player) in [("Ada", ada), ("Bob", bob)] {
        let result = party.players[player].result.as_ref().context("a player has no result")?;
        println!("{name} gets {result:?}");
    }
    println!("the host gets {:?}", results.recv()?.result);
    Ok(())
}

fn main() -> Result<()> {
    let mode: Mode = std::env::args().nth(1).map_or(Ok(Mode::Lockstep), |mode| mode.parse())?;
    let (room, config) = ("mine".parse()?, RoomConfig::default().mode(mode).still_when_empty(true));
    let folder = tempfile::tempdir()?;
    let save = folder.path().join("mine.snap");
    first_evening(&room, &config, &save)?;
    second_evening(&room, &config, &save)
}
