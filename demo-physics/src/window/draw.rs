//! The stage and all that is on it.

use crate::{Barrel, Body, Input, Item, Pickup, Player, PlayerId, Shape, Shot, Vec2};
use eframe::egui::{self, Align2, Color32, FontId, Painter, Pos2, Rect, Stroke, vec2};
use snapshot_core::{Handle, Snapshot};

use super::camera::Camera;
use super::limits::MAX_CHARS_SHOWN;
use super::screen::Scene;
use super::theme;

/// Below this many points to a metre, bodies are drawn without detail.
const DETAIL_ZOOM: f32 = 12.0;

pub struct Canvas<'a> {
    pub painter: &'a Painter,
    pub camera: &'a Camera,
    pub scene: Scene<'a>,
}

impl Canvas<'_> {
    pub fn stage(&self, selected: Option<Handle<Body>>) {
        self.grid();
        self.scene.view.current.as_slice().iter().for_each(|pickup| self.pickup(pickup));
        for (handle, _) in self.scene.view.iter::<Body>() {
            let Some(body) = self.visible(handle) else { continue };
            if let Some(player) = self.owner::<Player>(&body) {
                self.player(&body, player);
            } else if let Some(shot) = self.owner::<Shot>(&body) {
                self.shot(&body, shot);
            } else if let Some(barrel) = self.owner::<Barrel>(&body) {
                self.barrel(&body, barrel);
            } else {
                self.plain(&body);
            }
        }
        if let Some(body) = selected.and_then(|handle| self.visible(handle)) {
            self.outline(&body, Color32::TRANSPARENT, Stroke::new(2.5, Color32::WHITE));
        }
    }

    /// A player's hull in the newest world that the server has confirmed.
    pub fn ghost(&self, player: PlayerId) {
        let world = self.scene.view.confirmed;
        if let Some(hull) = Player::find(world, player).and_then(|it| world[it].hull(world)) {
            self.outline(hull, Color32::from_white_alpha(24), Stroke::new(1.5, Color32::WHITE));
        }
    }

    fn visible(&self, handle: Handle<Body>) -> Option<Body> {
        let body = self.scene.view.get(handle)?.current;
        // It is drawn a little short of there.
        let extent = body.shape.extent(body.rotation) + Vec2::new(1.0, 1.0);
        self.camera.sees(body.position, extent).then(|| self.scene.body(handle))?
    }

    fn owner<T: Snapshot>(&self, body: &Body) -> Option<&T> {
        Some(self.scene.view.get(Handle::<T>::from_bits(body.owner?.to_bits())?)?.current)
    }

    /// A point in the body's own frame.
    fn on(&self, body: &Body, x: f32, y: f32) -> Pos2 {
        self.camera.to_screen(body.position + body.rotation.apply(Vec2::new(x, y)))
    }

    fn grid(&self) {
        let Camera { screen, zoom, .. } = *self.camera;
        let spacing = zoom * if zoom < DETAIL_ZOOM { 12.0 } else { 2.0 };
        let origin = self.camera.to_screen(Vec2::ZERO) - screen.min;
        let lines = |origin: f32, length: f32| {
            let first = origin.rem_euclid(spacing);
            (0..=(length / spacing) as u16).map(move |line| first + f32::from(line) * spacing)
        };
        for x in lines(origin.x, screen.width()) {
            self.painter.vline(screen.left() + x, screen.y_range(), (1.0, theme::GRID));
        }
        for y in lines(origin.y, screen.height()) {
            self.painter.hline(screen.x_range(), screen.top() + y, (1.0, theme::GRID));
        }
    }

    fn outline(&self, body: &Body, fill: Color32, stroke: Stroke) {
        self.painter.add(match body.shape {
            Shape::Circle { radius } => {
                let (center, radius) = (self.on(body, 0.0, 0.0), radius * self.camera.zoom);
                egui::epaint::CircleShape { center, radius, fill, stroke }.into()
            }
            Shape::Box { half } => {
                let corners = [(-1.0, 1.0), (1.0, 1.0), (1.0, -1.0), (-1.0, -1.0)];
                let corners = corners.map(|(x, y)| self.on(body, x * half.x, y * half.y));
                egui::Shape::convex_polygon(corners.to_vec(), fill, stroke)
            }
        });
    }

    /// Walls, crates and balls. Those that sleep are blue.
    fn plain(&self, body: &Body) {
        let colour = match body.shape {
            _ if body.is_wall() => return self.wall(body),
            _ if body.is_asleep() => theme::ASLEEP,
            Shape::Box { .. } => theme::AWAKE,
            Shape::Circle { .. } => theme::BALL,
        };
        if self.camera.zoom < DETAIL_ZOOM {
            return self.outline(body, colour, Stroke::NONE);
        }
        self.outline(body, colour, Stroke::new(1.0, theme::SKY));
        let grain = Stroke::new(1.0, colour.lerp_to_gamma(theme::SKY, 0.3));
        match body.shape {
            Shape::Circle { radius } => {
                self.painter.line(vec![self.on(body, 0.0, 0.0), self.on(body, radius, 0.0)], grain);
            }
            Shape::Box { half } if half.x == half.y => {
                let brace = [(-1.0, -1.0), (-1.0, 1.0), (1.0, 1.0), (1.0, -1.0)];
                let brace = brace.map(|(x, y)| self.on(body, x * half.x * 0.65, y * half.y * 0.65));
                self.painter.add(egui::Shape::closed_line(brace.to_vec(), grain));
                self.painter.line_segment([brace[0], brace[2]], grain);
            }
            Shape::Box { .. } => {}
        }
    }

    fn wall(&self, body: &Body) {
        self.outline(body, theme::WALL, Stroke::NONE);
        if let Shape::Box { half } = body.shape {
            let top = [self.on(body, -half.x, half.y), self.on(body, half.x, half.y)];
            self.painter.line_segment(top, (1.5, theme::LEDGE));
        }
    }

    fn barrel(&self, body: &Body, barrel: &Barrel) {
        let flashes = barrel.is_lit() && crate::tick(self.scene.view.current) % 8 < 4;
        self.outline(body, if flashes { Color32::WHITE } else { theme::DANGER }, Stroke::NONE);
        for y in [-0.25, 0.25] {
            let hoop = [self.on(body, -0.4, y), self.on(body, 0.4, y)];
            self.painter.line_segment(hoop, (0.09 * self.camera.zoom, theme::SKY));
        }
    }

    fn shot(&self, body: &Body, shot: &Shot) {
        let (colour, centre) = (theme::player(shot.shooter), self.on(body, 0.0, 0.0));
        let tail = centre - self.camera.scaled(body.velocity * 0.04);
        if tail.is_finite() {
            let stroke = (0.16 * self.camera.zoom, colour.gamma_multiply(0.35));
            self.painter.line_segment([tail, centre], stroke);
        }
        self.outline(body, colour, Stroke::NONE);
    }

    fn player(&self, body: &Body, player: &Player) {
        let (centre, zoom) = (self.camera.to_screen(body.position), self.camera.zoom);
        let colour = if player.connected { theme::player(player.id) } else { theme::FAINT };
        if player.thrusting {
            let length = 1.2 + (crate::tick(self.scene.view.current) % 3) as f32 * 0.15;
            let flame = [vec2(-0.28, 0.35), vec2(0.28, 0.35), vec2(0.0, length)];
            let flame = flame.map(|corner| centre + corner * zoom).to_vec();
            self.painter.add(egui::Shape::convex_polygon(flame, theme::FLAME, Stroke::NONE));
        }
        let aim = self.camera.scaled(Input::direction(player.aim));
        self.painter.circle_filled(centre, 0.8 * zoom, colour.gamma_multiply(0.12));
        self.painter.line_segment([centre, centre + aim * 0.9], (0.22 * zoom, colour));
        self.outline(body, colour, Stroke::NONE);
        self.painter.circle_filled(centre + aim * 0.15, 0.22 * zoom, theme::SKY);

        let mut bar = Rect::from_center_size(centre - vec2(0.0, zoom + 3.0), vec2(34.0, 3.0));
        let name = player.name.as_str(self.scene.view.current).chars().take(MAX_CHARS_SHOWN);
        let (name, font) = (name.collect::<String>(), FontId::proportional(12.0));
        self.painter.text(bar.center_top(), Align2::CENTER_BOTTOM, name, font, colour);
        self.painter.rect_filled(bar, 1.0, theme::WALL);
        bar.set_width(bar.width() * f32::from(player.health) / f32::from(Player::FULL_HEALTH));
        self.painter.rect_filled(bar, 1.0, theme::GOOD);
    }

    fn pickup(&self, pickup: &Pickup) {
        let extent = Vec2::new(Pickup::RADIUS, Pickup::RADIUS);
        let Some(item) = pickup.item.filter(|_| self.camera.sees(pickup.position, extent)) else {
            return;
        };
        let (centre, zoom) = (self.camera.to_screen(pickup.position), self.camera.zoom);
        let colour = theme::item(item);
        let (glow, rim) = (colour.gamma_multiply(0.12), colour.gamma_multiply(0.6));
        self.painter.circle(centre, Pickup::RADIUS * zoom * 0.8, glow, (1.0, rim));
        let strokes: &[[(f32, f32); 2]] = match item {
            Item::Coin => {
                self.painter.circle_filled(centre, 0.27 * zoom, colour);
                &[]
            }
            Item::Repair => &[[(-0.3, 0.0), (0.3, 0.0)], [(0.0, -0.3), (0.0, 0.3)]],
            Item::RapidFire => &[[(-0.25, 0.25), (0.0, -0.25)], [(0.0, 0.25), (0.25, -0.25)]],
        };
        for ends in strokes {
            let ends = ends.map(|(x, y)| centre + vec2(x, y) * zoom);
            self.painter.line_segment(ends, (0.14 * zoom, colour));
        }
    }
}
