//! Addresses, paths and times as people type them.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::error::CliError;

/// An IP address or a host's name, and a port. Of a name's addresses, one of IPv4 is preferred.
pub(super) fn address(text: &str) -> Result<SocketAddr, String> {
    let invalid = |problem: &dyn std::fmt::Display| {
        format!(
            "invalid socket address ({problem}); write a host and a port, such as 127.0.0.1:4433"
        )
    };
    let text = text.trim();
    match text.rsplit_once(':') {
        Some((host, _)) if host.is_empty() || host.contains('/') => Err(invalid(&"it has no host")),
        Some(_) => {
            let found = text.to_socket_addrs().map_err(|error| invalid(&error))?;
            found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| invalid(&"its host has no address"))
        }
        None => Err(invalid(&"it has no colon")),
    }
}

/// The path that somebody means, counted from `folder`: `~` is their home, and outer spaces go.
///
/// The first release took a path to the letter. What exists under that spelling is still used, and
/// adds to the `warnings`.
pub(super) fn path(
    folder: &Path,
    typed: &Path,
    warnings: &mut Vec<String>,
) -> Result<PathBuf, CliError> {
    let trimmed = typed.to_str().map_or(typed, |text| Path::new(text.trim()));
    let meant = match (trimmed.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => Some(home.join(rest)),
        _ if trimmed.to_string_lossy().starts_with(['~', '$', '%']) => None,
        _ => Some(folder.join(trimmed)),
    };
    let literal = folder.join(typed);
    if meant.as_ref() != Some(&literal) && literal.exists() {
        warnings.push(format!("{typed:?} is taken to the letter, since {literal:?} exists"));
        return Ok(literal);
    }
    let problem = "only a leading ~/ is expanded; write the whole path, or start it with ./";
    meant.ok_or_else(|| CliError::File(typed.to_owned(), problem.to_owned()))
}

/// An [`address`] in the configuration file.
pub(super) fn address_key<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<SocketAddr>, D::Error> {
    address(&String::deserialize(from)?).map(Some).map_err(D::Error::custom)
}

/// A path in the configuration file, before [`path`] has read it.
pub(super) fn path_key<'de, D: Deserializer<'de>, T: From<PathBuf>>(
    from: D,
) -> Result<T, D::Error> {
    match String::deserialize(from)? {
        text if text.contains(char::is_control) => {
            Err(D::Error::custom("an escape has put a control character in this path"))
        }
        text => Ok(PathBuf::from(text).into()),
    }
}

/// Whether a time has this unit: `1h 30m` has `h` and `m`.
pub(super) fn has_unit(time: &str, unit: &str) -> bool {
    time.split(|it: char| !it.is_alphabetic()).any(|word| word == unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_read_or_its_fault_is_named() {
        for typed in ["localhost:4433", " 127.0.0.1:4433\r"] {
            assert_eq!(address(typed), Ok(crate::DEFAULT_ADDRESS));
        }
        assert!(address("[::1]:1").unwrap().is_ipv6());
        for (typed, fault) in [
            ("4433", "no colon"),
            (":4433", "no host"),
            ("udp://localhost:4433", "no host"),
            ("localhost:70000", "invalid port"),
        ] {
            assert!(address(typed).unwrap_err().contains(fault), "{typed}");
        }
    }
}
