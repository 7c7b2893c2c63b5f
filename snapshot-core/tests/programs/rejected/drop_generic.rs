use snapshot_core::Snapshot;

#[derive(Snapshot)]
struct Guard<T>(T);

impl<T> Drop for Guard<T> {
    fn drop(&mut self) {}
}

fn main() {}
