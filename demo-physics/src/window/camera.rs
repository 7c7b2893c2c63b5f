//! From metres to the screen and back.

use crate::{Stage, Vec2};
use eframe::egui::{self, Pos2, Rect, vec2};

/// The widest and the closest view, in points to a metre.
const MIN_ZOOM: f32 = 2.0;
const MAX_ZOOM: f32 = 120.0;
/// How much of the walls shows, in metres.
const BORDER: f32 = 0.8;
/// How quickly the view follows, per second.
const STIFFNESS: f32 = 5.0;

pub struct Camera {
    pub screen: Rect,
    pub centre: Vec2,
    /// Points to a metre.
    pub zoom: f32,
}

impl Default for Camera {
    fn default() -> Self {
        Self { screen: Rect::ZERO, centre: Vec2::ZERO, zoom: 25.0 }
    }
}

impl Camera {
    pub fn to_screen(&self, point: Vec2) -> Pos2 {
        self.screen.center() + self.scaled(point - self.centre)
    }

    pub fn scaled(&self, offset: Vec2) -> egui::Vec2 {
        vec2(offset.x, -offset.y) * self.zoom
    }

    pub fn to_world(&self, point: Pos2) -> Vec2 {
        let offset = (point - self.screen.center()) / self.zoom;
        self.centre + Vec2::new(offset.x, -offset.y)
    }

    /// Whether something within `extent` of `position` may show. A save can hold NaNs, which don't.
    pub fn sees(&self, position: Vec2, extent: Vec2) -> bool {
        let size = vec2(extent.x, extent.y) * 2.0 * self.zoom;
        let bounds = Rect::from_center_size(self.to_screen(position), size);
        bounds.is_finite() && bounds.is_positive() && bounds.intersects(self.screen)
    }

    pub fn zoom_by(&mut self, factor: f32) {
        self.zoom = (self.zoom * factor).clamp(MIN_ZOOM, MAX_ZOOM);
    }

    pub fn follow(&mut self, target: Vec2, seconds: f32) {
        if target.length().is_finite() {
            self.centre += (target - self.centre) * (1.0 - (-STIFFNESS * seconds).exp());
        }
    }

    /// Shows nothing beyond the walls, or else has the stage in the middle.
    pub fn keep_on(&mut self, stage: &Stage) {
        let view = self.screen.size() / self.zoom;
        let within = |offset: f32, stage: f32, view: f32| {
            let slack = ((stage - view) * 0.5 + BORDER).max(0.0);
            offset.clamp(-slack, slack)
        };
        if stage.size.length().is_finite() {
            let middle = stage.size.y * 0.5;
            self.centre.x = within(self.centre.x, stage.size.x, view.x);
            self.centre.y = middle + within(self.centre.y - middle, stage.size.y, view.y);
        }
    }
}
