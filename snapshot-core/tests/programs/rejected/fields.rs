use std::cell::Cell;
use std::collections::HashMap;

use snapshot_core::Snapshot;

#[derive(Snapshot)]
struct Player {
    bag: Vec<u8>,
    name: String,
    pet: Option<Box<u8>>,
    title: &'static str,
    index: usize,
    hits: Cell<u32>,
    wounds: HashMap<u8, u8>,
    ranks: std::collections::BTreeMap<u8, u8>,
}

#[derive(Snapshot)]
struct Borrower<'a>(&'a u8);

fn main() {}
