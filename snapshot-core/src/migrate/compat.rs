//! Tells from two schemas alone what a migration could fail on.

use super::plan::Action;
use super::planner::{Overrides, Planner, PoolPlan};
use crate::format::{Mismatch, Save};
use crate::packed::Packed;
use crate::schema::{Shape, Target};

impl Save {
    /// Why a save with this one's types of object might not open, without a hook, in the build that
    /// wrote `newer`. Unlike a load, this counts values that this save happens not to have.
    ///
    /// A save describes only the types that it holds. Write `newer` with
    /// [`Saver::all_types`](crate::Saver::all_types), or a type that it lacks counts as removed.
    #[must_use]
    pub fn mismatches(&self, newer: &Self) -> Vec<Mismatch> {
        let overrides = Overrides::default();
        Planner::new(&self.packed.directory, newer.packed.schema(), &overrides)
            .mismatches(&self.packed)
    }
}

impl Planner<'_> {
    pub(super) fn mismatches(&mut self, saved: &Packed) -> Vec<Mismatch> {
        let mut found = Vec::new();
        let is_root = |pool| {
            saved.members(pool).any(|slot| saved.object_at(slot).is_some_and(|it| !it.owned))
        };
        let mut unseen: Vec<usize> = (0..self.pools.len()).collect();
        // Owned objects matter only if an `Owned` that could hold them has survived.
        loop {
            let targets = self.owned_targets();
            let is_held =
                |pool: usize| targets.iter().any(|target| self.old[self.pools[pool].0].is(target));
            let next: Vec<usize> =
                unseen.extract_if(.., |pool| is_held(*pool) || is_root(*pool)).collect();
            if next.is_empty() {
                break;
            }
            for pool in next {
                match self.pools[pool].clone() {
                    (old, PoolPlan::Becomes(new)) => _ = self.plan(old, new, true),
                    (_, PoolPlan::Unknown(why)) => found.push(why),
                    (_, PoolPlan::Dropped) => {}
                }
            }
        }
        found.extend(self.steps().flat_map(|step| step.action.mismatches()).cloned());
        found.sort_unstable();
        found.dedup();
        found
    }

    fn owned_targets(&self) -> Vec<Target> {
        let owners = self.steps().filter(|it| matches!(it.action, Action::Pointer { .. }));
        let targets = owners.filter_map(|step| match &self.old[step.old].shape {
            Shape::Owned(target) => Some(target.clone()),
            _ => None,
        });
        targets.collect()
    }
}
