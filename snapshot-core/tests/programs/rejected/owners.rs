use snapshot_core::{Key, Snapshot};

#[derive(Snapshot)]
struct Shared {
    #[snapshot(owner)]
    first: u8,
    #[snapshot(owner)]
    second: u8,
}

#[derive(Snapshot)]
struct Undecided(#[snapshot(owner_only, server_only)] u8);

#[derive(Snapshot)]
struct Named(#[snapshot(owner = "id")] u8);

#[derive(Snapshot, Key)]
struct Secret(#[snapshot(owner_only)] u8);

fn main() {}
