//! An attachment travels wherever its world does, and is copied only after a write.

use std::cell::Cell;

use serde::{Deserialize, Serialize};
use snapshot_core::{DeltaCodec, Loader, Projection, World, attachment, diff};

use crate::later_build::fixture;

thread_local!(static CLONES: Cell<u32> = const { Cell::new(0) });

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Journal(Vec<String>);

impl Clone for Journal {
    fn clone(&self) -> Self {
        CLONES.set(CLONES.get() + 1);
        Self(self.0.clone())
    }
}

attachment!(Journal, "journal");

fn write(world: &mut World, line: &str) {
    world.attachment_mut::<Journal>().unwrap().0.push(line.into());
}

fn world() -> World {
    let mut world = World::new();
    world.attach(Journal(vec!["set sail".into()]));
    world
}

#[test]
fn images_share_it_until_it_is_written() {
    let mut world = world();
    let (checksum, mut image) = (world.checksum(), world.snapshot());
    for _ in 0..3 {
        world.snapshot_into(&mut image);
        world.restore(&image);
    }
    assert_eq!(CLONES.get(), 0);
    write(&mut world, "storm");
    let stormy = world.checksum();
    write(&mut world, "land");
    assert_eq!(CLONES.get(), 1);
    assert!(checksum != stormy && stormy != world.checksum());
    world.restore(&image);
    assert_eq!(world.checksum(), checksum);
    assert_eq!(world.detach::<Journal>().unwrap().0, ["set sail"]);
    assert_eq!(world.checksum(), World::new().checksum());
}

#[test]
fn saves_deltas_and_diffs_carry_it_and_projections_do_not() {
    let (mut codec, mut written) = (DeltaCodec::new(), world());
    write(&mut written, "storm");
    let mut peer = World::new();
    for mut next in [world(), written.clone(), written.clone(), world(), World::new()] {
        assert_eq!(World::from_bytes(&next.to_bytes()).unwrap().checksum(), next.checksum());
        let delta = codec.encode(&mut peer, &mut next);
        codec.apply(&mut peer, &delta).unwrap();
        assert_eq!(peer.attachment::<Journal>(), next.attachment::<Journal>());
    }
    let line = diff(&world(), &written)[0].to_string();
    assert!(line.starts_with("world attachment \"journal\": 24 bytes"), "{line}");
    assert_eq!(Projection::new().update(&written).attachment::<Journal>(), None);
}

#[test]
fn an_unknown_one_is_an_error_until_a_hook_converts_it() {
    let loader = Loader::new().migrate(|migration| migration.drop_type("EveryShape"));
    let error = loader.load(fixture("every-shape")).unwrap_err().to_string();
    assert!(error.contains("drop_attachment(\"script\")"), "{error}");

    let loader = loader.migrate(|migration| {
        migration.drop_attachment("script");
        migration.after(|save, world| {
            let script: Vec<(String, f32)> = save.attachment("script")?;
            world.attach(Journal(script.into_iter().map(|(name, _)| name).collect()));
            Ok(())
        });
    });
    let world = loader.load(fixture("every-shape")).unwrap().world;
    assert_eq!(world.attachment::<Journal>().unwrap().0, ["doom"]);
}

#[test]
#[should_panic(expected = "add `snapshot_core::attachment!(u8, \"a name\");`")]
fn an_unregistered_one_names_the_fix() {
    World::new().attach(1_u8);
}
