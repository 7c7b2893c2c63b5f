//! Pages in headless Chromium, against real servers and beside native clients. The tests need
//! Chromium, its driver and Rust's wasm32 target, so they are ignored unless `.ci/browser` runs them.

mod demo;
mod guest;
mod host;
mod playing;
mod trust;
mod webdriver;
