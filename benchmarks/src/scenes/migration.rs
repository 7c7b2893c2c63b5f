//! Loading the rich state into a build whose unit has another field, and its fields reordered.

use snapshot_core::{List, Loader, Map, Snapshot, Text, World};

use crate::data::rich::{Item, Order, world};
use crate::race::Race;
use crate::report::{Report, Target};

#[derive(Snapshot)]
struct NextUnit {
    health: i32,
    skills: Map<u16, i32>,
    #[snapshot(default)]
    shield: u32,
    order: Order,
    name: Text,
    path: List<[f32; 2]>,
    position: [f32; 2],
    items: List<Item>,
}

pub(super) fn run(size: usize, report: &mut Report) {
    let save = world(size).to_bytes();
    // One program cannot have two types of one name, so the later one is named here.
    let loader = Loader::new().migrate(|migration| migration.rename_type::<NextUnit>("Unit"));
    let mut race = Race::default();
    race.add("migrating load", |clock| {
        let loaded = clock.time(|| loader.load_bytes(&save)).expect("the change needs no hook");
        assert_eq!(loaded.world.count::<NextUnit>(), size);
    });
    race.add("from_bytes", |clock| {
        clock.time(|| World::from_bytes(&save)).expect("whatever saves, loads");
    });
    let times = race.run();
    report.show("load an older save", &times);
    report.compare("migrating load", &times[0], Target::Within(5.0), &times[1]);
}
