//! `Text` against `String`.

use snapshot_core::{Text, World};

use crate::support::{
    assert_no_garbage, assert_reloads, below, each_seed, panic_of, relocate, words,
};

#[test]
fn a_text_behaves_as_a_string() {
    each_seed(10, |rng| {
        let (mut world, mut spare, mut model) = (World::new(), World::new(), String::new());
        let handle = world.spawn(Text::default());
        for _ in 0..300 {
            let (objects, heap) = world.split();
            let (text, word) = (&mut objects[handle], words(rng));
            let end = model.floor_char_boundary(below(model.len() + 2, rng));
            match below(12, rng) {
                0 => (text.set(&word, heap), model = word).0,
                1 | 2 => (text.push_str(&word, heap), model.push_str(&word)).0,
                3 | 4 => (text.push('é', heap), model.push('é')).0,
                5 | 6 => (text.truncate(end, heap), model.truncate(end)).0,
                7 => (text.clear(heap), model.clear()).0,
                _ => assert_eq!(text.pop(heap), model.pop()),
            }
            assert_eq!(text.as_str(heap), model);
            assert_eq!((text.len(heap), text.is_empty(heap)), (model.len(), model.is_empty()));
            relocate(&mut world, &mut spare, rng);
        }
        assert_no_garbage(&world);
    });
}

#[test]
fn an_edited_text_is_the_same_key_as_a_new_one() {
    snapshot_core::register!(snapshot_core::Set<Text>);
    let world = &mut World::new();
    let mut edited = Text::new("a text of some", world);
    edited.push_str(" length, and then some", world);
    edited.push('!', world);
    edited.truncate(21, world);
    let mut set = snapshot_core::Set::from_items([edited], world);
    assert!(!set.insert(Text::new("a text of some length", world), world));
}

#[test]
fn a_short_text_takes_no_heap() {
    let mut world = World::new();
    Text::new("fifteen bytes..", &mut world);
    assert_eq!(world.packed_size(), 0);
    Text::new("sixteen bytes...", &mut world);
    assert_ne!(world.packed_size(), 0);
}

#[test]
fn a_character_is_never_split() {
    let mut world = World::new();
    let mut text = Text::new("🐺🐺🐺🐺🐺🐺", &mut world);
    panic_of(|| text.truncate(21, &mut world));
    assert_eq!(text.len(&world), 24);
    assert_reloads(&mut world);
}
