//! A race for coins. This is all of it but the drawing, so it builds without Bevy's renderer. With the
//! `bevy` crate, the four preludes below are `bevy::prelude::*`.
#![allow(missing_docs, reason = "it is an example")]

pub mod rules;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_input::prelude::*;
use bevy_snapshot::prelude::*;
use bevy_transform::prelude::*;

use crate::rules::{Coin, Coins, Pad, Runner};

const USAGE: &str = "usage: coins [host ADDRESS FOLDER | join ADDRESS FOLDER/cert.pem]";
const TELEPORT: f32 = 200.0;

#[derive(Component, PartialEq)]
pub struct Score(pub u8);

pub fn plugin(app: &mut App) {
    app.add_plugins(SnapshotPlugin::new(Coins))
        .mirror_transform(TELEPORT, |it: &Coin| Transform::from_translation(it.0.extend(1.0)))
        .mirror_transform(TELEPORT, |it: &Runner| {
            Transform::from_translation(it.position.extend(2.0))
        })
        .mirror_component(|it: &Runner, _| Score(it.score))
        .add_systems(ReadInput, read_keys);
}

/// The session that a command line asks for.
pub fn session(arguments: &[&str]) -> Result<Session<Coins>> {
    let (room, name) = ("field".parse()?, "Runner".parse()?);
    let session = match *arguments {
        [] => Session::solo(Coins),
        ["host", address, folder] => {
            let host = Host::new(Coins, Certificate::load_or_create(folder)?, room, name);
            host.listen(address.parse()?).into()
        }
        ["join", address, certificate] => {
            let trust = Trust::pinned_file(certificate)?;
            Client::connect(Coins, address, trust, ClientConfig::player(room, name))?.into()
        }
        _ => return Err(USAGE.into()),
    };
    Ok(session.leave_on_drop())
}

fn read_keys(keys: Res<ButtonInput<KeyCode>>, mut input: ResMut<LocalInput<Coins>>) {
    use KeyCode::{ArrowDown, ArrowLeft, ArrowRight, ArrowUp, Space};
    let axis = |less, more| i8::from(keys.pressed(more)) - i8::from(keys.pressed(less));
    let run = [axis(ArrowLeft, ArrowRight), axis(ArrowDown, ArrowUp)];
    input.set(Pad { run, dash: keys.just_pressed(Space) });
}
