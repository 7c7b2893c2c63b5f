//! A schema: types that refer to each other by index, as a save carries them.

use std::ops::Index;

use super::{Field, Number, Shape, Target, TextForm, tag_width};
use crate::limits::{MAX_EMPTY_PARTS, MAX_NAME_BYTES, MAX_TYPE_DEPTH, MAX_VALUE_SIZE};

/// A type's place in a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TypeIndex(pub(crate) u32);

impl TypeIndex {
    pub(crate) fn get(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug)]
pub(crate) struct TypeDef {
    pub(crate) name: String,
    pub(crate) aliases: Vec<String>,
    pub(crate) interfaces: Vec<String>,
    pub(crate) shape: Shape<TypeIndex>,
    /// The rest is worked out by [`Schema::new`].
    pub(crate) width: usize,
    pub(crate) has_links: bool,
    has_floats: bool,
    depth: usize,
    empty_parts: usize,
}

impl TypeDef {
    pub(crate) fn new(
        name: String,
        aliases: Vec<String>,
        interfaces: Vec<String>,
        shape: Shape<TypeIndex>,
    ) -> Self {
        let (width, has_links, has_floats, depth, empty_parts) = Default::default();
        Self { name, aliases, interfaces, shape, width, has_links, has_floats, depth, empty_parts }
    }

    /// Whether a handle to `target` finds an object of this type.
    pub(crate) fn is(&self, Target(target): &Target) -> bool {
        *target == self.name || target == "dyn Any" || self.interfaces.contains(target)
    }
}

/// Types in order of name.
#[derive(Clone, Debug)]
pub(crate) struct Schema(Vec<TypeDef>);

/// Which limit a type passes.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(crate) enum TypeFault {
    #[error("contains itself or nests more than {MAX_TYPE_DEPTH} deep")]
    Deep,
    #[error("is wider than {MAX_VALUE_SIZE} bytes")]
    Wide,
    #[error("has more than {MAX_EMPTY_PARTS} parts that hold nothing")]
    Empty,
    #[error("has a name longer than {MAX_NAME_BYTES} bytes")]
    Name,
    #[error(
        "has `quantize` on a field that holds no float itself; for the elements of a container, \
         put it on the fields of their type"
    )]
    NothingToRound,
}

impl Schema {
    /// Measures `types`, whose references must be in range, and tells `on_fault` of each that
    /// passes a limit. It may stop the work by returning an error.
    pub(crate) fn new<E>(
        types: Vec<TypeDef>,
        mut on_fault: impl FnMut(TypeIndex, &TypeDef, TypeFault) -> Result<(), E>,
    ) -> Result<Self, E> {
        let mut schema = Self(types);
        for ty in schema.indexes() {
            schema.measure(ty, 0).or_else(|fault| on_fault(ty, &schema[ty], fault))?;
        }
        Ok(schema)
    }

    fn measure(&mut self, ty: TypeIndex, level: usize) -> Result<(), TypeFault> {
        if self[ty].depth > 0 {
            return Ok(());
        }
        if level == MAX_TYPE_DEPTH {
            return Err(TypeFault::Deep);
        }
        let parts: Vec<TypeIndex> = self[ty].shape.parts().into_iter().copied().collect();
        parts.iter().try_for_each(|part| self.measure(*part, level + 1))?;

        let TypeDef { name, shape, .. } = &self[ty];
        let width = self.width_of(shape);
        let depth = 1 + parts.iter().map(|part| self[*part].depth).max().unwrap_or(0);
        let empty_parts = self.empty_parts_of(shape) + u64::from(width == 0);
        let has_links = shape.element().is_some()
            || matches!(shape, Shape::Handle(_) | Shape::Owned(_))
            || parts.iter().any(|part| self[*part].has_links);
        let has_floats = matches!(shape, Shape::Number(Number::Float(_)))
            || parts.iter().any(|part| self[*part].has_floats);
        let is_misplaced =
            |field: &Field<TypeIndex>| field.shown.step.is_some() && !self[field.ty].has_floats;

        let faults = [
            (shape.fields().into_iter().any(is_misplaced), TypeFault::NothingToRound),
            (depth > MAX_TYPE_DEPTH, TypeFault::Deep),
            (width > MAX_VALUE_SIZE as u64, TypeFault::Wide),
            (empty_parts > MAX_EMPTY_PARTS as u64, TypeFault::Empty),
            (name.len() > MAX_NAME_BYTES, TypeFault::Name),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|(passed, _)| *passed) {
            return Err(fault);
        }
        let def = &mut self.0[ty.get()];
        (def.width, def.has_links, def.has_floats) = (width as usize, has_links, has_floats);
        (def.depth, def.empty_parts) = (depth, empty_parts as usize);
        Ok(())
    }

    /// Parts with bytes are bounded by the width. Those without need a bound of their own, or a
    /// few types that each hold the next one twice would take for ever to walk.
    fn empty_parts_of(&self, shape: &Shape<TypeIndex>) -> u64 {
        let count = |ty: &TypeIndex| self[*ty].empty_parts as u64;
        match shape {
            Shape::Array(item, len) | Shape::InlineList(item, len) if self[*item].width == 0 => {
                count(item) * u64::from(*len)
            }
            Shape::Enum(variants) => {
                let each = variants.iter().map(|it| it.fields.iter().map(|f| count(&f.ty)).sum());
                each.max().unwrap_or(0)
            }
            _ => shape.parts().into_iter().map(count).sum(),
        }
    }

    fn width_of(&self, shape: &Shape<TypeIndex>) -> u64 {
        let width = |ty: &TypeIndex| self[*ty].width as u64;
        let sum = |fields: &[Field<TypeIndex>]| fields.iter().map(|f| width(&f.ty)).sum::<u64>();
        let length = |capacity: u32| tag_width((capacity as usize).saturating_add(1)) as u64;
        match shape {
            Shape::Bool | Shape::Utf8 => 1,
            Shape::Char => 4,
            Shape::Number(number) => number.width() as u64,
            Shape::Text(_) => TextForm::WIDTH as u64,
            Shape::InlineText(capacity) => length(*capacity) + u64::from(*capacity),
            Shape::Option(inner) => 1 + width(inner),
            Shape::Tuple(parts) => parts.iter().map(width).sum(),
            Shape::Array(item, len) => width(item) * u64::from(*len),
            Shape::InlineList(item, len) => length(*len) + width(item) * u64::from(*len),
            Shape::Container(sequence, _) => 8 * sequence.blocks() as u64,
            Shape::Handle(_) | Shape::Owned(_) => 8,
            Shape::Struct(fields) => sum(fields),
            Shape::Enum(variants) => {
                let widest = variants.iter().map(|variant| sum(&variant.fields)).max();
                tag_width(variants.len()) as u64 + widest.unwrap_or(0)
            }
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn indexes(&self) -> impl Iterator<Item = TypeIndex> + use<> {
        (0..self.0.len() as u32).map(TypeIndex)
    }

    pub(crate) fn find(&self, name: &str) -> Option<TypeIndex> {
        let found = self.0.binary_search_by(|def| def.name.as_str().cmp(name));
        found.ok().map(|index| TypeIndex(index as u32))
    }

    /// `roots` and every type that they need described, in order.
    pub(crate) fn closure(&self, roots: impl IntoIterator<Item = TypeIndex>) -> Vec<TypeIndex> {
        let mut found = std::collections::BTreeSet::new();
        let mut pending: Vec<TypeIndex> = roots.into_iter().collect();
        while let Some(ty) = pending.pop() {
            if found.insert(ty) {
                pending.extend(self[ty].shape.references());
            }
        }
        found.into_iter().collect()
    }

    /// A type's shape with the types in it given by name: equal in two schemas that agree on it.
    pub(crate) fn outline(&self, ty: TypeIndex) -> Shape<&str> {
        self[ty].shape.map(|part| self[*part].name.as_str())
    }
}

impl Index<TypeIndex> for Schema {
    type Output = TypeDef;

    #[inline]
    fn index(&self, ty: TypeIndex) -> &TypeDef {
        &self.0[ty.get()]
    }
}
