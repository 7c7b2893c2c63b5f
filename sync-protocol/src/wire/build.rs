//! What a program says of itself in a hello, and the comparison of two builds.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::layout::layout;
use super::protocol::Protocol;
use super::value::encode;
use crate::base::{Cause, Reason, TickRate};
use crate::game::Game;

/// The key of the entry that holds the newest protocol that a build speaks.
const PROTOCOL_KEY: u64 = 0;

/// The key of the entry which says that the sender has been in the room before.
const RETURNING_KEY: u64 = 1;

/// All that must be equal for two programs to simulate alike.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Build {
    game: String,
    version: String,
    tick_rate: TickRate,
    data_hash: u64,
    /// The length of the default input: a cheap hint that the type changed and the version did not.
    input_bytes: u64,
    /// The hash of each registered type's name with its fingerprint; the hash of each serde variant's
    /// or field's name with its position; and [`PROTOCOL_KEY`] with a protocol. Every release
    /// ignores the keys that it does not have, so a hello can grow here and still be read by all.
    entries: BTreeSet<(u64, u64)>,
    /// The names of those variants and fields. Only the program that they describe has them.
    #[serde(skip)]
    members: BTreeSet<String>,
}

impl Build {
    /// Describes this program.
    pub fn of<G: Game>(game: &G) -> Self {
        let types = snapshot_core::registered_types();
        let types = types.map(|ty| (hash_name(ty.name()), ty.fingerprint()));
        let members = [layout::<G::Input>(), layout::<G::Command>(), layout::<G::Event>()].concat();
        let positions = members.iter().map(|(name, position)| (hash_member(name), *position));
        let build = Self {
            game: G::NAME.to_owned(),
            version: G::VERSION.to_owned(),
            tick_rate: G::TICK_RATE,
            data_hash: game.data_hash(),
            input_bytes: encode(&G::Input::default()).map_or(0, |bytes| bytes.len() as u64),
            entries: types.chain(positions).collect(),
            members: members.into_iter().map(|(name, _)| name).collect(),
        };
        build.speaking(Protocol::NEWEST)
    }

    /// This build, offering no protocol newer than this one.
    #[must_use]
    pub fn speaking(mut self, newest: Protocol) -> Self {
        self.entries.retain(|&(key, _)| key != PROTOCOL_KEY);
        self.entries.extend((newest > Protocol::V1).then_some((PROTOCOL_KEY, newest.number())));
        self
    }

    /// This build, for the hello of a client that has been in the room and has no other way to say so.
    #[must_use]
    pub fn returning(mut self) -> Self {
        self.entries.insert((RETURNING_KEY, 1));
        self
    }

    pub(super) fn is_returning(&self) -> bool {
        self.values(RETURNING_KEY).next().is_some()
    }

    /// The newest protocol that both this program and the described one speak.
    pub fn protocol(&self) -> Protocol {
        self.values(PROTOCOL_KEY).max().map_or(Protocol::V1, Protocol::at_most)
    }

    /// Names everything in which a client differs from this server.
    ///
    /// A type that only one side has is no difference: the two programs may link unrelated code.
    /// If the world holds such a type, loading the snapshot fails and names it.
    pub fn check_client(&self, client: &Self) -> Result<(), Reason> {
        let hex = |hash: u64| format!("{hash:016x}");
        let differences: Vec<String> = match differs("game", &client.game, &self.game) {
            Some(game) => vec![game],
            None => [
                differs("game version", &client.version, &self.version),
                differs("tick rate", &client.tick_rate.get(), &self.tick_rate.get()),
                differs("game data hash", &hex(client.data_hash), &hex(self.data_hash)),
                differs("size of the default input", &client.input_bytes, &self.input_bytes),
                self.changed_types(client),
                self.moved_members(client),
            ]
            .into_iter()
            .flatten()
            .collect(),
        };
        match differences.as_slice() {
            [] => Ok(()),
            _ => Err(Reason::new(Cause::Incompatible, differences.join("; "))),
        }
    }

    fn changed_types(&self, client: &Self) -> Option<String> {
        let names: BTreeSet<String> = snapshot_core::registered_types()
            .filter(|ty| self.disagrees(client, hash_name(ty.name())))
            .map(|ty| ty.name().to_owned())
            .collect();
        let names = Vec::from_iter(names).join(", ");
        (!names.is_empty()).then(|| format!("the schema differs in {names}"))
    }

    fn moved_members(&self, client: &Self) -> Option<String> {
        let moved = self.members.iter().filter(|name| self.disagrees(client, hash_member(name)));
        let names = Vec::from_iter(moved.map(String::as_str)).join(", ");
        (!names.is_empty()).then(|| format!("the order of variants or fields differs in {names}"))
    }

    /// Whether both have the key, with no value in common. Unrelated types may share a name, so one
    /// equal value is a match.
    fn disagrees(&self, client: &Self, key: u64) -> bool {
        [self, client].iter().all(|build| build.values(key).next().is_some())
            && !self.values(key).any(|value| client.entries.contains(&(key, value)))
    }

    fn values(&self, key: u64) -> impl Iterator<Item = u64> {
        self.entries.range((key, 0)..=(key, u64::MAX)).map(|&(_, value)| value)
    }
}

fn hash_name(name: &str) -> u64 {
    XxHash3_64::oneshot(name.as_bytes())
}

/// No type's name starts with a space, so the two kinds of key stay apart.
fn hash_member(name: &str) -> u64 {
    hash_name(&format!(" {name}"))
}

pub(super) fn differs<T: PartialEq + std::fmt::Debug>(
    what: &str,
    client: &T,
    server: &T,
) -> Option<String> {
    (client != server)
        .then(|| format!("the {what} is {client:?} on the client and {server:?} on the server"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(snapshot_core::Snapshot)]
    struct Crate(u8);

    fn build(types: &[(&str, u64)]) -> Build {
        Build {
            game: "game".into(),
            version: "1".into(),
            tick_rate: TickRate::hz(60),
            data_hash: 0,
            input_bytes: 1,
            entries: types.iter().map(|&(name, print)| (hash_name(name), print)).collect(),
            members: BTreeSet::new(),
        }
    }

    #[test]
    fn only_types_on_both_sides_are_compared() {
        let server = build(&[("Crate", 1), ("AdminNote", 2)]);
        assert_eq!(server.check_client(&build(&[("Crate", 1), ("Crate", 7), ("Menu", 3)])), Ok(()));
        let refusal = server.check_client(&build(&[("Crate", 7)])).unwrap_err();
        assert_eq!(refusal.detail(), "the schema differs in Crate");
    }

    #[test]
    fn every_difference_is_named() {
        let client = Build { version: "2\n".into(), data_hash: 255, ..build(&[]) };
        assert_eq!(
            build(&[]).check_client(&client).unwrap_err().detail(),
            "the game version is \"2\\n\" on the client and \"1\" on the server; the game data hash \
             is \"00000000000000ff\" on the client and \"0000000000000000\" on the server"
        );
    }

    fn payloads<C: crate::Payload>() -> Build {
        struct Shop<C>(std::marker::PhantomData<C>);
        impl<C: crate::Payload> Game for Shop<C> {
            const NAME: &str = "shop";
            const VERSION: &str = "1";
            type Input = ();
            type Command = C;
            type Event = ();

            fn create(&self, _: &crate::Name) -> snapshot_core::World {
                snapshot_core::World::new()
            }

            fn step(&self, _: &mut snapshot_core::World, _: &mut crate::Step<Self>) {}
        }
        Build::of(&Shop::<C>(std::marker::PhantomData))
    }

    #[test]
    fn variants_in_another_order_are_refused_by_name_and_an_added_one_is_not() {
        macro_rules! trade {
            ($($variant:ident),*) => {{
                #[derive(Clone, Serialize, Deserialize)]
                enum Trade { $($variant(u32)),* }
                payloads::<Vec<Trade>>()
            }};
        }
        let server = trade!(Wait, Buy, Sell);
        assert_eq!(server.check_client(&trade!(Wait, Buy, Sell, Lend)), Ok(()));
        assert_eq!(
            server.check_client(&trade!(Wait, Sell, Buy)).unwrap_err().detail(),
            "the order of variants or fields differs in Trade::Buy, Trade::Sell"
        );
    }

    #[test]
    fn a_build_that_names_no_protocol_speaks_the_first_and_a_later_one_is_met_at_ours() {
        assert_eq!(build(&[]).protocol(), Protocol::V1);
        assert_eq!(payloads::<()>().protocol(), Protocol::NEWEST);
        assert_eq!(payloads::<()>().speaking(Protocol::V1).protocol(), Protocol::V1);
        let later = Build { entries: [(PROTOCOL_KEY, 77)].into(), ..build(&[]) };
        assert_eq!(later.protocol(), Protocol::NEWEST);
        assert_eq!(build(&[]).speaking(Protocol::V2).check_client(&later), Ok(()));
    }
}
