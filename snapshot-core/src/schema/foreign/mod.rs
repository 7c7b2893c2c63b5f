//! `Snapshot` for the types of maths libraries, each behind a feature.
//!
//! They pack through their public fields and constructors, so layout, alignment and the unused
//! lane of a SIMD register never reach the packed form.
#![allow(unsafe_code)]
#![allow(unused_macros, reason = "each feature uses some")]

/// Implements `Snapshot` for a `Copy` type that is described as a struct with these fields.
macro_rules! foreign {
    (
        impl[$($generics:tt)*] $ty:ty, named $name:expr, $(version $version:expr,)?
        |$value:ident| { $($field:ident: $field_ty:ty = $read:expr),+ } => $build:expr
    ) => {
        // SAFETY: the type is `Copy`, which rules out `Drop` and interior mutability, and it holds
        // only numbers or `Snapshot` values.
        unsafe impl<$($generics)*> $crate::schema::Snapshot for $ty {
            const WIDTH: usize = 0 $(+ <$field_ty as $crate::schema::Snapshot>::WIDTH)+;

            fn type_name() -> String {
                $name.into()
            }

            fn describe() -> $crate::schema::Description {
                use $crate::schema::{Description, Field, Shape};
                let fields = vec![$(Field::of::<$field_ty>(stringify!($field), &[])),+];
                Description::new(Shape::Struct(fields))$(.version($version))?
            }

            #[inline]
            fn pack(&self, out: &mut [u8]) {
                let out = &mut out[..<Self as $crate::schema::Snapshot>::WIDTH];
                let mut out = $crate::schema::Packer::new(out);
                let $value = *self;
                $(out.put::<$field_ty>(&$read);)+
            }

            #[inline]
            fn unpack(bytes: &[u8]) -> Result<Self, $crate::schema::Invalid> {
                let bytes = &bytes[..<Self as $crate::schema::Snapshot>::WIDTH];
                let mut bytes = $crate::schema::Unpacker::new(bytes);
                $(let $field = bytes.take::<$field_ty>()?;)+
                Ok($build)
            }

            #[inline]
            fn links(&self, visit: &mut dyn FnMut($crate::schema::Link)) {
                let $value = *self;
                $($crate::schema::Snapshot::links(&$read, visit);)+
            }

            fn relink(&mut self, visit: &mut dyn FnMut($crate::schema::Link) -> $crate::schema::Id) {
                let $value = *self;
                $(
                    let mut $field = $read;
                    $crate::schema::Snapshot::relink(&mut $field, visit);
                )+
                *self = $build;
            }
        }
    };
}

#[cfg(feature = "fixed")]
mod fixed;
mod glam;
#[cfg(feature = "mint")]
mod mint;
