//! From a binary of this workspace to the files that a browser loads.

use std::env::var_os;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const TARGET: &str = "wasm32-unknown-unknown";

/// Runs `cargo build` for wasm32 with these arguments, and returns the program.
pub fn build(arguments: &[&str]) -> Result<PathBuf> {
    check_tools()?;
    let built = Command::new(var_os("CARGO").unwrap_or("cargo".into()))
        .args(["build", "--target", TARGET, "--message-format", "json-render-diagnostics"])
        .args(arguments)
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(built.status.success(), "the build for wasm32 has failed");
    let messages = serde_json::Deserializer::from_slice(&built.stdout).into_iter::<Value>();
    let programs = messages.flatten().filter_map(|it| it["executable"].as_str().map(PathBuf::from));
    programs.last().context("cargo has built no program")
}

fn check_tools() -> Result<()> {
    let ask = |program, arguments: &[&str]| {
        let output = Command::new(program).args(arguments).output();
        output.map(|it| String::from_utf8_lossy(&it.stdout).trim().to_owned()).unwrap_or_default()
    };
    let rustc = var_os("RUSTC").unwrap_or("rustc".into());
    ensure!(
        Path::new(&ask(rustc, &["--print", "target-libdir", "--target", TARGET])).is_dir(),
        "Rust's wasm32 target is missing. Install it with: rustup target add {TARGET}"
    );
    let clang = var_os("CC_wasm32_unknown_unknown").unwrap_or("clang".into());
    ensure!(
        ask(clang, &["--print-targets"]).contains("wasm32"),
        "zstd needs a clang that can build for wasm32. Install it with `apt install clang llvm`, \
         `brew install llvm` or `winget install LLVM.LLVM`, and put it first on the PATH"
    );
    Ok(())
}

/// Writes a program to a folder as `page_bg.wasm`, with the `page.js` that loads and runs it.
pub fn bind(program: &Path, folder: &Path) -> Result<()> {
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(program).out_name("page").omit_default_module_path(false);
    bindgen.remove_name_section(true).web(true)?.generate(folder)
}
