//! `Snapshot` for the small types of std that games keep in fields.
//!
//! Their names start with `std::`, so that a game's own `Range` or `Duration` keeps its name.
#![allow(unsafe_code)]

use std::cmp::Reverse;
use std::num::{NonZero, Saturating, Wrapping};
use std::ops::Range;
use std::time::Duration;

use super::{
    Description, Field, Id, Invalid, Link, Packer, Shape, Snapshot, Unpacker, Variant, enum_width,
    generic_name,
};

/// A struct whose fields are public and of type `T`.
macro_rules! open_structs {
    ($($ty:ident { $($field:tt),+ })*) => {$(
        // SAFETY: it holds nothing but `Snapshot` values, and has no `Drop`.
        unsafe impl<T: Snapshot> Snapshot for $ty<T> {
            const WIDTH: usize = [$(stringify!($field)),+].len() * T::WIDTH;

            fn type_name() -> String {
                generic_name(concat!("std::", stringify!($ty)), &[T::type_name()])
            }

            fn describe() -> Description {
                Description::new(Shape::Struct(vec![$(Field::of::<T>(stringify!($field), &[])),+]))
            }

            #[inline]
            fn pack(&self, out: &mut [u8]) {
                let mut out = Packer::new(&mut out[..Self::WIDTH]);
                $(out.put(&self.$field);)+
            }

            #[inline]
            fn unpack(bytes: &[u8]) -> Result<Self, Invalid> {
                let mut bytes = Unpacker::new(&bytes[..Self::WIDTH]);
                Ok(Self { $($field: bytes.take()?),+ })
            }

            #[inline]
            fn links(&self, visit: &mut dyn FnMut(Link)) {
                $(self.$field.links(visit);)+
            }

            fn relink(&mut self, visit: &mut dyn FnMut(Link) -> Id) {
                $(self.$field.relink(visit);)+
            }
        }
    )*};
}

open_structs! {
    Reverse { 0 }
    Wrapping { 0 }
    Saturating { 0 }
    Range { start, end }
}

/// A type that is described as a struct of numbers, not all of whose values it can have.
macro_rules! checked_numbers {
    (
        $ty:ty, named $name:expr,
        |$value:ident| { $($field:ident: $number:ty = $read:expr),+ } => $build:expr
    ) => {
        // SAFETY: it is `Copy` and holds only numbers. `unpack` builds it through safe code.
        unsafe impl Snapshot for $ty {
            const WIDTH: usize = 0 $(+ <$number>::WIDTH)+;

            fn type_name() -> String {
                $name.to_owned()
            }

            fn describe() -> Description {
                let fields = vec![$(Field::of::<$number>(stringify!($field), &[])),+];
                Description::new(Shape::Struct(fields))
            }

            #[inline]
            fn pack(&self, out: &mut [u8]) {
                let (mut out, $value) = (Packer::new(&mut out[..Self::WIDTH]), self);
                $(out.put::<$number>(&$read);)+
            }

            #[inline]
            fn unpack(bytes: &[u8]) -> Result<Self, Invalid> {
                let mut bytes = Unpacker::new(&bytes[..Self::WIDTH]);
                $(let $field = bytes.take::<$number>()?;)+
                $build.ok_or(Invalid::Number)
            }
        }
    };
}

checked_numbers! {
    Duration, named "std::Duration",
    |time| { secs: u64 = time.as_secs(), nanos: u32 = time.subsec_nanos() }
        => (nanos < 1_000_000_000).then(|| Duration::new(secs, nanos))
}

macro_rules! non_zero {
    ($($ty:ident),*) => {$(
        checked_numbers! {
            NonZero<$ty>, named concat!("std::NonZero<", stringify!($ty), ">"),
            |number| { value: $ty = number.get() } => Self::new(value)
        }
    )*};
}

non_zero!(u8, u16, u32, u64, u128, i8, i16, i32, i64, i128);

// SAFETY: it holds nothing but a `Snapshot` value.
unsafe impl<T: Snapshot, E: Snapshot> Snapshot for Result<T, E> {
    const WIDTH: usize = enum_width(&[T::WIDTH, E::WIDTH]);

    fn type_name() -> String {
        generic_name("std::Result", &[T::type_name(), E::type_name()])
    }

    fn describe() -> Description {
        Description::new(Shape::Enum(vec![
            Variant::new("Ok", &[], vec![Field::of::<T>("0", &[])]),
            Variant::new("Err", &[], vec![Field::of::<E>("0", &[])]),
        ]))
    }

    #[inline]
    fn pack(&self, out: &mut [u8]) {
        let mut out = Packer::new(&mut out[..Self::WIDTH]);
        out.tag(self.is_err().into(), 2);
        match self {
            Ok(value) => out.put(value),
            Err(error) => out.put(error),
        }
        out.finish();
    }

    #[inline]
    fn unpack(bytes: &[u8]) -> Result<Self, Invalid> {
        let mut bytes = Unpacker::new(&bytes[..Self::WIDTH]);
        let value = match bytes.tag(2) {
            0 => Ok(bytes.take()?),
            1 => Err(bytes.take()?),
            _ => return Err(Invalid::Tag),
        };
        bytes.finish(value)
    }

    #[inline]
    fn links(&self, visit: &mut dyn FnMut(Link)) {
        match self {
            Ok(value) => value.links(visit),
            Err(error) => error.links(visit),
        }
    }

    fn relink(&mut self, visit: &mut dyn FnMut(Link) -> Id) {
        match self {
            Ok(value) => value.relink(visit),
            Err(error) => error.relink(visit),
        }
    }
}
