//! The configuration file.

use std::collections::BTreeMap;
use std::io::Read;
use std::net::SocketAddr;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::{DeserializeOwned, Error, IntoDeserializer};
use serde::{Deserialize, Deserializer};
use sync_protocol::{Cause, Name, Reason};
use tracing::level_filters::LevelFilter;

use super::error::CliError;
use super::typed;
use crate::config::Keys;
use crate::limits::{
    MAX_CONFIG_BYTES, MAX_LEASE, MIN_CLIENT_SILENCE, MIN_LEASE, MIN_REPLAY_FOLDER_BYTES,
};
use crate::{RoomConfig, Store};

const WINDOWS_PATH: &str = "; write a Windows path in 'single quotes'";

/// What a word processor or a web page puts in place of spaces and quotes.
const LOOKALIKES: [char; 6] = ['\u{A0}', '\u{3000}', '“', '”', '‘', '’'];
const PASTED: &str = "; the line has a no-break space or a curly quote, so type those again";

/// What to add to an error that has a word.
const HINTS: [(&str, &str); 4] = [
    ("unknown field `browsers`", "; this server was built without the `web` feature"),
    ("escape", WINDOWS_PATH),
    ("unicode", WINDOWS_PATH),
    ("expected a duration", " such as \"1m 30s\""),
];

/// `R` is how a table of a room's settings is read.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, bound = "R: Default + Deserialize<'de>")]
pub(super) struct File<R = Keys> {
    #[serde(deserialize_with = "typed::address_key")]
    pub(super) listen: Option<SocketAddr>,
    pub(super) advertise: Option<String>,
    #[serde(deserialize_with = "typed::address_key")]
    pub(super) monitor: Option<SocketAddr>,
    #[serde(deserialize_with = "typed::path_key")]
    pub(super) data: Option<PathBuf>,
    #[serde(deserialize_with = "store")]
    pub(super) store: Option<Store>,
    #[serde(deserialize_with = "typed::path_key")]
    pub(super) store_authorities: Option<PathBuf>,
    #[serde(deserialize_with = "lease")]
    pub(super) lease: Option<Duration>,
    #[serde(deserialize_with = "silence")]
    pub(super) client_silence: Option<Duration>,
    pub(super) create_on_join: Option<bool>,
    pub(super) replays: Option<bool>,
    #[serde(deserialize_with = "level")]
    pub(super) log: Option<LevelFilter>,
    pub(super) tls: Option<Tls>,
    #[cfg(feature = "web")]
    pub(super) browsers: Option<super::browsers::Table>,
    pub(super) limits: Limits,
    pub(super) rooms: R,
    pub(super) permanent: BTreeMap<Name, R>,
    /// What works as it is written, but looks like a mistake.
    #[serde(skip)]
    pub(super) warnings: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Tls {
    #[serde(deserialize_with = "typed::path_key")]
    pub(super) chain: PathBuf,
    #[serde(deserialize_with = "typed::path_key")]
    pub(super) key: PathBuf,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Limits {
    pub(super) max_connections: Option<usize>,
    pub(super) max_handshakes: Option<usize>,
    pub(super) max_rooms: Option<usize>,
    pub(super) max_stored_rooms: Option<usize>,
    pub(super) snapshot_rate: Option<NonZeroU64>,
    #[serde(default, deserialize_with = "age")]
    pub(super) max_replay_age: Option<Duration>,
    #[serde(default, deserialize_with = "size")]
    pub(super) max_replay_bytes: Option<u64>,
}

impl File {
    /// Reads UTF-8, or UTF-16 with its byte order mark. Paths count from the file's folder.
    pub(super) fn read(path: &Path) -> Result<Self, CliError> {
        let wrong = |problem: String| CliError::File(path.to_owned(), problem);
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_CONFIG_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| wrong(error.to_string()))?;
        if bytes.len() as u64 > MAX_CONFIG_BYTES {
            return Err(wrong(format!("it is over the limit of {MAX_CONFIG_BYTES} bytes")));
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        if malformed || text.contains('\0') {
            let line = line_at(&text, text.find(['\u{FFFD}', '\0']).unwrap_or(0));
            return Err(wrong(format!("line {line}: it is not UTF-8; save the file as UTF-8")));
        }
        // Once to find each mistake where its line is known, and once to learn which keys are set.
        parse::<File<RoomConfig>>(&text).map_err(wrong)?;
        let mut file: Self = parse(&text).map_err(wrong)?;
        let tls = file.tls.iter_mut().flat_map(|tls| [&mut tls.chain, &mut tls.key]);
        #[cfg(feature = "web")]
        let tls = tls.chain(file.browsers.iter_mut().flat_map(|it| &mut it.hashes_file));
        for each in tls.chain(&mut file.data).chain(&mut file.store_authorities) {
            *each = typed::path(&path.with_file_name(""), each, &mut file.warnings)?;
        }
        file.warnings.extend(months("", &parse(&text).map_err(wrong)?));
        Ok(file)
    }
}

/// A warning for each time with the unit `M`, which is months and is mostly meant as minutes.
fn months(key: &str, value: &serde_json::Value) -> Vec<String> {
    let is_time = |text| humantime_serde::re::humantime::parse_duration(text).is_ok();
    match value {
        serde_json::Value::Object(table) => {
            table.iter().flat_map(|(key, it)| months(key, it)).collect()
        }
        serde_json::Value::String(text) if typed::has_unit(text, "M") && is_time(text) => {
            vec![format!("{key} = {text:?} counts in months; write `m` for minutes, or `months`")]
        }
        _ => Vec::new(),
    }
}

/// An error names its line and does not quote it, since it may hold a password.
fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    toml::from_str(text).map_err(|error| {
        let line = line_at(text, error.span().map_or(0, |span| span.start));
        let hint = HINTS.iter().find(|(word, _)| error.message().contains(word));
        let is_pasted = text.lines().nth(line - 1).is_some_and(|it| it.contains(LOOKALIKES));
        let hint = if is_pasted { PASTED } else { hint.map_or("", |(_, hint)| hint) };
        format!("line {line}: {}{hint}", Reason::new(Cause::Closed, error.message()).detail())
    })
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// A slip of the unit here would delete replays, so it must be beyond doubt.
fn age<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    match String::deserialize(from)? {
        text if typed::has_unit(&text.to_lowercase(), "m") => {
            Err(D::Error::custom("`m` could be either unit here; write `minutes` or `months`"))
        }
        text => humantime_serde::deserialize(text.to_lowercase().into_deserializer()).map(Some),
    }
}

fn size<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    match bytesize::ByteSize::deserialize(from)?.as_u64() {
        bytes @ MIN_REPLAY_FOLDER_BYTES.. => Ok(Some(bytes)),
        _ => Err(D::Error::custom("hardly a replay fits in that; write a size such as \"10 GB\"")),
    }
}

fn store<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Store>, D::Error> {
    Store::postgres(&String::deserialize(from)?).map(Some).map_err(D::Error::custom)
}

fn silence<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    match humantime_serde::deserialize(from)? {
        silence if silence >= MIN_CLIENT_SILENCE => Ok(Some(silence)),
        _ => Err(D::Error::custom(format!("a client needs at least {MIN_CLIENT_SILENCE:?}"))),
    }
}

fn level<'de, D: Deserializer<'de>>(from: D) -> Result<Option<LevelFilter>, D::Error> {
    String::deserialize(from)?.trim().parse().map(Some).map_err(D::Error::custom)
}

fn lease<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    match humantime_serde::deserialize(from)? {
        lease if (MIN_LEASE..=MAX_LEASE).contains(&lease) => Ok(Some(lease)),
        _ => Err(D::Error::custom(format!(
            "a lease lasts from {MIN_LEASE:?} to {MAX_LEASE:?}; `m` is minutes"
        ))),
    }
}
