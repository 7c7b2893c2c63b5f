//! Handles, pools and interfaces.

use std::any::Any;

use snapshot_core::{Handle, Owned, Snapshot, World, interface};

use crate::support::{below, each_seed, panic_of, reloaded, relocate};

#[interface]
trait Animal {
    fn legs(&self) -> u32;
    fn grow(&mut self);
    fn herd_legs(me: Handle<Self>, world: &World) -> u32 {
        let _ = me;
        world.iter::<dyn Animal>().map(|(_, animal)| animal.legs()).sum()
    }
    fn leave(me: Handle<Self>, world: &mut World) {
        world.despawn(me);
    }
}

#[interface]
trait Noisy {
    fn noise(&self) -> &'static str;
}

#[derive(Snapshot, Debug, PartialEq)]
#[snapshot(implements(Animal, Noisy))]
struct Zebra(u32);

#[derive(Snapshot, Debug, PartialEq)]
#[snapshot(implements(Animal))]
struct Ant(u32);

#[derive(Snapshot, Debug, PartialEq)]
struct Stone(u32);

#[derive(Snapshot)]
struct Cage(Owned<dyn Animal>);

macro_rules! animals {
    ($($ty:ty),*) => {$(
        impl Animal for $ty {
            fn legs(&self) -> u32 {
                self.0
            }

            fn grow(&mut self) {
                self.0 += 1;
            }
        }
    )*};
}

animals!(Zebra, Ant);

impl Noisy for Zebra {
    fn noise(&self) -> &'static str {
        "bray"
    }
}

#[test]
fn a_pool_behaves_as_a_vec_with_swap_remove() {
    each_seed(5, |rng| {
        let (mut world, mut spare) = (World::new(), World::new());
        let (mut model, mut gone) = (Vec::<(Handle<Stone>, u32)>::new(), Vec::new());
        for value in 0..600 {
            let at = below(model.len(), rng);
            match below(6, rng) {
                0 | 1 if !model.is_empty() => {
                    let (handle, value) = model.swap_remove(at);
                    assert_eq!(world.take(handle), Some(Stone(value)));
                    gone.push(handle);
                }
                2 if !model.is_empty() => (world[model[at].0].0, model[at].1) = (value, value),
                _ => model.push((world.spawn(Stone(value)), value)),
            }
            assert!(world.iter::<Stone>().map(|(id, it)| (id, it.0)).eq(model.iter().copied()));
            assert!(model.iter().all(|&(handle, value)| world[handle] == Stone(value)));
            assert!(gone.iter().all(|&it| world.get_mut(it).is_none() && !world.despawn(it)));
            relocate(&mut world, &mut spare, rng);
        }
    });
}

#[test]
fn a_handle_of_the_wrong_type_or_from_nowhere_finds_nothing() {
    let mut world = World::new();
    let (ant, stone) = (world.spawn(Ant(6)), world.spawn(Stone(1)));
    let freed = world.spawn(Stone(2));
    world.despawn(freed);
    let next_use = freed.to_bits() + (1 << 32);
    let wide_generation = stone.to_bits() + (1 << 56);
    for bits in [ant.to_bits(), next_use, wide_generation, 1 << 32 | 77, u64::MAX] {
        let forged = Handle::<Stone>::from_bits(bits).unwrap();
        assert!(world.get(forged).is_none() && world.get_mut(forged).is_none());
        assert!(world.pair_mut(forged, stone).is_none() && !world.despawn(forged));
        assert!(world.pools::<(Stone,)>().0.get_mut(forged).is_none());
    }
    assert!(!world.contains(Handle::<dyn Animal>::from_bits(stone.to_bits()).unwrap()));
    assert_eq!(Handle::<Stone>::from_bits(5), None);
    assert!(panic_of(|| world[freed].0).contains("there is no Stone 2v1"));
    assert_eq!((size_of::<Handle<Ant>>(), size_of::<Option<Handle<dyn Animal>>>()), (8, 8));
}

#[test]
fn an_interface_is_walked_by_name_and_survives_a_load() {
    let mut world = World::new();
    let zebra = world.spawn(Zebra(4));
    world.spawn(Stone(0));
    let ants = [world.spawn(Ant(6)), world.spawn(Ant(5))];
    let mut world = reloaded(&world);
    world.iter_mut::<dyn Animal>().for_each(|(_, animal)| animal.grow());
    assert_eq!(world.handles::<dyn Animal>(), [ants[0].upcast(), ants[1].upcast(), zebra.upcast()]);
    assert!(world.iter::<dyn Animal>().map(|(_, animal)| animal.legs()).eq([7, 6, 5]));
    assert_eq!((world.count::<dyn Animal>(), world.count::<dyn Any>()), (3, 4));
}

#[test]
fn a_method_that_takes_me_sees_its_own_object_and_may_despawn_it() {
    let mut world = World::new();
    let ant = world.spawn(Ant(6));
    let zebra: Handle<dyn Animal> = world.spawn(Zebra(4)).upcast();
    assert_eq!(zebra.herd_legs(&world), Some(10));
    zebra.leave(&mut world);
    assert_eq!((zebra.herd_legs(&world), ant.herd_legs(&world)), (None, Some(6)));
}

#[test]
fn downcasts_check_the_type() {
    let mut world = World::new();
    let (zebra, ant) = (world.spawn(Zebra(4)), world.spawn(Ant(6)));
    let animal: Handle<dyn Animal> = zebra.upcast();
    assert_eq!((world.downcast(animal), world.downcast::<Ant>(animal)), (Some(zebra), None));
    assert_eq!(world[world.downcast::<dyn Noisy>(animal).unwrap()].noise(), "bray");
    assert_eq!(world.downcast::<dyn Noisy>(ant), None);
    world[ant.upcast::<dyn Any>()].downcast_mut::<Ant>().unwrap().0 = 8;
    assert_eq!((&world[ant], world.type_name(animal)), (&Ant(8), Some("Zebra")));
}

#[test]
fn a_singleton_is_found_only_while_it_is_alone() {
    let mut world = World::new();
    assert_eq!(world.single::<Ant>(), None);
    let ant = world.spawn(Ant(6));
    world.single_mut::<dyn Animal>().unwrap().grow();
    assert_eq!((world.single_handle(), world.single()), (Some(ant), Some(&Ant(7))));
    world.spawn(Ant(1));
    assert_eq!(world.single::<Ant>(), None);
}

#[test]
fn two_loans_never_name_one_object() {
    let mut world = World::new();
    let (a, b, zebra) = (world.spawn(Ant(1)), world.spawn(Ant(2)), world.spawn(Zebra(3)));
    assert!(world.pair_mut(a, a).is_none());
    assert!(world.pair_mut(a, a.upcast::<dyn Animal>()).is_none());
    assert_eq!(world.pair_mut(b, a), Some((&mut Ant(2), &mut Ant(1))));
    assert_eq!(world.pair_mut(zebra, b), Some((&mut Zebra(3), &mut Ant(2))));
    assert!(world.pools::<(Ant,)>().0.pair_mut(b, b).is_none());
    assert!(panic_of(|| _ = world.pools::<(Ant, Zebra, Ant)>()).contains("only once"));
}

#[test]
fn every_kind_of_loan_is_rolled_back() {
    let mut world = World::new();
    let ants: Vec<_> = (0..5_000).map(|legs| world.spawn(Ant(legs))).collect();
    let (a, b, zebra) = (ants[40], ants[4_000], world.spawn(Zebra(4)));
    let loans: [&dyn Fn(&mut World); 13] = [
        &|world| world[a].grow(),
        &|world| world[a.upcast::<dyn Animal>()].grow(),
        &|world| world.pair_mut(a, b).unwrap().0.grow(),
        &|world| world.pair_mut(a, b).unwrap().1.grow(),
        &|world| world.pair_mut(a, zebra).unwrap().1.grow(),
        &|world| world.iter_mut::<Ant>().last().unwrap().1.grow(),
        &|world| world.iter_mut::<dyn Animal>().last().unwrap().1.grow(),
        &|world| world.as_mut_slice::<Ant>()[3_000].grow(),
        &|world| world.range_mut::<Ant>(31..=2_048).last_mut().unwrap().grow(),
        &|world| world.pools::<(Stone, Ant)>().1[b].grow(),
        &|world| world.pools::<(Zebra, Ant)>().1.pair_mut(a, b).unwrap().1.grow(),
        &|world| world.pools::<(Zebra, Ant)>().0.as_mut_slice()[0].grow(),
        &|world| world.pools::<(Ant,)>().0.iter_mut().last().unwrap().1.grow(),
    ];
    let (image, checksum) = (world.snapshot(), world.checksum());
    for (number, loan) in loans.iter().enumerate() {
        loan(&mut world);
        assert_ne!(world.checksum(), checksum, "loan {number}");
        world.restore(&image);
        assert!(world.to_bytes() == image.to_bytes(), "loan {number}");
    }
}

#[test]
fn an_owned_interface_ends_with_its_owner() {
    let mut world = World::new();
    let [first, second] = [1, 2].map(|legs| {
        let ant = Owned::new(Ant(legs), &mut world).upcast();
        world.spawn(Cage(ant))
    });
    let mut world = reloaded(&world);
    world.despawn(first);
    assert_eq!(world.as_slice::<Ant>(), [Ant(2)]);

    world[second].0 = Owned::new(Zebra(4), &mut world).upcast();
    assert_eq!(world.count::<dyn Animal>(), 2);
    world.collect_now();
    assert_eq!(world.handles::<dyn Animal>(), [world[second].0.handle()]);
}

#[test]
fn a_generation_beyond_the_limit_does_not_wrap_around() {
    let mut world = World::new();
    let real = world.spawn(7_u32);
    let forged = Handle::<u32>::from_bits(real.to_bits() + (1 << 56)).unwrap();
    assert!(world.get(forged).is_none() && world.get_mut(forged).is_none());
    assert_eq!(world.pools::<(u32,)>().0.position(forged), None);
}
