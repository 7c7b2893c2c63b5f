//! Measures prediction and rewind. `docs/benchmarks.md` has the methods and figures.
#![forbid(unsafe_code)]

mod costs;
mod feel;

use std::error::Error;
use std::process::ExitCode;

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;
type Scene = (&'static str, fn() -> Result);

const SCENES: [Scene; 4] = [
    ("virtual", feel::on_a_virtual_clock),
    ("quic", feel::over_quic),
    ("rewind", costs::rewind),
    ("reconcile", costs::reconcile),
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

fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}
