//! A game on a server, through a link that can be made worse.

use std::time::Duration;
use web_time::Instant;

use crate::{Event, Physics};
use anyhow::Result;
use eframe::egui::{Button, Label, ProgressBar, RichText, Slider, Ui};
use sync_client::transport::built_in;
use sync_client::{Client, ClientConfig, Notice, Playable, Status, Trust};
use sync_protocol::Mode;

use super::link::{self, Link};
use super::plots::Plots;
use super::screen::{Banner, Controls, Notices, Screen};
use super::theme;

pub struct Online {
    client: Client<Physics>,
    server: String,
    /// Dials again, with the same token.
    connect: Box<dyn Fn() -> Result<Client<Physics>>>,
    link: link::Shared,
    predicts: bool,
    rewinds: bool,
    shows_ghost: bool,
    plots: Plots,
    /// How many there had been by the last frame.
    rollbacks: u64,
    opened: Instant,
    news: String,
}

impl Online {
    pub fn join(server: &str, trust: Trust, config: ClientConfig) -> Result<Self> {
        let link = link::Shared::default();
        let (address, shared) = (server.to_owned(), link.clone());
        let connect = Box::new(move || {
            let link = Link::new(built_in(&address, trust.clone(), &config)?, shared.clone());
            Ok(Client::with_transport(Physics::default(), link, config.clone())?)
        });
        Ok(Self {
            client: connect()?,
            server: server.to_owned(),
            connect,
            link,
            predicts: true,
            rewinds: true,
            shows_ghost: false,
            plots: Plots::default(),
            rollbacks: 0,
            opened: Instant::now(),
            news: String::new(),
        })
    }

    fn read(&mut self, notice: &Notice<Event>) {
        self.news = match notice {
            Notice::Admitted { returning: true, .. } => "Back in the same seat".into(),
            Notice::SnapshotLoaded { tick, bytes, .. } => {
                format!("Loaded a snapshot of tick {tick}: {} KiB", bytes.div_ceil(1024))
            }
            Notice::Desync(desync) => format!("Healing a desync at tick {}", desync.tick),
            Notice::Reconnecting { reason, .. } => reason.to_string(),
            _ => return,
        };
    }

    fn link_controls(&mut self, ui: &mut Ui) {
        theme::section(ui, "Network");
        let mut link = self.link.lock();
        ui.add(
            Slider::new(&mut link.round_trip_milliseconds, 0..=400).suffix(" ms").text("latency"),
        );
        ui.add(Slider::new(&mut link.loss_percent, 0..=40).suffix(" %").text("loss"));
        let is_cut = link.is_cut;
        drop(link);
        ui.horizontal(|ui| {
            if self.client.mode() == Some(Mode::State) {
                ui.checkbox(&mut self.predicts, "Predict");
                ui.checkbox(&mut self.rewinds, "Rewind");
            }
            ui.checkbox(&mut self.shows_ghost, "Ghost");
        });
        self.client.set_prediction(self.predicts);
        self.client.set_rewind(self.rewinds);
        ui.horizontal(|ui| {
            let label = if is_cut { "Mend the link" } else { "Cut the link" };
            self.link.lock().is_cut ^= ui.add(Button::new(label).selected(is_cut)).clicked();
            if ui.button("Restart the client").clicked() {
                match (self.connect)() {
                    Ok(client) => (self.client, self.news) = (client, String::new()),
                    Err(error) => self.news = error.to_string(),
                }
            }
        });
    }
}

impl Screen for Online {
    fn title(&self) -> &'static str {
        match self.client.mode() {
            Some(Mode::Lockstep) => "Online: lockstep",
            Some(Mode::State) => "Online: state sync",
            _ => "Online",
        }
    }

    fn game(&self) -> &dyn Playable<Physics> {
        &self.client
    }

    fn game_mut(&mut self) -> &mut dyn Playable<Physics> {
        &mut self.client
    }

    fn is_held(&self) -> bool {
        false
    }

    /// The server sets the pace. This plots the last frame.
    fn pace(&mut self, elapsed: Duration, _: Controls) -> Duration {
        let stats = self.client.stats();
        let has_rolled_back =
            std::mem::replace(&mut self.rollbacks, stats.rollbacks) < stats.rollbacks;
        let depth = match (self.client.mode(), self.client.view()) {
            (Some(Mode::State), _) => stats.buffered_ticks,
            (_, Some(view)) if has_rolled_back => view.tick.since(view.confirmed_tick),
            _ => 0,
        };
        let traffic = self.link.lock().traffic;
        self.plots.note(self.opened.elapsed().as_secs_f64(), traffic, stats.round_trip, depth);
        elapsed
    }

    fn observe(&mut self, notices: &Notices) {
        notices.iter().for_each(|notice| self.read(notice));
    }

    fn shows_ghost(&self) -> bool {
        self.shows_ghost
    }

    fn banner(&self) -> Option<Banner> {
        let status = self.client.status();
        let (title, detail, colour) = match &status {
            Status::Closed(reason) => ("Disconnected", reason.to_string(), theme::DANGER),
            _ if self.link.lock().is_cut => {
                ("The link is cut", "Mend it to rejoin".into(), theme::DANGER)
            }
            Status::Playing | Status::Entering => return None,
            Status::Connecting if self.news.is_empty() => {
                ("Connecting", self.server.clone(), theme::ACCENT)
            }
            Status::Connecting => (
                "No connection to the server",
                format!("Trying again: {}", self.news),
                theme::FLAME,
            ),
            Status::CatchingUp { done, total, .. } => {
                ("Catching up", format!("{done} of {total} ticks"), theme::ACCENT)
            }
            _ => ("Joining", status.to_string(), theme::ACCENT),
        };
        Some(Banner { title, detail, colour })
    }

    fn panel(&mut self, ui: &mut Ui) {
        self.link_controls(ui);
        ui.add_space(4.0);
        let is_mirror = self.client.mode() == Some(Mode::State);
        let depth = if is_mirror { "Buffered" } else { "Rollback depth" };
        self.plots.show(ui, depth);
        let stats = self.client.stats();
        let counts = [
            ("Input delay, in ticks", stats.input_delay),
            ("Late inputs", stats.late_inputs),
            ("Reconnects", stats.reconnects),
            ("Desyncs", stats.desyncs),
        ];
        let transport = ("Transport", stats.transport.map(|it| it.to_string()).unwrap_or_default());
        let counts = counts.map(|(name, count)| (name, count.to_string()));
        theme::facts(ui, [transport].into_iter().chain(counts));
    }

    fn bar(&mut self, ui: &mut Ui) {
        let status = self.client.status();
        let share = |done: u64, total: u64| done as f32 / total.max(1) as f32;
        // Loading is the first half of a join, and catching up the second.
        let (progress, colour) = match status {
            Status::Loading { received, unpacked, total, .. } => {
                (share(received + unpacked, total) * 0.25, theme::ACCENT)
            }
            Status::CatchingUp { done, total, .. } => {
                (0.5 + share(done, total) * 0.5, theme::ACCENT)
            }
            Status::Entering => (1.0, theme::ACCENT),
            Status::Playing => {
                (1.0, if self.link.lock().is_cut { theme::DANGER } else { theme::GOOD })
            }
            Status::Closed(_) => {
                return drop(ui.colored_label(theme::FAINT, "Restart the client to try again."));
            }
            _ => (0.0, theme::ACCENT),
        };
        let bar = ProgressBar::new(progress).fill(colour.gamma_multiply(0.45)).corner_radius(4);
        ui.add(bar.desired_width(280.0).text(status.to_string()));
        if let Some(view) = self.client.view() {
            ui.monospace(format!("tick {}", view.tick));
        }
        ui.add(Label::new(RichText::new(&self.news).color(theme::FAINT)).truncate());
    }
}
