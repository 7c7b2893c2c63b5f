//! The least that plays in a browser. `.ci/browser sizes` weighs it.
#![forbid(unsafe_code)]

use browser_tests::{Collection, Pot};
use sync_client::{Client, ClientConfig, Trust};
use wasm_bindgen_futures::{JsFuture, spawn_local};

fn main() {
    spawn_local(async { _ = play().await });
}

async fn play() -> Result<(), Box<dyn std::error::Error>> {
    let config = ClientConfig::player("hall".parse()?, "Ada".parse()?).token_file("seat")?;
    let server = "localhost:4433, ws://localhost:4434";
    let mut client = Client::connect(Collection, server, Trust::published("hashes.txt"), config)?;
    let window = web_sys::window().ok_or("this is not a page")?;
    loop {
        client.poll(|_| 1)?;
        if let Some(Pot(coins)) = client.view().and_then(|view| view.current.single()) {
            web_sys::console::log_1(&coins.to_string().into());
        }
        let frame = js_sys::Promise::new(&mut |next, _| _ = window.request_animation_frame(&next));
        let _ = JsFuture::from(frame).await;
    }
}
