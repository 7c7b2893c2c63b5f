//! Live plots of the connection.

use std::collections::VecDeque;
use std::time::Duration;

use eframe::egui::{Color32, Ui, vec2};
use egui_plot::{Line, Plot, PlotPoints};

use super::limits::PLOT_SECONDS;
use super::link::Traffic;
use super::theme;

const SAMPLE_SECONDS: f64 = 0.25;

#[derive(Default)]
pub struct Plots {
    samples: VecDeque<Sample>,
    /// The greatest depth since the last sample.
    depth: u64,
    traffic: Traffic,
}

#[derive(Clone, Copy, Default)]
struct Sample {
    time: f64,
    /// In KiB a second.
    up: f64,
    down: f64,
    milliseconds: f64,
    depth: f64,
}

type Series = (fn(&Sample) -> f64, Color32);

impl Plots {
    /// Call it in every frame, with the ticks that the frame rolled back or had buffered.
    pub fn note(&mut self, time: f64, traffic: Traffic, round_trip: Duration, depth: u64) {
        self.depth = self.depth.max(depth);
        let elapsed = time - self.samples.back().map_or(0.0, |last| last.time);
        if elapsed < SAMPLE_SECONDS {
            return;
        }
        let before = std::mem::replace(&mut self.traffic, traffic);
        let rate = |now: u64, before| now.saturating_sub(before) as f64 / 1024.0 / elapsed;
        self.samples.retain(|sample| time - sample.time <= PLOT_SECONDS);
        self.samples.push_back(Sample {
            time,
            up: rate(traffic.up, before.up),
            down: rate(traffic.down, before.down),
            milliseconds: round_trip.as_secs_f64() * 1000.0,
            depth: std::mem::take(&mut self.depth) as f64,
        });
    }

    pub fn show(&self, ui: &mut Ui, depth_name: &str) {
        let Sample { up, down, milliseconds, depth, .. } = self.latest();
        let series: [Series; 2] = [(|it| it.down, theme::ACCENT), (|it| it.up, theme::GOOD)];
        self.plot(ui, "Payload", format!("{down:.1} down, {up:.1} up KiB/s"), 8.0, &series);
        let series: Series = (|it| it.milliseconds, theme::FLAME);
        self.plot(ui, "Round trip", format!("{milliseconds:.0} ms"), 100.0, &[series]);
        let series: Series = (|it| it.depth, theme::player(2));
        self.plot(ui, depth_name, format!("{depth} ticks"), 12.0, &[series]);
    }

    fn latest(&self) -> Sample {
        self.samples.back().copied().unwrap_or_default()
    }

    fn plot(&self, ui: &mut Ui, name: &str, value: String, least_top: f64, series: &[Series]) {
        theme::facts(ui, [(name, value)]);
        let now = self.latest().time;
        // The plots shrink so that the panel fits a browser on a laptop.
        let height = ((ui.ctx().content_rect().height() - 560.0) / 3.0).clamp(20.0, 64.0);
        let plot = Plot::new(name)
            .height(height)
            .min_size(vec2(0.0, 0.0))
            .show_axes(false)
            .show_grid(false);
        let plot = plot.allow_drag(false).allow_zoom(false).allow_scroll(false).show_x(false);
        let plot = plot.allow_boxed_zoom(false).include_y(0.0).include_y(least_top);
        let plot = plot.set_margin_fraction(vec2(0.0, 0.08));
        plot.include_x(now - PLOT_SECONDS).include_x(now).show(ui, |plot| {
            for &(read, colour) in series {
                let points: PlotPoints =
                    self.samples.iter().map(|it| [it.time, read(it)]).collect();
                plot.line(Line::new(name, points).color(colour).fill(0.0).fill_alpha(0.12));
            }
        });
    }
}
