//! A page that plays as its address says, and keeps what it has seen in `window.report`. Like most
//! games it polls at each animation frame, and so not at all while it is hidden.
#![forbid(unsafe_code)]

use std::collections::BTreeSet;
use std::error::Error;

use browser_tests::{Collection, Pot};
use js_sys::{Object, Promise, Reflect};
use snapshot_core::{BrowserFolder, Saver, World};
use sync_client::limits::WEBTRANSPORT_HEAD_START;
use sync_client::transport::Instant;
use sync_client::{Client, ClientConfig, Notice, Status, Trust};
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::UrlSearchParams;

fn main() {
    Reflect::set(&js_sys::global(), &"report".into(), &Object::new()).unwrap();
    std::panic::set_hook(Box::new(|panic| report("panic", panic)));
    let query = web_sys::window().unwrap().location().search().unwrap();
    let query = UrlSearchParams::new_with_str(&query).unwrap();
    spawn_local(async move {
        let outcome = if query.has("saves") { use_saves().await } else { play(&query).await };
        report("end", outcome.map_or_else(|error| error.to_string(), |()| "done".into()));
    });
}

fn report(key: &str, value: impl ToString) {
    let report = Reflect::get(&js_sys::global(), &"report".into()).unwrap();
    Reflect::set(&report, &key.into(), &value.to_string().into()).unwrap();
}

fn order(name: &str) -> Option<String> {
    let order = Reflect::get(&js_sys::global(), &name.into()).unwrap().as_string();
    Reflect::delete_property(&js_sys::global(), &name.into()).unwrap();
    order
}

async fn play(query: &UrlSearchParams) -> Result<(), Box<dyn Error>> {
    let setting = |name| query.get(name).unwrap_or_default();
    if query.has("old-browser") {
        Reflect::delete_property(&js_sys::global(), &"WebTransport".into()).unwrap();
    }
    let trust = match query.get("hashes") {
        Some(hashes) => Trust::hashes(&hashes)?,
        None => Trust::published(setting("published")),
    };
    let config = ClientConfig::player(setting("room").parse()?, "Ada".parse()?);
    let mut client =
        Client::connect(Collection, setting("server"), trust, config.token_file("seat")?)?;
    if query.has("slow-start") {
        // Lets the client start to dial, and then blocks the page.
        JsFuture::from(Promise::resolve(&js_sys::global())).await.unwrap();
        JsFuture::from(Promise::resolve(&js_sys::global())).await.unwrap();
        let started = Instant::now();
        while started.elapsed() < WEBTRANSPORT_HEAD_START * 3 / 2 {}
    }
    let (mut progress, mut longest_poll) = (BTreeSet::new(), 0);
    loop {
        if let Some(command) = order("command") {
            client.command(&command)?;
        }
        if order("leave").is_some() {
            client.leave();
        }
        let started = Instant::now();
        for notice in client.poll(|tick| (tick.get() % 7) as u8)? {
            match notice {
                Notice::Confirmed { tick, checksum, .. } => {
                    report(&format!("tick {tick}"), checksum)
                }
                Notice::Event(event) => report("heard", event.event.len()),
                Notice::Reconnecting { reason, .. } => report("retrying", reason),
                Notice::Admitted { returning, .. } => report("returning", returning),
                _ => {}
            }
        }
        longest_poll = longest_poll.max(started.elapsed().as_millis());
        let (status, stats) = (client.status(), client.stats());
        if !matches!(status, Status::Connecting | Status::CatchingUp { .. }) {
            progress.insert(status.to_string());
        }
        report("statuses", progress.len());
        report("longest poll", longest_poll);
        report("status", status);
        report("player", format!("{:?}", client.player().map(|it| it.get())));
        report("transport", stats.transport.map(|it| it.to_string()).unwrap_or_default());
        report("reconnects", stats.reconnects);
        report("desyncs", stats.desyncs);
        let window = web_sys::window().unwrap();
        let frame = Promise::new(&mut |next, _| _ = window.request_animation_frame(&next));
        JsFuture::from(frame).await.unwrap();
    }
}

/// Adds a coin to the saved pot, so that each load of the page shows that the last one's has stayed.
async fn use_saves() -> Result<(), Box<dyn Error>> {
    const SLOT: &str = "Day 1: docks/pier";
    let folder = BrowserFolder::new("saves");
    let mut world = World::new();
    world.spawn(Pot(0));
    folder.import("other", &world.to_bytes()).await?;
    match folder.load(SLOT).await {
        Ok(loaded) => world = loaded.world,
        Err(error) => report("missing", error),
    }
    world.single_mut::<Pot>().unwrap().0 += 1;
    folder.save(SLOT, &world, &Saver::new().header(&47_u32)?).await?;
    report("refused", folder.import(SLOT, b"not a save").await.unwrap_err());
    folder.delete("other").await?;
    let slots =
        folder.list().await?.into_iter().map(|slot| (slot.name, slot.info.unwrap().header()));
    report("slots", format!("{:?}", Vec::<(_, Result<u32, _>)>::from_iter(slots)));
    if world.single::<Pot>().unwrap().0 == 2 {
        folder.download(SLOT).await?;
    }
    Ok(())
}
