//! Fixed-point numbers.
//!
//! They are named as their aliases are, such as `I16F16`. Migration matches generic types whatever
//! their arguments, so under a generic name it would keep the bits when the point moves.

use fixed::types::extra::{LeEqU8, LeEqU16, LeEqU32, LeEqU64, LeEqU128};

macro_rules! numbers {
    ($sign:literal: $($ty:ident<$fits:ident> of $bits:ty),*) => {$(
        foreign! {
            impl[Frac: $fits + Send + Sync] fixed::$ty<Frac>,
            named format!("fixed::{}{}F{}", $sign, Self::INT_NBITS, Self::FRAC_NBITS),
            |number| { bits: $bits = number.to_bits() } => Self::from_bits(bits)
        }
    )*};
}

numbers! {
    "I": FixedI8<LeEqU8> of i8, FixedI16<LeEqU16> of i16, FixedI32<LeEqU32> of i32,
    FixedI64<LeEqU64> of i64, FixedI128<LeEqU128> of i128
}
numbers! {
    "U": FixedU8<LeEqU8> of u8, FixedU16<LeEqU16> of u16, FixedU32<LeEqU32> of u32,
    FixedU64<LeEqU64> of u64, FixedU128<LeEqU128> of u128
}
