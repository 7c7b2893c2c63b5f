//! The window, which is also the page in a browser. It keeps no game state: it reads worlds through handles, as any presentation would.
#![allow(missing_docs, reason = "only the demo's own programs use it")]

// Each module uses only those above it in this list.
mod limits;

mod platform;

mod theme;

mod screen;

mod camera;

mod effects;

mod draw;

mod overlay;

mod inspector;

mod slots;

mod solo;

mod link;

mod plots;

mod online;

mod watch;

mod taps;

mod app;

pub use app::show;
pub use online::Online;
pub use platform::Folder;
pub use solo::Solo;
pub use watch::Watch;
