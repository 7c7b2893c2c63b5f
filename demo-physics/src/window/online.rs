//! A game on a server, through a link that can be made worse.

use std::net::{SocketAddr, ToSocketAddrs};
use std::time::{Duration, Instant};

use anyhow::Result;
use demo_physics::{Event, Physics};
use eframe::egui::{Button, Label, ProgressBar, RichText, Slider, Ui};
use sync_client::{Client, ClientConfig, Notice, Playable, Status, Trust};
use sync_protocol::{Conditions, LossyLink, Mode, Reason};

use super::plots::Plots;
use super::screen::{Banner, Controls, Notices, Screen};
use super::theme;

pub struct Online {
    client: Client<Physics>,
    server: String,
    /// Dials again, with the same token.
    connect: Box<dyn Fn() -> Result<Client<Physics>>>,
    /// It relays only to a server on this machine.
    link: Option<LossyLink>,
    latency_milliseconds: u64,
    loss_percent: u8,
    cut: bool,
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
        let link = local_address(server).map(|to| LossyLink::start(to, Conditions::default(), 0));
        let link = link.transpose()?;
        let address = link.as_ref().map_or(server.to_owned(), |link| link.address().to_string());
        let connect = Box::new(move || {
            Ok(Client::connect(Physics::default(), &address, trust.clone(), config.clone())?)
        });
        Ok(Self {
            client: connect()?,
            server: server.to_owned(),
            connect,
            link,
            latency_milliseconds: 0,
            loss_percent: 0,
            cut: false,
            predicts: true,
            rewinds: true,
            shows_ghost: false,
            plots: Plots::default(),
            rollbacks: 0,
            opened: Instant::now(),
            news: String::new(),
        })
    }

    /// A reason, with the server's address in place of the relay's.
    fn explain(&self, reason: &Reason) -> String {
        match &self.link {
            Some(link) => reason.to_string().replace(&link.address().to_string(), &self.server),
            None => reason.to_string(),
        }
    }

    fn read(&mut self, notice: &Notice<Event>) {
        self.news = match notice {
            Notice::Admitted { returning: true, .. } => "Back in the same seat".into(),
            Notice::SnapshotLoaded { tick, bytes, .. } => {
                format!("Loaded a snapshot of tick {tick}: {} KiB", bytes.div_ceil(1024))
            }
            Notice::Desync(desync) => format!("Healing a desync at tick {}", desync.tick),
            Notice::Reconnecting { reason, .. } => self.explain(reason),
            _ => return,
        };
    }

    fn link_controls(&mut self, ui: &mut Ui) {
        theme::section(ui, "Network");
        ui.add_enabled_ui(self.link.is_some(), |ui| {
            ui.add(
                Slider::new(&mut self.latency_milliseconds, 0..=400).suffix(" ms").text("latency"),
            );
            ui.add(Slider::new(&mut self.loss_percent, 0..=40).suffix(" %").text("loss"));
        });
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
            let label = if self.cut { "Mend the link" } else { "Cut the link" };
            let button = Button::new(label).selected(self.cut);
            self.cut ^= ui.add_enabled(self.link.is_some(), button).clicked();
            if ui.button("Restart the client").clicked() {
                match (self.connect)() {
                    Ok(client) => (self.client, self.news) = (client, String::new()),
                    Err(error) => self.news = error.to_string(),
                }
            }
        });
        let Some(link) = &self.link else {
            return drop(ui.colored_label(theme::FAINT, "These need a server on this machine."));
        };
        let loss = if self.cut { 1.0 } else { f64::from(self.loss_percent) / 100.0 };
        let round_trip = Duration::from_millis(self.latency_milliseconds);
        link.set_conditions(Conditions::default().round_trip(round_trip).loss(loss));
    }
}

/// The address of a server on this machine. A server listens on IPv4 unless told otherwise.
fn local_address(server: &str) -> Option<SocketAddr> {
    let addresses = server.to_socket_addrs().ok()?;
    addresses.filter(|it| it.ip().is_loopback() && it.port() != 0).min_by_key(SocketAddr::is_ipv6)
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
        let traffic = self.link.as_ref().map(LossyLink::traffic).unwrap_or_default();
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
            Status::Closed(reason) => ("Disconnected", self.explain(reason), theme::DANGER),
            _ if self.cut => ("The link is cut", "Mend it to rejoin".into(), theme::DANGER),
            Status::Playing | Status::Entering => return None,
            Status::Connecting if self.news.is_empty() => {
                ("Connecting", self.server.clone(), theme::ACCENT)
            }
            Status::Connecting => ("Connecting", self.news.clone(), theme::FLAME),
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
        self.plots.show(ui, self.link.is_some(), depth);
        let stats = self.client.stats();
        let counts = [
            ("Input delay, in ticks", stats.input_delay),
            ("Late inputs", stats.late_inputs),
            ("Reconnects", stats.reconnects),
            ("Desyncs", stats.desyncs),
        ];
        theme::facts(ui, counts.map(|(name, count)| (name, count.to_string())));
    }

    fn bar(&mut self, ui: &mut Ui) {
        let status = self.client.status();
        let share = |done: u64, total: u64| done as f32 / total.max(1) as f32;
        // Loading is the first half of a join, and catching up the second.
        let (progress, colour) = match status {
            Status::Loading { received, total, .. } => {
                (share(received, total) * 0.5, theme::ACCENT)
            }
            Status::CatchingUp { done, total, .. } => {
                (0.5 + share(done, total) * 0.5, theme::ACCENT)
            }
            Status::Entering => (1.0, theme::ACCENT),
            Status::Playing => (1.0, if self.cut { theme::DANGER } else { theme::GOOD }),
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
