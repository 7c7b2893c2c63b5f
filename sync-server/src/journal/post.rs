//! A command as it waits in the store, where a later build may find it.

use std::any::{Any, type_name};

use bytes::Bytes;
use serde::Serialize;

use serde_json::Value;
use sync_protocol::wire::{decode_accepted, encode_command};
use sync_protocol::{Game, WireError};

use super::migrations::{Migrations, StoredPost};
use crate::panics;

/// A command with what it takes to notice that another build would misread it. The first release
/// stored only the bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EncodedCommand {
    /// The command. Its variant is a number here, whose meaning depends on the build.
    pub bytes: Bytes,
    /// The [`VERSION`](Game::VERSION) of the build that encoded it.
    pub version: Option<String>,
    /// The name of its variant.
    pub variant: Option<String>,
}

impl EncodedCommand {
    /// Encodes a command of this build.
    pub fn new<G: Game>(command: &G::Command) -> Result<Self, WireError> {
        let (bytes, version) = (encode_command(command)?, Some(G::VERSION.to_owned()));
        Ok(Self { bytes, version, variant: variant_of(command) })
    }

    /// The command as this build encodes it, or why it must be set aside.
    pub(crate) fn upgrade<G: Game>(&self, migrations: &Migrations) -> Result<Bytes, String> {
        if let Some(version) = self.version.as_deref().filter(|version| *version != G::VERSION) {
            return convert::<G>(&StoredPost { version, bytes: &self.bytes }, migrations);
        }
        let command: G::Command =
            decode_accepted(&self.bytes).map_err(|error| error.to_string())?;
        match self.variant.as_ref().zip(variant_of(&command)) {
            Some((stored, read)) if *stored != read => Err(format!(
                "it was stored as `{stored}`, which this build with the same VERSION reads as `{read}`"
            )),
            _ => Ok(self.bytes.clone()),
        }
    }
}

fn convert<G: Game>(post: &StoredPost<'_>, migrations: &Migrations) -> Result<Bytes, String> {
    let origin = format!("it is from version {}, and this is {}", post.version, G::VERSION);
    let hook = migrations.post.as_ref();
    let hook = hook.ok_or_else(|| format!("{origin}; convert it with Migrations::on_post"))?;
    let failed = |problem: &dyn std::fmt::Display| format!("{origin}; on_post failed: {problem}");
    let converted = panics::catch(|| hook(post)).map_err(|message| failed(&message))?;
    let converted: Box<dyn Any> = converted.map_err(|error| failed(&error))?;
    let other_type = || failed(&format_args!("it must return a {}", type_name::<G::Command>()));
    let command: &G::Command = converted.downcast_ref().ok_or_else(other_type)?;
    encode_command(command).map_err(|error| failed(&error))
}

/// In JSON, a variant is its name, or an object with that as its one key.
fn variant_of<C: Serialize>(command: &C) -> Option<String> {
    let name = match serde_json::to_value(command).ok()? {
        Value::String(name) => name,
        Value::Object(fields) if fields.len() == 1 => fields.into_iter().next()?.0,
        _ => return None,
    };
    // A command that is itself a text or a map holds a player's words here, which SQL may refuse.
    (!name.contains(char::is_control)).then_some(name)
}
