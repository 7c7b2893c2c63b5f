//! Text over the stage: scores, chat, and the fields of a body.

use std::cmp::Reverse;

use demo_physics::{Body, Player, Stage, TICKS_PER_SECOND};
use eframe::egui::{Align2, Context, FontId, Painter, Rect, RichText, Window, vec2};
use snapshot_core::{Handle, Text, World};

use super::limits::{MAX_CHARS_SHOWN, MAX_CHAT_SHOWN, MAX_SCORES_SHOWN};
use super::theme;

const CHAT_TICKS: u64 = 8 * TICKS_PER_SECOND as u64;
const LINE_HEIGHT: f32 = 19.0;

fn shown(text: &Text, world: &World) -> String {
    text.as_str(world).chars().filter(|it| !it.is_control()).take(MAX_CHARS_SHOWN).collect()
}

/// The scores, and under them what was said lately.
pub fn scores_and_chat(painter: &Painter, screen: Rect, world: &World) {
    let mut players: Vec<_> = world.as_slice::<Player>().iter().collect();
    players.sort_by_key(|player| (Reverse(player.score), player.id));
    let scores = players.iter().take(MAX_SCORES_SHOWN).map(|player| {
        let away = if player.connected { "" } else { " (away)" };
        let line = format!("{:>3}  {}{away}", player.score, shown(&player.name, world));
        (line, theme::player(player.id))
    });
    let mut lines: Vec<_> = scores.collect();

    let chat = Stage::of(world).into_iter().flat_map(|stage| stage.chat.iter(world));
    let is_recent = |said| demo_physics::tick(world).saturating_sub(said) < CHAT_TICKS;
    let recent: Vec<_> = chat.filter(|line| is_recent(line.tick)).collect();
    for line in &recent[recent.len().saturating_sub(MAX_CHAT_SHOWN)..] {
        let colour = line.speaker.map_or(theme::FAINT, theme::player);
        lines.push((format!("  >  {}", shown(&line.text, world)), colour));
    }
    for (row, (line, colour)) in (0_u8..).zip(lines) {
        let corner = screen.left_top() + vec2(10.0, 30.0 + f32::from(row) * LINE_HEIGHT);
        painter.text(corner, Align2::LEFT_TOP, line, FontId::monospace(13.0), colour);
    }
}

/// Prints a body and its owner from their schema. Returns whether to keep it open.
pub fn inspector(context: &Context, screen: Rect, world: &World, body: Handle<Body>) -> bool {
    let mut open = true;
    let window = Window::new(RichText::new("Inspector").size(13.0)).open(&mut open).vscroll(true);
    let window = window.default_size([250.0, 470.0]).pivot(Align2::RIGHT_TOP).collapsible(false);
    window.default_pos(screen.right_top() + vec2(-12.0, 12.0)).show(context, |ui| {
        let Some(found) = world.get(body) else {
            return drop(ui.colored_label(theme::FAINT, format!("Body {body:?} is gone.")));
        };
        for object in [Some(body.upcast()), found.owner].into_iter().flatten() {
            ui.colored_label(theme::ACCENT, format!("Handle {object:?}"));
            let fields = format!("{:#.2?}", world.debug(object)).replace("    ", "  ");
            ui.label(RichText::new(fields).monospace().size(11.0));
        }
    });
    open
}
