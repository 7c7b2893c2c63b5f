//! Quicksave, quickload and the menu of slots.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use anyhow::{Result, ensure};
use eframe::egui::{Button, Key, Label, RichText, Sides, TextEdit, Ui};
use serde::{Deserialize, Serialize};
use snapshot_core::limits::MAX_SLOT_NAME_BYTES;
use snapshot_core::{Saver, Slot, World};
use web_time::Instant;

use super::platform::{Folder, QUICK_KEYS};
use super::screen::pressed;
use super::theme;
use crate::Stage;

const QUICKSAVE: &str = "Quicksave";

/// What the menu shows without loading a world.
#[derive(Serialize, Deserialize)]
struct Header {
    tick: u64,
}

pub struct Slots {
    folder: Folder,
    /// Each slot's name, and its summary or what is wrong with it.
    listed: Vec<(String, Result<String, String>)>,
    typed: String,
    outcome: Result<String>,
    /// What the player has asked for, in order. A browser's storage answers in a later frame.
    jobs: VecDeque<Job>,
}

type Job = Pin<Box<dyn Future<Output = Result<Done>>>>;

enum Done {
    Listed(Vec<Slot>),
    Said(String),
    Loaded(Box<World>, String),
}

impl Slots {
    pub fn new(folder: Folder) -> Self {
        let (listed, typed, jobs) = Default::default();
        let mut slots = Self { folder, listed, typed, outcome: Ok(String::new()), jobs };
        slots.list();
        slots
    }

    /// Returns a world if one was loaded.
    pub fn panel(&mut self, ui: &mut Ui, world: &World) -> Option<World> {
        theme::section(ui, "Saves");
        ui.horizontal(|ui| {
            let mut button = |text, key: Key| {
                ui.add(Button::new(text).shortcut_text(key.name())).clicked() || pressed(ui, key)
            };
            if button("Quicksave", QUICK_KEYS[0]) {
                self.save(QUICKSAVE, world);
            }
            if button("Quickload", QUICK_KEYS[1]) {
                self.load(QUICKSAVE.to_owned());
            }
        });
        ui.horizontal(|ui| {
            let field = TextEdit::singleline(&mut self.typed).hint_text("Name a slot");
            let field = ui.add(field.char_limit(MAX_SLOT_NAME_BYTES).desired_width(170.0));
            let is_named = !self.typed.is_empty();
            let clicked = ui.add_enabled(is_named, Button::new("Save")).clicked();
            if clicked || is_named && field.lost_focus() && pressed(ui, Key::Enter) {
                let name = std::mem::take(&mut self.typed);
                self.save(&name, world);
            }
        });
        for (name, summary) in self.listed.clone() {
            let label = |ui: &mut Ui| ui.add(Label::new(&name).truncate());
            Sides::new()
                .shrink_left()
                .truncate()
                .show(ui, label, |ui| self.row(ui, &name, summary));
        }
        match &self.outcome {
            Ok(message) => ui.colored_label(theme::GOOD, message),
            Err(error) => ui.colored_label(theme::DANGER, error.to_string()),
        };
        self.work()
    }

    fn row(&mut self, ui: &mut Ui, name: &str, summary: Result<String, String>) {
        #[cfg(target_family = "wasm")]
        if ui.small_button("⬇").on_hover_text("Download, to open it natively").clicked() {
            let (folder, name) = (self.folder.clone(), name.to_owned());
            self.start(async move {
                folder.download(&name).await?;
                Ok(Done::Said(format!("Downloaded {name}")))
            });
        }
        if ui.small_button("Load").clicked() {
            self.load(name.to_owned());
        }
        match summary {
            Ok(summary) => ui.label(RichText::new(summary).size(11.0).color(theme::FAINT)),
            Err(error) => ui.colored_label(theme::DANGER, "damaged").on_hover_text(error),
        };
    }

    /// The window draws all the time, so a job needs no waker.
    fn work(&mut self) -> Option<World> {
        let mut context = Context::from_waker(Waker::noop());
        while let Poll::Ready(done) = self.jobs.front_mut()?.as_mut().poll(&mut context) {
            self.jobs.pop_front();
            match done {
                Ok(Done::Listed(slots)) => self.listed = slots.into_iter().map(summarise).collect(),
                Ok(Done::Said(message)) => self.outcome = Ok(message),
                Ok(Done::Loaded(world, message)) => {
                    self.outcome = Ok(message);
                    return Some(*world);
                }
                Err(error) => self.outcome = Err(error),
            }
        }
        None
    }

    fn start(&mut self, job: impl Future<Output = Result<Done>> + 'static) {
        self.jobs.push_back(Box::pin(job));
    }

    fn save(&mut self, name: &str, world: &World) {
        let (header, started) = (Header { tick: crate::tick(world) }, Instant::now());
        let saver = Saver::new().header(&header);
        let written = saver.map(|saver| self.folder.save(name, world, &saver));
        let message = format!("Saved in {:.1?}", started.elapsed());
        self.start(async { Ok(written?.await.map(|()| Done::Said(message))?) });
        self.list();
    }

    fn load(&mut self, name: String) {
        let folder = self.folder.clone();
        self.start(async move {
            let exists = folder.list().await?.iter().any(|slot| slot.name == name);
            ensure!(exists, "Nothing is saved as {name:?}");
            let started = Instant::now();
            let world = folder.load(&name).await?.world;
            let has_stage = Stage::of(&world).is_some();
            ensure!(has_stage, "{name:?} has no stage: it is not a save of this game");
            Ok(Done::Loaded(world.into(), format!("Loaded in {:.1?}", started.elapsed())))
        });
    }

    fn list(&mut self) {
        let folder = self.folder.clone();
        self.start(async move { Ok(Done::Listed(folder.list().await?)) });
    }
}

fn summarise(slot: Slot) -> (String, Result<String, String>) {
    let summary = slot.info.map_err(|error| error.to_string()).map(|info| {
        // A save from `run` has no header.
        let tick = info.header::<Header>().map(|header| format!("tick {}, ", header.tick));
        format!("{}{} KiB", tick.unwrap_or_default(), info.file_size().div_ceil(1024))
    });
    (slot.name, summary)
}
