//! Sorted containers are in order after a migration has changed the order of their items.

use snapshot_core::{
    Key, List, Map, PriorityQueue, Set, Snapshot, SortedMap, SortedSet, Text, World,
};

use crate::{assert_noted, load};

#[derive(Snapshot, Key, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum OldTier {
    Low,
    High,
}

#[derive(Snapshot, Key, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[snapshot(alias = "OldTier")]
enum Tier {
    High,
    Low,
}

#[derive(Snapshot, Default)]
struct OldMarket {
    offers: SortedMap<(OldTier, u16), Text>,
    jobs: PriorityQueue<(OldTier, u16)>,
    names: Set<Text>,
    chores: List<u16>,
    prices: SortedMap<u16, u8>,
}

#[derive(Snapshot)]
struct Market {
    offers: SortedMap<(Tier, u32), Text>,
    jobs: PriorityQueue<(Tier, u32)>,
    names: SortedSet<Text>,
    chores: PriorityQueue<u16>,
    prices: Map<u16, u8>,
}

fn old_world() -> World {
    let (mut owner, mut market) = (World::new(), OldMarket::default());
    let world = &mut owner;
    for number in (0..1_000_u16).map(|it| it * 37 % 1_000) {
        let key = ([OldTier::Low, OldTier::High][usize::from(number % 2)], number);
        market.offers.set(key, Text::new(&format!("{number:20}"), world), world);
        market.jobs.push(key, world);
        market.names.insert(Text::new(&format!("{number:20}"), world), world);
        market.chores.push(number, world);
        market.prices.set(number, 1, world);
    }
    world.spawn(market);
    owner
}

#[test]
fn reordered_variants_and_other_kinds_of_container_come_out_in_order() {
    let mut loaded = load(&old_world(), |it| it.rename_type::<Market>("OldMarket")).unwrap();
    assert_noted(&loaded, "Market.names: rebuilt from Set<Text> to snapshot::SortedSet<Text>");
    let world = &mut loaded.world;
    assert_eq!(world.verify(), []);
    let mut market = world.take(world.single_handle::<Market>().unwrap()).unwrap();
    assert!(market.offers.keys(world).is_sorted() && market.offers.len(world) == 1_000);
    assert_eq!(market.offers.get(&(Tier::High, 333), world).unwrap().as_str(world).trim(), "333");
    assert!(
        market
            .names
            .iter(world)
            .map(|it| it.as_str(world).trim().parse())
            .eq((0..1_000).map(Ok::<u16, _>))
    );
    assert!(
        market.prices.keys(world).copied().eq(0..1_000) && market.prices.contains_key(&999, world)
    );
    assert!(std::iter::from_fn(|| market.chores.pop(world)).eq((0..1_000).rev()));
    let jobs = Vec::from_iter(std::iter::from_fn(|| market.jobs.pop(world)));
    assert!(jobs.iter().rev().eq(market.offers.keys(world)));
}

#[test]
fn keys_that_become_equal_are_refused() {
    let result = load(&old_world(), |migration| {
        migration.rename_type::<Market>("OldMarket");
        migration.value::<u32>(|_, _| Ok(0));
    });
    let error = result.unwrap_err().to_string();
    assert!(error.contains("Market.offers: two keys have become equal"), "{error}");
}
