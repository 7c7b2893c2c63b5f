//! Cards over the stage: scores, chat, a map, and why the game stands still.

use std::cmp::Reverse;

use crate::{Player, Stage, TICKS_PER_SECOND, Vec2};
use eframe::egui::text::{LayoutJob, TextFormat};
use eframe::egui::{Align, Align2, Color32, FontId, Painter, Pos2, Rect, StrokeKind, vec2};
use snapshot_core::{Text, World};

use super::camera::Camera;
use super::limits::{MAX_CHARS_SHOWN, MAX_CHAT_SHOWN, MAX_SCORES_SHOWN};
use super::screen::Banner;
use super::theme;

const CHAT_TICKS: u64 = 8 * TICKS_PER_SECOND as u64;
/// Between a card and the edge of the stage, or the next card.
const MARGIN: f32 = 12.0;

fn shown(text: &Text, world: &World) -> String {
    text.as_str(world).chars().filter(|it| !it.is_control()).take(MAX_CHARS_SHOWN).collect()
}

fn append(job: &mut LayoutJob, text: &str, font: FontId, colour: Color32) {
    job.append(text, 0.0, TextFormat::simple(font, colour));
}

fn backing(painter: &Painter, rect: Rect) {
    let fill = theme::PANEL.gamma_multiply(0.88);
    painter.rect(rect, 6.0, fill, (1.0, theme::WALL), StrokeKind::Outside);
}

/// Draws text on a card, and returns where that is.
fn card(painter: &Painter, anchor: Align2, at: Pos2, mut job: LayoutJob) -> Rect {
    let padding = vec2(11.0, 8.0);
    job.wrap.max_width = painter.clip_rect().width() * 0.7;
    let text = painter.layout_job(job);
    let rect = anchor.anchor_size(at, text.size() + padding * 2.0);
    backing(painter, rect);
    painter.galley(rect.min + padding - text.rect.min.to_vec2(), text, theme::TEXT);
    rect
}

/// The scores, and beside them what was said lately.
pub fn scores_and_chat(painter: &Painter, screen: Rect, world: &World) {
    let mut players: Vec<_> = world.as_slice::<Player>().iter().collect();
    players.sort_by_key(|player| (Reverse(player.score), player.id));
    let mut scores = LayoutJob::default();
    for player in players.iter().take(MAX_SCORES_SHOWN) {
        let start = if scores.is_empty() { "" } else { "\n" };
        let away = if player.connected { "" } else { " (away)" };
        let line = format!("{start}{:>2}  {}{away}", player.score, shown(&player.name, world));
        append(&mut scores, &line, FontId::monospace(13.0), theme::player(player.id));
    }
    let mut corner = screen.left_top() + vec2(MARGIN, MARGIN);
    if !scores.is_empty() {
        corner.x = card(painter, Align2::LEFT_TOP, corner, scores).right() + MARGIN;
    }

    let lines = Stage::of(world).into_iter().flat_map(|stage| stage.chat.iter(world));
    let is_recent = |said| crate::tick(world).saturating_sub(said) < CHAT_TICKS;
    let recent: Vec<_> = lines.filter(|line| is_recent(line.tick)).collect();
    let (mut chat, font) = (LayoutJob::default(), FontId::proportional(13.0));
    for line in &recent[recent.len().saturating_sub(MAX_CHAT_SHOWN)..] {
        let start = if chat.is_empty() { "" } else { "\n" };
        let speaker = players.iter().find(|player| Some(player.id) == line.speaker);
        let name = speaker.map(|player| shown(&player.name, world) + "  ").unwrap_or_default();
        let colour = line.speaker.map_or(theme::FAINT, theme::player);
        append(&mut chat, &format!("{start}{name}"), font.clone(), colour);
        append(&mut chat, &shown(&line.text, world), font.clone(), theme::TEXT);
    }
    if !chat.is_empty() {
        card(painter, Align2::LEFT_TOP, corner, chat);
    }
}

/// The whole stage, with the players and the part that is in view.
pub fn map(painter: &Painter, camera: &Camera, world: &World) {
    let Some(stage) = Stage::of(world) else { return };
    let size = vec2(stage.size.x, stage.size.y);
    let scale = (vec2(camera.screen.width() * 0.24, 48.0) / size).min_elem();
    let corner = camera.screen.right_top() + vec2(-MARGIN, MARGIN);
    let rect = Align2::RIGHT_TOP.anchor_size(corner, size * scale);
    if !(rect.is_finite() && rect.is_positive()) {
        return;
    }
    let place = |point: Vec2| rect.clamp(rect.center_bottom() + vec2(point.x, -point.y) * scale);
    backing(painter, rect);
    let [from, to] = [camera.screen.min, camera.screen.max].map(|it| place(camera.to_world(it)));
    painter.rect_filled(Rect::from_two_pos(from, to), 4.0, theme::ACCENT.gamma_multiply(0.18));
    for player in world.as_slice::<Player>() {
        if let Some(hull) = player.hull(world).filter(|it| it.position.length().is_finite()) {
            painter.circle_filled(place(hull.position), 2.5, theme::player(player.id));
        }
    }
}

pub fn banner(painter: &Painter, screen: Rect, Banner { title, detail, colour }: Banner) {
    let mut job = LayoutJob { halign: Align::Center, ..Default::default() };
    append(&mut job, title, FontId::proportional(20.0), colour);
    if !detail.is_empty() {
        append(&mut job, &format!("\n{detail}"), FontId::proportional(13.0), theme::TEXT);
    }
    card(painter, Align2::CENTER_TOP, screen.center_top() + vec2(0.0, 100.0), job);
}
