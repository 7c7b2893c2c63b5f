//! Writes the JavaScript that a wasm32 program imports, beside the program, and runs it under
//! Node.js. With `--for-browsers`, it only writes what a page would load.
#![forbid(unsafe_code)]

use std::error::Error;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let program = PathBuf::from(std::env::args_os().nth(1).ok_or("name a .wasm file")?);
    let folder = program.with_extension("bound");
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(&program).out_name("main");
    if std::env::args().any(|argument| argument == "--for-browsers") {
        bindgen.remove_name_section(true).web(true)?.generate(&folder)?;
        return Ok(ExitCode::SUCCESS);
    }
    bindgen.nodejs(true)?.generate(&folder)?;
    let status = Command::new("node").arg(folder.join("main.js")).status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
