use snapshot_core::Snapshot;

struct Door;

impl Drop for Door {
    fn drop(&mut self) {}
}

#[derive(Snapshot)]
struct House {
    door: Door,
}

fn main() {}
