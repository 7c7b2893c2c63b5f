//! The two ways to keep clients in step.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// How a room keeps its clients in step. The server chooses, and clients learn it when they join.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// Everyone simulates the confirmed inputs.
    #[default]
    #[doc(alias = "rollback", alias = "deterministic")]
    Lockstep,
    /// Only the server simulates, and each client mirrors what it may see of the world.
    #[doc(alias = "replication", alias = "authoritative", alias = "snapshot interpolation")]
    State,
}

/// This text names no [`Mode`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the mode is \"lockstep\" or \"state\", not {0:?}")]
pub struct InvalidMode(String);

impl FromStr for Mode {
    type Err = InvalidMode;

    fn from_str(text: &str) -> Result<Self, InvalidMode> {
        let named = |mode: &Self| mode.to_string().eq_ignore_ascii_case(text.trim());
        [Self::Lockstep, Self::State].into_iter().find(named).ok_or(InvalidMode(text.to_owned()))
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Lockstep => "lockstep",
            Self::State => "state",
        })
    }
}
