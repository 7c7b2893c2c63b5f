//! Std's types as fields and keys, and serde for the inline containers.

use std::cmp::Reverse;
use std::num::{NonZero, Saturating, Wrapping};
use std::ops::Range;
use std::time::Duration;

use snapshot_core::{InlineList, InlineText, Loader, SaveInfo, Saver, Set, Snapshot, Text, World};

use crate::support::{assert_no_garbage, reloaded};

type Plain =
    (Reverse<i8>, Wrapping<u16>, Saturating<u8>, Option<NonZero<i64>>, Duration, Result<u8, char>);

#[derive(Snapshot)]
struct Standard {
    keys: Set<Plain>,
    range: Range<f32>,
    outcome: Result<Reverse<Text>, u8>,
}

#[test]
fn they_survive_a_save_and_a_copy_and_serve_as_keys() {
    let key = |it: u8| -> Plain {
        let outcome = if it.is_multiple_of(2) { Ok(it) } else { Err('x') };
        let time = Duration::new(u64::MAX, 999_999_999 - u32::from(it));
        (
            Reverse(-1),
            Wrapping(it.into()),
            Saturating(9),
            NonZero::new(-i64::from(it)),
            time,
            outcome,
        )
    };
    let (mut world, text) = (World::new(), "a text that needs a block");
    let keys = Set::from_items((0..20).map(key), &mut world);
    let outcome = Ok(Reverse(Text::new(text, &mut world)));
    let original = world.spawn(Standard { keys, range: 0.5..2.0, outcome });
    let copy = world.spawn_copy(original).unwrap();
    world.despawn(original);
    assert_no_garbage(&world);

    let world = reloaded(&world);
    assert!((0..30).all(|it| world[copy].keys.contains(&key(it), &world) == (it < 20)));
    assert_eq!(world[copy].range, 0.5..2.0);
    assert_eq!(world[copy].outcome.as_ref().unwrap().0.as_str(&world), text);
}

#[test]
fn a_saved_number_that_the_type_cannot_have_is_refused() {
    #[derive(Snapshot)]
    #[snapshot(name = "std::NonZero<Unchecked>")]
    struct Unchecked {
        value: u8,
    }
    #[derive(Snapshot)]
    struct Holder<T>(T);
    snapshot_core::register!(Holder<Unchecked>, Holder<NonZero<u16>>);

    let load = |value| {
        let mut world = World::new();
        world.spawn(Holder(Unchecked { value }));
        let name = "Holder<std::NonZero<Unchecked>>";
        let loader = Loader::new().migrate(|it| it.rename_type::<Holder<NonZero<u16>>>(name));
        loader
            .load_bytes(&world.to_bytes())
            .map(|it| it.world.as_slice::<Holder<NonZero<u16>>>()[0].0.get())
    };
    assert_eq!(load(7).unwrap(), 7);
    assert!(load(0).unwrap_err().to_string().contains("outside the range of its type"));
}

#[test]
fn inline_containers_have_the_serde_form_of_a_vector_and_a_string() {
    type Inline = (InlineList<u16, 3>, InlineText<4>);
    fn info(header: &impl serde::Serialize) -> SaveInfo {
        SaveInfo::from_bytes(&Saver::new().header(header).unwrap().to_bytes(&World::new())).unwrap()
    }
    let inline: Inline = (InlineList::from_iter([1, 2, 3]), InlineText::new("éé"));
    assert_eq!(info(&inline), info(&(vec![1_u16, 2, 3], "éé")));
    assert_eq!(info(&inline).header::<Inline>().unwrap(), inline);
    let error =
        |list: &[u16], text: &str| info(&(list, text)).header::<Inline>().unwrap_err().to_string();
    assert!(error(&[0; 4], "").contains("at most 3 items"));
    assert!(error(&[], "ééa").contains("at most 4 bytes"));
}
