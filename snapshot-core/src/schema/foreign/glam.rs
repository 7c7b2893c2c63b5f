//! Vectors, quaternions, matrices and affine transforms. Those of `usize` and `isize` are left
//! out, because their width depends on the platform.
//!
//! A type has the same name and the same bytes in every version of glam.

macro_rules! one {
    ($ty:ident { $($field:ident: $field_ty:ty),+ } => $build:expr) => {
        foreign! {
            impl[] $ty, named concat!("glam::", stringify!($ty)), version VERSION,
            |value| { $($field: $field_ty = value.$field),+ } => $build
        }
        crate::register!($ty);
    };
}

/// Types whose fields are all alike, and are the arguments of one constructor.
macro_rules! uniform {
    ($new:ident $fields:tt: $($ty:ident of $part:ty),+) => {
        $(uniform!(@ $new $fields $ty $part);)+
    };
    (@ $new:ident ($($field:ident),+) $ty:ident $part:ty) => {
        one!($ty { $($field: $part),+ } => $ty::$new($($field),+));
    };
}

macro_rules! vectors {
    ($($part:ty: $two:ident $three:ident $four:ident),+) => {$(
        uniform!(new(x, y): $two of $part);
        uniform!(new(x, y, z): $three of $part);
        uniform!(new(x, y, z, w): $four of $part);
    )+};
}

macro_rules! affines {
    ($($ty:ident { $matrix:ident: $matrix_ty:ty, $vector:ty }),+) => {$(
        one!($ty { $matrix: $matrix_ty, translation: $vector } => $ty { $matrix, translation });
    )+};
}

/// The types that every version has.
macro_rules! version {
    ($glam:ident, $number:literal) => {
        use ::$glam::*;

        const VERSION: u16 = $number;

        vectors! {
            bool: BVec2 BVec3 BVec4,
            f32: Vec2 Vec3 Vec4,
            f64: DVec2 DVec3 DVec4,
            i16: I16Vec2 I16Vec3 I16Vec4,
            u16: U16Vec2 U16Vec3 U16Vec4,
            i32: IVec2 IVec3 IVec4,
            u32: UVec2 UVec3 UVec4,
            i64: I64Vec2 I64Vec3 I64Vec4,
            u64: U64Vec2 U64Vec3 U64Vec4
        }
        uniform!(new(x, y, z): Vec3A of f32);
        uniform!(from_xyzw(x, y, z, w): Quat of f32, DQuat of f64);
        uniform!(from_cols(x_axis, y_axis): Mat2 of Vec2, DMat2 of DVec2);
        uniform!(from_cols(x_axis, y_axis, z_axis): Mat3 of Vec3, Mat3A of Vec3A, DMat3 of DVec3);
        uniform!(from_cols(x_axis, y_axis, z_axis, w_axis): Mat4 of Vec4, DMat4 of DVec4);
        affines! {
            Affine2 { matrix2: Mat2, Vec2 },
            Affine3A { matrix3: Mat3A, Vec3A },
            DAffine2 { matrix2: DMat2, DVec2 },
            DAffine3 { matrix3: DMat3, DVec3 }
        }
    };
    ($glam:ident, $number:literal, with those that 0.27 lacks) => {
        version!($glam, $number);
        vectors!(i8: I8Vec2 I8Vec3 I8Vec4, u8: U8Vec2 U8Vec3 U8Vec4);
        affines!(Affine3 { matrix3: Mat3, Vec3 });
    };
}

#[cfg(feature = "glam027")]
mod v027 {
    version!(glam027, 27);
}

#[cfg(feature = "glam032")]
mod v032 {
    version!(glam032, 32, with those that 0.27 lacks);
}

#[cfg(feature = "glam033")]
mod v033 {
    version!(glam033, 33, with those that 0.27 lacks);
}

#[cfg(feature = "glam034")]
mod v034 {
    version!(glam034, 34, with those that 0.27 lacks);
}
