//! A later build of the bank's server, with another `Vault`. It must not link the earlier one.

use clap::Parser;
use snapshot_core::{Loader, Snapshot, World};
use sync_protocol::{Game, Name, Step};
use sync_server::Migrations;
use sync_server::cli::Serve;

#[derive(Snapshot, Default)]
struct Vault {
    played: u64,
    gold: i64,
    /// New, and set by the upgrade.
    #[snapshot(default)]
    interest: i64,
}

struct Bank;

impl Game for Bank {
    const NAME: &str = "bank";
    const VERSION: &str = "2";
    type Input = ();
    type Command = ();
    type Event = ();

    fn create(&self, _room: &Name) -> World {
        World::new()
    }

    fn step(&self, _world: &mut World, _step: &mut Step<Self>) {}
}

#[derive(Parser)]
enum Command {
    Server(Serve),
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let migrations = Migrations::new(2, Loader::new()).on_upgrade(|world, previous| {
        let vault = world.single_mut::<Vault>().ok_or("it has no vault")?;
        if vault.gold < 0 {
            return Err(format!("version {} left a debt", previous.version).into());
        }
        vault.interest += vault.gold / 10;
        Ok(())
    });
    let Command::Server(serve) = Command::parse();
    Ok(serve.start(Bank, |builder| builder.migrations(migrations))?.wait()?)
}
