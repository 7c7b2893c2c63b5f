//! A token in `sessionStorage`, which outlasts a reload and which each tab has for itself.

use std::io;
use std::path::Path;

use web_sys::Storage;

pub(super) fn read(path: &Path) -> io::Result<Option<String>> {
    storage()?.get_item(&path.to_string_lossy()).map_err(|_| refused())
}

pub(super) fn write(path: &Path, text: &str) -> io::Result<()> {
    storage()?.set_item(&path.to_string_lossy(), text).map_err(|_| refused())
}

fn storage() -> io::Result<Storage> {
    web_sys::window().and_then(|window| window.session_storage().ok()?).ok_or_else(refused)
}

fn refused() -> io::Error {
    io::Error::other("the browser does not let this page use `sessionStorage`")
}
