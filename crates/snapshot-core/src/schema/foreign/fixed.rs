//! Fixed-point numbers. The name says where the point is, so that a save shows what its bits mean.

use fixed::types::extra::Unsigned;

macro_rules! numbers {
    ($($ty:ident $bits:ty),*) => {$(
        foreign! {
            impl[Frac: Unsigned + Send + Sync] fixed::$ty<Frac>,
            named format!("fixed::{}<U{}>", stringify!($ty), Frac::U32),
            |number| { bits: $bits = number.to_bits() } => Self::from_bits(bits)
        }
    )*};
}

numbers!(FixedI8 i8, FixedI16 i16, FixedI32 i32, FixedI64 i64, FixedI128 i128);
numbers!(FixedU8 u8, FixedU16 u16, FixedU32 u32, FixedU64 u64, FixedU128 u128);
