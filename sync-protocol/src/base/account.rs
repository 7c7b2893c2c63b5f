//! Who a client is.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::name::{InvalidName, Name};

/// Who a client is, as the host has established it: an id such as `steam:76561197960287930`. Unlike
/// a player's [`Name`], whose rules it follows, the client does not choose it.
///
/// It is no secret: it is stored, logged, and sent to other clients if `step` asks for it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "Name", into = "String")]
#[doc(alias = "user id", alias = "identity")]
pub struct Account(Arc<str>);

impl Account {
    /// The id as it was given.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<Name> for Account {
    fn from(name: Name) -> Self {
        Self(name.as_str().into())
    }
}

impl From<Account> for String {
    fn from(account: Account) -> Self {
        account.as_str().to_owned()
    }
}

impl FromStr for Account {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        text.parse::<Name>().map(Self::from)
    }
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
