//! Room names that look alike are one room.
//!
//! A room is created under its canonical name. The first release created rooms under any spelling,
//! so a name that is stored exactly as it is given always means that room.

use std::collections::BTreeMap;

use sync_protocol::Name;
use unicode_normalization::UnicodeNormalization;

use super::tables::Tables;
use crate::store_error::StoreError;

/// Without outer spaces and byte order marks, and in Unicode's composed form (NFC).
fn canonical(name: &Name) -> Name {
    let is_padding = |it: char| it.is_whitespace() || matches!(it, '\u{FEFF}' | '\u{200B}');
    let text: String = name.as_str().trim_matches(is_padding).nfc().collect();
    text.try_into().unwrap_or_else(|_| name.clone())
}

/// The stored names that are not canonical, by their canonical form.
pub(super) struct Spellings(BTreeMap<Name, Name>);

impl Spellings {
    pub(super) fn read(tables: &mut dyn Tables) -> Result<Self, StoreError> {
        let (mut spellings, names) = (BTreeMap::new(), tables.list()?);
        for name in names.iter().map(|room| &room.name) {
            let canonical = canonical(name);
            if canonical == *name {
                continue;
            }
            let twin = names.binary_search_by(|room| room.name.cmp(&canonical)).map(|_| &canonical);
            if let Some(twin) = twin.ok().or(spellings.get(&canonical)) {
                let [name, twin] = [name, twin].map(|it| it.as_str().escape_default().to_string());
                tracing::warn!("the rooms \"{name}\" and \"{twin}\" look alike, and stay apart");
            }
            spellings.entry(canonical).or_insert_with(|| name.clone());
        }
        Ok(Self(spellings))
    }

    /// Whether a name can only mean itself, so that the store need not be asked.
    pub(super) fn is_plain(&self, name: &Name) -> bool {
        !self.0.contains_key(name) && canonical(name) == *name
    }

    /// The name of the room that `name` means, which may not exist yet.
    pub(super) fn resolve(&self, tables: &mut dyn Tables, name: &Name) -> Result<Name, StoreError> {
        let canonical = canonical(name);
        if !self.is_plain(name) {
            for spelling in [name, &canonical].into_iter().chain(self.0.get(&canonical)) {
                if tables.contains(spelling)? {
                    return Ok(spelling.clone());
                }
            }
        }
        Ok(canonical)
    }
}
