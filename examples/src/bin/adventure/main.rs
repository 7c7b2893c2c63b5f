//! A text adventure with an inventory, quests, `dyn` behaviours, save slots and a migration.
//!
//!     cargo run -p examples --bin adventure -- SAVE_FOLDER
#![forbid(unsafe_code)]

mod residents;
mod saves;
mod state;

use std::io::{self, BufRead, Read, Write};

use anyhow::{Context, Result, bail, ensure};
use snapshot_core::{Handle, SaveFolder, World};

use state::{Hero, Place, Resident, ResidentHandle};

const HELP: &str = "Commands: look, go PLACE, meet SOMEONE, save SLOT, load SLOT, slots, quit";
/// Far more than any command with the longest name of a slot.
const MAX_LINE_BYTES: u64 = 1024;

fn main() -> Result<()> {
    let folder = std::env::args_os().nth(1).context("name a folder for the saves")?;
    let (saves, mut world) = (snapshot_core::SaveFolder::new(folder), residents::new_game());
    let (mut input, mut out) = (io::stdin().lock(), io::stdout().lock());
    writeln!(out, "{HELP}\n{}", look(&world)?)?;
    loop {
        let mut line = Vec::new();
        let length = input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)?;
        ensure!((length as u64) < MAX_LINE_BYTES, "a line has less than {MAX_LINE_BYTES} bytes");
        let line = String::from_utf8_lossy(&line);
        if length == 0 || line.trim() == "quit" {
            return Ok(());
        }
        let answer = obey(&mut world, &saves, line.trim());
        writeln!(out, "{}", answer.unwrap_or_else(|error| format!("No: {error}")))?;
        world.collect();
    }
}

fn obey(world: &mut World, saves: &SaveFolder, line: &str) -> Result<String> {
    let (hero, here) = whereabouts(world)?;
    match line.split_once(' ').unwrap_or((line, "")) {
        ("look", _) => look(world),
        ("go", name) => {
            let found = world.iter::<Place>().find(|(_, place)| place.name.as_str(world) == name);
            world[hero].at = found.with_context(|| format!("there is no {name:?}"))?.0;
            world.iter_mut::<dyn Resident>().for_each(|(_, resident)| resident.rest());
            look(world)
        }
        ("meet", title) => {
            let found = residents(world, here).find(|&it| world[it].title() == title);
            let answer = found.and_then(|resident| resident.meet(world, hero));
            answer.with_context(|| format!("there is no {title:?} here"))
        }
        ("save", slot) => {
            saves::save(saves, slot, world, world[here].name.as_str(world).to_owned())?;
            Ok("Saved.".into())
        }
        ("load", slot) => {
            let loaded = saves.load(slot)?;
            // A save that is whole may still be another game's.
            let view = look(&loaded.world)?;
            *world = loaded.world;
            let notes = loaded.migrations.iter().map(|change| format!("Updated {change}\n"));
            Ok(notes.chain([view]).collect())
        }
        ("slots", _) => Ok(saves::menu(saves)?.join("\n")),
        _ => bail!(HELP),
    }
}

fn whereabouts(world: &World) -> Result<(Handle<Hero>, Handle<Place>)> {
    let hero = world.single_handle::<Hero>().context("this world has no hero")?;
    ensure!(world.contains(world[hero].at), "the hero is nowhere");
    Ok((hero, world[hero].at))
}

fn residents(world: &World, place: Handle<Place>) -> impl Iterator<Item = Handle<dyn Resident>> {
    world[place].residents.iter(world).map(|it| it.handle()).filter(|&it| world.contains(it))
}

fn look(world: &World) -> Result<String> {
    let (hero, here) = whereabouts(world)?;
    let Hero { copper, bag, quests, .. } = &world[hero];
    let name = |place: &Place| place.name.as_str(world).escape_debug().to_string();
    let places: Vec<_> = world.as_slice::<Place>().iter().map(name).collect();
    let titles: Vec<_> = residents(world, here).map(|it| world[it].title()).collect();
    let bag = bag.iter(world).map(|(item, count)| format!(", {count} × {item:?}"));
    let quests = quests.iter(world).map(|quest| {
        format!("\n  [{}] {} × {:?}", if quest.done { 'x' } else { ' ' }, quest.count, quest.item)
    });
    Ok(format!(
        "You are in the {}. Here: {}. Places: {}.\nYou have {copper} copper{}",
        name(&world[here]),
        titles.join(", "),
        places.join(", "),
        bag.chain(quests).collect::<String>(),
    ))
}
