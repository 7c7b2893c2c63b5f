//! Measures lockstep over real QUIC on loopback. `docs/lockstep.md` has the method and the figures.
#![forbid(unsafe_code)]

mod game;
mod player;
mod room;
mod scenes;

use std::error::Error;
use std::process::ExitCode;

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;
type Scene = (&'static str, fn() -> Result);

const SCENES: [Scene; 4] = [
    ("traffic", scenes::traffic),
    ("restart", scenes::restart),
    ("join", scenes::join),
    ("rollback", scenes::rollback),
];

fn main() -> ExitCode {
    let (wanted, names) =
        (Vec::from_iter(std::env::args_os().skip(1)), SCENES.map(|scene| scene.0));
    if let Some(unknown) = wanted.iter().find(|each| !names.iter().any(|name| each == name)) {
        eprintln!("error: {unknown:?} is not one of the scenes: {}", names.join(", "));
        return ExitCode::FAILURE;
    }
    for (name, scene) in SCENES {
        if wanted.is_empty() || wanted.iter().any(|each| each == name) {
            println!("{name}");
            if let Err(error) = scene() {
                eprintln!("error: {error}");
                return ExitCode::FAILURE;
            }
        }
    }
    ExitCode::SUCCESS
}
