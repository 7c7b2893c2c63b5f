//! A replicator written for this one scene: a grid, a copy for each client of what it was sent, and
//! the changed fields as varints. It is told what changed, and it has no checksum.

use std::collections::{BTreeMap, VecDeque};
use std::hint::black_box;

use cpu_time::ThreadTime;

use crate::grid::Grid;
use crate::zone::{Cost, ROUND_TRIP, Replicator, STEP, Unit, Zone, avatar, in_steps};

type Fields = [i32; 6];
/// The units in sight, in order of number.
type State = Vec<(u32, Fields)>;

/// In place of the mask of changed fields.
const LEFT: u8 = 0x40;
const END: u8 = 0x80;

pub struct ByHand {
    zone: Zone,
    grid: Grid,
    rounded: Vec<Fields>,
    /// For each client, the state that it acknowledged and those that are on their way.
    sent: Vec<VecDeque<State>>,
    /// What the first client has made of its packets.
    received: VecDeque<BTreeMap<u32, Fields>>,
    tick: u32,
}

fn rounded(unit: &Unit) -> Fields {
    let [x, y] = unit.position.map(in_steps);
    [x, y, in_steps(unit.heading), unit.health.into(), unit.model.into(), unit.outfit as i32]
}

fn put(mut number: u32, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn take(bytes: &mut &[u8]) -> u32 {
    let len = bytes.iter().position(|byte| byte & 0x80 == 0).expect("a varint ends") + 1;
    let varint = bytes.split_off(..len).expect("it was just measured");
    varint.iter().rfold(0, |number, byte| number << 7 | u32::from(byte & 0x7f))
}

fn encode(base: &State, state: &State, out: &mut Vec<u8>) {
    let (mut base, mut last) = (base.iter().peekable(), 0);
    let mut start = |mask: u8, number: u32, out: &mut Vec<u8>| {
        out.push(mask);
        put(number - std::mem::replace(&mut last, number), out);
    };
    for (number, new) in state {
        while let Some((gone, _)) = base.next_if(|it| it.0 < *number) {
            start(LEFT, *gone, out);
        }
        let old = base.next_if(|it| it.0 == *number).map(|it| &it.1);
        if old != Some(new) {
            let changes: Fields = std::array::from_fn(|at| new[at] - old.map_or(0, |old| old[at]));
            start(changes.iter().rfold(0, |mask, it| mask << 1 | u8::from(*it != 0)), *number, out);
            for change in changes.into_iter().filter(|it| *it != 0) {
                put((change << 1 ^ change >> 31) as u32, out);
            }
        }
    }
    base.for_each(|(gone, _)| start(LEFT, *gone, out));
    out.push(END);
}

fn decode(mut state: BTreeMap<u32, Fields>, mut bytes: &[u8]) -> BTreeMap<u32, Fields> {
    let (_tick, _age, mut number) = (take(&mut bytes), take(&mut bytes), 0);
    while let Some(&mask) = bytes.split_off_first().filter(|mask| **mask != END) {
        number += take(&mut bytes);
        if mask == LEFT {
            state.remove(&number);
            continue;
        }
        let fields = state.entry(number).or_default();
        for at in (0..fields.len()).filter(|at| mask >> at & 1 == 1) {
            let change = take(&mut bytes);
            fields[at] += (change >> 1) as i32 ^ -((change & 1) as i32);
        }
    }
    state
}

impl ByHand {
    pub fn new(size: usize, viewers: usize) -> Self {
        let zone = Zone::new(size);
        let (grid, rounded) = (Grid::new(&zone), zone.units.iter().map(rounded).collect());
        let sent = vec![vec![State::new(); ROUND_TRIP + 1].into(); viewers];
        let received = vec![BTreeMap::new(); ROUND_TRIP].into();
        Self { zone, grid, rounded, sent, received, tick: 0 }
    }

    fn packet(&mut self, viewer: usize) -> Vec<u8> {
        let (sent, eyes) = (&mut self.sent[viewer], &self.zone.units[avatar(viewer)]);
        let mut state = sent.pop_front().expect("the ring is full");
        let before = sent[ROUND_TRIP - 1].iter().map(|(number, _)| *number);
        state.clear();
        state.extend(
            self.grid.visible(eyes.position, before).map(|it| (it, self.rounded[it as usize])),
        );
        let mut out = Vec::with_capacity(1200);
        put(self.tick, &mut out);
        put(ROUND_TRIP as u32, &mut out);
        encode(&sent[0], &state, &mut out);
        sent.push_back(state);
        for (position, damage) in self.zone.hits.iter().filter(|hit| eyes.is_near(hit.0)) {
            position.iter().for_each(|it| put(in_steps(*it) as u32, &mut out));
            out.push(*damage);
        }
        out
    }
}

impl Replicator for ByHand {
    fn tick(&mut self) -> Cost {
        self.zone.step();
        self.tick += 1;
        let start = ThreadTime::now();
        self.grid.update(&self.zone);
        self.zone.changed.iter().for_each(|&it| self.rounded[it] = rounded(&self.zone.units[it]));
        let first = self.packet(0);
        let others = (1..self.sent.len()).map(|viewer| black_box(self.packet(viewer)).len());
        let cost = Cost { bytes: first.len() + others.sum::<usize>(), time: start.elapsed() };

        let state = decode(self.received.pop_front().expect("the ring is full"), &first);
        self.zone.assert_seen(state.values().map(|it| [it[0], it[1]].map(|it| it as f32 * STEP)));
        self.received.push_back(state);
        cost
    }
}
