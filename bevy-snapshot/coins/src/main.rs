//! Draws the game. The arrows run, and the space bar dashes.

use bevy::asset::RenderAssetUsages;
use bevy::prelude::*;
use bevy::render::render_resource::{Extent3d, TextureDimension, TextureFormat};
use bevy_snapshot::prelude::*;
use coins::Score;
use coins::rules::{Coin, Coins, FIELD, Runner};

/// Pictures of 8 by 8 pixels: `#` is bright, `+` is shaded and `o` is dark.
const RUNNER: &str = "..####.. .######. ##o##o## ##o##o## ######## +######+ .++++++. .++..++.";
const COIN: &str = "..++++.. .+####+. +###+##+ +###+##+ +###+##+ +###+##+ .+####+. ..++++..";
const GOLD: Color = Color::srgb(1.0, 0.82, 0.2);

#[derive(Resource)]
struct Art {
    runner: Handle<Image>,
    coin: Handle<Image>,
}

fn main() -> Result<AppExit> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let session = coins::session(&Vec::from_iter(arguments.iter().map(String::as_str)))?;
    let window = Window { resolution: (880, 540).into(), ..default() };
    let window = WindowPlugin { primary_window: Some(window), ..default() };
    Ok(App::new()
        .add_plugins((
            DefaultPlugins.set(window).set(ImagePlugin::default_nearest()),
            coins::plugin,
        ))
        .insert_resource(session)
        .add_systems(Startup, set_up)
        .add_systems(Update, (show_scores, show_status))
        .add_observer(dress_runner)
        .add_observer(dress_coin)
        .run())
}

fn set_up(mut commands: Commands, mut images: ResMut<Assets<Image>>) {
    commands
        .insert_resource(Art { runner: images.add(paint(RUNNER)), coin: images.add(paint(COIN)) });
    commands.spawn(Camera2d);
    commands.spawn(Sprite::from_color(Color::srgb(0.13, 0.27, 0.2), FIELD * 2.0 + 48.0));
}

fn paint(picture: &str) -> Image {
    let pixels = picture.bytes().filter(|&it| it != b' ').flat_map(|it| match it {
        b'#' => [255; 4],
        b'+' => [180, 180, 180, 255],
        b'o' => [30, 30, 30, 255],
        _ => [0; 4],
    });
    let size = Extent3d { width: 8, height: 8, depth_or_array_layers: 1 };
    let (format, usage) = (TextureFormat::Rgba8UnormSrgb, RenderAssetUsages::default());
    Image::new(size, TextureDimension::D2, pixels.collect(), format, usage)
}

fn sprite(image: &Handle<Image>, color: Color, size: f32) -> Sprite {
    Sprite { image: image.clone(), color, custom_size: Some(Vec2::splat(size)), ..default() }
}

fn dress_runner(
    added: On<Add, Mirror<Runner>>,
    runners: Query<&Mirror<Runner>>,
    session: Res<Session<Coins>>,
    art: Res<Art>,
    mut commands: Commands,
) {
    let Some(runner) = runners.get(added.entity).ok().and_then(|it| session.get(it)) else {
        return;
    };
    let color = Color::hsl((200.0 + runner.player.get() as f32 * 137.5) % 360.0, 0.8, 0.65);
    commands.entity(added.entity).insert(sprite(&art.runner, color, 48.0));
}

fn dress_coin(added: On<Add, Mirror<Coin>>, art: Res<Art>, mut commands: Commands) {
    commands.entity(added.entity).insert(sprite(&art.coin, GOLD, 24.0));
}

/// A runner wears its coins in a row above its head.
fn show_scores(
    scores: Query<(Entity, &Score), Changed<Score>>,
    art: Res<Art>,
    mut commands: Commands,
) {
    for (runner, &Score(score)) in &scores {
        commands.entity(runner).despawn_children();
        for at in 0..score {
            let place =
                Transform::from_xyz(f32::from(at) * 10.0 - f32::from(score - 1) * 5.0, 34.0, 0.0);
            commands.spawn((sprite(&art.coin, GOLD, 8.0), place, ChildOf(runner)));
        }
    }
}

fn show_status(
    session: Res<Session<Coins>>,
    mut wins: MessageReader<StepEvent<Coins>>,
    mut verdict: Local<&'static str>,
    mut window: Single<&mut Window>,
) {
    for won in wins.read() {
        let is_mine = Some(won.event.0) == session.player();
        *verdict = if is_mine { ", you won the last round" } else { ", you lost the last round" };
    }
    let title = format!("Coins: {}{}", session.status(), *verdict);
    window.reborrow().map_unchanged(|it| &mut it.title).set_if_neq(title);
}
