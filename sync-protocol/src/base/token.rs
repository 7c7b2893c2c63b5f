//! The secret that holds a seat.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The secret that proves a seat is yours. Store its `Display` form to come back after a restart.
///
/// The client picks it, so asking again after a lost reply finds the same seat and not a second
/// one. The server keeps only its hash.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResumeToken([u8; 16]);

/// A text that is not a [`ResumeToken`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a resume token is 32 hexadecimal digits")]
#[non_exhaustive]
pub struct InvalidToken;

impl ResumeToken {
    /// A new token from the operating system's random source.
    ///
    /// # Panics
    ///
    /// If there is no such source, in which case TLS cannot work either.
    pub fn generate() -> Self {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).expect("the operating system has no random source");
        Self(bytes)
    }

    /// A token with these bytes, which must be unguessable outside of tests.
    pub const fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(bytes)
    }

    /// What a server stores and compares.
    #[doc(hidden)]
    #[cfg(not(target_family = "wasm"))]
    pub fn digest(&self) -> [u8; 32] {
        let mut hash = [0; 32];
        hash.copy_from_slice(ring::digest::digest(&ring::digest::SHA256, &self.0).as_ref());
        hash
    }
}

impl fmt::Display for ResumeToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

/// Keeps the secret out of logs.
impl fmt::Debug for ResumeToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ResumeToken(..)")
    }
}

/// Ignores the line ending and byte order mark that an editor may add.
impl FromStr for ResumeToken {
    type Err = InvalidToken;

    fn from_str(text: &str) -> Result<Self, InvalidToken> {
        let digits = text.trim_start_matches('\u{FEFF}').trim();
        if digits.len() != 32 || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(InvalidToken);
        }
        u128::from_str_radix(digits, 16).map(|n| Self(n.to_be_bytes())).map_err(|_| InvalidToken)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_survives_an_editor_and_stays_out_of_logs() {
        let token = ResumeToken::generate();
        assert_eq!(format!("\u{FEFF}{token}\r\n").parse(), Ok(token));
        assert_eq!(token.to_string()[1..].parse::<ResumeToken>(), Err(InvalidToken));
        assert!(!format!("{token:?}").contains(&token.to_string()));
    }
}
