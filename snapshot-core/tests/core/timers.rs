//! `Timers` against a sorted map.

use std::collections::BTreeMap;

use snapshot_core::{Snapshot, Timers, World};

use crate::support::{assert_no_garbage, below, each_seed, relocate};

#[derive(Snapshot, Default)]
struct Clock(Timers<u32>);

#[test]
fn events_come_by_time_and_then_in_order_of_scheduling() {
    each_seed(8, |rng| {
        let (mut world, mut spare) = (World::new(), World::new());
        let clock = world.spawn(Clock::default());
        let (mut model, mut issued, mut now) = (BTreeMap::<(u64, u32), u32>::new(), Vec::new(), 0);
        for event in 0..800 {
            let (objects, heap) = world.split();
            let timers = &mut objects[clock].0;
            match below(10, rng) {
                0 => {
                    now += below(4, rng) as u64;
                    while let Some(first) = model.first_entry().filter(|it| it.key().0 <= now) {
                        assert_eq!(timers.pop_due(now, heap), Some(first.remove()));
                    }
                    assert_eq!(timers.pop_due(now, heap), None);
                }
                1..5 if !issued.is_empty() => {
                    let (timer, key) = issued[issued.len() - 1 - below(issued.len().min(40), rng)];
                    assert_eq!(timers.get(timer, heap), model.get(&key).map(|it| (key.0, it)));
                    assert_eq!(timers.cancel(timer, heap), model.remove(&key));
                }
                _ => {
                    let due = now + below(30, rng) as u64;
                    issued.push((timers.schedule(due, event, heap), (due, event)));
                    model.insert((due, event), event);
                }
            }
            assert_eq!(timers.len(heap), model.len());
            assert_eq!(timers.next_due(heap), model.keys().next().map(|key| key.0));
            relocate(&mut world, &mut spare, rng);
        }
        assert_no_garbage(&world);
    });
}

#[test]
fn cancelled_timers_do_not_pile_up_behind_a_pending_one() {
    let (mut world, mut timers) = (World::new(), Timers::new());
    timers.schedule(1, 0_u32, &mut world);
    for due in 2..5_000 {
        let timer = timers.schedule(due, 0, &mut world);
        _ = timers.cancel(timer, &mut world);
    }
    assert!(world.packed_size() < 200);
}
