use snapshot_core::Snapshot;

#[derive(Snapshot)]
struct Huge([u8; 2 << 20]);

#[derive(Snapshot)]
#[repr(align(256))]
struct OverAligned(u8);

fn main() {}
