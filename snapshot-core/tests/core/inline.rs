//! The inline containers against `Vec` and `String`.

use snapshot_core::{InlineList, InlineText, Snapshot, World};

use crate::support::{assert_same, below, each_seed, panic_of, relocate, words};

#[derive(Snapshot, Default)]
struct Inlines(InlineList<Option<u16>, 9>, InlineText<40>, InlineList<u8, 256>);

#[test]
fn inline_containers_behave_as_std_up_to_their_capacity() {
    each_seed(10, |rng| {
        let (mut world, mut spare) = (World::new(), World::new());
        let holder = world.spawn(Inlines::default());
        let (mut vec, mut string) = (Vec::new(), String::new());
        for number in 0..300_u16 {
            let Inlines(list, text, long) = &mut world[holder];
            let (value, at) = ((number % 4 > 0).then_some(number), below(vec.len() + 1, rng));
            match below(14, rng) {
                0 => assert_eq!(list.pop(), vec.pop()),
                1 if at < vec.len() => assert_eq!(list.remove(at), vec.remove(at)),
                2 if at < vec.len() => assert_eq!(list.swap_remove(at), vec.swap_remove(at)),
                3 | 4 if vec.len() < 9 => (list.insert(at, value), vec.insert(at, value)).0,
                5 => (list.retain(Option::is_some), vec.retain(Option::is_some)).0,
                6 => (list.truncate(at + 3), vec.truncate(at + 3)).0,
                _ => {
                    assert_eq!(list.try_push(value).is_ok(), vec.len() < 9);
                    vec.extend((vec.len() < 9).then_some(value));
                }
            }
            match (below(8, rng), words(rng)) {
                (0, _) => (text.clear(), string.clear()).0,
                (1..4, _) => assert_eq!(text.pop(), string.pop()),
                (_, word) => {
                    let fits = string.len() + word.len() <= 40;
                    assert_eq!(text.try_push_str(&word).is_ok(), fits);
                    string.extend(fits.then_some(word));
                }
            }
            assert_eq!(long.try_push(1).is_ok(), number < 256);
            assert_eq!((&**list, list.is_full()), (&*vec, vec.len() == 9));
            assert_eq!(text.as_str(), string);
            relocate(&mut world, &mut spare, rng);
        }
    });
}

#[test]
fn what_was_removed_leaves_no_trace() {
    let [mut fresh, mut used] = [World::new(), World::new()];
    fresh.spawn(Inlines::default());
    let mut holder =
        Inlines([Some(7); 9].into_iter().collect(), InlineText::new("x"), [].into_iter().collect());
    holder.0.clear();
    holder.1.clear();
    used.spawn(holder);
    assert_same(&mut fresh, &mut used);
}

#[test]
fn passing_the_capacity_panics_or_truncates_as_asked() {
    assert!(panic_of(|| InlineText::<3>::new("four")).contains("capacity of 3"));
    assert!(panic_of(|| InlineList::<u8, 0>::new().push(1)).contains("capacity of 0"));
    assert_eq!(InlineText::<4>::truncated("a字字").as_str(), "a字");
}
