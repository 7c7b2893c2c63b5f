//! The frame: controls in, the game on, and the stage and the panels out.

use std::time::Duration;
use web_time::Instant;

use crate::limits::MAX_TEXT_CHARS;
use crate::{Body, Command, Event, Input, Physics, Player, Stage, Vec2};
use anyhow::Result;
use eframe::egui::{
    self, CentralPanel, Context, Frame, Key, Painter, Panel, PointerButton, Response, RichText,
    ScrollArea, Sense, TextEdit, Ui,
};
use snapshot_core::Handle;
use sync_client::{Notice, SendError, Smoother};
use sync_protocol::Game;

use super::camera::Camera;
use super::draw::Canvas;
use super::effects::Effects;
use super::limits::MAX_TICKS_PER_FRAME;
use super::screen::{Controls, Poses, Scene, Screen, pressed};
use super::taps::Taps;
use super::{inspector, overlay, platform, theme};

/// How fast the keys move the view of somebody who has no hull, in points a second.
const PAN_SPEED: f32 = 900.0;

/// Runs the window until it is closed.
#[cfg(not(target_family = "wasm"))]
pub fn show(screen: impl Screen + 'static) -> Result<()> {
    platform::run(App::creator(Box::new(screen)))
}

/// Starts the game on the page's canvas.
#[cfg(target_family = "wasm")]
pub async fn show(screen: impl Screen + 'static) -> Result<()> {
    platform::run(App::creator(Box::new(screen))).await
}

struct App {
    screen: Box<dyn Screen>,
    poses: Poses,
    camera: Camera,
    effects: Effects,
    controls: Controls,
    selected: Option<Handle<Body>>,
    typed: String,
    /// Why the last command was not taken.
    refusal: Option<SendError>,
    taps: Taps,
    last_frame: Instant,
    title: String,
}

impl eframe::App for App {
    fn raw_input_hook(&mut self, _: &Context, input: &mut egui::RawInput) {
        self.taps.stretch(&mut input.events);
    }

    /// This runs while the window is hidden too, and a client that is not polled is dropped.
    fn logic(&mut self, context: &Context, _: &mut eframe::Frame) {
        let before = std::mem::replace(&mut self.last_frame, Instant::now());
        let elapsed = self.last_frame - before;
        let events = self.advance(elapsed);
        self.effects.age(elapsed.as_secs_f32());
        if let Some(view) = self.screen.game().view() {
            events.into_iter().for_each(|event| self.effects.start(event, view.current));
        }
        let trouble = self.screen.banner().map(|banner| format!(" ({})", banner.title));
        let title = format!("{}{}", self.screen.title(), trouble.unwrap_or_default());
        if std::mem::replace(&mut self.title, title) != self.title {
            platform::set_title(context, &self.title);
        }
        context.request_repaint();
    }

    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        let frame = Frame::new().fill(theme::PANEL);
        let side = Panel::right("side").exact_size(280.0).resizable(false);
        side.frame(frame.inner_margin(14)).show(ui, |ui| {
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| self.panel(ui));
        });
        let bar = Panel::bottom("bar").exact_size(42.0).resizable(false);
        bar.frame(frame.inner_margin(10)).show(ui, |ui| ui.horizontal(|ui| self.screen.bar(ui)));
        CentralPanel::no_frame().show(ui, |ui| self.stage(ui));
    }
}

impl App {
    fn creator(screen: Box<dyn Screen>) -> eframe::AppCreator<'static> {
        Box::new(|creation| {
            theme::apply(&creation.egui_ctx);
            Ok(Box::new(Self::new(screen)))
        })
    }

    fn new(screen: Box<dyn Screen>) -> Self {
        let (camera, effects, controls, selected, typed, taps) = Default::default();
        Self {
            screen,
            poses: Smoother::new(Physics::TELEPORT).into(),
            camera,
            effects,
            controls,
            selected,
            typed,
            refusal: None,
            taps,
            last_frame: Instant::now(),
            title: String::new(),
        }
    }

    /// The game loop, which is the same alone, online and in a replay. It passes time a tick at a
    /// time, so that rewinding gets an image of each and a slow frame polls a client more often.
    fn advance(&mut self, elapsed: Duration) -> Vec<Event> {
        let (tick_time, held) = (Physics::TICK_RATE.duration(1), self.controls.input);
        let mut left =
            self.screen.pace(elapsed, self.controls).min(tick_time * MAX_TICKS_PER_FRAME);
        let mut input = |_| {
            // The game has now seen a tap that began and ended between two ticks.
            self.controls.input.fire = false;
            held
        };
        let mut events = Vec::new();
        loop {
            let slice = left.min(tick_time);
            // The banner shows why a game has stopped.
            let notices = self.screen.game_mut().advance(slice, &mut input).unwrap_or_default();
            self.screen.observe(&notices);
            events.extend(notices.into_iter().filter_map(|notice| match notice {
                Notice::Event(report) if report.is_new() => Some(report.event),
                _ => None,
            }));
            left -= slice;
            if left.is_zero() {
                return events;
            }
        }
    }

    fn command(&mut self, command: &Command) {
        self.refusal = self.screen.game_mut().command(command).err();
    }

    fn panel(&mut self, ui: &mut Ui) {
        ui.label(RichText::new(self.screen.title()).size(20.0).strong());
        let scene = Scene::of(&*self.screen, &self.poses);
        let is_playing = scene.is_some_and(|scene| scene.player.is_some());
        // The rows stay while there is no world, so that no button moves from under the pointer.
        let (bodies, size) = scene.map_or_else(Default::default, |scene| {
            let world = scene.view.current;
            let count =
                |test: fn(&Body) -> bool| world.as_slice().iter().filter(|it| test(it)).count();
            let bodies =
                format!("{} awake, {} asleep", count(Body::is_awake), count(Body::is_asleep));
            (bodies, format!("{} KiB", world.packed_size().div_ceil(1024)))
        });
        theme::facts(ui, [("Bodies", bodies), ("World", size)]);
        self.screen.panel(ui);

        theme::section(ui, "Controls");
        let playing =
            [("A, D, W", "move and fly"), ("Click, Space", "fire"), ("C, Q", "crate, quake")];
        let watching = [("W, A, S, D", "look around")];
        let always = [("Right click, wheel", "inspect, zoom")];
        let keys = if is_playing { &playing[..] } else { &watching[..] }.iter().chain(&always);
        theme::facts(ui, keys.map(|&(key, action)| (key, action.to_owned())));
        if is_playing {
            self.commands(ui);
        }
    }

    fn commands(&mut self, ui: &mut Ui) {
        let field = TextEdit::singleline(&mut self.typed).hint_text("Say something");
        let field = ui.add(field.char_limit(MAX_TEXT_CHARS).desired_width(f32::INFINITY));
        if field.lost_focus() && pressed(ui, Key::Enter) && !self.typed.is_empty() {
            let line = std::mem::take(&mut self.typed);
            self.command(&Command::Say(line));
        }
        for (key, command) in [(Key::C, Command::DropCrate), (Key::Q, Command::Quake)] {
            if pressed(ui, key) {
                self.command(&command);
            }
        }
        if let Some(refusal) = &self.refusal {
            ui.colored_label(theme::DANGER, refusal.to_string());
        }
    }

    fn stage(&mut self, ui: &mut Ui) {
        let (response, painter) = ui.allocate_painter(ui.available_size(), Sense::click_and_drag());
        painter.add(theme::sky(response.rect));
        self.game(ui, &response, &painter);
        if let Some(banner) = self.screen.banner() {
            overlay::banner(&painter, response.rect, banner);
        }
    }

    fn game(&mut self, ui: &Ui, response: &Response, painter: &Painter) {
        let screen = response.rect;
        let Some(scene) = Scene::of(&*self.screen, &self.poses) else { return };
        let world = scene.view.current;
        let player = scene.player.and_then(|id| Player::find(world, id));
        let hull = player.and_then(|player| scene.body(scene.view.get(player)?.current.body?));

        self.camera.screen = screen;
        // Somebody who only watches follows the body that they inspect.
        let watched = self.selected.filter(|_| scene.player.is_none());
        let followed = hull.or_else(|| scene.body(watched?).filter(|body| !body.is_wall()));
        move_camera(&mut self.camera, ui, response, scene, followed);
        let pointer = response.hover_pos().map(|pointer| self.camera.to_world(pointer));
        let aim =
            pointer.zip(hull).map(|(pointer, hull)| Input::aim_along(pointer - hull.position));
        self.controls = read_controls(ui, response, aim, self.controls.input);
        // A click that cannot fire inspects.
        let can_fire = scene.player.is_some() && !scene.paused;
        self.controls.input.fire &= can_fire;
        let inspects = response.secondary_clicked() || response.clicked() && !can_fire;
        if let Some(pointer) = pointer.filter(|_| inspects) {
            let found = world.iter::<Body>().find(|(_, body)| body.contains(pointer));
            self.selected = found.map(|(handle, _)| handle);
        }

        let canvas = Canvas { painter, camera: &self.camera, scene };
        canvas.stage(self.selected);
        scene.player.filter(|_| self.screen.shows_ghost()).inspect(|&player| canvas.ghost(player));
        self.effects.draw(painter, &self.camera);
        overlay::map(painter, &self.camera, world);
        overlay::scores_and_chat(painter, screen, world);
        self.selected.take_if(|&mut body| !inspector::show(ui.ctx(), screen, world, body));
    }
}

/// Whether one of the keys is down, or was tapped since the last frame.
fn held(ui: &Ui, keys: &[Key]) -> bool {
    let is_down = |key| ui.input(|input| input.key_down(key) || input.key_pressed(key));
    !ui.ctx().text_edit_focused() && keys.iter().copied().any(is_down)
}

/// The direction that the keys point in.
fn steering(ui: &Ui) -> egui::Vec2 {
    let axis = |more, less| f32::from(held(ui, more)) - f32::from(held(ui, less));
    egui::vec2(
        axis(&[Key::D, Key::ArrowRight], &[Key::A, Key::ArrowLeft]),
        axis(&[Key::W, Key::ArrowUp], &[Key::S, Key::ArrowDown]),
    )
}

fn read_controls(ui: &Ui, stage: &Response, aim: Option<u8>, last: Input) -> Controls {
    let steering = steering(ui);
    let is_primary = ui.input(|input| input.pointer.button_down(PointerButton::Primary));
    let is_clicking = stage.is_pointer_button_down_on() && is_primary || stage.clicked();
    let input = Input {
        walk: (steering.x * f32::from(i8::MAX)) as i8,
        aim: aim.unwrap_or(last.aim),
        thrust: steering.y > 0.0,
        fire: last.fire || is_clicking || held(ui, &[Key::Space]),
    };
    Controls { input, rewind: held(ui, &[Key::R]) }
}

fn move_camera(camera: &mut Camera, ui: &Ui, stage: &Response, scene: Scene, body: Option<Body>) {
    let (seconds, wheel) = ui.input(|input| (input.stable_dt, input.smooth_scroll_delta.y));
    if stage.hovered() {
        camera.zoom_by((wheel * 0.003).exp());
    }
    if let Some(body) = body {
        camera.follow(body.position, seconds);
    } else if scene.player.is_none() {
        let pan = steering(ui) * (PAN_SPEED * seconds / camera.zoom);
        camera.centre += Vec2::new(pan.x, pan.y);
    }
    if let Some(stage) = Stage::of(scene.view.current) {
        camera.keep_on(stage);
    }
}
