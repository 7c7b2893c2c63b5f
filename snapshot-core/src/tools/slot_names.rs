//! The names of save slots: as file names, as autosaves, and in order.

use percent_encoding::percent_encode_byte;

const AUTOSAVE: &str = "autosave-";

pub(super) fn autosave_name(number: u64) -> String {
    format!("{AUTOSAVE}{number}")
}

/// The number of an autosave, if the slot is one.
pub(super) fn autosave_number(name: &str) -> Option<u64> {
    let number: u64 = name.strip_prefix(AUTOSAVE)?.parse().ok()?;
    (number < u64::MAX && autosave_name(number) == name).then_some(number)
}

/// A key that sorts the numbers in names by value: `day 9` comes before `day 10`.
pub(super) fn natural_order(name: &str) -> Vec<(usize, Vec<u8>)> {
    let parts = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let key = |part: &[u8]| match part[0].is_ascii_digit() {
        true => {
            let digits = &part[part.iter().take_while(|digit| **digit == b'0').count()..];
            (digits.len(), digits.to_vec())
        }
        false => (usize::MAX, part.to_vec()),
    };
    parts.map(key).collect()
}

/// Escapes only what some system forbids in a file name, so that players recognise their files.
pub(super) fn file_stem(name: &str) -> String {
    let first_word = name.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let is_port = |port| {
        first_word
            .strip_prefix(port)
            .is_some_and(|it| it.chars().count() == 1 && it.starts_with(char::is_numeric))
    };
    let is_device = ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"]
        .contains(&first_word.as_str())
        || ["COM", "LPT"].into_iter().any(is_port);
    let mut stem = String::new();
    for (at, character) in name.char_indices() {
        let is_escape = || {
            name.as_bytes()
                .get(at + 1..at + 3)
                .is_some_and(|it| it.iter().all(u8::is_ascii_hexdigit))
        };
        let is_forbidden = r#"/\:*?"<>|"#.contains(character)
            || character == '%' && is_escape()
            || at == 0 && (character == '.' || is_device);
        match is_forbidden {
            true => stem.push_str(percent_encode_byte(character as u8)),
            false => stem.push(character),
        }
    }
    stem
}
