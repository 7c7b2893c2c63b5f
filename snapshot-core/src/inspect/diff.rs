//! Names the objects and fields in which two worlds differ.

use std::any::Any;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::ControlFlow;

use twox_hash::XxHash3_64;

use super::compare::{Comparison, DifferenceKind, Report};
use super::path::Path;
use super::{Place, Source, Value};
use crate::packed::{Packed, Part};
use crate::store::{Excerpt, Handle};
use crate::world::World;

/// One way in which two worlds differ. It prints as `Body 17v2 .velocity.x: 1.5 → 1.25`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// Where.
    pub place: Place,
    /// How.
    pub kind: DifferenceKind,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.place)?;
        match &self.kind {
            DifferenceKind::Spawned => f.write_str("spawned"),
            DifferenceKind::Despawned => f.write_str("despawned"),
            DifferenceKind::Changed(before, after) => write!(f, "{before} → {after}"),
            DifferenceKind::Added(value) => write!(f, "added {value}"),
            DifferenceKind::Removed(value) => write!(f, "removed {value}"),
            DifferenceKind::Reordered => f.write_str("in another order"),
            DifferenceKind::Unseen => f.write_str("different, although every object is the same"),
        }
    }
}

/// How `after` differs from `before`, in order of handle. It is empty only if they are equal.
#[must_use]
pub fn diff(before: &World, after: &World) -> Vec<Difference> {
    let mut found = Vec::new();
    diff_with(before, after, |difference| {
        found.push(difference);
        ControlFlow::Continue(())
    });
    found
}

/// As [`diff`], but one difference at a time, until `report` has seen enough.
pub fn diff_with(
    before: &World,
    after: &World,
    mut report: impl FnMut(Difference) -> ControlFlow<()>,
) {
    differences(&Packed::of(before), &Packed::of(after), &mut report);
}

/// How one object and its containers differ from another, which the differences are named after.
/// Either may be missing. What they hold through an `Owned` is not compared.
pub fn diff_objects(
    (before, old): (&World, Handle<dyn Any>),
    (after, new): (&World, Handle<dyn Any>),
) -> Vec<Difference> {
    let excerpt = |world: &World, id| Excerpt::of_object(id, &world.objects, &world.heap);
    let (a, b, mut found) = (excerpt(before, old.id), excerpt(after, new.id), Vec::new());
    let report = &mut |place, kind| found.push(Difference { place, kind });
    let [a, b] = [(&a, old.id), (&b, new.id)].map(|(excerpt, id)| {
        let excerpt = excerpt.as_ref()?;
        Some(Value::of_object(excerpt, excerpt.object(id)?))
    });
    let whole = |value: Value<'_>, id| Place::in_object(value.type_name(), id, &Path::Start(""));
    match (a, b) {
        (Some(a), Some(b)) => Comparison::new(true, report).objects(new.id, a, b),
        (Some(a), None) => report(whole(a, old.id), DifferenceKind::Despawned),
        (None, Some(b)) => report(whole(b, new.id), DifferenceKind::Spawned),
        (None, None) => {}
    }
    found
}

pub(crate) fn differences(
    a: &Packed,
    b: &Packed,
    report: &mut dyn FnMut(Difference) -> ControlFlow<()>,
) {
    let (mut any, enough) = (false, Cell::new(false));
    let report_seen = &mut |place, kind| {
        any = true;
        enough.set(enough.get() || report(Difference { place, kind }).is_break());
    };
    compare_objects(a, b, &enough, report_seen);
    compare_orders(a, b, report_seen);
    compare_attachments(a, b, report_seen);
    if a.directory.limit != b.directory.limit {
        let [before, after] = [a, b].map(|world| world.directory.limit.to_string());
        report_seen(Place::in_world("size limit"), DifferenceKind::Changed(before, after));
    }
    if !any && let Some(what) = unseen(a, b) {
        _ = report(Difference { place: Place::in_world(what), kind: DifferenceKind::Unseen });
    }
}

fn compare_objects(a: &Packed, b: &Packed, enough: &Cell<bool>, report: Report<'_>) {
    fn name<'a>(world: &'a Packed, object: Part<'_>) -> &'a str {
        &world.schema()[object.ty].name
    }
    let mut comparison = Comparison::new(same_types(a, b), report);
    let slots = 0..a.directory.object_slots.len.max(b.directory.object_slots.len);
    for slot in slots.take_while(|_| !enough.get()) {
        let (old, new) = (a.object_at(slot), b.object_at(slot));
        if let Some((old, new)) = old.zip(new)
            && (old.id, name(a, old)) == (new.id, name(b, new))
        {
            comparison.objects(old.id, Value::of_object(a, old), Value::of_object(b, new));
            continue;
        }
        for (world, object, kind) in
            [(a, old, DifferenceKind::Despawned), (b, new, DifferenceKind::Spawned)]
        {
            if let Some(object) = object {
                let place = Place::in_object(name(world, object), object.id, &Path::Start(""));
                (comparison.report)(place, kind);
            }
        }
    }
}

/// Despawning reorders a pool, so its order is worth a line only if it has the same members.
fn compare_orders(a: &Packed, b: &Packed, report: Report<'_>) {
    for (pool, &(ty, len)) in a.directory.pools.iter().enumerate() {
        let name = &a.schema()[ty].name;
        let Some(other) = b.schema().find(name) else { continue };
        let Ok(other) = b.directory.pools.binary_search(&(other, len)) else { continue };
        let is_in_both = |slot| {
            let objects = a.object_at(slot).zip(b.object_at(slot));
            objects.is_some_and(|(old, new)| old.id == new.id && new.table == other)
        };
        if !a.members(pool).eq(b.members(other)) && a.members(pool).all(is_in_both) {
            report(Place::in_world(format_args!("{name} objects")), DifferenceKind::Reordered);
        }
    }
}

fn compare_attachments(a: &Packed, b: &Packed, report: Report<'_>) {
    let [old, new] = [a, b].map(|world| world.attachments().collect::<BTreeMap<_, _>>());
    let quoted =
        |bytes: &[u8]| format!("{} bytes ({:016x})", bytes.len(), XxHash3_64::oneshot(bytes));
    for name in old.keys().chain(new.keys().filter(|name| !old.contains_key(*name))) {
        let kind = match (old.get(name), new.get(name)) {
            (Some(old), Some(new)) if old != new => {
                DifferenceKind::Changed(quoted(old), quoted(new))
            }
            (Some(old), None) => DifferenceKind::Removed(quoted(old)),
            (None, Some(new)) => DifferenceKind::Added(quoted(new)),
            _ => continue,
        };
        report(Place::in_world(format_args!("attachment {name:?}")), kind);
    }
}

fn same_types(a: &Packed, b: &Packed) -> bool {
    let same = |ty| {
        let other = b.schema().find(&a.schema()[ty].name);
        other.is_none_or(|other| a.schema().outline(ty) == b.schema().outline(other))
    };
    a.directory.used_types().into_iter().all(same)
}

/// What differs between two worlds whose objects look the same.
fn unseen(a: &Packed, b: &Packed) -> Option<&'static str> {
    let (x, y) = (&a.directory, &b.directory);
    let element_pools = |world: &Packed| -> Vec<String> {
        world.directory.element_pools.iter().map(|it| world.schema()[it.0].name.clone()).collect()
    };
    if !same_types(a, b) {
        Some("types")
    } else if x.object_slots != y.object_slots || a.tables[0] != b.tables[0] {
        Some("object slots")
    } else if x.block_slots != y.block_slots
        || a.tables != b.tables
        || element_pools(a) != element_pools(b)
    {
        Some("container blocks")
    } else {
        (x.trace_at != y.trace_at).then_some("time of the next collection")
    }
}
