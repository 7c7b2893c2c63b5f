//! The paths of a client's figures in Bevy's `DiagnosticsStore`.
//!
//! They are those of [`Stats`]. Each is emptied when the session changes, and has no value without a
//! client. A rate is measured once a second.

use std::time::Duration;

use bevy_app::App;
use bevy_diagnostic::{
    Diagnostic, DiagnosticMeasurement, DiagnosticPath, DiagnosticsStore, RegisterDiagnostic,
};
use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use sync_client::Stats;
use sync_protocol::Game;

use crate::frame::Frame;
use crate::session::Session;

/// The time to the room and back, in milliseconds.
pub const ROUND_TRIP: DiagnosticPath = DiagnosticPath::const_new("snapshot/round_trip");
/// How many ticks an input takes to show.
pub const INPUT_DELAY: DiagnosticPath = DiagnosticPath::const_new("snapshot/input_delay");
/// Under state sync, how many ticks the newest state is ahead of what is shown.
pub const BUFFERED_TICKS: DiagnosticPath = DiagnosticPath::const_new("snapshot/buffered_ticks");
/// How often the world has differed from the server's.
pub const DESYNCS: DiagnosticPath = DiagnosticPath::const_new("snapshot/desyncs");
/// How often the client has come back.
pub const RECONNECTS: DiagnosticPath = DiagnosticPath::const_new("snapshot/reconnects");
/// In lockstep, the rollbacks per second.
pub const ROLLBACKS: DiagnosticPath = DiagnosticPath::const_new("snapshot/rollbacks");
/// Under state sync, the corrections per second.
pub const CORRECTIONS: DiagnosticPath = DiagnosticPath::const_new("snapshot/corrections");
/// The predicted ticks per second, counting each run.
pub const PREDICTED_TICKS: DiagnosticPath = DiagnosticPath::const_new("snapshot/predicted_ticks");
/// The inputs per second that the server had to replace.
pub const LATE_INPUTS: DiagnosticPath = DiagnosticPath::const_new("snapshot/late_inputs");
/// The frames per second that could not show the present.
pub const STALLS: DiagnosticPath = DiagnosticPath::const_new("snapshot/stalls");

const RATE_WINDOW: Duration = Duration::from_secs(1);

/// A path, its unit, and where its value is.
type Figure = (DiagnosticPath, &'static str, fn(&Stats) -> f64);

static LEVELS: [Figure; 5] = [
    (ROUND_TRIP, " ms", |it| it.round_trip.as_secs_f64() * 1000.0),
    (INPUT_DELAY, " ticks", |it| it.input_delay as f64),
    (BUFFERED_TICKS, " ticks", |it| it.buffered_ticks as f64),
    (DESYNCS, "", |it| it.desyncs as f64),
    (RECONNECTS, "", |it| it.reconnects as f64),
];

static RATES: [Figure; 5] = [
    (ROLLBACKS, "/s", |it| it.rollbacks as f64),
    (CORRECTIONS, "/s", |it| it.corrections as f64),
    (PREDICTED_TICKS, "/s", |it| it.predicted_ticks as f64),
    (LATE_INPUTS, "/s", |it| it.late_inputs as f64),
    (STALLS, "/s", |it| it.stalls as f64),
];

pub(crate) fn register(app: &mut App) {
    for (path, unit, _) in LEVELS.iter().chain(&RATES) {
        app.register_diagnostic(Diagnostic::new(path.clone()).with_suffix(*unit));
    }
}

pub(crate) fn measure<G: Game>(
    session: Option<Res<Session<G>>>,
    frame: Res<Frame<G>>,
    clock: Res<Time<Real>>,
    mut store: ResMut<DiagnosticsStore>,
    mut window: Local<Option<(Duration, Stats)>>,
) {
    if frame.has_switched {
        *window = None;
        for (path, ..) in LEVELS.iter().chain(&RATES) {
            store.get_mut(path).into_iter().for_each(Diagnostic::clear_history);
        }
    }
    let stats = session.and_then(|session| Some(session.client()?.stats()));
    let Some((stats, time)) = stats.zip(clock.last_update()) else { return };
    let mut add = |path, value| {
        if let Some(diagnostic) = store.get_mut(path).filter(|it| it.is_enabled) {
            diagnostic.add_measurement(DiagnosticMeasurement { time, value });
        }
    };
    LEVELS.iter().for_each(|(path, _, read)| add(path, read(&stats)));
    let now = clock.elapsed();
    if let Some((start, before)) = window.take_if(|(start, _)| now - *start >= RATE_WINDOW) {
        let seconds = (now - start).as_secs_f64();
        RATES
            .iter()
            .for_each(|(path, _, read)| add(path, (read(&stats) - read(&before)) / seconds));
    }
    window.get_or_insert((now, stats));
}
