//! A client's first message, and the comparison of two builds.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::WireError;
use super::codec::Reader;
use super::value::{decode_untrusted, encode, put_value};
use crate::limits::MAX_CREDENTIALS_BYTES;
use crate::{Cause, Game, Name, Reason, ResumeToken, Tick, TickRate};

/// The version of everything in this module. It is the first two bytes that a client sends, in
/// every version, so that a mismatch can always be named.
pub const PROTOCOL_VERSION: u16 = 1;

/// One unbroken history of a room. Ticks of different epochs have nothing to do with each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Epoch(pub u64);

/// What a client asks to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// The player with this token, in a new seat if none has it.
    Join(ResumeToken),
    /// The player with this token, or nobody.
    Resume(ResumeToken),
    /// An onlooker.
    Spectate,
}

/// Orders a client's hellos, which travel on different connections and may overtake each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    /// Random, and the same until the client restarts.
    pub session: u64,
    /// How many hellos that session has sent before.
    pub number: u64,
}

/// A client's first message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hello {
    /// What the client was built from.
    pub build: Build,
    /// The room to enter.
    pub room: Name,
    /// The player's name.
    pub name: Name,
    /// As what to enter.
    pub role: Role,
    /// Which of the client's tries this is.
    pub attempt: Attempt,
    /// Whatever the server's join hook wants to see.
    pub credentials: Vec<u8>,
    /// The confirmed world that the client still has from an earlier connection.
    pub have: Option<(Epoch, Tick)>,
    /// Under state sync, the most states that it wants each second.
    pub send_rate: Option<TickRate>,
}

impl Hello {
    /// The bytes to send.
    pub fn encode(&self) -> Bytes {
        let mut out = PROTOCOL_VERSION.to_le_bytes().to_vec();
        put_value(&mut out, self);
        out.into()
    }

    /// Reads what a client sent.
    pub fn decode(bytes: Bytes) -> Result<Self, Reason> {
        let mut reader = Reader(bytes);
        let version = reader.u16()?;
        if version != PROTOCOL_VERSION {
            let detail = differs("protocol version", &version, &PROTOCOL_VERSION);
            return Err(Reason::new(Cause::Incompatible, detail.unwrap_or_default()));
        }
        let hello: Self = decode_untrusted(&reader.0)?;
        let size = hello.credentials.len() as u64;
        WireError::check_size("a set of credentials", size, MAX_CREDENTIALS_BYTES)?;
        Ok(hello)
    }
}

/// All that must be equal for two programs to simulate alike.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Build {
    game: String,
    version: String,
    tick_rate: TickRate,
    data_hash: u64,
    /// The length of the default input: a cheap hint that the type changed and the version did not.
    input_bytes: u64,
    /// The hash of each registered type's name, and its fingerprint.
    types: BTreeSet<(u64, u64)>,
}

impl Build {
    /// Describes this program.
    pub fn of<G: Game>(game: &G) -> Self {
        let types = snapshot_core::registered_types();
        Self {
            game: G::NAME.to_owned(),
            version: G::VERSION.to_owned(),
            tick_rate: G::TICK_RATE,
            data_hash: game.data_hash(),
            input_bytes: encode(&G::Input::default()).map_or(0, |bytes| bytes.len() as u64),
            types: types.map(|ty| (hash_name(ty.name()), ty.fingerprint())).collect(),
        }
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
        // Unrelated types may share a name. One fingerprint in common is then a match.
        let mut matched = BTreeMap::new();
        for &(name, fingerprint) in &self.types {
            if client.types.range((name, 0)..=(name, u64::MAX)).next().is_some() {
                *matched.entry(name).or_default() |= client.types.contains(&(name, fingerprint));
            }
        }
        matched.retain(|_, same: &mut bool| !*same);
        if matched.is_empty() {
            return None;
        }
        let names: BTreeSet<String> = snapshot_core::registered_types()
            .filter(|ty| matched.contains_key(&hash_name(ty.name())))
            .map(|ty| ty.name().to_owned())
            .collect();
        Some(format!("the schema differs in {}", Vec::from_iter(names).join(", ")))
    }
}

fn hash_name(name: &str) -> u64 {
    XxHash3_64::oneshot(name.as_bytes())
}

fn differs<T: PartialEq + std::fmt::Debug>(what: &str, client: &T, server: &T) -> Option<String> {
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
            types: types.iter().map(|&(name, print)| (hash_name(name), print)).collect(),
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
        let refusal = Hello::decode(Bytes::from_static(&[9, 0, 1, 2, 3])).unwrap_err();
        assert_eq!(refusal.detail(), "the protocol version is 9 on the client and 1 on the server");
    }

    #[test]
    fn the_bytes_of_a_hello_are_pinned() {
        let hello = Hello {
            build: build(&[]),
            room: "r".parse().unwrap(),
            name: "n".parse().unwrap(),
            role: Role::Spectate,
            attempt: Attempt { session: 5, number: 6 },
            credentials: vec![7],
            have: Some((Epoch(2), Tick::new(300))),
            send_rate: None,
        };
        let bytes =
            b"\x01\0\x04game\x011\x3c\0\x01\0\x01r\x01n\x02\x05\x06\x01\x07\x01\x02\xfb\x2c\x01\0";
        assert_eq!(hello.encode(), bytes[..]);
        assert_eq!(Hello::decode(hello.encode()), Ok(hello));
    }
}
