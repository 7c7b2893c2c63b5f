//! The parts that a view shows now: where each is in the contents, and which version it is.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::mask::Role;
use crate::replication::replica::{Offer, Value};
use crate::replication::site::Site;
use crate::replication::state::{Block, Contents, Member, Occupant, Sums, map_memory};
use crate::schema::{Id, Kind, TypeIndex, registry};
use crate::store::element_cost;
use crate::world::Checksum;

/// One object or block in a view.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub(super) id: Id,
    pub(super) ty: TypeIndex,
    /// Its place in its pool, or its row among the blocks.
    pub(super) position: u32,
    /// Those of the replica's record when the value was taken.
    pub(super) version: u32,
    pub(super) adopted: u32,
    /// The slot of the object that held it then, itself or in a container.
    pub(super) holder: u32,
    /// The update in which the game last named it, and with what priority.
    pub(super) named_in: u32,
    pub(super) priority: f32,
    pub(super) role: Role,
    pub(super) is_held: bool,
    /// Whether it is here because it is named, and not because its holder is.
    pub(super) needs_name: bool,
}

impl Node {
    /// Whether the replica still has this very part in the slot.
    #[inline]
    pub(super) fn is(&self, Offer { entry, .. }: Offer<'_>) -> bool {
        (self.id, self.ty, self.is_held) == (entry.id, entry.kind.index, entry.is_held)
    }
}

#[inline]
pub(super) fn holder_of(offer: Offer<'_>) -> u32 {
    offer.holder.map_or(u32::MAX, |(_, object)| object.slot)
}

#[derive(Default)]
pub(super) struct Members {
    pub(super) nodes: HashMap<Site, Node>,
    pub(super) contents: Contents,
    /// The positions of objects that left in this update. One that enters takes such a place, so
    /// that no third object has to move.
    holes: BTreeSet<(TypeIndex, u32)>,
    free_block_rows: Vec<u32>,
    sums: Sums,
}

fn element_bytes(block: &Block) -> u64 {
    block.elements.len() as u64 * element_cost(block.kind.width)
}

impl Members {
    pub(super) fn insert(&mut self, site: Site, offer: Offer<'_>, value: Value<'_>) -> &mut Node {
        let (Offer { record, entry, role, .. }, contents) = (offer, &mut self.contents);
        let (id, ty, is_held) = (entry.id, entry.kind.index, entry.is_held);
        let position = match value {
            Value::Object(bytes) => {
                let pool = contents.pool_mut(entry.kind);
                let hole = self.holes.range((ty, 0)..=(ty, u32::MAX)).next().copied();
                let position = hole.map_or(pool.len(), |(_, position)| position as usize);
                match hole {
                    Some(hole) => _ = self.holes.remove(&hole),
                    None => pool.resize(position + 1),
                }
                pool.members.get_mut(position)[0] = Member::new(id, is_held);
                pool.values.get_mut(position).copy_from_slice(bytes);
                position as u32
            }
            Value::Block(block) => {
                let row = self.free_block_rows.pop().unwrap_or(contents.blocks.len() as u32);
                contents.blocks.resize(contents.blocks.len().max(row as usize + 1));
                contents.blocks.get_mut(row as usize)[0] = Some(block.clone());
                contents.element_bytes += element_bytes(block);
                row
            }
        };
        let slots = &mut contents.slots[site.table()];
        *slots = (*slots).max(site.slot() + 1);
        self.sums.touch(site, true);
        self.nodes.entry(site).or_insert(Node {
            id,
            ty,
            position,
            version: record.versions[role as usize],
            adopted: record.adopted,
            holder: holder_of(offer),
            named_in: 0,
            priority: 1.0,
            role,
            is_held,
            needs_name: false,
        })
    }

    /// Gives a part that is here its newest value.
    pub(super) fn write(&mut self, site: Site, offer: Offer<'_>, value: Value<'_>) {
        let node = self.nodes.get_mut(&site).expect("the caller has found it");
        (node.version, node.adopted) =
            (offer.record.versions[offer.role as usize], offer.record.adopted);
        (node.role, node.holder) = (offer.role, holder_of(offer));
        let (position, contents) = (node.position as usize, &mut self.contents);
        match value {
            Value::Object(bytes) => {
                // An equal value must not cost a copy of its page.
                if contents.pool(node.ty).is_some_and(|pool| pool.values.get(position) != bytes) {
                    contents
                        .pool_mut(offer.entry.kind)
                        .values
                        .get_mut(position)
                        .copy_from_slice(bytes);
                }
            }
            Value::Block(new) => {
                let old = block_at(contents, node);
                if !std::ptr::eq(old, &**new) {
                    contents.element_bytes =
                        contents.element_bytes - element_bytes(old) + element_bytes(new);
                    contents.blocks.get_mut(position)[0] = Some(new.clone());
                    self.sums.touch(site, true);
                }
            }
        }
    }

    pub(super) fn remove(&mut self, site: Site) {
        let node = self.nodes.remove(&site).expect("the caller has found it");
        self.sums.touch(site, false);
        if site.is_block() {
            self.contents.element_bytes -= element_bytes(block_at(&self.contents, &node));
            self.contents.blocks.get_mut(node.position as usize)[0] = None;
            self.free_block_rows.push(node.position);
        } else {
            self.holes.insert((node.ty, node.position));
        }
    }

    /// Moves each pool's last objects into the places that are still open.
    pub(super) fn close_holes(&mut self, scratch: &mut Vec<u8>) {
        while let Some((ty, position)) = self.holes.pop_last() {
            let pool = self.contents.pool_mut(kind(ty));
            let last = pool.len() - 1;
            if position as usize != last {
                let member = pool.member(last);
                scratch.clear();
                scratch.extend_from_slice(pool.values.get(last));
                pool.members.get_mut(position as usize)[0] = member;
                pool.values.get_mut(position as usize).copy_from_slice(scratch);
                let node = self.nodes.get_mut(&Site::object(member.slot));
                node.expect("the later holes are closed").position = position;
            }
            pool.resize(last);
        }
    }

    /// `last` is the contents as they were at the previous call.
    pub(super) fn checksum(&mut self, last: &Contents, scratch: &mut Vec<u8>) -> Checksum {
        let Self { nodes, contents, sums, .. } = self;
        if nodes.capacity() > 4 * nodes.len() + 64 {
            nodes.shrink_to_fit();
        }
        let occupant = |site: Site| match &nodes[&site] {
            node if site.is_block() => Occupant::Block(block_at(contents, node)),
            node => Occupant::Object(Member::new(node.id, node.is_held)),
        };
        sums.update([last, contents], occupant, scratch)
    }

    pub(super) fn memory(&self) -> usize {
        let rows = 4 * self.free_block_rows.capacity();
        map_memory(&self.nodes) + self.contents.memory() + self.sums.memory() + rows
    }
}

pub(super) fn block_at<'a>(contents: &'a Contents, node: &Node) -> &'a Block {
    contents.blocks.get(node.position as usize)[0].as_ref().expect("a node's row is in use")
}

fn kind(ty: TypeIndex) -> &'static Kind {
    registry().kind(ty).expect("a world has held it")
}
