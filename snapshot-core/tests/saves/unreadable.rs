//! What serde writes but cannot read back is refused by the writer, and the old data stays.

use std::any::Any;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};
use snapshot_core::limits::MAX_SERDE_DEPTH;
use snapshot_core::{Autosaver, DeltaCodec, SaveError, SaveFolder, Saver, World, attachment};

#[derive(Clone, Serialize, Deserialize)]
struct Skipping {
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<u8>,
    rest: Option<Option<u8>>,
    last: Option<u8>,
}

/// With `first` skipped, its bytes decode without an error, as another value.
#[derive(Clone, Serialize, Deserialize)]
struct Shifting {
    #[serde(skip_serializing_if = "Option::is_none")]
    first: Option<()>,
    second: Option<u8>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type")]
enum Tagged {
    Buy { count: u8 },
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum Untagged {
    Number(u8),
}

#[derive(Clone, Serialize, Deserialize)]
struct Flat {
    #[serde(flatten)]
    rest: BTreeMap<String, u8>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Chain {
    next: Option<Box<Chain>>,
}

attachment!(Skipping, "skipping");
attachment!(Shifting, "shifting");
attachment!(Tagged, "tagged");
attachment!(Untagged, "untagged");
attachment!(Flat, "flat");
attachment!(Chain, "chain");

/// Each link is two levels: the struct and `Some`.
fn chain(links: usize) -> Chain {
    (1..links).fold(Chain { next: None }, |rest, _| Chain { next: Some(Box::new(rest)) })
}

fn with(value: impl Any + Send + Sync) -> World {
    let mut world = World::new();
    world.attach(value);
    world
}

#[test]
fn every_writer_refuses_an_attachment_that_would_not_load() {
    let cases = [
        (with(Skipping { note: None, rest: None, last: None }), "Skipping`", "`Skipping.note`"),
        (with(Shifting { first: None, second: Some(0) }), "Shifting`", "`Shifting.first`"),
        (with(Tagged::Buy { count: 1 }), "Tagged`", "serde(tag)"),
        (with(Untagged::Number(1)), "Untagged`", "untagged"),
        (with(Flat { rest: BTreeMap::new() }), "Flat`", "flatten"),
        (with(chain(MAX_SERDE_DEPTH / 2 + 1)), "Chain`", "deep"),
    ];
    for (mut world, type_name, cause) in cases {
        let folder = tempfile::tempdir().unwrap();
        let (saves, saver) = (SaveFolder::new(folder.path()), Saver::new());
        let mut autosaver = Autosaver::new(saves.clone(), 1);
        autosaver.save(&World::new(), &saver).and_then(|_| autosaver.finish()).unwrap();
        let panic_of = |write: &mut dyn FnMut() -> Vec<u8>| {
            *catch_unwind(AssertUnwindSafe(write)).unwrap_err().downcast::<String>().unwrap()
        };
        assert!(matches!(world.try_to_bytes(), Err(SaveError::Attachment { .. })));
        let errors = [
            world.save(saves.path("autosave-1").unwrap()).unwrap_err().to_string(),
            saves.save("autosave-1", &world, &saver).unwrap_err().to_string(),
            autosaver
                .save(&world, &saver)
                .and_then(|_| autosaver.finish())
                .unwrap_err()
                .to_string(),
            DeltaCodec::new().try_encode(&mut World::new(), &mut world).unwrap_err().to_string(),
            panic_of(&mut || world.to_bytes()),
            panic_of(&mut || DeltaCodec::new().encode(&mut World::new(), &mut world)),
        ];
        for error in errors {
            assert!(error.contains(type_name) && error.contains(cause), "{error}");
        }
        assert_eq!(saves.load("autosave-1").unwrap().world.checksum(), World::new().checksum());
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}

#[test]
fn an_attachment_is_checked_again_after_each_write() {
    let mut world = with(Skipping { note: Some(1), rest: None, last: None });
    world = World::from_bytes(&world.to_bytes()).unwrap();
    for note in [None, Some(2), None] {
        world.attachment_mut::<Skipping>().unwrap().note = note;
        assert_eq!(world.try_to_bytes().is_ok(), note.is_some());
    }
}

#[test]
fn the_deepest_attachment_loads_on_an_ordinary_thread() {
    let bytes = with(chain(MAX_SERDE_DEPTH / 2)).to_bytes();
    let load = move || World::from_bytes(&bytes).unwrap().attachment::<Chain>().is_some();
    assert!(std::thread::Builder::new().stack_size(2 << 20).spawn(load).unwrap().join().unwrap());
}

#[test]
fn a_header_that_would_not_be_read_is_refused() {
    let errors = [
        (Saver::new().header(&Shifting { first: None, second: Some(0) }), "Shifting`"),
        (Saver::new().header(&Flat { rest: BTreeMap::new() }), "Flat`"),
        (Saver::new().header(&chain(MAX_SERDE_DEPTH)), "Chain`"),
        (Saver::new().checked_header(&Tagged::Buy { count: 1 }), "Tagged`"),
        (Saver::new().checked_header(&Untagged::Number(1)), "Untagged`"),
    ];
    for (result, type_name) in errors {
        assert!(result.unwrap_err().to_string().contains(type_name));
    }
    assert!(Saver::new().checked_header(&chain(3)).is_ok());
}
