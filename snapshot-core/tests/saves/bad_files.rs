//! A file that is not a whole save gives an error that names the cause.

use rand::RngExt;
use snapshot_core::{
    Deque, Handle, List, LoadError, Loader, Map, Owned, Rng, SaveInfo, Saver, Snapshot, Text, World,
};

use crate::later_build::fixture;
use crate::unsealed::{reseal, uncompressed};

/// Where the head's hash is, in a save without a header.
const HEAD: usize = 36;

#[derive(Snapshot)]
struct Crate {
    label: Text,
    sealed: Option<(bool, char, f32)>,
    contents: Map<u8, List<Text>>,
    queue: Deque<u16>,
    inner: Option<Owned<Crate>>,
    next: Handle<Crate>,
}

fn sample() -> World {
    let mut world = World::new();
    let (w, mut next) = (&mut world, Handle::DANGLING);
    for number in 0..4 {
        let make = |inner, w: &mut World| {
            let texts = List::from_items([Text::new("a text with a block of its own", w)], w);
            Crate {
                label: Text::new("née", w),
                sealed: Some((true, 'x', 0.5)),
                contents: Map::from_items([(0, texts), (1, List::new())], w),
                queue: Deque::from_items([number], w),
                inner,
                next,
            }
        };
        let inner = Owned::new(make(None, w), w);
        let outer = make(Some(inner), w);
        next = w.spawn(outer);
    }
    w.despawn(next);
    world
}

#[test]
fn every_truncation_and_every_flipped_bit_is_caught() {
    let bytes = sample().to_bytes();
    assert!(matches!(World::from_bytes(&[]), Err(LoadError::Empty)));
    for len in 1..bytes.len() {
        assert!(matches!(World::from_bytes(&bytes[..len]), Err(LoadError::Truncated { .. })));
    }
    for bit in 0..8 * bytes.len() {
        let mut altered = bytes.clone();
        altered[bit / 8] ^= 1 << (bit % 8);
        let error = World::from_bytes(&altered).unwrap_err();
        assert!(bit < 8 * HEAD || matches!(error, LoadError::Altered), "bit {bit}: {error}");
    }
}

#[test]
fn each_kind_of_bad_file_is_named() {
    let (bytes, folder) = (sample().to_bytes(), tempfile::tempdir().unwrap());
    let with = |at: usize, value: u64, len: usize| {
        let mut bytes = bytes.clone();
        bytes[at..at + len].copy_from_slice(&value.to_le_bytes()[..len]);
        reseal(&mut bytes, HEAD);
        bytes
    };
    for (file, cause) in [
        ([&bytes[..], b"\n"].concat(), "extended"),
        (b"PK\x03\x04 an archive".to_vec(), "not a save"),
        ([&bytes[..5], &bytes[6..]].concat(), "took it for text"),
        (String::from_utf8_lossy(&bytes).into_owned().into_bytes(), "took it for text"),
        (with(8, 2, 4), "format 2, which is newer"),
        (with(24, 1 << 40, 8), "above the size limit of 268435456"),
        (with(24, 200 << 20, 8), "do not add up"),
    ] {
        let path = folder.path().join("bad.snap");
        std::fs::write(&path, &file).unwrap();
        for error in [World::from_bytes(&file), World::load(&path)].map(Result::unwrap_err) {
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
    for path in [folder.path().to_owned(), folder.path().join("missing")] {
        assert!(matches!(World::load(path), Err(LoadError::Io { .. })));
    }
}

#[test]
fn limits_are_exact_and_can_be_raised() {
    let world = sample();
    let (bytes, size) = (world.to_bytes(), world.packed_size());
    assert!(Loader::new().size_limit(size).load_bytes(&bytes).is_ok());
    let result = Loader::new().size_limit(size - 1).load_bytes(&bytes);
    assert!(matches!(result, Err(LoadError::TooLarge { .. })));
    let result = Loader::new().memory_limit(100).load_bytes(&bytes);
    assert!(matches!(result, Err(LoadError::TooMuchMemory { .. })));
}

#[test]
fn a_header_is_read_from_the_start_alone_and_checked() {
    let bytes = Saver::new().header(&("Harbour", 47_u32)).unwrap().to_bytes(&sample());
    let info = SaveInfo::from_bytes(&bytes[..HEAD + 19 + 8]).unwrap();
    assert_eq!(info.header_bytes(), b"\x07\0\0\0\0\0\0\0Harbour\x2f\0\0\0");
    assert!(matches!(info.header::<u8>(), Err(LoadError::Header(_))));
    assert!(matches!(info.header::<(String, u64)>(), Err(LoadError::Header(_))));
    assert!(Saver::new().header(&vec![0_u8; 2 << 20]).is_err());
}

/// Damage under a matching hash is refused, or else gives a world that works like any other.
#[test]
fn damage_with_a_recomputed_hash_is_refused_or_harmless() {
    let old = std::fs::read(fixture("game-v1")).unwrap();
    for (bytes, head) in [(sample().to_bytes(), HEAD), (old, HEAD + 19)] {
        let (bytes, mut rng) = (uncompressed(&bytes, head), Rng::new(1));
        assert!(World::from_bytes(&bytes).is_ok());
        let (mut refused, mut loaded) = (0, 0);
        for _ in 0..4000 {
            let mut damaged = bytes.clone();
            for _ in 0..rng.random_range(1..=2) {
                let byte = &mut damaged[rng.random_range(head + 8..bytes.len() - 8)];
                *byte = [*byte ^ 1, 0, 1, 0xff, rng.random()][rng.random_range(0..5)];
            }
            reseal(&mut damaged, head);
            let inspected = Loader::new().inspect_bytes(&damaged);
            for (_, object) in inspected.iter().flat_map(|save| save.objects()) {
                assert!(!format!("{object:?}").is_empty());
            }
            let Ok(mut world) = World::from_bytes(&damaged) else {
                refused += 1;
                continue;
            };
            loaded += 1;
            assert!(inspected.is_ok(), "the schema refuses what the types accept");
            let _ = world.verify();
            world.collect_now();
            let mut again = World::from_bytes(&world.to_bytes()).unwrap();
            assert_eq!(again.checksum(), world.checksum());
        }
        assert!(refused > 1000 && loaded > 100, "{refused} refused, {loaded} loaded");
    }
}
