//! Quicksave, quickload and the menu of slots.

use std::time::Instant;

use anyhow::{Result, ensure};
use demo_physics::Stage;
use eframe::egui::{Button, Key, Label, RichText, Sides, TextEdit, Ui};
use serde::{Deserialize, Serialize};
use snapshot_core::limits::MAX_SLOT_NAME_BYTES;
use snapshot_core::{SaveFolder, Saver, World};

use super::screen::pressed;
use super::theme;

const QUICKSAVE: &str = "Quicksave";

/// What the menu shows without loading a world.
#[derive(Serialize, Deserialize)]
struct Header {
    tick: u64,
}

pub struct Slots {
    folder: SaveFolder,
    /// Each slot's name, and its summary or what is wrong with it.
    listed: Vec<(String, Result<String, String>)>,
    typed: String,
    outcome: Result<String>,
}

impl Slots {
    pub fn new(folder: SaveFolder) -> Self {
        let (listed, typed) = Default::default();
        let mut slots = Self { folder, listed, typed, outcome: Ok(String::new()) };
        slots.outcome = slots.list().map(|()| String::new());
        slots
    }

    /// Returns a world if one was loaded.
    pub fn panel(&mut self, ui: &mut Ui, world: &World) -> Option<World> {
        let (mut save, mut load) = (None, None);
        theme::section(ui, "Saves");
        ui.horizontal(|ui| {
            let mut button = |text, key: Key| {
                ui.add(Button::new(text).shortcut_text(key.name())).clicked() || pressed(ui, key)
            };
            save = button("Quicksave", Key::F5).then(|| QUICKSAVE.to_owned());
            load = button("Quickload", Key::F9).then(|| QUICKSAVE.to_owned());
        });
        ui.horizontal(|ui| {
            let field = TextEdit::singleline(&mut self.typed).hint_text("Name a slot");
            let field = ui.add(field.char_limit(MAX_SLOT_NAME_BYTES).desired_width(170.0));
            let is_named = !self.typed.is_empty();
            let clicked = ui.add_enabled(is_named, Button::new("Save")).clicked();
            if clicked || is_named && field.lost_focus() && pressed(ui, Key::Enter) {
                save = Some(std::mem::take(&mut self.typed));
            }
        });
        for (name, summary) in &self.listed {
            let (_, button) = Sides::new().shrink_left().truncate().show(
                ui,
                |ui| ui.add(Label::new(name).truncate()),
                |ui| {
                    let button = ui.small_button("Load");
                    match summary {
                        Ok(summary) => {
                            ui.label(RichText::new(summary).size(11.0).color(theme::FAINT))
                        }
                        Err(error) => {
                            ui.colored_label(theme::DANGER, "damaged").on_hover_text(error)
                        }
                    };
                    button
                },
            );
            load = load.or(button.clicked().then(|| name.clone()));
        }
        match &self.outcome {
            Ok(message) => ui.colored_label(theme::GOOD, message),
            Err(error) => ui.colored_label(theme::DANGER, error.to_string()),
        };

        if let Some(name) = save {
            self.outcome = self.save(&name, world);
        }
        let started = Instant::now();
        let loaded = self.load(&load?);
        self.outcome = Ok(format!("Loaded in {:.1?}", started.elapsed()));
        loaded.map_err(|error| self.outcome = Err(error)).ok()
    }

    fn save(&mut self, name: &str, world: &World) -> Result<String> {
        let (header, started) = (Header { tick: demo_physics::tick(world) }, Instant::now());
        self.folder.save(name, world, &Saver::new().header(&header)?)?;
        let message = format!("Saved in {:.1?}", started.elapsed());
        self.list().map(|()| message)
    }

    fn load(&self, name: &str) -> Result<World> {
        ensure!(self.folder.path(name)?.try_exists()?, "Nothing is saved as {name:?}");
        let world = self.folder.load(name)?.world;
        ensure!(
            Stage::of(&world).is_some(),
            "{name:?} has no stage: it is not a save of this game"
        );
        Ok(world)
    }

    fn list(&mut self) -> Result<()> {
        let rows = self.folder.list()?.into_iter().map(|slot| {
            let summary = slot.info.map_err(|error| error.to_string()).map(|info| {
                // A save from `run` has no header.
                let tick = info.header::<Header>().map(|header| format!("tick {}, ", header.tick));
                format!("{}{} KiB", tick.unwrap_or_default(), info.file_size().div_ceil(1024))
            });
            (slot.name, summary)
        });
        self.listed = rows.collect();
        Ok(())
    }
}
