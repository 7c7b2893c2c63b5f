//! Whom an object belongs to.

use super::{Schema, Shape, Snapshot, TypeIndex};

/// What a field marked `#[snapshot(owner)]` holds: a player, or an `Option` of one.
///
/// The object belongs to that player, and so does what the object owns, unless that names another.
/// Under state sync only the owner is sent the fields marked `#[snapshot(owner_only)]`, and what
/// they own. Everybody else sees their default. With no owner they are hidden from all.
///
/// A plain number is not an owner, so a team's or a seat's cannot be taken for a player's:
///
/// ```compile_fail,E0277
/// #[derive(snapshot_core::Snapshot)]
/// struct Tank(#[snapshot(owner)] Option<u32>);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot name an owner",
    label = "marked `#[snapshot(owner)]`",
    note = "an owner is a `PlayerId` or an `Option<PlayerId>`"
)]
pub trait Owner: Snapshot {
    /// The number by which a viewer is recognised as this owner. `None` is nobody.
    fn owner_id(&self) -> Option<u64>;
}

#[diagnostic::do_not_recommend]
impl<T: Owner> Owner for Option<T> {
    fn owner_id(&self) -> Option<u64> {
        self.as_ref()?.owner_id()
    }
}

/// The types in which one value could name several owners, each with the message for its user.
pub(super) fn with_several_owners(schema: &Schema) -> Vec<(TypeIndex, String)> {
    let mut known = vec![None; schema.len()];
    let several = schema.indexes().filter(|&ty| match schema[ty].shape.element() {
        Some(&element) => owners(schema, element, &mut known) > 0,
        None => owners(schema, ty, &mut known) > 1,
    });
    let fault = |ty: TypeIndex| {
        let name = &schema[ty].name;
        let message = format!(
            "`{name}` can hold several fields marked `owner`, but an object has one owner; make \
             each value that has an owner an object, with `spawn` or `Owned`"
        );
        (ty, message)
    };
    several.map(fault).collect()
}

/// How many `owner` fields a value of `ty` can hold, counting no further than two.
fn owners(schema: &Schema, ty: TypeIndex, known: &mut [Option<u32>]) -> u32 {
    if let Some(count) = known[ty.get()] {
        return count;
    }
    let mut of = |ty: &TypeIndex| owners(schema, *ty, known);
    let mut sum = |fields: &[super::Field<TypeIndex>]| -> u32 {
        fields.iter().map(|field| u32::from(field.shown.owner.is_some()) + of(&field.ty)).sum()
    };
    let count = match &schema[ty].shape {
        Shape::Struct(fields) => sum(fields),
        Shape::Enum(variants) => variants.iter().map(|it| sum(&it.fields)).max().unwrap_or(0),
        Shape::Array(item, len) | Shape::InlineList(item, len) => of(item).saturating_mul(*len),
        shape => shape.parts().into_iter().map(of).sum(),
    };
    *known[ty.get()].insert(count.min(2))
}
