//! A page in a browser.

use anyhow::{Context as _, Result, anyhow};
use eframe::AppCreator;
use eframe::egui::{Context, Key};
use eframe::wasm_bindgen::JsCast;
use eframe::web_sys::{self, HtmlCanvasElement};
pub use snapshot_core::BrowserFolder as Folder;

/// Quicksave and quickload. F5 would reload the page.
pub const QUICK_KEYS: [Key; 2] = [Key::K, Key::L];

/// Starts to draw on the page's canvas, and returns.
pub async fn run(create: AppCreator<'static>) -> Result<()> {
    let canvas = web_sys::window().and_then(|it| it.document()?.query_selector("canvas").ok()?);
    let canvas: HtmlCanvasElement = canvas.context("the page has no canvas")?.unchecked_into();
    let runner = eframe::WebRunner::new();
    runner.start(canvas.clone(), eframe::WebOptions::default(), create).await.map_err(|_| {
        anyhow!("The demo draws with WebGL, which this browser lacks or has turned off.")
    })?;
    let _ = canvas.focus();
    Ok(())
}

pub fn set_title(_: &Context, title: &str) {
    web_sys::window().and_then(|it| it.document()).inspect(|page| page.set_title(title));
}
