//! Converts whole objects, and the pointers that lead to them.

use super::{Converter, HookError, Outcome, fail, kind};
use crate::format::{LoadError, Mismatch};
use crate::inspect::{Source, Value};
use crate::migrate::mismatches::points_elsewhere;
use crate::migrate::plan::{Site, Step};
use crate::migrate::planner::PoolPlan;
use crate::migrate::steps::Edited;
use crate::packed::object_memory;
use crate::schema::{Id, Kind, Shape, Snapshot, TypeIndex, registry};
use crate::store::object_cost;
use crate::world::World;

/// An object that a rule has made, packed.
pub(super) struct Spawned {
    id: Id,
    owned: bool,
    kind: &'static Kind,
    bytes: Vec<u8>,
}

impl Converter<'_> {
    /// What becomes of an object, and whether it is owned. `None` if the save has none.
    fn fate(&self, id: Id) -> Option<(PoolPlan, bool)> {
        match self.inputs.edits.objects.get(&id) {
            Some(Edited::Present { data, owned }) => {
                Some((self.planner.plan_for(data.type_name().unwrap_or("a step's value")), *owned))
            }
            Some(_) => Some((PoolPlan::Dropped, true)),
            None => self
                .inputs
                .saved
                .object(id)
                .map(|it| (self.planner.pools[it.table].1.clone(), it.owned)),
        }
    }

    pub(in crate::migrate) fn is_dropped(&self, id: Id) -> bool {
        matches!(self.fate(id), Some((PoolPlan::Dropped, _)))
    }

    /// Appends an object in its new form to `out`, and returns its type, unless it is dropped.
    pub(in crate::migrate) fn object(
        &mut self,
        id: Id,
        out: &mut Vec<u8>,
    ) -> Outcome<Option<&'static Kind>> {
        let edited = self.inputs.edits.objects.get(&id);
        let saved = self.inputs.saved.object(id).filter(|_| edited.is_none());
        let kind = match saved.and_then(|it| self.pools[it.table]) {
            Some((_, kind)) => kind,
            None => match self.fate(id) {
                Some((PoolPlan::Becomes(new), _)) => kind(new)?,
                Some((PoolPlan::Unknown(why), _)) => return fail(&why),
                _ => return Ok(None),
            },
        };
        self.budget.charge(object_cost(kind.width), object_memory(kind))?;
        let start = out.len();
        out.resize(start + kind.width, 0);
        let out = &mut out[start..];
        self.blocks.is_edited = edited.is_some();
        self.must_stay(|this| match (edited, saved) {
            (Some(Edited::Present { data, .. }), _) => {
                this.data(data, kind.index, &kind.name.as_str().into(), out)
            }
            (_, Some(old)) => {
                let plan = || (this.planner.plan(old.ty, kind.index, true), kind);
                let (step, _) = *this.pools[old.table].get_or_insert_with(plan);
                this.value(step, old.bytes, out)
            }
            _ => unreachable!("it has a fate"),
        })?;
        self.finish_blocks().map(|()| Some(kind))
    }

    /// A saved `Handle` or `Owned`, which must still find what it found.
    pub(super) fn saved_pointer(
        &mut self,
        step: &Step,
        loses: &[(TypeIndex, Mismatch)],
        old: &[u8],
        out: &mut [u8],
    ) -> Outcome {
        out.copy_from_slice(old);
        let Some(object) = Id::unpack(old).ok().and_then(|id| self.inputs.saved.object(id)) else {
            return Ok(());
        };
        if self.inputs.edits.objects.contains_key(&object.id) {
            return self.pointer(object.id, step.new, &step.site, out);
        }
        loses.iter().filter(|(ty, _)| *ty == object.ty).try_for_each(|(_, why)| fail(why))?;
        match self.planner.new[step.new].shape {
            Shape::Owned(_) if object.owned => self.own(object.id, &step.site, out),
            _ => Ok(()),
        }
    }

    /// A pointer of the type `new`, to an object that a step may have made or changed.
    pub(super) fn pointer(
        &mut self,
        id: Id,
        new: TypeIndex,
        site: &Site,
        out: &mut [u8],
    ) -> Outcome {
        id.to_bits().pack(out);
        let (schema, Some((plan, owned))) = (self.planner.new, self.fate(id)) else {
            return Ok(());
        };
        match (&schema[new].shape, plan) {
            (Shape::Handle(target) | Shape::Owned(target), PoolPlan::Becomes(ty))
                if !schema[ty].is(target) =>
            {
                fail(&points_elsewhere(site, &schema[ty].name, target))
            }
            (Shape::Owned(_), _) if owned => self.own(id, site, out),
            (Shape::Owned(_), _) => {
                let problem = "is an `Owned`, but its object is not; make that with `spawn_owned`";
                fail(&Mismatch::new(site, problem.into()))
            }
            _ => Ok(()),
        }
    }

    /// Takes note that an owned object was reached.
    fn own(&mut self, id: Id, site: &Site, out: &mut [u8]) -> Outcome {
        if self.is_dropped(id) {
            self.lost = Some(site.clone());
            return Ok(());
        }
        let new = match self.late_copies.as_ref().map(|copies| copies.get(&id).copied()) {
            None => id,
            Some(Some(copy)) => {
                copy.to_bits().pack(out);
                return Ok(());
            }
            Some(None) => self.reserve_object()?,
        };
        self.late_copies.iter_mut().for_each(|copies| _ = copies.insert(id, new));
        self.reached.push((id, new));
        new.to_bits().pack(out);
        Ok(())
    }

    fn reserve_object(&mut self) -> Outcome<Id> {
        let size = self.objects.room_for(1).map_err(|full| LoadError::Damaged(full.to_string()))?;
        self.budget.charge(size, size)?;
        Ok(self.objects.slots.reserve())
    }

    pub(super) fn add_object<T: Snapshot>(&mut self, value: &T, owned: bool) -> Outcome<Id> {
        let (kind, mut bytes) = (registry().kind_of::<T>(), vec![0; T::WIDTH]);
        self.budget.charge(object_cost(kind.width), object_memory(kind))?;
        value.pack(&mut bytes);
        let id = self.reserve_object()?;
        self.spawned.push(Spawned { id, owned, kind, bytes });
        Ok(id)
    }

    /// Fills reserved slots, each owned or not, with converted objects of one type.
    pub(in crate::migrate) fn fill_objects(
        &mut self,
        kind: &'static Kind,
        slots: impl ExactSizeIterator<Item = (u32, bool)>,
        bytes: &[u8],
    ) -> Outcome {
        let filled = self.objects.fill(kind, slots, bytes);
        filled.or_else(|cause| fail(&Mismatch::new(&kind.name, cause.to_string())))
    }

    pub(in crate::migrate) fn fill_spawned(&mut self) -> Outcome {
        std::mem::take(&mut self.spawned).into_iter().try_for_each(|it| {
            self.fill_objects(it.kind, [(it.id.slot, it.owned)].into_iter(), &it.bytes)
        })
    }

    /// Trades its objects and its heap for those of `world`.
    pub(in crate::migrate) fn swap_with(&mut self, world: &mut World) {
        let (objects, heap) = world.split();
        std::mem::swap(objects, &mut self.objects);
        std::mem::swap(heap, &mut self.heap);
    }

    /// As [`convert`](Self::convert), into the finished world. Owned objects are new copies too.
    pub(in crate::migrate) fn convert_into<T: Snapshot>(
        &mut self,
        old: Value<'_>,
        world: &mut World,
    ) -> Result<T, HookError> {
        self.swap_with(world);
        (self.late_copies, self.reached) = (Some(Default::default()), Vec::new());
        let converted = self.convert(old).and_then(|value| {
            while let Some((old, id)) = self.reached.pop() {
                let mut bytes = Vec::new();
                let kind = self.object(old, &mut bytes)?;
                self.spawned.extend(kind.map(|kind| Spawned { id, owned: true, kind, bytes }));
            }
            self.fill_spawned()?;
            Ok(value)
        });
        if converted.is_err() || self.blocks.has_emptied() {
            self.spawned.clear();
            self.settle();
        }
        self.swap_with(world);
        converted
    }
}
