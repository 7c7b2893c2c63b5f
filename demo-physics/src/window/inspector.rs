//! The fields of a body and of its owner, printed from their schema.

use crate::Body;
use eframe::egui::{Align2, Context, Rect, RichText, ScrollArea, Window, vec2};
use snapshot_core::{Handle, World};

use super::theme;

const WIDTH: f32 = 330.0;

/// Returns whether to keep it open.
pub fn show(context: &Context, screen: Rect, world: &World, body: Handle<Body>) -> bool {
    let mut open = true;
    let window = Window::new(RichText::new("Inspector").size(13.0)).open(&mut open);
    let window = window.resizable(false).pivot(Align2::RIGHT_TOP).collapsible(false);
    let window = window.default_pos(screen.right_top() + vec2(-12.0, 72.0)).constrain_to(screen);
    window.show(context, |ui| {
        ui.set_width(WIDTH);
        let Some(found) = world.get(body) else {
            return drop(ui.colored_label(theme::FAINT, format!("Body {body:?} is gone.")));
        };
        let height = screen.height() * 0.7;
        ScrollArea::vertical().max_height(height).min_scrolled_height(height).show(ui, |ui| {
            for object in [found.owner, Some(body.upcast())].into_iter().flatten() {
                ui.colored_label(theme::ACCENT, format!("Handle {object:?}"));
                let fields = one_line_each(&format!("{:#?}", world.debug(object)));
                ui.label(RichText::new(fields).monospace().size(11.0));
            }
        });
    });
    open
}

/// Folds the output of `{:#?}` so that each of the outermost fields takes one line.
fn one_line_each(pretty: &str) -> String {
    const INDENT: &str = "    ";
    let mut folded = String::new();
    for line in pretty.lines() {
        let text = line.trim_start();
        let (depth, closes) =
            ((line.len() - text.len()) / INDENT.len(), text.starts_with(['}', ')', ']']));
        let joins = depth > 1 || depth == 1 && closes;
        if joins && closes && folded.ends_with(',') {
            folded.pop();
        }
        folded += match depth {
            _ if folded.is_empty() => "",
            _ if joins && (folded.ends_with(['(', '[']) || text.starts_with([')', ']'])) => "",
            _ if joins => " ",
            0 => "\n",
            _ => "\n  ",
        };
        folded += &rounded(text);
    }
    folded
}

/// A line whose value, if it is a float, has two decimals. `{:.2?}` would also cut `true` to `tr`.
fn rounded(line: &str) -> String {
    let value = line.rsplit(' ').next().and_then(|last| last.strip_suffix(','));
    match value.filter(|it| it.contains(['.', 'e'])).map(|it| (it, it.parse::<f64>())) {
        Some((text, Ok(number))) => line.replace(text, &format!("{number:.2}")),
        _ => line.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_field_takes_one_line_and_only_floats_are_rounded() {
        let value = (true, Some((1.0e-9, -2.345_678)), "a 1.234", [7, 8]);
        assert_eq!(
            super::one_line_each(&format!("{value:#?}")),
            "(\n  true,\n  Some((0.00, -2.35)),\n  \"a 1.234\",\n  [7, 8],\n)"
        );
    }
}
