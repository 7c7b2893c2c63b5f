//! What a handle can point to: a type, or every type that implements an interface.

use std::any::Any;

use super::{AnySlice, AnySliceMut, Id, Kind, Snapshot, TypeRef};

/// What a [`Handle`](crate::Handle) can point to: a [`Snapshot`] type, `dyn` an
/// [interface](macro@crate::interface), or `dyn Any`. Only the macros implement it: the
/// hidden items are not a stable interface.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an object in a world",
    note = "derive `Snapshot` on a type, or put `#[snapshot_core::interface]` on a trait"
)]
pub trait Object: 'static {
    #[doc(hidden)]
    fn object_name() -> String;

    #[doc(hidden)]
    fn concrete() -> Option<TypeRef> {
        None
    }

    #[doc(hidden)]
    fn accepts(kind: &Kind) -> bool;

    #[doc(hidden)]
    fn view(values: AnySlice<'_>, index: usize) -> Option<&Self>;

    /// Views the first value.
    #[doc(hidden)]
    fn view_mut(values: AnySliceMut<'_>) -> Option<&mut Self>;

    #[doc(hidden)]
    #[inline]
    fn find(objects: &impl Find, id: Id) -> Option<&Self> {
        Self::view(objects.any(id)?, 0)
    }

    #[doc(hidden)]
    #[inline]
    fn find_mut(objects: &mut impl Find, id: Id) -> Option<&mut Self> {
        Self::view_mut(objects.any_mut(id)?)
    }

    /// Walks the accepted pools in order of name.
    #[doc(hidden)]
    fn walk<'a>(
        pools: impl Iterator<Item = (&'a [Id], AnySlice<'a>)>,
    ) -> impl Iterator<Item = (Id, &'a Self)> {
        let mut pools: Vec<_> = pools.collect();
        pools.sort_unstable_by_key(|(_, values)| values.kind().index);
        pools.into_iter().flat_map(|(ids, values)| {
            (0..).zip(ids).filter_map(move |(index, id)| Some((*id, Self::view(values, index)?)))
        })
    }

    #[doc(hidden)]
    fn walk_mut<'a>(
        pools: impl Iterator<Item = (&'a [Id], AnySliceMut<'a>)>,
    ) -> impl Iterator<Item = (Id, &'a mut Self)> {
        let mut pools: Vec<_> = pools.collect();
        pools.sort_unstable_by_key(|(_, values)| values.kind().index);
        let objects = pools.into_iter().flat_map(|(ids, values)| ids.iter().zip(values.each()));
        objects.filter_map(|(id, value)| Some((*id, Self::view_mut(value)?)))
    }
}

/// Finds objects by ID. Knowing the type makes that much quicker.
pub trait Find {
    fn any(&self, id: Id) -> Option<AnySlice<'_>>;
    fn any_mut(&mut self, id: Id) -> Option<AnySliceMut<'_>>;
    fn typed<T: Snapshot>(&self, id: Id) -> Option<&T>;
    fn typed_mut<T: Snapshot>(&mut self, id: Id) -> Option<&mut T>;
}

#[diagnostic::do_not_recommend]
impl<T: Snapshot> Object for T {
    fn object_name() -> String {
        T::type_name()
    }

    fn concrete() -> Option<TypeRef> {
        Some(TypeRef::of::<T>())
    }

    #[inline]
    fn accepts(kind: &Kind) -> bool {
        kind.is::<T>()
    }

    #[inline]
    fn view(values: AnySlice<'_>, index: usize) -> Option<&T> {
        values.downcast()?.get(index)
    }

    #[inline]
    fn view_mut(values: AnySliceMut<'_>) -> Option<&mut T> {
        values.downcast()?.first_mut()
    }

    #[inline]
    fn find(objects: &impl Find, id: Id) -> Option<&T> {
        objects.typed(id)
    }

    #[inline]
    fn find_mut(objects: &mut impl Find, id: Id) -> Option<&mut T> {
        objects.typed_mut(id)
    }

    #[inline]
    fn walk<'a>(
        mut pools: impl Iterator<Item = (&'a [Id], AnySlice<'a>)>,
    ) -> impl Iterator<Item = (Id, &'a T)> {
        let pool = pools.next().and_then(|(ids, values)| Some((ids, values.downcast::<T>()?)));
        let (ids, values) = pool.unwrap_or_default();
        ids.iter().copied().zip(values)
    }

    #[inline]
    fn walk_mut<'a>(
        mut pools: impl Iterator<Item = (&'a [Id], AnySliceMut<'a>)>,
    ) -> impl Iterator<Item = (Id, &'a mut T)> {
        let pool = pools.next().and_then(|(ids, values)| Some((ids, values.downcast::<T>()?)));
        let (ids, values) = pool.unwrap_or_default();
        ids.iter().copied().zip(values)
    }
}

impl Object for dyn Any {
    fn object_name() -> String {
        "dyn Any".to_owned()
    }

    fn accepts(_: &Kind) -> bool {
        true
    }

    fn view(values: AnySlice<'_>, index: usize) -> Option<&Self> {
        values.at(index).first_as_any()
    }

    fn view_mut(values: AnySliceMut<'_>) -> Option<&mut Self> {
        values.first_as_any()
    }
}

/// A handle to `Self` can be [upcast](crate::Handle::upcast) to a handle to `I`. The attribute
/// `#[snapshot(implements(Trait))]` provides it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not known to implement `{I}`",
    note = "add `#[snapshot(implements(…))]` to the type"
)]
pub trait Implements<I: ?Sized>: Object {}

#[diagnostic::do_not_recommend]
impl<T: Object + ?Sized> Implements<dyn Any> for T {}

/// `dyn Trait`, for a trait marked [`#[interface]`](macro@crate::interface). Only that macro
/// implements it: the hidden items are not a stable interface.
pub trait Interface: 'static {
    #[doc(hidden)]
    const NAME: &'static str;

    #[doc(hidden)]
    type Dispatch: ?Sized;
}

/// The casts from `T` to an interface.
#[allow(missing_docs, reason = "only `#[interface]` implements it")]
pub trait ImplementedBy<T>: Interface {
    fn cast(object: &T) -> &Self;
    fn cast_mut(object: &mut T) -> &mut Self;
    fn dispatch() -> Box<Self::Dispatch>;
}

/// How one type implements one interface, in this process.
pub struct Vtable {
    pub(super) interface: &'static str,
    casts: Box<dyn Any + Send + Sync>,
}

struct Casts<I: Interface + ?Sized> {
    view: fn(AnySlice<'_>, usize) -> Option<&I>,
    view_mut: fn(AnySliceMut<'_>) -> Option<&mut I>,
    dispatch: fn() -> Box<I::Dispatch>,
}

#[allow(missing_docs, reason = "only the macros call these")]
impl Vtable {
    pub fn of<T: Snapshot, I: ImplementedBy<T> + ?Sized>() -> Self {
        let casts = Box::new(Casts::<I> {
            view: |values, index| T::view(values, index).map(I::cast),
            view_mut: |values| T::view_mut(values).map(I::cast_mut),
            dispatch: I::dispatch,
        });
        Self { interface: I::NAME, casts }
    }

    fn find<I: Interface + ?Sized>(kind: &Kind) -> Option<&Casts<I>> {
        kind.description.vtables.iter().find_map(|vtable| vtable.casts.downcast_ref())
    }

    pub fn exists<I: Interface + ?Sized>(kind: &Kind) -> bool {
        Self::find::<I>(kind).is_some()
    }

    pub fn view<I: Interface + ?Sized>(values: AnySlice<'_>, index: usize) -> Option<&I> {
        (Self::find::<I>(values.kind())?.view)(values, index)
    }

    pub fn view_mut<I: Interface + ?Sized>(values: AnySliceMut<'_>) -> Option<&mut I> {
        (Self::find::<I>(values.kind())?.view_mut)(values)
    }

    pub(crate) fn dispatch<I: Interface + ?Sized>(kind: &Kind) -> Option<Box<I::Dispatch>> {
        Some((Self::find::<I>(kind)?.dispatch)())
    }
}

/// Implements `Object` for an interface. A blanket impl would overlap the one for `Snapshot`.
#[doc(hidden)]
#[macro_export]
macro_rules! __interface_object {
    ($interface:ty) => {
        impl $crate::Object for $interface {
            fn object_name() -> ::std::string::String {
                <Self as $crate::Interface>::NAME.into()
            }

            fn accepts(kind: &$crate::__private::Kind) -> ::core::primitive::bool {
                $crate::__private::Vtable::exists::<Self>(kind)
            }

            fn view(
                values: $crate::__private::AnySlice<'_>,
                index: ::core::primitive::usize,
            ) -> ::core::option::Option<&Self> {
                $crate::__private::Vtable::view::<Self>(values, index)
            }

            fn view_mut(
                values: $crate::__private::AnySliceMut<'_>,
            ) -> ::core::option::Option<&mut Self> {
                $crate::__private::Vtable::view_mut::<Self>(values)
            }
        }

        impl $crate::Implements<$interface> for $interface {}
    };
}
