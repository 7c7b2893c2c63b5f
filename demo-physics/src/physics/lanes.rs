//! Four floats that are worked on together. The compiler turns these loops into SIMD where there
//! is any, and the results are the same where there is none.

use std::array;
use std::ops::{Add, Mul, Neg, Sub};

use crate::math;

pub(super) const LANES: usize = 4;

#[derive(Clone, Copy, Default)]
#[repr(align(16))]
pub(super) struct Lanes(pub [f32; LANES]);

impl Lanes {
    pub const ZERO: Self = Self::all(0.0);

    pub const fn all(value: f32) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    fn zip(self, other: Self, join: impl Fn(f32, f32) -> f32) -> Self {
        let (Self([a, b, c, d]), Self([e, f, g, h])) = (self, other);
        Self([join(a, e), join(b, f), join(c, g), join(d, h)])
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        self.zip(other, math::min)
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.zip(other, math::max)
    }

    /// `then` in the lanes that are above zero, and `otherwise` in the rest.
    #[inline(always)]
    pub fn if_positive(self, then: Self, otherwise: Self) -> Self {
        Self(array::from_fn(
            |lane| if self.0[lane] > 0.0 { then.0[lane] } else { otherwise.0[lane] },
        ))
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl $name for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, f32::$method)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul);

impl Neg for Lanes {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.zip(self, |value, _| -value)
    }
}
