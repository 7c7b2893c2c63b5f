//! Measures both modes. `docs/benchmarks.md` has the methods and figures.
#![forbid(unsafe_code)]

mod game;
mod player;
mod room;
mod scenes;
mod states;

use std::error::Error;
use std::process::ExitCode;

use sync_protocol::Mode;

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;
type Scene = (&'static str, fn() -> Result);

const SCENES: [Scene; 7] = [
    ("traffic", scenes::traffic),
    ("restart", scenes::restart),
    ("join", || scenes::join(Mode::Lockstep)),
    ("rollback", scenes::rollback),
    ("state-rest", states::rest),
    ("state-crowd", states::crowd),
    ("state-join", || scenes::join(Mode::State)),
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
