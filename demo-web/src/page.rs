//! The page: the window's own code, with its flags in the address.
//!
//! `play` is `alone`, `lockstep` or `state`, `name` is the player's, and `websocket` leaves
//! WebTransport out.
#![forbid(unsafe_code)]

use anyhow::{Context, Result, bail};
use demo_physics::window::{self, Folder, Online, Solo};
use sync_client::{ClientConfig, Trust};
use sync_protocol::Name;
use web_sys::{Document, UrlSearchParams};

/// Loose bodies in a game alone.
const BODIES: u32 = 1000;

fn main() {
    wasm_bindgen_futures::spawn_local(async {
        let Some(page) = web_sys::window().and_then(|window| window.document()) else { return };
        let problem = start(&page).await.err().map(|error| format!("{error:#}"));
        page.get_element_by_id("status").inspect(|it| it.set_text_content(problem.as_deref()));
    });
}

async fn start(page: &Document) -> Result<()> {
    let query = page.location().and_then(|it| it.search().ok()).unwrap_or_default();
    let query = UrlSearchParams::new_with_str(&query).ok().context("the address is damaged")?;
    let name: Name = query.get("name").unwrap_or("You".into()).parse()?;
    let play = query.get("play").unwrap_or("lockstep".into());
    let _ = page.get_element_by_id(&play).map(|link| link.set_attribute("aria-current", "page"));
    match play.as_str() {
        "alone" => window::show(Solo::new(name.as_str(), BODIES, 7, Folder::new("saves"))).await,
        "lockstep" | "state" => {
            let canvas = page.query_selector("canvas").ok().flatten();
            let all = canvas.and_then(|it| it.get_attribute("data-server")).unwrap_or_default();
            let websocket = all.rsplit(", ").next().filter(|_| query.has("websocket"));
            let config = ClientConfig::player(play.parse()?, name).token_file(&play)?;
            let trust = Trust::published("hashes.txt");
            window::show(Online::join(websocket.unwrap_or(&all), trust, config)?).await
        }
        other => bail!("There is no game {other:?}. Choose one above."),
    }
}
