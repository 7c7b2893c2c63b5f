//! `List` and `Deque` against `Vec` and `VecDeque`. The elements own blocks, so leaks show.

use std::collections::VecDeque;

use snapshot_core::{Deque, Heap, HeapMut, List, Rng, Snapshot, Text, World};

use crate::support::{assert_no_garbage, below, each_seed, panic_of, relocate, words};

#[derive(Snapshot, Default)]
struct Sequences {
    list: List<Text>,
    deque: Deque<Text>,
    numbers: List<u16>,
}

fn read(text: Option<&Text>, heap: &Heap) -> Option<String> {
    text.map(|text| text.as_str(heap).to_owned())
}

fn consume(text: Option<Text>, heap: &mut Heap) -> Option<String> {
    let content = read(text.as_ref(), heap);
    heap.discard(text);
    content
}

fn against_model<M: Default>(change: fn(&mut Sequences, &mut M, &mut Heap, &mut Rng)) {
    each_seed(10, |rng| {
        let (mut world, mut spare, mut model) = (World::new(), World::new(), M::default());
        let holder = world.spawn(Sequences::default());
        for _ in 0..400 {
            let (objects, heap) = world.split();
            change(&mut objects[holder], &mut model, heap, rng);
            relocate(&mut world, &mut spare, rng);
        }
        assert_no_garbage(&world);
    });
}

#[test]
fn a_list_behaves_as_a_vec() {
    against_model(|Sequences { list, .. }, model: &mut Vec<String>, heap, rng| {
        let (len, word) = (model.len(), words(rng));
        let (at, other, gap) = (below(len, rng), below(len, rng), below(len + 1, rng));
        match below(24, rng) {
            0 => assert_eq!(consume(list.pop(heap), heap), model.pop()),
            1 if len > 0 => {
                assert_eq!(consume(Some(list.remove(at, heap)), heap), Some(model.remove(at)));
            }
            2 if len > 0 => {
                let removed = consume(Some(list.swap_remove(at, heap)), heap);
                assert_eq!(removed, Some(model.swap_remove(at)));
            }
            3 if len > 0 => (list.swap(at, other, heap), model.swap(at, other)).0,
            4 if len > 0 => (list.set(at, Text::new(&word, heap), heap), model[at] = word).0,
            5 | 6 => (list.insert(gap, Text::new(&word, heap), heap), model.insert(gap, word)).0,
            7 => (list.truncate(gap + other, heap), model.truncate(gap + other)).0,
            8 => {
                let range = gap..len.min(gap + 4);
                let drained = list.drain(range.clone(), heap).into_iter();
                assert!(drained.filter_map(|it| consume(Some(it), heap)).eq(model.drain(range)));
            }
            9 => {
                list.retain(heap, |text, heap| text.len(heap) % 5 != at % 9);
                model.retain(|text| text.len() % 5 != at % 9);
            }
            10 => {
                let found = list.with(gap, heap, |text, heap| text.push_str(&word, heap));
                assert_eq!(found, model.get_mut(gap).map(|text| text.push_str(&word)));
            }
            11 => (list.as_mut_slice(heap).reverse(), model.reverse()).0,
            12 => {
                let texts: Vec<Text> = (0..at % 9).map(|_| Text::new(&word, heap)).collect();
                list.extend(texts, heap);
                model.extend(vec![word; at % 9]);
            }
            13 if at == 3 => (list.clear(heap), model.clear()).0,
            _ => (list.push(Text::new(&word, heap), heap), model.push(word)).0,
        }
        assert!(list.iter(heap).map(|text| text.as_str(heap)).eq(model.iter()));
        assert_eq!((list.len(heap), list.is_empty(heap)), (model.len(), model.is_empty()));
        assert_eq!(read(list.get(gap, heap), heap).as_ref(), model.get(gap));
        assert_eq!(read(list.first(heap), heap).as_ref(), model.first());
        assert_eq!(read(list.last(heap), heap).as_ref(), model.last());
    });
}

#[test]
fn a_long_list_of_numbers_behaves_as_a_vec() {
    against_model(|Sequences { numbers, .. }, model: &mut Vec<u16>, heap, rng| {
        let (value, gap) = (below(1 << 16, rng) as u16, below(model.len() + 1, rng));
        match below(6, rng) {
            0 => {
                (numbers.resize(value as usize / 4, 7, heap), model.resize(value as usize / 4, 7)).0
            }
            1 => (numbers.extend_from_slice(&[value; 70], heap), model.extend([value; 70])).0,
            2 => (numbers.range_mut(gap.., heap).fill(value), model[gap..].fill(value)).0,
            3 => numbers.iter_mut(heap).zip(&mut *model).for_each(|(a, b)| (*a, *b) = (!*a, !*b)),
            4 => {
                let both = numbers.last_mut(heap).into_iter().chain(model.last_mut());
                both.for_each(|number| *number = value);
            }
            _ => {
                let both = numbers.get_mut(gap, heap).into_iter().chain(model.get_mut(gap));
                both.for_each(|number| *number = value);
            }
        }
        assert!(numbers.as_slice(heap) == model);
        assert_eq!(numbers.contains(&value, heap), model.contains(&value));
    });
}

#[test]
fn a_deque_behaves_as_a_vec_deque() {
    against_model(|Sequences { deque, .. }, model: &mut VecDeque<String>, heap, rng| {
        let (word, at, many) = (words(rng), below(model.len() + 1, rng), below(40, rng));
        match below(12, rng) {
            0 => (0..many).for_each(|_| {
                assert_eq!(consume(deque.pop_front(heap), heap), model.pop_front());
            }),
            1 => (0..many).for_each(|_| {
                assert_eq!(consume(deque.pop_back(heap), heap), model.pop_back());
            }),
            2 | 3 => (0..many).map(|_| words(rng)).for_each(|word| {
                (deque.push_front(Text::new(&word, heap), heap), model.push_front(word)).0
            }),
            4 | 5 => (0..many).map(|_| words(rng)).for_each(|word| {
                (deque.push_back(Text::new(&word, heap), heap), model.push_back(word)).0
            }),
            6 => assert_eq!(consume(deque.remove(at, heap), heap), model.remove(at)),
            7 => (deque.truncate(at, heap), model.truncate(at)).0,
            8 => {
                let mut order = Vec::new();
                deque.retain(heap, |text, heap| {
                    order.extend(read(Some(text), heap));
                    text.len(heap) % 4 != 0
                });
                assert_eq!(*model, order);
                model.retain(|text| text.len() % 4 != 0);
            }
            9 => {
                let found = deque.with(at, heap, |text, heap| text.set(&word, heap));
                assert_eq!(found, model.get_mut(at).map(|text| *text = word));
            }
            10 if many == 0 => (deque.clear(heap), model.clear()).0,
            _ => {
                let ours = [
                    deque.front_mut(heap).map(std::mem::take),
                    deque.back_mut(heap).map(std::mem::take),
                    deque.get_mut(at, heap).map(std::mem::take),
                ];
                let theirs = [0, model.len().wrapping_sub(1), at];
                let theirs = theirs.map(|index| model.get_mut(index).map(std::mem::take));
                assert_eq!(ours.map(|text| consume(text, heap)), theirs);
            }
        }
        assert!(deque.iter(heap).map(|text| text.as_str(heap)).eq(model.iter()));
        assert_eq!((deque.len(heap), deque.is_empty(heap)), (model.len(), model.is_empty()));
        assert_eq!(read(deque.get(at, heap), heap).as_ref(), model.get(at));
        assert_eq!(read(deque.front(heap), heap).as_ref(), model.front());
        assert_eq!(read(deque.back(heap), heap).as_ref(), model.back());
    });
}

#[test]
fn an_index_out_of_bounds_panics_and_changes_nothing() {
    let world = &mut World::new();
    let mut list = List::from_items([1_u8, 2], world);
    let before = world.checksum();
    panic_of(|| list.insert(3, 0, world));
    panic_of(|| list.remove(2, world));
    panic_of(|| list.swap_remove(2, world));
    panic_of(|| list.swap(0, 2, world));
    panic_of(|| list.set(2, 0, world));
    panic_of(|| list.drain(1..3, world));
    panic_of(|| list.range_mut(..=usize::MAX, world).len());
    assert_eq!(list.get_mut(usize::MAX, world), None);
    assert_eq!(world.checksum(), before);
}
