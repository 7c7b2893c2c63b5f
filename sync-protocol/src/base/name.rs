//! Text that comes from users and peers.

use std::fmt::{self, Write};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use crate::limits::MAX_NAME_BYTES;

/// The name of a room or a player, in any script. It is safe to print.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

/// Why a text is not a [`Name`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidName {
    /// It is empty or only spaces.
    #[error("a name cannot be blank")]
    Blank,
    /// It has this many bytes.
    #[error("a name has at most {MAX_NAME_BYTES} bytes, and this one has {0}")]
    TooLong(usize),
    /// It has a character that would steer a terminal or a log.
    #[error("a name cannot contain the control character U+{:04X}", u32::from(*.0))]
    Control(char),
}

impl Name {
    /// The name as it was given.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// A short file name without an extension that is safe on every platform. It ends in a hash,
    /// so names stay apart where the file system ignores case.
    pub fn file_stem(&self) -> String {
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
        let readable: String = self.0.chars().take(32).map(plain).collect();
        format!("{readable}-{:016x}", XxHash3_64::oneshot(self.0.as_bytes()))
    }
}

impl TryFrom<String> for Name {
    type Error = InvalidName;

    fn try_from(text: String) -> Result<Self, InvalidName> {
        if text.len() > MAX_NAME_BYTES {
            Err(InvalidName::TooLong(text.len()))
        } else if let Some(control) = text.chars().find(|&c| steers(c)) {
            Err(InvalidName::Control(control))
        } else if text.trim().is_empty() {
            Err(InvalidName::Blank)
        } else {
            Ok(Self(text))
        }
    }
}

impl FromStr for Name {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        text.to_owned().try_into()
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl From<Name> for String {
    fn from(name: Name) -> Self {
        name.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Control characters, line separators, and the marks that reverse the direction of what follows.
fn steers(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// `text` with such characters escaped, cut to at most `max_bytes`.
pub(super) fn printable(text: &str, max_bytes: usize) -> String {
    let mut out = String::new();
    for c in text.chars() {
        let before = out.len();
        if steers(c) {
            let _ = write!(out, "{}", c.escape_default());
        } else {
            out.push(c);
        }
        if out.len() > max_bytes {
            out.truncate(before);
            break;
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_text_in_any_script_without_controls() {
        assert_eq!("大厅 'один'; --".parse::<Name>().unwrap().as_str(), "大厅 'один'; --");
        assert_eq!(" ".parse::<Name>(), Err(InvalidName::Blank));
        assert_eq!("a\x1b[2J".parse::<Name>(), Err(InvalidName::Control('\x1b')));
        assert_eq!("a\u{202E}b".parse::<Name>(), Err(InvalidName::Control('\u{202E}')));
        assert_eq!("x".repeat(129).parse::<Name>(), Err(InvalidName::TooLong(129)));
    }

    #[test]
    fn file_stems_stay_in_their_folder_and_apart() {
        let stem = |text: &str| text.parse::<Name>().unwrap().file_stem();
        assert!(stem("../..\\c:").starts_with("______c_-"));
        assert_ne!(stem("Lobby").to_lowercase(), stem("lobby").to_lowercase());
    }

    #[test]
    fn printable_text_is_escaped_and_cut_between_characters() {
        assert_eq!(printable("a\nb\x1b", 100), "a\\nb\\u{1b}");
        assert_eq!(printable("ééé", 5), "éé");
    }
}
