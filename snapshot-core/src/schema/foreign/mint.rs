//! Points, vectors, quaternions and matrices of any `Copy` number.

use mint::*;

use crate::schema::{Snapshot, generic_name};

macro_rules! one {
    ($ty:ident { $($field:ident: $field_ty:ty),+ }) => {
        foreign! {
            impl[T: Snapshot + Copy] $ty<T>,
            named generic_name(concat!("mint::", stringify!($ty)), &[T::type_name()]),
            |value| { $($field: $field_ty = value.$field),+ } => $ty { $($field),+ }
        }
    };
}

/// Types whose fields are all alike.
macro_rules! uniform {
    ($fields:tt of $part:ty: $($ty:ident),+) => { $(uniform!(@ $fields $part, $ty);)+ };
    (@ ($($field:ident),+) $part:ty, $ty:ident) => { one!($ty { $($field: $part),+ }); };
}

one!(Quaternion { v: Vector3<T>, s: T });
uniform!((x, y) of T: Point2, Vector2);
uniform!((x, y, z) of T: Point3, Vector3);
uniform!((x, y, z, w) of T: Vector4);
uniform!((x, y) of Vector2<T>: RowMatrix2, ColumnMatrix2);
uniform!((x, y) of Vector3<T>: RowMatrix2x3, ColumnMatrix3x2);
uniform!((x, y) of Vector4<T>: RowMatrix2x4, ColumnMatrix4x2);
uniform!((x, y, z) of Vector2<T>: RowMatrix3x2, ColumnMatrix2x3);
uniform!((x, y, z) of Vector3<T>: RowMatrix3, ColumnMatrix3);
uniform!((x, y, z) of Vector4<T>: RowMatrix3x4, ColumnMatrix4x3);
uniform!((x, y, z, w) of Vector2<T>: RowMatrix4x2, ColumnMatrix2x4);
uniform!((x, y, z, w) of Vector3<T>: RowMatrix4x3, ColumnMatrix3x4);
uniform!((x, y, z, w) of Vector4<T>: RowMatrix4, ColumnMatrix4);
