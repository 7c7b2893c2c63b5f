//! The types of `glam`, `mint` and `fixed` in a world, and handles in messages.

use fixed::types::{I16F16, I24F8, U64F64};
use glam::{Affine2, Affine3A, BVec2, DVec3, IVec2, Mat2, Mat3A, Mat4, Quat, Vec2, Vec3A, Vec4};
use snapshot_core::{Handle, List, Loader, Snapshot, World};

#[derive(Snapshot, Clone, Copy, Debug, PartialEq)]
struct Everything {
    wide: (Vec3A, Vec4, Quat, Mat2, Mat3A, Mat4, Affine2, Affine3A),
    plain: (Vec2, DVec3, IVec2, BVec2),
    mint: (mint::Point2<i16>, mint::Quaternion<f32>, mint::ColumnMatrix2x3<I16F16>),
    fixed: (I16F16, U64F64),
}

fn counting<const N: usize>() -> [f32; N] {
    std::array::from_fn(|index| index as f32 + 0.5)
}

fn world_of<T: Snapshot>(value: T) -> World {
    let mut world = World::new();
    world.spawn(value);
    world
}

#[test]
fn every_family_survives_a_save() {
    let value = Everything {
        wide: (
            Vec3A::from_array(counting()),
            Vec4::from_array(counting()),
            Quat::from_array(counting()),
            Mat2::from_cols_array(&counting()),
            Mat3A::from_cols_array(&counting()),
            Mat4::from_cols_array(&counting()),
            Affine2::from_cols_array(&counting()),
            Affine3A::from_cols_array(&counting()),
        ),
        plain: (Vec2::Y, DVec3::new(1.0, 2.0, 3.0), IVec2::new(-4, 5), BVec2::new(true, false)),
        mint: ([1, -2].into(), counting().into(), counting::<6>().map(I16F16::from_num).into()),
        fixed: (I16F16::from_num(-1.25), U64F64::MAX),
    };
    let loaded = World::from_bytes(&world_of(value).to_bytes()).unwrap();
    assert_eq!(loaded.single::<Everything>(), Some(&value));
}

#[test]
fn the_unused_lane_and_the_padding_are_not_packed() {
    let with_lane = |w| world_of(Vec3A::from_vec4(Vec4::new(1.0, 2.0, 3.0, w)));
    assert_eq!(with_lane(4.0).to_bytes(), with_lane(f32::NAN).to_bytes());

    let mut world = with_lane(4.0);
    let before = world.packed_size();
    world.spawn(Vec3A::ONE);
    let mut plain = world_of(glam::Vec3::ONE);
    let plain_before = plain.packed_size();
    plain.spawn(glam::Vec3::ONE);
    assert_eq!(world.packed_size() - before, plain.packed_size() - plain_before);
}

#[test]
fn values_print_by_their_fields() {
    let mut world = World::new();
    let place = world.spawn(Vec3A::new(1.0, 2.0, 3.0));
    assert!(format!("{:?}", world.debug(place)).ends_with("{ x: 1.0, y: 2.0, z: 3.0 }"));
}

#[test]
fn a_handle_inside_a_mint_type_follows_a_deep_clone() {
    #[derive(Snapshot)]
    struct Ring(List<mint::Vector2<Handle<Ring>>>);

    let mut world = World::new();
    let ring = world.spawn(Ring(List::new()));
    world[ring].0 = List::from_items([[ring, ring].into()], &mut world);
    let copy = world.spawn_copy(ring).unwrap();
    assert_eq!(world[copy].0.as_slice(&world), [[copy, copy].into()]);
}

#[derive(Snapshot)]
struct Price(I24F8);

#[test]
fn migration_does_not_keep_the_bits_when_the_point_moves() {
    let save = world_of(Price(I24F8::from_num(1.5))).to_bytes();
    let loader = Loader::new().migrate(|migration| {
        migration.value(|old, converter| {
            Ok(Price(I24F8::from_num(converter.field::<I16F16>(old, "0")?)))
        });
    });
    let error = loader.load_bytes(&save).unwrap_err().to_string();
    assert!(error.contains("was `fixed::I24F8` and is now `fixed::I16F16`"), "{error}");
}

#[test]
fn a_handle_travels_as_bits_and_through_serde() {
    let mut world = World::new();
    let handle = world.spawn(Vec2::X);
    assert_eq!(Handle::from_bits(handle.to_bits()), Some(handle));
    let json = serde_json::to_string(&handle).unwrap();
    let elsewhere = World::from_bytes(&world.to_bytes()).unwrap();
    assert_eq!(elsewhere[serde_json::from_str::<Handle<Vec2>>(&json).unwrap()], Vec2::X);
    assert!(serde_json::from_str::<Handle<Vec2>>("0").is_err());
    assert!(elsewhere.get(serde_json::from_str::<Handle<IVec2>>(&json).unwrap()).is_none());
}

/// Checks one version of glam against 0.34, which is in the same program.
macro_rules! version {
    ($glam:ident, $name:literal) => {
        mod $glam {
            use ::$glam as old;
            use snapshot_core::Blend;

            use super::*;

            #[derive(Snapshot, Clone, Copy, Debug, PartialEq)]
            #[snapshot(name = $name)]
            struct Mixed {
                old: (old::Vec3A, old::Quat, old::Mat4, old::Affine3A, Option<old::DVec3>),
                new: (Vec3A, Quat, Mat4, Affine3A, Option<DVec3>),
            }

            fn mixed() -> Mixed {
                let old = (
                    old::Vec3A::from_array(counting()),
                    old::Quat::from_array(counting()),
                    old::Mat4::from_cols_array(&counting()),
                    old::Affine3A::from_cols_array(&counting()),
                    Some(old::DVec3::Y),
                );
                let new = (
                    Vec3A::from_array(counting()),
                    Quat::from_array(counting()),
                    Mat4::from_cols_array(&counting()),
                    Affine3A::from_cols_array(&counting()),
                    Some(DVec3::Y),
                );
                Mixed { old, new }
            }

            fn described<T: Snapshot>(value: T) -> (String, Vec<u8>) {
                let mut bytes = vec![0; T::WIDTH];
                value.pack(&mut bytes);
                (T::type_name(), bytes)
            }

            #[test]
            fn has_the_same_names_and_bytes() {
                assert_eq!(described(mixed().old), described(mixed().new));
            }

            #[test]
            fn shares_a_struct_and_a_save_with_the_other() {
                let loaded = World::from_bytes(&world_of(mixed()).to_bytes()).unwrap();
                assert_eq!(loaded.single::<Mixed>(), Some(&mixed()));
            }

            #[test]
            fn a_migration_reads_the_other_as_it() {
                let loader = Loader::new().migrate(|migration| {
                    migration.value(|saved, converter| {
                        Ok(Mixed { old: converter.field(saved, "new")?, ..mixed() })
                    });
                });
                let mut saved = mixed();
                saved.new.0 = Vec3A::NEG_X;
                let loaded = loader.load_bytes(&world_of(saved).to_bytes()).unwrap().world;
                assert_eq!(loaded.single::<Mixed>().unwrap().old.0, old::Vec3A::NEG_X);
            }

            #[test]
            #[should_panic = "has `glam::Vec2` in several versions, and only one of them can be"]
            fn is_no_object_beside_a_newer_one() {
                world_of(old::Vec2::X);
            }

            #[test]
            fn blends() {
                assert_eq!(old::Vec2::ZERO.blend(old::Vec2::X, 0.25), old::Vec2::new(0.25, 0.0));
            }
        }
    };
}

version!(glam027, "Mixed027");
#[cfg(feature = "every-glam")]
version!(glam032, "Mixed032");
#[cfg(feature = "every-glam")]
version!(glam033, "Mixed033");

#[test]
fn the_version_that_a_container_holds_is_the_one_that_loads() {
    #[derive(Snapshot)]
    struct Path(List<::glam027::UVec2>, glam::UVec2);

    let mut world = World::new();
    let points = List::from_items([::glam027::UVec2::Y], &mut world);
    let path = world.spawn(Path(points, glam::UVec2::X));
    let loaded = World::from_bytes(&world.to_bytes()).unwrap();
    assert_eq!(loaded[path].0.as_slice(&loaded), [::glam027::UVec2::Y]);
    assert_eq!(loaded[path].1, glam::UVec2::X);
}

#[test]
#[should_panic = "has `glam::U16Vec2` in several versions, and only one of them can be"]
fn containers_of_two_versions_of_one_type_are_refused() {
    #[derive(Snapshot)]
    struct Paths(List<::glam027::U16Vec2>, List<glam::U16Vec2>);

    world_of(Paths(List::new(), List::new()));
}
