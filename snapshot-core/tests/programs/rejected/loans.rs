use snapshot_core::{List, World};

fn main() {
    let mut world = World::new();
    let image = world.snapshot();
    let list = List::from_items([1_u8], &mut world);
    let elements = list.as_slice(&world);
    world.restore(&image);
    println!("{elements:?}");
}
