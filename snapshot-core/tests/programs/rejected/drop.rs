use snapshot_core::Snapshot;

#[derive(Snapshot)]
struct Door(u8);

impl Drop for Door {
    fn drop(&mut self) {}
}

fn main() {}
