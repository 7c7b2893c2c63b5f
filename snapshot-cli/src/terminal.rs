//! Keeps what a save holds from acting on a terminal.

use std::io::{self, Write};

/// Writes characters that steer a terminal as `\uXXXX`, which also means the same inside JSON.
///
/// Line ends pass: texts are quoted before they get here, and names cannot hold one.
pub struct Harmless<W>(pub W);

fn steers(character: char) -> bool {
    let sets_direction = matches!(character,
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    sets_direction || character.is_control() && character != '\n'
}

impl<W: Write> Write for Harmless<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Formatting and serde_json both write whole characters.
        let mut rest = str::from_utf8(bytes).map_err(io::Error::other)?;
        while let Some((at, character)) = rest.char_indices().find(|(_, it)| steers(*it)) {
            write!(self.0, "{}\\u{:04x}", &rest[..at], u32::from(character))?;
            rest = &rest[at + character.len_utf8()..];
        }
        self.0.write_all(rest.as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
