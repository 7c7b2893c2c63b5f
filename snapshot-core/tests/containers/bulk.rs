//! The methods of lists, deques, texts and timers that change much at once, against std's.

use std::collections::VecDeque;
use std::fmt::Write;

use snapshot_core::{Deque, InlineList, List, Snapshot, Text, Timers, World};

use crate::support::{assert_no_garbage, below, panic_of, words};
use crate::{against_model, consume, consume_all, name};

#[derive(Snapshot, Default)]
struct Pairs {
    lists: [List<Text>; 2],
    deques: [Deque<Text>; 2],
    texts: [Text; 2],
    numbers: [List<u8>; 2],
    timers: Timers<Text>,
}

#[test]
fn lists_of_texts_behave_as_vectors() {
    against_model((8, 400), |Pairs { lists, .. }, models: &mut [Vec<String>; 2], heap, rng| {
        lists.reverse();
        models.reverse();
        let ([list, other], [model, other_model], word) = (lists, models, words(rng));
        let (gap, size) = (below(model.len() + 1, rng), below(4, rng));
        let range = gap..model.len().min(gap + size);
        match below(15, rng) {
            0 => (list.append(other, heap), model.append(other_model)).0,
            1 => {
                other.clear(heap);
                (*other, *other_model) = (list.split_off(gap, heap), model.split_off(gap));
            }
            2 => {
                list.dedup_by_key(heap, |text, heap| text.len(heap) / 8);
                model.dedup_by_key(|text| text.len() / 8);
            }
            3 => {
                list.retain_mut(heap, |text, heap| text.pop(heap).is_some());
                model.retain_mut(|text| text.pop().is_some());
            }
            4 => {
                list.resize_with(gap + size, heap, |heap| Text::new(&word, heap));
                model.resize(gap + size, word);
            }
            5 => {
                let texts = [(); 2].map(|()| Text::new(&word, heap));
                let ours = consume_all(list.splice(range.clone(), texts, heap), heap);
                assert!(model.splice(range, [word.clone(), word]).eq(ours));
            }
            6 => {
                let ours = list.extract_if(heap, |text, heap| text.len(heap) % 4 == size);
                assert!(
                    model.extract_if(.., |it| it.len() % 4 == size).eq(consume_all(ours, heap))
                );
            }
            7 => {
                (list.sort_by(heap, |a, b, heap| a.as_str(heap).cmp(b.as_str(heap))), model.sort())
                    .0
            }
            8 => {
                (
                    list.sort_by_key(heap, |it, heap| it.len(heap) % 3),
                    model.sort_by_key(|it| it.len() % 3),
                )
                    .0
            }
            9 => (list.copy_from(other, heap), model.clone_from(other_model)).0,
            10 if model.len() < 99 => {
                (list.extend_from_list(other, heap), model.extend_from_slice(other_model)).0
            }
            11 if gap < model.len() => (list.discard(gap, heap), model.remove(gap)).0,
            12 => {
                let ours = list.pop_if(heap, |text, heap| text.len(heap) > 9);
                assert_eq!(ours.map(|it| consume(it, heap)), model.pop_if(|it| it.len() > 9));
            }
            13 => {
                list.for_each_mut(heap, |text, heap| text.push('!', heap));
                model.iter_mut().for_each(|text| text.push('!'));
            }
            _ => (0..6)
                .map(|_| words(rng))
                .for_each(|it| (list.push(Text::new(&it, heap), heap), model.push(it)).0),
        }
        assert!(list.iter(heap).map(|text| text.as_str(heap)).eq(model.iter()));
    });
}

#[test]
fn lists_of_numbers_copy_and_dedup_as_vectors() {
    against_model((4, 300), |Pairs { numbers, .. }, models: &mut [Vec<u8>; 2], heap, rng| {
        numbers.reverse();
        models.reverse();
        let ([list, other], [model, other_model]) = (numbers, models);
        match below(8, rng) {
            0 => (list.copy_from(other, heap), model.clone_from(other_model)).0,
            1 if model.len() < 500 => {
                (list.extend_from_list(other, heap), model.extend(&*other_model)).0
            }
            2 => (list.dedup(heap), model.dedup()).0,
            3 => (list.clear(heap), model.clear()).0,
            _ => (0..9)
                .map(|_| below(3, rng) as u8)
                .for_each(|it| (list.push(it, heap), model.push(it)).0),
        }
        assert_eq!(list.as_slice(heap), model);
    });
}

#[test]
fn deques_behave_as_vec_deques() {
    against_model(
        (8, 400),
        |Pairs { deques, .. }, models: &mut [VecDeque<String>; 2], heap, rng| {
            deques.reverse();
            models.reverse();
            let ([deque, other], [model, other_model], word) = (deques, models, words(rng));
            let (len, gap, at) =
                (model.len(), below(model.len() + 1, rng), below(model.len(), rng));
            match below(20, rng) {
                0 => (deque.append(other, heap), model.append(other_model)).0,
                1 => {
                    other.clear(heap);
                    (*other, *other_model) = (deque.split_off(gap, heap), model.split_off(gap));
                }
                2 => {
                    let range = gap.min(at)..gap.max(at);
                    assert!(
                        model.drain(range.clone()).eq(consume_all(deque.drain(range, heap), heap))
                    );
                }
                3 if gap < len => (deque.swap(gap, at, heap), model.swap(gap, at)).0,
                4 => (deque.make_contiguous(heap).rotate_left(gap), model.rotate_left(gap)).0,
                5 if len > 0 => {
                    let text = std::mem::take(deque.iter_mut(heap).nth(at).unwrap());
                    assert_eq!(consume(text, heap), std::mem::take(&mut model[at]));
                }
                6 => {
                    deque.retain_mut(heap, |text, heap| text.pop(heap).is_some());
                    model.retain_mut(|text| text.pop().is_some());
                }
                7 => {
                    let mut marks = ['a', 'b', 'c'].into_iter().cycle();
                    model.iter_mut().zip(marks.clone()).for_each(|(text, mark)| text.push(mark));
                    deque.for_each_mut(heap, |text, heap| text.push(marks.next().unwrap(), heap));
                }
                8 => assert_eq!(deque.discard(gap, heap), model.remove(gap).is_some()),
                9 => {
                    let ours = deque.pop_front_if(heap, |text, heap| text.len(heap) > 9);
                    assert_eq!(
                        ours.map(|it| consume(it, heap)),
                        model.pop_front_if(|it| it.len() > 9)
                    );
                    let ours = deque.pop_back_if(heap, |text, heap| text.len(heap) > 9);
                    assert_eq!(
                        ours.map(|it| consume(it, heap)),
                        model.pop_back_if(|it| it.len() > 9)
                    );
                }
                10..14 => {
                    (deque.push_front(Text::new(&word, heap), heap), model.push_front(word)).0
                }
                _ => (deque.insert(gap, Text::new(&word, heap), heap), model.insert(gap, word)).0,
            }
            assert!(deque.iter(heap).map(|text| text.as_str(heap)).eq(model.iter()));
        },
    );
    let (world, mut deque) = (&mut World::new(), Deque::new());
    deque.push_front(1_u8, world);
    deque.push_back(2, world);
    assert_eq!([1, 2, 3].map(|it| deque.contains(&it, world)), [true, true, false]);
}

#[test]
fn texts_behave_as_strings() {
    against_model((4, 300), |Pairs { texts, .. }, models: &mut [String; 2], heap, rng| {
        texts.reverse();
        models.reverse();
        let ([text, other], [model, other_model], word) = (texts, models, words(rng));
        match below(6, rng) {
            0 => (text.copy_from(other, heap), model.clone_from(other_model)).0,
            1 if model.len() < 99 => (text.push_text(other, heap), model.push_str(other_model)).0,
            2 => assert_eq!(
                write!(text.writer(heap), "{word:>5}{}", 7),
                write!(model, "{word:>5}{}", 7)
            ),
            3 => {
                (
                    text.with_string(heap, |it, _| it.insert_str(0, &word)),
                    model.insert_str(0, &word),
                )
                    .0
            }
            _ => (text.set(&word, heap), *model = word).0,
        }
        assert_eq!(text.as_str(heap), model);
    });
}

#[test]
fn timers_are_listed_in_order_and_cancelled_in_bulk() {
    let mut world = World::new();
    let pairs = world.spawn(Pairs::default());
    world.with(pairs, |Pairs { timers, .. }, heap| {
        let mut model = Vec::from_iter((0..200).map(|number| {
            let due = number as u64 * 37 % 50;
            (timers.schedule(due, Text::new(&name(number), heap), heap), due, name(number))
        }));
        timers.retain(heap, |due, event, heap| due > 3 && !event.as_str(heap).ends_with('1'));
        model.retain(|(_, due, event)| *due > 3 && !event.ends_with('1'));
        model.sort_by_key(|it| it.1);
        assert!(
            timers
                .iter(heap)
                .map(|it| (it.0, it.1, it.2.as_str(heap).to_owned()))
                .eq(model.clone())
        );
        assert_eq!(timers.next_due(heap), Some(4));
        for (_, due, event) in model.into_iter().take(100) {
            assert_eq!(timers.pop_due(due, heap).map(|it| consume(it, heap)), Some(event));
        }
        timers.clear(heap);
        assert_eq!((timers.len(heap), timers.next_due(heap)), (0, None));
    });
    assert_no_garbage(&world);
}

#[test]
fn a_bulk_change_that_would_pass_the_size_limit_changes_nothing() {
    let world = &mut World::new();
    let [mut short, mut long] = [2, 50].map(|len| List::from_items(0..len as u8, world));
    world.set_size_limit(world.packed_size() + 5);
    let before = world.checksum();
    panic_of(|| short.copy_from(&long, world));
    panic_of(|| short.extend_from_list(&long, world));
    panic_of(|| short.resize_with(usize::MAX, world, |_| 0));
    panic_of(|| short.splice(0..1, 0..50, world));
    panic_of(|| long.split_off(1, world));
    panic_of(|| long.sort_by(world, |_, _, _| panic!("no order")));
    assert_eq!(world.checksum(), before);
    short.append(&mut long, world);
    assert_eq!(short.len(world), 52);
}

#[test]
fn an_inline_list_drains_and_retains() {
    let mut list = InlineList::<u8, 8>::from_iter(0..8);
    assert_eq!(*list.drain(2..5), [2, 3, 4]);
    list.retain_mut(|number| (*number += 1, *number % 2 == 0).1);
    assert_eq!(*list, [2, 6, 8]);
}
