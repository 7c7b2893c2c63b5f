//! How handles and containers pack, and what they link to.
#![allow(unsafe_code)]

use std::any::{Any, TypeId};

use super::map::Entry;
use super::priority_queue::BinaryHeap;
use super::sorted::Tree;
use super::{
    Compare, Deque, InlineList, InlineText, Key, List, Map, Owned, PriorityQueue, Set, SortedMap,
    SortedSet, Text,
};
use crate::schema::{
    Description, Id, Invalid, Link, Object, Order, Packer, Sequence, Shape, Snapshot, Target,
    TextForm, Translate, TypeRef, Unpacker, Utf8, first, generic_name, read_inline_text, tag_width,
};
use crate::store::{Handle, Heap};

fn container<T: Snapshot>(sequence: Sequence) -> Description {
    Description::new(Shape::Container(sequence, TypeRef::of::<T>()))
}

fn pointer<T: Object + ?Sized>(shape: fn(Target) -> Shape) -> Description {
    let mut description = Description::new(shape(Target(T::object_name())));
    description.target = T::concrete();
    description
}

/// The methods of a type that packs and links as its only field does.
macro_rules! like_field {
    ($field:ty) => {
        const WIDTH: usize = <$field>::WIDTH;

        #[inline]
        fn pack(&self, out: &mut [u8]) {
            self.0.pack(out);
        }

        #[inline]
        fn unpack(bytes: &[u8]) -> Result<Self, Invalid> {
            Snapshot::unpack(bytes).map(Self)
        }

        #[inline]
        fn links(&self, visit: &mut dyn FnMut(Link)) {
            self.0.links(visit);
        }

        fn relink(&mut self, visit: &mut dyn FnMut(Link) -> Id) {
            self.0.relink(visit);
        }
    };
}

// SAFETY: it is an ID, which is checked wherever it is used.
unsafe impl<T: Object + ?Sized> Snapshot for Handle<T> {
    const WIDTH: usize = 8;

    fn type_name() -> String {
        generic_name("Handle", &[T::object_name()])
    }

    fn describe() -> Description {
        pointer::<T>(Shape::Handle)
    }

    #[inline]
    fn pack(&self, out: &mut [u8]) {
        self.to_bits().pack(out);
    }

    #[inline]
    fn unpack(bytes: &[u8]) -> Result<Self, Invalid> {
        Id::unpack(bytes).map(Self::new)
    }

    #[inline]
    fn links(&self, visit: &mut dyn FnMut(Link)) {
        visit(Link::Handle(self.id));
    }

    fn relink(&mut self, visit: &mut dyn FnMut(Link) -> Id) {
        self.id = visit(Link::Handle(self.id));
    }
}

// SAFETY: it is an ID, which is checked wherever it is used.
unsafe impl<T: Object + ?Sized> Snapshot for Owned<T> {
    const WIDTH: usize = 8;

    fn type_name() -> String {
        generic_name("Owned", &[T::object_name()])
    }

    fn describe() -> Description {
        pointer::<T>(Shape::Owned)
    }

    #[inline]
    fn pack(&self, out: &mut [u8]) {
        self.0.pack(out);
    }

    #[inline]
    fn unpack(bytes: &[u8]) -> Result<Self, Invalid> {
        Handle::unpack(bytes).map(Self)
    }

    #[inline]
    fn links(&self, visit: &mut dyn FnMut(Link)) {
        visit(Link::Owned(self.0.id, T::accepts));
    }

    fn relink(&mut self, visit: &mut dyn FnMut(Link) -> Id) {
        self.0.id = visit(Link::Owned(self.0.id, T::accepts));
    }
}

// SAFETY: it is an ID, which is checked wherever it is used.
unsafe impl<T: Snapshot> Snapshot for List<T> {
    const WIDTH: usize = 8;

    fn type_name() -> String {
        generic_name("List", &[T::type_name()])
    }

    fn describe() -> Description {
        container::<T>(Sequence::List)
    }

    #[inline]
    fn pack(&self, out: &mut [u8]) {
        self.block.map_or(0, Id::to_bits).pack(out);
    }

    #[inline]
    fn unpack(bytes: &[u8]) -> Result<Self, Invalid> {
        Id::unpack_optional(bytes).map(Self::at)
    }

    #[inline]
    fn links(&self, visit: &mut dyn FnMut(Link)) {
        if let Some(id) = self.block {
            visit(Link::Block(id, TypeId::of::<T>()));
        }
    }

    fn relink(&mut self, visit: &mut dyn FnMut(Link) -> Id) {
        let block = self.block.map(|id| visit(Link::Block(id, TypeId::of::<T>())));
        self.block = block.filter(|&id| id != Id::DANGLING);
    }
}

// SAFETY: it is two lists.
unsafe impl<T: Snapshot> Snapshot for Deque<T> {
    const WIDTH: usize = 16;

    fn type_name() -> String {
        generic_name("Deque", &[T::type_name()])
    }

    fn describe() -> Description {
        container::<T>(Sequence::Deque)
    }

    #[inline]
    fn pack(&self, out: &mut [u8]) {
        self.front.pack(out);
        self.back.pack(&mut out[8..]);
    }

    #[inline]
    fn unpack(bytes: &[u8]) -> Result<Self, Invalid> {
        Ok(Self { front: List::unpack(bytes)?, back: List::unpack(&bytes[8..])? })
    }

    #[inline]
    fn links(&self, visit: &mut dyn FnMut(Link)) {
        self.front.links(visit);
        self.back.links(visit);
    }

    fn relink(&mut self, visit: &mut dyn FnMut(Link) -> Id) {
        self.front.relink(visit);
        self.back.relink(visit);
    }
}

// SAFETY: it is a tuple of `Snapshot` values.
unsafe impl<K: Key, V: Snapshot> Snapshot for Entry<K, V> {
    like_field!((K, V));

    fn type_name() -> String {
        generic_name("snapshot::Entry", &[K::type_name(), V::type_name()])
    }

    fn describe() -> Description {
        let mut description = <(K, V)>::describe();
        description.key_hash = Some(Self::hash_at);
        description
    }
}

// SAFETY: it is a list.
unsafe impl<K: Key, V: Snapshot> Snapshot for Map<K, V> {
    like_field!(List<()>);

    fn type_name() -> String {
        generic_name("Map", &[K::type_name(), V::type_name()])
    }

    fn describe() -> Description {
        container::<Entry<K, V>>(Sequence::Map)
    }
}

// SAFETY: it is a map.
unsafe impl<K: Key> Snapshot for Set<K> {
    like_field!(List<()>);

    fn type_name() -> String {
        generic_name("Set", &[K::type_name()])
    }

    fn describe() -> Description {
        container::<Entry<K, ()>>(Sequence::Set)
    }
}

fn as_heap(heap: &mut dyn Any) -> &mut Heap {
    heap.downcast_mut().expect("the caller passes a heap")
}

/// A packed container, pointed at the copies of its blocks.
fn copy_of<T: Snapshot>(bytes: &[u8], translate: Translate<'_>) -> T {
    let mut container = T::unpack(bytes).expect("it was packed from a value");
    container.relink(translate);
    container
}

/// A container whose layout follows the order of its items. A migration may change that order, so
/// it builds the container again from a list of them. So may a copy, whose handles are new.
macro_rules! ordered {
    ([$($generics:tt)*] $ty:ident<$($argument:ident),+> like $field:ty, by $key:ty) => {
        // SAFETY: its only field is a `Snapshot` value.
        unsafe impl<$($generics)*> Snapshot for $ty<$($argument),+> {
            like_field!($field);

            fn type_name() -> String {
                generic_name(concat!("snapshot::", stringify!($ty)), &[$($argument::type_name()),+])
            }

            fn describe() -> Description {
                let mut description = <$field>::describe();
                description.order = Some(Order {
                    key: TypeRef::of::<$key>(),
                    rebuild: |list, heap, out| {
                        let built = Self::from_list(List::at(list), as_heap(heap));
                        built.map(|built| built.pack(out)).is_some()
                    },
                    sort_copy: |bytes, translate, heap| {
                        copy_of::<Self>(bytes, translate).restore_order(as_heap(heap));
                    },
                });
                description
            }
        }
    };
}

ordered!([K: Compare + Snapshot, V: Snapshot] SortedMap<K, V> like Tree<K, V>, by K);
ordered!([K: Compare + Snapshot] SortedSet<K> like SortedMap<K, ()>, by K);
ordered!([T: Ord + Snapshot] PriorityQueue<T> like BinaryHeap<T>, by T);

// SAFETY: it is an array of bytes.
unsafe impl Snapshot for Text {
    const WIDTH: usize = TextForm::WIDTH;

    fn type_name() -> String {
        "Text".to_owned()
    }

    fn describe() -> Description {
        Description::new(Shape::Text(TypeRef::of::<Utf8>()))
    }

    #[inline]
    fn pack(&self, out: &mut [u8]) {
        out[..Self::WIDTH].copy_from_slice(&self.0);
    }

    #[inline]
    fn unpack(bytes: &[u8]) -> Result<Self, Invalid> {
        let bytes = first(bytes);
        TextForm::check(&bytes).map(|()| Self(bytes))
    }

    #[inline]
    fn links(&self, visit: &mut dyn FnMut(Link)) {
        if let TextForm::Long { block, .. } = self.form() {
            visit(Link::Block(block, TypeId::of::<Utf8>()));
        }
    }

    fn relink(&mut self, visit: &mut dyn FnMut(Link) -> Id) {
        if let TextForm::Long { block, hash } = self.form() {
            // It stays long even if it now dangles, or two keys of a map could become one.
            let block = visit(Link::Block(block, TypeId::of::<Utf8>()));
            self.0 = TextForm::Long { block, hash }.to_bytes();
        }
    }
}

// SAFETY: it holds a length and `Snapshot` values.
unsafe impl<T: Snapshot, const N: usize> Snapshot for InlineList<T, N> {
    const WIDTH: usize = tag_width(N + 1) + N * T::WIDTH;

    fn type_name() -> String {
        generic_name("InlineList", &[T::type_name(), N.to_string()])
    }

    fn describe() -> Description {
        Description::new(Shape::InlineList(TypeRef::of::<T>(), N as u32))
    }

    #[inline]
    fn pack(&self, out: &mut [u8]) {
        let mut out = Packer::new(&mut out[..Self::WIDTH]);
        out.tag(self.len(), N + 1);
        self.iter().for_each(|value| out.put(value));
        out.finish();
    }

    #[inline]
    fn unpack(bytes: &[u8]) -> Result<Self, Invalid> {
        let (mut bytes, mut list) = (Unpacker::new(&bytes[..Self::WIDTH]), Self::new());
        let len = Some(bytes.tag(N + 1)).filter(|&len| len <= N).ok_or(Invalid::Length)?;
        for _ in 0..len {
            list.push(bytes.take()?);
        }
        bytes.finish(list)
    }

    #[inline]
    fn links(&self, visit: &mut dyn FnMut(Link)) {
        self.iter().for_each(|value| value.links(visit));
    }

    fn relink(&mut self, visit: &mut dyn FnMut(Link) -> Id) {
        self.iter_mut().for_each(|value| value.relink(visit));
    }
}

// SAFETY: it is an inline list of bytes.
unsafe impl<const N: usize> Snapshot for InlineText<N> {
    const WIDTH: usize = InlineList::<u8, N>::WIDTH;

    fn type_name() -> String {
        generic_name("InlineText", &[N.to_string()])
    }

    fn describe() -> Description {
        Description::new(Shape::InlineText(N as u32))
    }

    #[inline]
    fn pack(&self, out: &mut [u8]) {
        self.0.pack(out);
    }

    #[inline]
    fn unpack(bytes: &[u8]) -> Result<Self, Invalid> {
        read_inline_text(bytes, N).map(Self::new)
    }
}

crate::register!(Text);
