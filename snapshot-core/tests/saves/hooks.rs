//! What migration hooks can do, and how they fail.

use snapshot_core::{List, LoadError, Loader, Map, Migration, Snapshot, Text, ValueView, World};

#[derive(Snapshot, Clone, Copy, Debug, PartialEq)]
enum Weather {
    Sun,
    Hail,
}

#[derive(Snapshot)]
struct Town {
    name: Text,
    forecast: List<Weather>,
    prices: Map<Goods, u8>,
}

#[derive(Snapshot, snapshot_core::Key)]
struct Goods(u8);

#[derive(Snapshot)]
struct Mayor(u64);

#[derive(Snapshot)]
struct Chain(List<Chain>);

fn load(hook: fn(&mut Migration<'_>)) -> Result<World, LoadError> {
    let mut world = World::new();
    let town = Town {
        name: Text::new("Little Snoring on the Marsh", &mut world),
        forecast: List::from_items([Weather::Hail, Weather::Sun], &mut world),
        prices: Map::from_items([(Goods(1), 10), (Goods(2), 20)], &mut world),
    };
    world.spawn(town);
    Ok(Loader::new().migrate(hook).load_bytes(&world.to_bytes())?.world)
}

#[test]
fn a_rule_for_a_type_reaches_inside_containers() {
    let world = load(|migration| {
        migration.value::<Weather>(|old, converter| match old.variant() {
            Some("Hail") => Ok(Weather::Sun),
            _ => converter.convert(old),
        });
    });
    let world = world.unwrap();
    assert_eq!(world.single::<Town>().unwrap().forecast.as_slice(&world), [Weather::Sun; 2]);
}

#[test]
fn a_rule_makes_containers_and_the_last_hook_spawns() {
    let world = load(|migration| {
        migration.field::<Town, Text>("name", |old, converter| {
            let mut name: Text = converter.field(old, "name")?;
            name.push_str(" (old town)", converter.heap());
            Ok(name)
        });
        migration.after(|save, world| {
            let (_, town) = save.objects().next().ok_or("no town")?;
            let Some(ValueView::List(days)) = town.field("forecast").map(|it| it.view()) else {
                return Err("no forecast".into());
            };
            world.spawn(Mayor(days.len() as u64));
            Ok(())
        });
    });
    let world = world.unwrap();
    let name = world.single::<Town>().unwrap().name.as_str(&world);
    assert_eq!(name, "Little Snoring on the Marsh (old town)");
    assert_eq!(world.single::<Mayor>().unwrap().0, 2);
    assert_eq!(world.verify(), []);
}

#[test]
fn a_wrong_hook_is_an_error_that_names_it() {
    let cause = |hook| load(hook).unwrap_err().to_string();
    let error = cause(|it| it.field::<Town, u8>("nmae", |_, _| Ok(0)));
    assert!(error.contains("Town.nmae: a hook sets this field, but there is none"), "{error}");
    let error = cause(|it| it.field::<Town, u8>("name", |_, _| Ok(0)));
    assert!(error.contains("returns `u8`, but the field is `Text`"), "{error}");
    let error = cause(|it| it.value::<Weather>(|_, _| Err("no sky".into())));
    assert!(error.contains("Weather: its hook failed: no sky"), "{error}");
    let error = cause(|it| it.value::<Goods>(|_, _| Ok(Goods(0))));
    assert!(error.contains("two keys have become equal"), "{error}");
}

#[test]
fn a_chain_of_any_length_migrates_and_compares_without_recursion() {
    let (mut world, mut chain) = (World::new(), Chain(List::new()));
    for _ in 0..100_000 {
        chain = Chain(List::from_items([chain], &mut world));
    }
    let root = world.spawn(chain);
    let loader = Loader::new().migrate(|migration| migration.drop_type("Anything"));
    let migrated = loader.load_bytes(&world.to_bytes()).unwrap().world;
    assert_eq!(snapshot_core::diff(&world, &migrated), []);
    assert!(format!("{:?}", migrated.debug(root)).contains("<too deep>"));

    let loader = Loader::new().migrate(|migration| {
        migration.value::<Chain>(|old, converter| converter.convert(old));
    });
    let error = loader.load_bytes(&world.to_bytes()).unwrap_err().to_string();
    assert!(error.contains("hooks nest more than"), "{error}");
}
