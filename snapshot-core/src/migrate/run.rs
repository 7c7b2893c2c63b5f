//! Migrates a whole save, object by object.

use super::budget::Budget;
use super::convert::{Converter, hook_failed, kind};
use super::hooks::Migration;
use super::plan::{Migrated, StepId};
use super::planner::{Planner, PoolPlan};
use crate::format::{LoadError, Mismatch, Save};
use crate::limits::MAX_SIZE_LIMIT;
use crate::packed::{Packed, Part, object_memory};
use crate::schema::{Kind, registry};
use crate::store::{Objects, object_cost};
use crate::world::World;

/// The converted objects of one old pool, in the order in which they were reached.
#[derive(Default)]
struct NewPool {
    plan: Option<(StepId, &'static Kind)>,
    values: Vec<u8>,
    len: u32,
}

struct Run<'a> {
    saved: &'a Packed,
    converter: Converter<'a>,
    pools: Vec<NewPool>,
    /// By slot, an object's place in its `NewPool`.
    places: Vec<Option<u32>>,
}

/// Every object keeps its slot and its place in the order, so every handle resolves as before.
/// What nothing reaches any more is left out, and its slot is freed.
pub(crate) fn migrate(
    save: &Save,
    migration: Migration<'_>,
    mut budget: Budget,
) -> Result<(World, Vec<Migrated>), LoadError> {
    let (saved, Migration { overrides, rules, dropped_attachments, after, faults, .. }) =
        (&save.packed, migration);
    if !faults.is_empty() {
        return Err(LoadError::Migration(faults));
    }
    budget.charge(
        saved.directory.slot_size() + saved.directory.attachment_size(),
        saved.slot_memory(),
    )?;
    let World { mut objects, mut heap, .. } = saved.reserved_world(0);
    // The budget bounds the world until it is whole.
    heap.limit = MAX_SIZE_LIMIT;
    let planner = Planner::new(&saved.directory, &registry().schema, &overrides);
    let mut run = Run {
        saved,
        converter: Converter::new(saved, &rules, planner, heap, budget),
        pools: saved.directory.pools.iter().map(|_| NewPool::default()).collect(),
        places: vec![None; saved.directory.object_slots.len as usize],
    };
    run.convert().and_then(|()| run.fill(&mut objects)).map_err(|error| run.explain(error))?;
    let mut notes = run.notes();

    let mut world = World::of(objects, run.converter.heap);
    world.objects.slots.remove_reserved();
    world.heap.blocks.remove_reserved();
    (world.heap.limit, world.heap.trace_at) = (saved.directory.limit, saved.directory.trace_at);
    if !rules.is_empty() {
        // A hook may have converted more than it kept.
        world.collect_now();
    }
    notes.extend(attach(saved, &dropped_attachments, &mut world)?);
    notes.sort_unstable();
    for finish in after {
        finish(save, &mut world).map_err(|error| hook_failed("the world", error))?;
    }
    Ok((world, notes))
}

/// Decodes the attachments, apart from those that a hook has dropped.
pub(crate) fn attach(
    saved: &Packed,
    dropped: &[String],
    world: &mut World,
) -> Result<Vec<Migrated>, LoadError> {
    let mut notes = Vec::new();
    for (name, bytes) in saved.attachments() {
        let place = format!("attachment {name:?}");
        if dropped.iter().any(|it| it == name) {
            notes.push(Migrated { place, change: "dropped".into() });
        } else if let Err(cause) = world.attachments.insert_encoded(name, bytes.to_vec()) {
            let problem = format!("{cause}; call `drop_attachment({name:?})` in a migration hook");
            return Err(LoadError::Migration(vec![Mismatch::new(&place, problem)]));
        }
    }
    Ok(notes)
}

impl<'a> Run<'a> {
    fn convert(&mut self) -> Result<(), LoadError> {
        for pool in 0..self.pools.len() {
            let members = self.saved.members(pool).filter_map(|slot| self.saved.object_at(slot));
            for root in members.filter(|object| !object.owned) {
                self.object(root)?;
                while let Some(owned) = self.converter.reached.pop() {
                    self.object(owned)?;
                }
            }
        }
        Ok(())
    }

    fn object(&mut self, object: Part<'a>) -> Result<(), LoadError> {
        let (converter, pool) = (&mut self.converter, &mut self.pools[object.table]);
        let (step, kind) = match (pool.plan, &converter.planner.pools[object.table].1) {
            _ if self.places[object.id.slot as usize].is_some() => return Ok(()),
            (Some(plan), _) => plan,
            (None, PoolPlan::Dropped) => return Ok(()),
            (None, PoolPlan::Unknown(why)) => return Err(LoadError::Migration(vec![why.clone()])),
            (None, &PoolPlan::Becomes(new)) => {
                *pool.plan.insert((converter.planner.plan(object.ty, new, true), kind(new)?))
            }
        };
        converter.budget.charge(object_cost(kind.width), object_memory(kind))?;
        self.places[object.id.slot as usize] = Some(pool.len);
        pool.len += 1;
        let start = pool.values.len();
        pool.values.resize(start + kind.width, 0);
        let converted = converter.value(step, object.bytes, &mut pool.values[start..]);
        converted.and_then(|()| converter.finish_blocks()).map_err(|error| *error)
    }

    fn fill(&self, objects: &mut Objects) -> Result<(), LoadError> {
        for (number, pool) in self.pools.iter().enumerate() {
            let Some((_, kind)) = pool.plan else { continue };
            let (mut slots, mut ordered) = (Vec::new(), Vec::with_capacity(pool.values.len()));
            for object in self.saved.members(number).filter_map(|slot| self.saved.object_at(slot)) {
                if let Some(place) = self.places[object.id.slot as usize] {
                    slots.push((object.id.slot, object.owned));
                    ordered.extend_from_slice(
                        &pool.values[place as usize * kind.width..][..kind.width],
                    );
                }
            }
            let filled = objects.fill(kind, slots.into_iter(), &ordered);
            filled.map_err(|cause| {
                LoadError::Migration(vec![Mismatch::new(&kind.name, cause.to_string())])
            })?;
        }
        Ok(())
    }

    /// Adds all else that could go wrong to the first mismatch, so that one round of fixes will do.
    fn explain(&mut self, error: LoadError) -> LoadError {
        let LoadError::Migration(mut all) = error else { return error };
        let others = self.converter.planner.mismatches(self.saved);
        let first = all.first().cloned();
        all.extend(others.into_iter().filter(|other| Some(other) != first.as_ref()));
        LoadError::Migration(all)
    }

    fn notes(&self) -> Vec<Migrated> {
        let Converter { planner, taken, .. } = &self.converter;
        let steps = planner.steps().zip(taken).filter(|(_, taken)| **taken);
        let mut notes: Vec<Migrated> = steps.flat_map(|(step, _)| step.notes.clone()).collect();
        for (&(ty, len), pool) in self.saved.directory.pools.iter().zip(&self.pools) {
            if pool.len < len {
                let why = if pool.plan.is_some() { ", which nothing owns now" } else { "" };
                let place = self.saved.schema()[ty].name.clone();
                notes.push(Migrated {
                    place,
                    change: format!("dropped {} of {len} objects{why}", len - pool.len),
                });
            }
        }
        notes.sort_unstable();
        notes.dedup();
        notes
    }
}
