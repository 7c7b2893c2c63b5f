//! `PriorityQueue` against `BinaryHeap`.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rand::RngExt;
use snapshot_core::{PriorityQueue, Snapshot, World};

use crate::support::below;
use crate::{against_model, delta_size};

type Job = (Reverse<u16>, u8);

#[derive(Snapshot, Default)]
struct Queues([PriorityQueue<Job>; 2]);

#[test]
fn a_priority_queue_behaves_as_a_binary_heap() {
    against_model((6, 1_000), |Queues(queues), models: &mut [BinaryHeap<Job>; 2], heap, rng| {
        queues.reverse();
        models.reverse();
        let ([queue, other], [model, other_model]) = (queues, models);
        let job = (Reverse(rng.random_range(0..90)), rng.random_range(0..4));
        match below(100, rng) {
            0 => (queue.append(other, heap), model.append(other_model)).0,
            1 => (queue.retain(heap, |it, _| it.1 != job.1), model.retain(|it| it.1 != job.1)).0,
            2 => {
                let jobs = (0..30).map(|it| (Reverse(it * 7 % 90), job.1));
                (queue.extend(jobs.clone(), heap), model.extend(jobs)).0
            }
            3 => {
                queue.retain_mut(heap, |it, _| (it.0.0 ^= 21, true).1);
                *model = model.iter().map(|it| (Reverse(it.0.0 ^ 21), it.1)).collect();
            }
            4 => assert_eq!(
                BinaryHeap::from(queue.drain(heap)).into_sorted_vec(),
                std::mem::take(model).into_sorted_vec()
            ),
            5..10 => {
                let expected = model.peek().is_some_and(|it| *it > job).then(|| model.pop());
                assert_eq!(queue.pop_if(heap, |it, _| *it > job), expected.flatten());
            }
            10..50 => assert_eq!(queue.pop(heap), model.pop()),
            _ => (queue.push(job, heap), model.push(job)).0,
        }
        assert_eq!((queue.peek(heap), queue.len(heap)), (model.peek(), model.len()));
    });
}

#[test]
fn a_change_to_a_large_queue_stays_small_and_its_history_is_fixed() {
    let mut world = World::new();
    let jobs = (0..50_000_u16).map(|it| (Reverse(it.wrapping_mul(40_503) / 16), it as u8 % 3));
    let queue = PriorityQueue::from_items(jobs, &mut world);
    let queues = world.spawn(Queues([queue, PriorityQueue::new()]));
    let size = delta_size(&mut world, |world| {
        world.with(queues, |it, heap| (it.0[0].pop(heap), it.0[0].push((Reverse(0), 9), heap)));
    });
    assert!(size < 300, "{size}");
    assert_eq!(world.checksum().to_string(), "cbc64eab4298b32f");
}
