//! What one build has stored, in the hands of another: posts, waiting commands and worlds.

use std::marker::PhantomData;
use std::net::Ipv4Addr;
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use snapshot_core::{Loader, World};
use sync_protocol::{Epoch, Game, Name, Payload, Step};
use sync_server::journal::{Journal, Recipient, RestoreError, Source, Stored};
use sync_server::{
    Certificate, Migrations, RoomConfig, RoomEvent, RoomState, Server, ServerBuilder,
};
use tests::bank::{Vault, vault};
use tests::live::PATIENCE;
use tests::sim::name;

use crate::harness::{Site, eventually};

crate::on_both_stores![
    a_post_of_another_version_is_set_aside_until_a_hook_converts_it,
    a_post_without_a_version_is_delivered_as_it_is,
    a_world_that_would_not_load_never_replaces_the_stored_one,
];

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Old {
    Buy(i64),
    Sell(i64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum New {
    Sell(i64),
    Buy(i64),
    Note(Option<u8>),
    /// Like `Note(None)`, but the host is not told, so that no checkpoint follows.
    Spoil,
}

impl From<Old> for New {
    fn from(old: Old) -> Self {
        match old {
            Old::Buy(count) => Self::Buy(count),
            Old::Sell(count) => Self::Sell(count),
        }
    }
}

/// Cannot be read back while it is `None`.
#[derive(Clone, Serialize, Deserialize)]
struct Note {
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<u8>,
}

snapshot_core::attachment!(Note, "note");

/// Tells the host of each command.
struct Shop<C, const VERSION: usize>(PhantomData<fn(C)>);

impl<C: Payload + Clone + Into<New>, const VERSION: usize> Game for Shop<C, VERSION> {
    const NAME: &str = "shop";
    const VERSION: &str = ["0", "1", "2"][VERSION];
    type Input = ();
    type Command = C;
    type Event = ();

    fn create(&self, _room: &Name) -> World {
        let mut world = World::new();
        world.spawn(Vault::default());
        world
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        for command in Vec::from_iter(step.commands().iter().map(|it| it.command.clone())) {
            match command.clone().into() {
                New::Buy(count) => world.single_mut::<Vault>().unwrap().gold += count,
                New::Sell(count) => world.single_mut::<Vault>().unwrap().gold -= count,
                New::Note(text) => world.attach(Note { text }),
                New::Spoil => {
                    world.attach(Note { text: None });
                    continue;
                }
            }
            step.post_to_host(command);
        }
    }
}

struct Running<G: Game> {
    server: Server<G>,
    troubles: Arc<Mutex<Vec<String>>>,
    told: Receiver<G::Command>,
}

impl<G: Game> Running<G> {
    fn start(
        site: &Site,
        game: G,
        adjust: impl FnOnce(ServerBuilder<G>) -> ServerBuilder<G>,
    ) -> Self {
        let (troubles, (tell, told)) = (Arc::<Mutex<Vec<_>>>::default(), channel());
        let shared = troubles.clone();
        let builder = Server::builder(game, Certificate::generate().unwrap())
            .listen((Ipv4Addr::LOCALHOST, 0).into())
            .store(site.store())
            .receive(move |post| drop(tell.send(post.message)))
            .observe(move |_, event| {
                if let RoomEvent::PostSetAside { .. } | RoomEvent::StoreFailed { .. } = event {
                    shared.lock().unwrap().push(event.to_string());
                }
            });
        Self { server: adjust(builder).start().unwrap(), troubles, told }
    }

    #[track_caller]
    fn reports(&self, text: &str, times: usize) {
        let count = || self.troubles.lock().unwrap().iter().filter(|it| it.contains(text)).count();
        eventually(|| count() == times);
    }

    fn gold(&self) -> Option<i64> {
        self.server.handle().query(&name("shop"), |world, _| vault(world).gold).wait().ok()
    }
}

fn shop<C, const VERSION: usize>() -> Shop<C, VERSION> {
    Shop(PhantomData)
}

fn converting() -> Migrations {
    Migrations::default().on_post(|post| match post.version() {
        "1" => Ok(New::from(post.decode::<Old>()?)),
        other => Err(format!("version {other} is unknown").into()),
    })
}

/// Version 1 leaves `Buy(5)` for the room and `Buy(2)` for the host, whose hook panics.
fn leave_posts(site: &Site) {
    let old = Running::start(site, shop::<Old, 1>(), |it| it.receive(|_| panic!("told to")));
    old.server.handle().post([(name("shop"), Old::Buy(2))]).wait().unwrap();
    old.reports("told to", 1);
    drop(old);
    let full =
        Running::start(site, shop::<Old, 1>(), |it| it.max_rooms(0).receive(|_| panic!("told to")));
    full.server.handle().post([(name("shop"), Old::Buy(5))]).wait().unwrap();
}

fn a_post_of_another_version_is_set_aside_until_a_hook_converts_it(site: &Site) {
    leave_posts(site);
    let unversioned = Running::start(site, shop::<New, 1>(), |it| it);
    unversioned
        .reports("stored as `Buy`, which this build with the same VERSION reads as `Sell`", 2);
    drop(unversioned);

    let mistaken = Migrations::default().on_post(|post| Ok(post.decode::<Old>()?));
    for (migrations, advice) in
        [(Migrations::default(), "Migrations::on_post"), (mistaken, "must return")]
    {
        let new = Running::start(site, shop::<New, 2>(), |it| it.migrations(migrations));
        new.reports("it is from version 1, and this is 2", 2);
        new.reports(advice, 2);
        eventually(|| new.server.handle().rooms().wait().unwrap()[0].posts_set_aside == 1);
        assert_eq!((new.gold(), new.told.try_recv().ok()), (Some(2), None));
    }

    let new = Running::start(site, shop::<New, 2>(), |it| it.migrations(converting()));
    eventually(|| new.gold() == Some(7));
    assert_eq!(
        [(); 2].map(|()| new.told.recv_timeout(PATIENCE).unwrap()),
        [New::Buy(2), New::Buy(5)]
    );
}

fn a_post_without_a_version_is_delivered_as_it_is(site: &Site) {
    leave_posts(site);
    site.execute("UPDATE sync_mail SET version = NULL, variant = NULL");
    let new = Running::start(site, shop::<Old, 2>(), |it| it);
    eventually(|| new.gold() == Some(7));
}

fn a_world_that_would_not_load_never_replaces_the_stored_one(site: &Site) {
    let node = Running::start(site, shop::<New, 1>(), |it| it);
    let (handle, room) = (node.server.handle().clone(), name("shop"));
    handle.post([(room.clone(), New::Note(None))]).wait().unwrap();
    node.reports("Note", 1);
    assert!(handle.dump(&room).wait().unwrap_err().to_string().contains("Note"));
    // The room plays on, and what it has posted meanwhile is stored with the next good world.
    for command in [New::Buy(3), New::Note(Some(1))] {
        handle.command(&room, command).wait().unwrap();
    }
    let told = [(); 3].map(|()| node.told.recv_timeout(PATIENCE).unwrap());
    assert_eq!(told, [New::Note(None), New::Buy(3), New::Note(Some(1))]);

    handle.command(&room, New::Note(None)).wait().unwrap();
    node.reports("Note", 2);
    handle.shutdown();
    assert!(node.server.wait().unwrap_err().to_string().contains("Note"));
    let node = Running::start(site, shop::<New, 1>(), |it| it);
    assert_eq!(node.gold(), Some(3));
    assert!(matches!(
        node.server.handle().rooms().wait().unwrap()[0].state,
        RoomState::Running { .. }
    ));
}

#[test]
fn in_lockstep_the_log_goes_on_while_no_checkpoint_can_be_made() {
    // The checkpoint is one that falls due, or one that the host asks for.
    for interval in [Duration::ZERO, Duration::MAX] {
        let (site, room) = (Site::sqlite(), name("shop"));
        let config =
            RoomConfig::default().checkpoint_interval(interval).max_loss(Duration::from_millis(50));
        let node =
            Running::start(&site, shop::<New, 1>(), |it| it.permanent_room(room.clone(), config));
        let handle = node.server.handle();
        handle.checkpoint([room.clone()]).wait().unwrap();
        handle.command(&room, New::Spoil).wait().unwrap();
        let is_spoilt = || handle.query(&room, |world, _| world.attachment::<Note>().is_some());
        eventually(|| is_spoilt().wait().unwrap());
        if interval.is_zero() {
            node.reports("Note", 1);
            let file = rusqlite::Connection::open(site.path("data/rooms.sqlite")).unwrap();
            let tick =
                || file.query_one("SELECT tick FROM sync_rooms", [], |row| row.get::<_, i64>(0));
            let failed_at = tick().unwrap();
            eventually(|| tick().unwrap() > failed_at + 20);
        }
        assert!(handle.checkpoint([room.clone()]).wait().unwrap_err().to_string().contains("Note"));
        node.reports("Note", 1);

        handle.command(&room, New::Note(Some(1))).wait().unwrap();
        eventually(|| handle.checkpoint([room.clone()]).wait().is_ok());
    }
}

/// What an orderly stop stores while a command waits for the next tick.
fn stopped_with(command: &Old, migrations: &Migrations) -> Stored {
    let source = Source::New(shop::<Old, 1>().create(&name("shop")));
    let (mut room, mut journal) = open(shop::<Old, 1>(), source, migrations).unwrap();
    room.command(command).unwrap();
    let checkpoint = journal.last(&mut room, Instant::now()).finish().unwrap().checkpoint.unwrap();
    Stored {
        sequence: 1,
        state: checkpoint.state,
        world: checkpoint.world.unwrap(),
        log: Vec::new(),
    }
}

fn open<G: Game>(
    game: G,
    source: Source,
    migrations: &Migrations,
) -> Result<(sync_server::room::Room<G>, Journal<G>), RestoreError> {
    Journal::open(
        Arc::new(game),
        source,
        RoomConfig::default(),
        migrations,
        (Epoch(0), 1),
        Instant::now(),
    )
}

#[test]
fn a_command_that_waited_in_a_room_is_treated_like_a_post() {
    let stored = stopped_with(&Old::Buy(5), &Migrations::default());
    for (migrations, gold, kept) in [(converting(), 5, 0), (Migrations::default(), 0, 1)] {
        let (mut room, mut journal) =
            open(shop::<New, 2>(), Source::Stored(stored.clone()), &migrations).unwrap();
        room.handle_timeout(Instant::now());
        while room.tick().get() < 3 {
            room.handle_timeout(room.poll_timeout().unwrap());
        }
        let posts = journal.last(&mut room, Instant::now()).finish().unwrap().posts;
        let own = posts
            .iter()
            .filter(|it| it.to == Recipient::Sender && it.command.version == Some("1".into()));
        assert_eq!((vault(room.world()).gold, own.count()), (gold, kept));
    }
}

#[test]
fn a_room_of_a_later_game_version_is_left_alone() {
    let at = |version| Migrations::new(version, Loader::new());
    let stored = stopped_with(&Old::Buy(1), &at(3));
    let open = |version| open(shop::<Old, 1>(), Source::Stored(stored.clone()), &at(version)).err();
    assert!(matches!(open(2), Some(RestoreError::Newer { stored: 3, running: 2 })));
    assert!(open(3).is_none() && open(4).is_none());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn in_a_cluster_such_a_room_waits_for_a_later_node_and_so_do_its_posts() {
    let site = Site::postgres();
    let later = || Migrations::new(1, Loader::new());
    let old = Running::start(&site, shop::<Old, 1>(), |it| it);
    old.server.handle().post([(name("shop"), Old::Buy(1))]).wait().unwrap();
    eventually(|| old.gold() == Some(1));
    let new = Running::start(&site, shop::<New, 2>(), |it| it.migrations(later()));
    new.server.handle().post([(name("shop"), New::Buy(10))]).wait().unwrap();
    old.reports("it is from version 2", 1);
    eventually(|| site.holds("SELECT 1 FROM sync_mail WHERE unreadable = 1"));
    drop(old);
    eventually(|| new.gold() == Some(11));

    let old = Running::start(&site, shop::<Old, 1>(), |it| it);
    drop(new);
    let refusal = || old.server.handle().players(&name("shop")).wait().unwrap_err().to_string();
    eventually(|| refusal().contains("it needs a node with a later build"));
    let new = Running::start(&site, shop::<New, 2>(), |it| it.migrations(later()));
    eventually(|| new.gold() == Some(11));
}
