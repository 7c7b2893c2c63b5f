//! Colours, and the widgets that every panel shares.

use crate::{Item, PlayerId};
use eframe::egui::{self, Color32, Context, Mesh, Rect, RichText, Theme, Ui, vec2};

pub const SKY: Color32 = Color32::from_rgb(15, 19, 30);
const HORIZON: Color32 = Color32::from_rgb(29, 36, 62);
pub const GRID: Color32 = Color32::from_rgba_premultiplied(7, 8, 11, 8);
pub const PANEL: Color32 = Color32::from_rgb(22, 27, 40);
pub const WALL: Color32 = Color32::from_rgb(46, 56, 80);
pub const LEDGE: Color32 = Color32::from_rgb(78, 94, 132);
pub const AWAKE: Color32 = Color32::from_rgb(226, 166, 92);
pub const BALL: Color32 = Color32::from_rgb(238, 206, 140);
pub const ASLEEP: Color32 = Color32::from_rgb(84, 108, 150);
pub const DANGER: Color32 = Color32::from_rgb(232, 84, 78);
pub const FLAME: Color32 = Color32::from_rgb(255, 196, 84);
pub const GOOD: Color32 = Color32::from_rgb(110, 214, 150);
pub const ACCENT: Color32 = Color32::from_rgb(92, 178, 255);
pub const TEXT: Color32 = Color32::from_rgb(218, 225, 238);
pub const FAINT: Color32 = Color32::from_rgb(136, 148, 172);

pub fn player(id: PlayerId) -> Color32 {
    const COLOURS: [(u8, u8, u8); 6] = [
        (255, 255, 255),
        (64, 220, 208),
        (186, 140, 255),
        (176, 230, 90),
        (255, 128, 176),
        (92, 178, 255),
    ];
    let (red, green, blue) = COLOURS[id as usize % COLOURS.len()];
    Color32::from_rgb(red, green, blue)
}

pub fn item(item: Item) -> Color32 {
    match item {
        Item::Coin => FLAME,
        Item::Repair => GOOD,
        Item::RapidFire => ACCENT,
    }
}

/// The backdrop of the stage, which is lighter towards the ground.
pub fn sky(screen: Rect) -> Mesh {
    let mut mesh = Mesh::default();
    for (y, colour) in [(screen.top(), SKY), (screen.bottom(), HORIZON)] {
        mesh.colored_vertex(egui::pos2(screen.left(), y), colour);
        mesh.colored_vertex(egui::pos2(screen.right(), y), colour);
    }
    mesh.add_triangle(0, 1, 2);
    mesh.add_triangle(1, 2, 3);
    mesh
}

pub fn apply(context: &Context) {
    context.set_theme(Theme::Dark);
    context.style_mut_of(Theme::Dark, |style| {
        style.spacing.item_spacing = vec2(8.0, 6.0);
        style.spacing.button_padding = vec2(9.0, 4.0);
        style.interaction.selectable_labels = false;
        let visuals = &mut style.visuals;
        (visuals.panel_fill, visuals.window_fill, visuals.extreme_bg_color) = (PANEL, PANEL, SKY);
        visuals.selection.bg_fill = ACCENT.gamma_multiply(0.55);
        visuals.slider_trailing_fill = true;
        let widgets = &mut visuals.widgets;
        widgets.noninteractive.fg_stroke.color = TEXT;
        widgets.noninteractive.bg_stroke.color = WALL;
        widgets.open.weak_bg_fill = WALL;
        widgets.inactive.fg_stroke.color = TEXT;
        (widgets.inactive.bg_fill, widgets.inactive.weak_bg_fill) = (WALL, WALL);
    });
}

pub fn section(ui: &mut Ui, title: &str) {
    ui.add_space(8.0);
    ui.label(
        RichText::new(title.to_uppercase()).size(11.0).color(ACCENT).extra_letter_spacing(1.0),
    );
}

/// Names on the left, and their values on the right.
pub fn facts<'a>(ui: &mut Ui, rows: impl IntoIterator<Item = (&'a str, String)>) {
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 2.0;
        ui.spacing_mut().interact_size.y = 15.0;
        for (name, value) in rows {
            egui::Sides::new().show(ui, |ui| ui.colored_label(FAINT, name), |ui| ui.label(value));
        }
    });
}
