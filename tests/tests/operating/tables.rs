//! Every kind of store gives the same answers to the same seeded operations.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use sync_protocol::{Name, Tick};
use sync_server::journal::{Checkpoint, EncodedCommand, Entry, Post, Recipient, Stored};
use sync_server::tables::{Claim, NodeId, Ownership, Release, Tables, Write};
use sync_server::{SimulatedStore, Store, StoreError};
use tests::random::Random;
use tests::sim::name;

use crate::harness::Site;

const OPERATIONS: usize = 500;
const HOUR: Duration = Duration::from_secs(3600);

/// Makes up operations. Two that have had the same answers make up the same next one.
struct Driver {
    random: Random,
    nodes: u64,
    /// Every grant so far, so that stale fences are tried too.
    grants: Vec<(NodeId, Ownership)>,
    sequence: u64,
    posts: Vec<i64>,
    answers: Vec<String>,
}

fn address(node: NodeId) -> String {
    format!("node:{}", node.0)
}

fn show(stored: Option<Stored>) -> String {
    let hash = |bytes: &Bytes| twox_hash::XxHash3_64::oneshot(bytes);
    format!("{:?}", stored.map(|it| (it.sequence, it.state, hash(&it.world), it.log)))
}

impl Driver {
    /// The answers to a seed's operations. `with` lends it the tables as a node has them.
    fn run(
        seed: u64,
        nodes: u64,
        mut with: impl FnMut(NodeId, &mut dyn FnMut(&mut dyn Tables)),
    ) -> Vec<String> {
        let (grants, sequence, posts, answers) = Default::default();
        let mut it = Self { random: Random::new(seed), nodes, grants, sequence, posts, answers };
        for node in (0..nodes as i64).map(NodeId) {
            with(node, &mut |tables| tables.renew(&address(node), HOUR, true).unwrap());
        }
        for _ in 0..OPERATIONS {
            let grant = it.grant();
            let own = grant.as_ref().filter(|_| it.random.chance(0.8)).map(|grant| grant.0);
            let (node, owned) = (own.unwrap_or(it.node()), grant.map(|grant| grant.1));
            with(node, &mut |tables| {
                let answer = it.operate(tables, node, owned.clone()).unwrap();
                it.answers.push(answer);
            });
        }
        it.answers
    }

    fn operate(
        &mut self,
        tables: &mut dyn Tables,
        node: NodeId,
        owned: Option<Ownership>,
    ) -> Result<String, StoreError> {
        let (room, flag, is_shared) = (self.room(), self.random.chance(0.5), self.nodes > 1);
        let lease = format!("lease {}", node.0);
        Ok(match (self.random.below(22), owned) {
            (0..3, _) | (_, None) => self.claim(tables, node, &room)?,
            (3..8, Some(owned)) => {
                let others = [self.grant(), self.grant()].into_iter().flatten().map(|it| it.1);
                let rooms = [owned.clone()]
                    .into_iter()
                    .chain(others.filter(|it| it.room != owned.room).take(1));
                let mut writes = Vec::from_iter(rooms.map(|owned| self.write(owned)));
                if let Some(linked) = writes.pop_if(|_| flag) {
                    writes
                        .iter_mut()
                        .for_each(|first| first.entries.extend(linked.entries.clone()));
                }
                format!("write {:?}", tables.write(&writes)?)
            }
            (8 | 9, Some(owned)) => {
                let to = Some(self.node()).filter(|_| is_shared && flag);
                let problem = self.random.chance(0.15).then(|| "it's \"broken\"".to_owned());
                let release = Release { to, awake: self.random.chance(0.7), problem };
                format!("release {:?}", tables.release(&owned, &release)?)
            }
            (10, Some(owned)) => {
                format!("delete {}", tables.delete(&room, flag.then_some(owned.fence))?)
            }
            (11, _) => format!("retry {:?}", tables.retry()?),
            (12, _) => format!("list {:?}", tables.list()?),
            (13, _) => {
                let (stored, exists) = (show(tables.read(&room)?), tables.contains(&room)?);
                format!("read {stored} {exists} {:?}", tables.owner(&room)?)
            }
            (14 | 15, _) => {
                let posts = tables.posts(&room)?;
                self.posts = posts.iter().map(|post| post.number).collect();
                self.posts.pop_if(|_| flag).map(|post| tables.set_aside(post)).transpose()?;
                format!("posts {posts:?}")
            }
            (16, _) => {
                let posts = tables.host_posts()?;
                let settled = posts.iter().map(|post| (post.number, self.random.chance(0.6)));
                tables.settle_host_posts(&Vec::from_iter(settled))?;
                format!("host {posts:?}")
            }
            (17, _) if is_shared && flag => format!("{lease} {:?}", tables.end_lease()?),
            (17 | 18, _) => format!("{lease} {:?}", tables.renew(&address(node), HOUR, flag)?),
            (19, Some(owned)) if is_shared => format!("handover {:?}", tables.handovers(&[owned])?),
            (20, Some(owned)) if is_shared => format!("recall {}", tables.recall(&owned)?),
            _ => {
                let scan = tables.scan()?;
                let awake = BTreeSet::from_iter(scan.awake.iter().map(|it| format!("{it:?}")));
                format!("scan {:?} {awake:?} {:?}", scan.peers, BTreeSet::from_iter(scan.posted_to))
            }
        })
    }

    fn claim(
        &mut self,
        tables: &mut dyn Tables,
        node: NodeId,
        room: &Name,
    ) -> Result<String, StoreError> {
        Ok(match tables.claim(room, self.random.chance(0.7).then_some(("{\"keep\":true}", 3)))? {
            Claim::Granted { ownership, options, stored } => {
                self.grants.push((node, ownership.clone()));
                format!("granted {ownership:?} {options} {}", show(stored))
            }
            Claim::Elsewhere(address) => format!("elsewhere {address}"),
            Claim::Failed(problem) => format!("failed {problem}"),
            Claim::Missing => "missing".to_owned(),
            Claim::Full => "full".to_owned(),
        })
    }

    fn write(&mut self, owned: Ownership) -> Write {
        self.sequence += 1;
        let mut entry = Entry::default();
        // An old number is an entry that comes again.
        entry.sequence = if self.random.chance(0.1) { 1 } else { self.sequence };
        entry.tick = Tick::new(self.sequence * 7);
        if self.random.chance(0.5) {
            entry.record = Some(self.bytes(9));
        } else {
            // Some worlds are large enough to be uploaded in pieces.
            let size = if self.random.chance(0.1) { 300_000 } else { 50 };
            let world = self.random.chance(0.7).then(|| self.bytes(size));
            entry.checkpoint =
                Some(Checkpoint { through: entry.sequence, state: self.bytes(5), world });
        }
        for to in [Recipient::Room(self.room()), Recipient::Host, Recipient::Sender] {
            entry
                .posts
                .extend(self.random.chance(0.3).then(|| Post { to, command: self.command() }));
        }
        entry.taken = std::mem::take(&mut self.posts);
        let posts = Vec::from_iter(self.random.chance(0.2).then(|| (self.room(), self.command())));
        Write { entries: vec![(owned, entry)], posts }
    }

    fn node(&mut self) -> NodeId {
        NodeId(self.random.below(self.nodes) as i64)
    }

    fn room(&mut self) -> Name {
        name(["a", "B", "大厅", "'; --"][self.random.below(4) as usize])
    }

    /// One of the last few.
    fn grant(&mut self) -> Option<(NodeId, Ownership)> {
        let back = self.random.below(3) as usize;
        self.grants.iter().rev().nth(back).cloned()
    }

    fn bytes(&mut self, count: usize) -> Bytes {
        (0..count).map(|_| self.random.bits() as u8).collect()
    }

    fn command(&mut self) -> EncodedCommand {
        let [version, variant] =
            ["1.0", "Buy"].map(|it| self.random.chance(0.7).then(|| it.to_owned()));
        EncodedCommand { bytes: self.bytes(3), version, variant }
    }
}

fn answers_of(store: &Store, seed: u64, nodes: u64) -> Vec<String> {
    let open = |node| store.clone().lease(HOUR).tables("bank", node, &address(node)).unwrap();
    let mut tables = Vec::from_iter((0..nodes as i64).map(NodeId).map(open));
    Driver::run(seed, nodes, |node, operate| operate(&mut *tables[node.0 as usize]))
}

/// Also checks that the operations have reached each of these answers.
fn compare(seeds: u64, wanted: &[&str], answers: impl Fn(u64) -> [Vec<String>; 2]) {
    let mut all = Vec::new();
    for seed in 0..seeds {
        let [expected, found] = answers(seed);
        for (step, (expected, found)) in expected.iter().zip(&found).enumerate() {
            assert_eq!(expected, found, "seed {seed}, operation {step}");
        }
        all.extend(found);
    }
    for wanted in wanted {
        assert!(all.iter().any(|answer| answer.contains(wanted)), "no answer has {wanted}");
    }
}

crate::on_both_stores![one_node_gets_the_answers_of_the_store_in_memory];

fn one_node_gets_the_answers_of_the_store_in_memory(site: &Site) {
    let wanted = ["full", "failed", "missing", "Err(Fenced)", "delete true", "set_aside: 1", "Buy"];
    compare(3, &wanted, |seed| {
        let site = if site.url.is_some() { Site::postgres() } else { Site::sqlite() };
        [Store::memory(), site.store()].map(|store| answers_of(&store, seed, 1))
    });
}

/// The simulation of several nodes runs on SQLite, and so says something of PostgreSQL.
#[test]
#[ignore = "needs PostgreSQL"]
fn several_nodes_get_the_answers_of_the_simulated_store() {
    let wanted = ["elsewhere", "[Pending]", "[Refused]", "[Taken]", "recall true", "recall false"];
    compare(5, &wanted, |seed| {
        let mut simulated = SimulatedStore::new().unwrap();
        simulated.start("bank", NodeId(0), "node:0").unwrap();
        let expected = Driver::run(seed, 3, |node, operate| {
            operate(simulated.tables(node, Duration::ZERO).unwrap());
        });
        [expected, answers_of(&Site::postgres().store(), seed, 3)]
    });
}

#[test]
fn a_write_that_the_database_refuses_takes_no_other_with_it() {
    let site = Site::sqlite();
    let mut tables = site.store().tables("bank", NodeId(0), "").unwrap();
    site.execute(
        "CREATE TRIGGER refuse BEFORE INSERT ON sync_mail WHEN new.room = 'bad'
         BEGIN SELECT raise(ABORT, 'refused'); END",
    );
    let command = EncodedCommand { bytes: Bytes::new(), version: None, variant: None };
    let rooms = ["a", "bad", "a", "a", "bad"];
    let writes =
        rooms.map(|to| Write { entries: Vec::new(), posts: vec![(name(to), command.clone())] });
    let stored = Vec::from_iter(tables.write(&writes).unwrap().iter().map(Result::is_ok));
    assert_eq!(stored, rooms.map(|room| room != "bad"));
    assert_eq!(tables.posts(&name("a")).unwrap().len(), 3);
}
