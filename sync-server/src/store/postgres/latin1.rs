//! Any text in a LATIN1 database. A new store refuses one, but the first release did not.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

pub(super) const NAME: &str = "LATIN1";

/// Starts a text that is percent-encoded. No name can hold a control character.
const MARK: char = '\u{1}';

/// Leaves a text that the database can hold as it is, which is how the first release stored it.
pub(super) fn escape(text: &mut String) {
    if text.chars().any(|each| u8::try_from(each).is_err()) {
        *text = format!("{MARK}{}", utf8_percent_encode(text, NON_ALPHANUMERIC));
    }
}

pub(super) fn unescape(text: &str) -> String {
    let decode = |escaped| percent_decode_str(escaped).decode_utf8_lossy().into_owned();
    text.strip_prefix(MARK).map_or_else(|| text.to_owned(), decode)
}
