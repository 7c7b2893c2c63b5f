//! JavaScript's errors and promises, in the client's terms.

use js_sys::{Error, Promise};
use sync_protocol::{Cause, Reason};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::{JsFuture, spawn_local};

/// The message of an exception.
pub(super) fn message(error: &JsValue) -> String {
    match error.dyn_ref::<Error>() {
        Some(error) => error.message().into(),
        None => error.as_string().unwrap_or_default(),
    }
}

/// A browser says little of why a connection failed, so that pages cannot probe a network.
pub(super) fn unreachable(error: impl AsRef<JsValue>) -> Reason {
    Reason::new(Cause::Unreachable, message(error.as_ref()))
}

/// For a write, whose failure the next read reports. It keeps that failure out of the console.
pub(super) fn detach(promise: Promise) {
    spawn_local(async { _ = JsFuture::from(promise).await });
}
