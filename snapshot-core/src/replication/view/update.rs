//! One update of a view: find what may have changed, remove what must go, then refresh and add.
//!
//! Removing comes first and is never deferred. So every part of a view is one that the replica
//! still has and that the viewer may still see, however old its value is.

use std::any::Any;

use super::View;
use super::interest::Named;
use super::members::Node;
use crate::replication::replica::{Offer, Replica};
use crate::replication::site::Site;
use crate::replication::state::Transition;
use crate::schema::Id;
use crate::store::Handle;

/// The lists of an update, kept so that they are allocated once.
#[derive(Default)]
pub(super) struct Lists {
    pub(super) named: Named,
    /// The parts that may have to go, or may have changed.
    suspects: Vec<Site>,
    /// The parts that stay, and whose values may be out of date.
    pub(super) stale: Vec<Site>,
    /// The slots of objects whose refresh cannot wait: they link to a part that has gone or moved,
    /// or have another owner.
    pub(super) urgent: Vec<u32>,
    /// Held parts that the view may lack.
    pub(super) pending: Vec<Site>,
    removed: Vec<Id>,
    added: Vec<Id>,
    pub(super) bytes: Vec<u8>,
}

impl Lists {
    pub(super) fn clear(&mut self) {
        self.named.clear();
        [&mut self.suspects, &mut self.stale, &mut self.pending].into_iter().for_each(Vec::clear);
        [&mut self.removed, &mut self.added].into_iter().for_each(Vec::clear);
        self.urgent.clear();
    }
}

pub(super) struct Update<'a> {
    pub(super) view: &'a mut View,
    pub(super) replica: &'a Replica,
    pub(super) lists: &'a mut Lists,
    /// Whether versions say too little, and every part is looked at.
    pub(super) reviews_all: bool,
    /// Whether the replica's log has named every part that is new, so no holder need be searched.
    pub(super) is_logged: bool,
}

impl Node {
    #[inline]
    fn is_named(&self, site: Site, update: u32, named: &Named) -> bool {
        self.named_in == update || named.has_type(site, self.ty)
    }
}

impl<'a> Update<'a> {
    #[inline]
    pub(super) fn offer(&self, site: Site) -> Option<Offer<'a>> {
        self.replica.offer(site, self.view.viewer).filter(|_| !self.lists.named.refuses(site))
    }

    /// Takes the suspects from the replica's log, if that is shorter than the view. It serves a
    /// view of whole types, which then costs what has changed however much it shows.
    pub(super) fn search_log(&mut self, since: u32) -> bool {
        let (Some(log), nodes) = (self.replica.changes_since(since), &self.view.members.nodes)
        else {
            return false;
        };
        if log.clone().map(Vec::len).sum::<usize>() >= nodes.len() {
            return false;
        }
        for &site in log.flatten() {
            let node = nodes.get(&site);
            self.lists.suspects.extend(node.map(|_| site));
            match self.offer(site).filter(|&offer| node.is_none_or(|node| !node.is(offer))) {
                Some(Offer { entry, .. }) if self.lists.named.has_type(site, entry.kind.index) => {
                    self.lists.named.entering.push((entry.id, 1.0));
                }
                Some(_) => self.lists.pending.push(site),
                None => {}
            }
        }
        true
    }

    /// Takes the suspects from all that the view shows.
    pub(super) fn search_view(&mut self) {
        let nodes = &self.view.members.nodes;
        for (&site, node) in nodes {
            let version = self.replica.record(site).map(|it| it.versions[node.role as usize]);
            let is_unnamed =
                node.needs_name && !node.is_named(site, self.view.update, &self.lists.named);
            if version != Some(node.version) || is_unnamed || self.reviews_all {
                self.lists.suspects.push(site);
            }
        }
        let Named { types, entering, .. } = &mut self.lists.named;
        for pool in &self.replica.world.objects.pools {
            let ty = pool.kind().index;
            if types.binary_search(&ty).is_ok() {
                let has = |id: &Id| {
                    nodes.get(&Site::object(id.slot)).is_some_and(|it| (it.id, it.ty) == (*id, ty))
                };
                entering.extend(pool.ids.iter().filter(|id| !has(id)).map(|&id| (id, 1.0)));
            }
        }
    }

    /// Removes the suspects that must go, with what they hold, and lists the others as stale.
    pub(super) fn remove_unwanted(&mut self) {
        let len = self.view.members.nodes.len();
        while let Some(site) = self.lists.suspects.pop() {
            let Some(node) = self.view.members.nodes.get_mut(&site) else {
                // The view may lack a new container, and yet have what was moved into it.
                if site.is_block() {
                    self.replica.held_by(site, &mut self.lists.bytes, &mut self.lists.suspects);
                }
                continue;
            };
            let is_named = node.is_named(site, self.view.update, &self.lists.named);
            node.needs_name = is_named;
            let (node, offer) = (*node, self.offer(site));
            let is_held = |offer: Offer<'_>| offer.holder.is_some_and(|(_, it)| self.view.has(it));
            match offer.is_some_and(|offer| node.is(offer) && (is_named || is_held(offer))) {
                true => self.lists.stale.push(site),
                false => self.remove(site, &node, offer),
            }
        }
        let Lists { stale, named: Named { entering, .. }, .. } = &mut *self.lists;
        if len != self.view.members.nodes.len() {
            stale.retain(|site| self.view.members.nodes.contains_key(site));
        }
        // The order of a hash map or of the game's list must not decide the bytes that are sent.
        entering.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        entering.dedup_by_key(|(id, _)| *id);
    }

    fn remove(&mut self, site: Site, node: &Node, offer: Option<Offer<'_>>) {
        self.view.members.remove(site);
        let Lists { named, suspects, bytes, urgent, removed, .. } = &mut *self.lists;
        urgent.extend(node.is_held.then_some(node.holder));
        removed.extend((!site.is_block()).then_some(node.id));
        self.replica.held_by(site, bytes, suspects);
        // After a rollback, the handle that was named can be that of another kind of object.
        if let Some(Offer { entry, .. }) = offer.filter(|offer| offer.entry.id == node.id)
            && (node.named_in == self.view.update || named.has_type(site, entry.kind.index))
        {
            named.entering.push((node.id, node.priority));
        }
    }

    /// Whether a part may hold something that the view lacks.
    #[inline]
    pub(super) fn may_hold_more(&self, node: &Node, offer: Offer<'_>) -> bool {
        self.reviews_all || (node.adopted, node.role) != (offer.record.adopted, offer.role)
    }

    /// Gives a stale part its newest value, and lists what it has come to hold as pending.
    pub(super) fn refresh(&mut self, site: Site) {
        let offer = self.offer(site).expect("it was kept");
        if offer.entry.kind.has_links
            && !self.is_logged
            && self.may_hold_more(&self.view.members.nodes[&site], offer)
        {
            self.replica.held_by(site, &mut self.lists.bytes, &mut self.lists.pending);
        }
        self.view.members.write(site, offer, self.replica.value(site, offer));
    }

    /// Adds an object that was named, and lists what it holds as pending.
    pub(super) fn enter(&mut self, id: Id, priority: f32) {
        let (site, update) = (Site::object(id.slot), self.view.update);
        if let Some(offer) = self.offer(site).filter(|offer| offer.entry.id == id)
            && let Some(node) = self.add(site, offer)
        {
            (node.needs_name, node.named_in, node.priority) = (true, update, priority);
        }
    }

    /// Adds the pending parts whose holders are here, and all that they hold.
    pub(super) fn add_pending(&mut self) {
        self.lists.pending.sort_unstable_by(|a, b| b.cmp(a));
        while let Some(site) = self.lists.pending.pop() {
            if let Some(offer) = self.offer(site)
                && offer.holder.is_some_and(|(it, _)| self.view.members.nodes.contains_key(&it))
            {
                self.add(site, offer);
            }
        }
    }

    fn add(&mut self, site: Site, offer: Offer<'_>) -> Option<&mut Node> {
        if self.view.members.nodes.contains_key(&site) {
            return None;
        }
        self.lists.added.extend((!site.is_block()).then_some(offer.entry.id));
        self.replica.held_by(site, &mut self.lists.bytes, &mut self.lists.pending);
        Some(self.view.members.insert(site, offer, self.replica.value(site, offer)))
    }

    /// Whether an object was spawned after the view's previous update, or was waiting since it was.
    pub(super) fn is_new(&self, id: Id) -> bool {
        let age = |epoch: u32| self.replica.epoch.wrapping_sub(epoch);
        let born = self.replica.record(Site::object(id.slot)).map(|record| record.born);
        let since = self.view.last_epoch(self.replica);
        born.zip(since).is_some_and(|(born, since)| age(born) < age(since))
            || self.view.waiting_entry(id).is_some_and(|it| it.is_new)
    }

    pub(super) fn transitions(&mut self) -> Vec<(Handle<dyn Any>, Transition)> {
        self.lists.removed.sort_unstable();
        self.lists.added.sort_unstable();
        let Lists { removed, added, .. } = &*self.lists;
        let mut all = Vec::with_capacity(removed.len() + added.len());
        all.extend(removed.iter().filter(|id| added.binary_search(id).is_err()).map(|&id| {
            let exists = self.replica.world.find(id).is_some();
            (Handle::new(id), if exists { Transition::Left } else { Transition::Destroyed })
        }));
        all.extend(added.iter().filter(|id| removed.binary_search(id).is_err()).map(|&id| {
            (
                Handle::new(id),
                if self.is_new(id) { Transition::Spawned } else { Transition::Entered },
            )
        }));
        all.sort_unstable_by_key(|(handle, _)| *handle);
        all
    }
}
