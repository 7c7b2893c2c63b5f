//! One update of a replica: compare, detach what has moved or gone, write what stays, and attach.
//!
//! A part is attached only under a holder that is. So parts that hold each other in a circle, and
//! all that lies behind a field marked `server_only`, never are.

use std::ops::Range;

use super::claims::{Link, cancel, each_link};
use super::{Entry, Lineage, Record, Replica};
use crate::mask::Mask;
use crate::replication::site::{Part, Site};
use crate::schema::{AnySlice, Audience};
use crate::store::Differences;
use crate::world::World;

pub(super) struct Update<'a> {
    replica: &'a mut Replica,
    source: &'a World,
    found: Found,
    /// The sites that have changed.
    log: Vec<Site>,
    scratch: Vec<u8>,
}

/// What differs between the source and the replica's copy of it.
#[derive(Default)]
struct Found {
    /// The parts that both have and that may differ. A block has its range of `positions`.
    written: Vec<(Site, Range<usize>)>,
    positions: Vec<u32>,
    /// The slots that have another part, or a part and none.
    replaced: Vec<Site>,
    /// The objects that name another owner.
    given_away: Vec<Site>,
    lost: Vec<Link>,
    gained: Vec<Link>,
}

impl<'a> Update<'a> {
    /// Returns the sites that have changed. The caller then copies the source.
    pub(super) fn run(replica: &'a mut Replica, source: &'a World) -> Vec<Site> {
        let lens = [source.objects.slots.table.len(), source.heap.blocks.slots().table.len()];
        for (table, len) in lens.into_iter().enumerate() {
            let len = replica.records[table].len().max(len);
            replica.records[table].resize(len, Record::default());
            replica.changed_in[table].resize(len, 0);
        }
        let objects = written_objects(&replica.world, source);
        replica.grids.update(source, &objects);
        let found = Found::between(&replica.world, source, objects);
        let mut update = Self { replica, source, found, log: Vec::new(), scratch: Vec::new() };
        let detached = update.detach();
        update.write();
        update.attach(detached);
        update.log
    }

    fn record(&mut self, site: Site) -> &mut Record {
        &mut self.replica.records[site.table()][site.slot() as usize]
    }

    fn note_change(&mut self, site: Site) {
        let changed_in = &mut self.replica.changed_in[site.table()][site.slot() as usize];
        if std::mem::replace(changed_in, self.replica.epoch) != self.replica.epoch {
            self.log.push(site);
        }
    }

    /// Forgets each part that is gone or has another holder or owner, and all that it held.
    /// Returns the sites where something may now be attached.
    fn detach(&mut self) -> Vec<Site> {
        let Found { replaced, given_away, lost, gained, .. } = &mut self.found;
        for site in &*replaced {
            self.replica.records[site.table()][site.slot() as usize].born = self.replica.epoch;
        }
        cancel(lost, gained);
        let mut sites = std::mem::take(replaced);
        sites.append(given_away);
        sites.extend(lost.iter().chain(&*gained).map(|(target, _)| target.site));
        lost.drain(..).for_each(|link| self.replica.claims.remove(link));
        gained.drain(..).for_each(|link| self.replica.claims.add(link));
        let mut next = 0;
        while let Some(&site) = sites.get(next) {
            next += 1;
            let Some(entry) = self.replica.record(site).and_then(|it| it.entry) else { continue };
            self.replica.held_by(site, &mut self.scratch, &mut sites);
            self.record(site).entry = None;
            self.replica.lineages.remove(&site);
            self.replica.personal -= usize::from(Mask::of(entry.kind).has_owner_only);
            match site.is_block() {
                true => self.replica.values.remove_block(site.slot()),
                false => self.replica.values.remove_object(entry.kind, entry.row),
            }
            self.note_change(site);
        }
        sites
    }

    /// Masks the new values of the parts that are still attached.
    fn write(&mut self) {
        let Found { written, positions, .. } = std::mem::take(&mut self.found);
        for (site, range) in written {
            let (entry, part) = (self.record(site).entry, Part::at(self.source, site));
            if let Some((entry, part)) = entry.zip(part)
                && self.write_values(site, entry, part.values, &positions[range])
            {
                self.note_change(site);
            }
        }
    }

    /// Returns whether anybody would see a change.
    fn write_values(
        &mut self,
        site: Site,
        entry: Entry,
        values: AnySlice<'_>,
        positions: &[u32],
    ) -> bool {
        if !site.is_block() {
            return self.replica.values.write_object(entry.row, values);
        }
        let (_, object) = self.replica.lineages[&site].holder.expect("a block has a holder");
        self.replica.values.write_block((entry.id, object), values, positions)
    }

    fn attach(&mut self, mut sites: Vec<Site>) {
        sites.reverse();
        while let Some(site) = sites.pop() {
            let is_detached = self.replica.record(site).is_some_and(|it| it.entry.is_none());
            let Some(part) = Part::at(self.source, site).filter(|_| is_detached) else { continue };
            let Some(lineage) = self.lineage(site, part) else { continue };
            let (kind, epoch) = (part.values.kind(), self.replica.epoch);
            let has_lineage = part.is_held || lineage.owner.is_some();
            if has_lineage {
                self.replica.lineages.insert(site, lineage);
            }
            let row = if site.is_block() { 0 } else { self.replica.values.add_object(kind) };
            let entry = Entry { id: part.id, kind, is_held: part.is_held, has_lineage, row };
            self.write_values(site, entry, part.values, &[]);
            self.replica.personal += usize::from(Mask::of(kind).has_owner_only);
            self.record(site).entry = Some(entry);
            // A view that has the holder, or an older self, must look for what is new under it.
            for site in lineage.holder.map(|(holder, _)| holder).into_iter().chain([site]) {
                self.record(site).adopted = epoch;
                self.note_change(site);
            }
            each_link(site, part.values, &mut self.scratch, |(target, _)| sites.push(target.site));
        }
    }

    /// `None` if nobody may see the part, as far as is known yet.
    fn lineage(&mut self, site: Site, part: Part<'_>) -> Option<Lineage> {
        let owner = if site.is_block() { None } else { owner_of(part.values, &mut self.scratch) };
        if !part.is_held {
            return Some(Lineage { owner, ..Lineage::default() });
        }
        let claim = self.replica.claims.on(site, part)?;
        let holder = self.replica.record(claim.holder)?.entry?;
        let above = self.replica.lineages.get(&claim.holder).copied().unwrap_or_default();
        let only_for = match claim.audience {
            Audience::Everyone => above.only_for,
            _ => Some(above.owner.filter(|&owner| above.only_for.is_none_or(|it| it == owner))?),
        };
        let object = if claim.holder.is_block() { above.holder?.1 } else { holder.id };
        Some(Lineage {
            holder: Some((claim.holder, object)),
            owner: owner.or(above.owner),
            only_for,
        })
    }
}

fn owner_of(value: AnySlice<'_>, scratch: &mut Vec<u8>) -> Option<u64> {
    let mask = Some(Mask::of(value.kind())).filter(|mask| mask.has_owner())?;
    scratch.resize(value.kind().width, 0);
    value.pack(scratch);
    mask.owner(scratch)
}

/// The objects, in order, that may differ. Stamps cover several small objects at a time, and
/// comparing those in bulk here is quicker than masking each.
fn written_objects(old: &World, new: &World) -> Vec<Site> {
    let slots = new.objects.slots.table.differing(&old.objects.slots.table).flatten();
    let mut sites = Vec::from_iter(slots.map(|slot| Site::object(slot as u32)));
    let mut differences = Differences::default();
    for pool in &new.objects.pools {
        if let Some(old) = old.objects.pools.iter().find(|it| it.kind() == pool.kind()) {
            for range in pool.values.differing(&old.values) {
                let both = [old.values.values(), pool.values.values()];
                differences
                    .each(both, range, |at, _, _| sites.push(Site::object(pool.ids[at].slot)));
            }
        }
    }
    sites.sort_unstable();
    sites.dedup();
    sites
}

impl Found {
    fn between(old: &World, new: &World, objects: Vec<Site>) -> Self {
        let (old_blocks, new_blocks) = (&old.heap.blocks, &new.heap.blocks);
        let blocks = new_blocks.slots().table.differing(&old_blocks.slots().table).flatten();
        let mut blocks = Vec::from_iter(blocks.map(|slot| Site::block(slot as u32)));
        blocks.sort_unstable();
        blocks.dedup();
        let differing = new_blocks.differing(old_blocks);
        let (mut found, mut differences, mut scratch) = <(Self, Differences, Vec<u8>)>::default();
        for site in objects.into_iter().chain(blocks) {
            match (Part::at(old, site), Part::at(new, site)) {
                (Some(old), Some(new)) if old.is(new) && site.is_block() => {
                    let (both, first, mut next) =
                        ([old.values, new.values], found.positions.len(), 0);
                    differing(site.slot() as usize, &mut |range| {
                        let start = std::mem::replace(&mut next, range.end).max(range.start);
                        differences.each(both, start..range.end, |at, _, _| {
                            found.positions.push(at as u32);
                        });
                    });
                    found.add_block(site, both, first, &mut scratch);
                }
                (Some(old), Some(new)) if old.is(new) => {
                    found.written.push((site, 0..0));
                    found.compare_links(site, [old.values, new.values].map(Some), &mut scratch);
                    if owner_of(old.values, &mut scratch) != owner_of(new.values, &mut scratch) {
                        found.given_away.push(site);
                    }
                }
                (None, None) => {}
                (old, new) => {
                    found.replaced.push(site);
                    found.compare_links(site, [old, new].map(|it| Some(it?.values)), &mut scratch);
                }
            }
        }
        found
    }

    /// The block's changed positions are those from `first` on.
    fn add_block(
        &mut self,
        site: Site,
        both: [AnySlice<'_>; 2],
        first: usize,
        scratch: &mut Vec<u8>,
    ) {
        let (positions, [old_len, len]) = (first..self.positions.len(), both.map(AnySlice::len));
        if positions.is_empty() && old_len == len {
            return;
        }
        for index in positions.clone() {
            let at = self.positions[index] as usize;
            self.compare_links(site, both.map(|it| Some(it.at(at))), scratch);
        }
        self.compare_links(
            site,
            both.map(|it| Some(it.range(old_len.min(len)..it.len()))),
            scratch,
        );
        self.written.push((site, positions));
    }

    #[inline]
    fn compare_links(
        &mut self,
        site: Site,
        both: [Option<AnySlice<'_>>; 2],
        scratch: &mut Vec<u8>,
    ) {
        let starts = [self.lost.len(), self.gained.len()];
        for (values, links) in both.into_iter().zip([&mut self.lost, &mut self.gained]) {
            if let Some(values) = values.filter(|it| it.kind().has_links) {
                each_link(site, values, scratch, |link| links.push(link));
            }
        }
        if self.lost[starts[0]..] == self.gained[starts[1]..] {
            self.lost.truncate(starts[0]);
            self.gained.truncate(starts[1]);
        }
    }
}
