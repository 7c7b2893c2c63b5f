//! Types are known by name, and a name that would not load elsewhere fails at first use.

use snapshot_core::{Handle, List, Map, Snapshot, World, registered_types};

use crate::support::{assert_reloads, panic_of};

mod shop {
    #[derive(snapshot_core::Snapshot)]
    pub struct Twin(pub u8);
}

mod quest {
    #[derive(snapshot_core::Snapshot)]
    pub struct Twin(pub u16);

    #[derive(snapshot_core::Snapshot)]
    #[snapshot(name = "quest::Wrapper")]
    pub struct Wrapper<T>(pub T);
}

#[derive(Snapshot)]
struct HoldsATwin(List<shop::Twin>);

#[derive(Snapshot)]
enum Wrapper<T, const N: usize> {
    Full([T; N]),
}

#[derive(Snapshot)]
struct Reaches(List<Wrapper<u8, 1>>, Handle<quest::Wrapper<bool>>);

snapshot_core::register!(Wrapper<char, 2>);

#[test]
fn two_types_with_one_name_fail_at_first_use() {
    let mut world = World::new();
    let before = world.checksum();
    for message in [
        panic_of(|| world.spawn(quest::Twin(1))),
        panic_of(|| world.spawn(HoldsATwin(List::new()))),
        panic_of(|| List::from_items([shop::Twin(1)], &mut world)),
    ] {
        for part in ["shop::Twin", "quest::Twin", "#[snapshot(name = "] {
            assert!(message.contains(part), "{message}");
        }
    }
    assert_eq!(world.checksum(), before);
}

#[test]
fn an_unregistered_generic_fails_with_the_line_to_add() {
    let mut world = World::new();
    let before = world.checksum();
    let message = panic_of(|| world.spawn(Wrapper::Full([1_i64; 3])));
    assert!(message.contains("register!(Wrapper<i64, 3>)"), "{message}");
    let message = panic_of(|| Map::from_items([(1_i128, 'x')], &mut world));
    assert!(message.contains("register!(Map<i128, char>)"), "{message}");
    assert_eq!(world.checksum(), before);
}

#[test]
fn a_generic_is_known_once_it_is_held_pointed_to_or_registered() {
    let mut world = World::new();
    world.spawn(Wrapper::Full([1_u8]));
    world.spawn(Wrapper::Full(['a', 'b']));
    let renamed = world.spawn(quest::Wrapper(true));
    assert_eq!(world.type_name(renamed), Some("quest::Wrapper<bool>"));
    assert!(registered_types().any(|ty| ty.name() == "Wrapper<char, 2>"));
    assert_reloads(&mut world);
}
