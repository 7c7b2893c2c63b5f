//! A window of the system's.

use std::future::{Ready, ready};
use std::path::Path;

use anyhow::{Result, anyhow};
use eframe::AppCreator;
use eframe::egui::{Context, Key, ViewportBuilder, ViewportCommand};
use snapshot_core::{Loaded, SaveFolder, Saver, Slot, SlotError, World};

/// Quicksave and quickload.
pub const QUICK_KEYS: [Key; 2] = [Key::F5, Key::F9];

/// Runs the window until it is closed.
pub fn run(create: AppCreator<'static>) -> Result<()> {
    let viewport = ViewportBuilder::default().with_inner_size([1280.0, 740.0]);
    let viewport = viewport.with_min_inner_size([640.0, 400.0]);
    let options = eframe::NativeOptions { viewport, ..Default::default() };
    eframe::run_native(env!("CARGO_PKG_NAME"), options, create)
        .map_err(|error| anyhow!("cannot open a window: {}", cause(&error.to_string())))
}

/// An error of the window system, without the place in its source that it begins with.
fn cause(error: &str) -> &str {
    let after_place = error.split_once(".rs:").and_then(|(_, rest)| rest.split_once(": "));
    after_place.map_or(error, |(_, cause)| cause)
}

pub fn set_title(context: &Context, title: &str) {
    context.send_viewport_cmd(ViewportCommand::Title(title.to_owned()));
}

/// A folder of saves with the methods of a browser's, whose futures are all ready at once.
#[derive(Clone)]
pub struct Folder(SaveFolder);

impl Folder {
    /// The saves in this folder.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self(SaveFolder::new(path.as_ref()))
    }

    pub(crate) fn save(
        &self,
        name: &str,
        world: &World,
        saver: &Saver,
    ) -> Ready<Result<(), SlotError>> {
        ready(self.0.save(name, world, saver))
    }

    pub(crate) async fn load(&self, name: &str) -> Result<Loaded, SlotError> {
        self.0.load(name)
    }

    pub(crate) async fn list(&self) -> Result<Vec<Slot>, SlotError> {
        self.0.list()
    }
}
