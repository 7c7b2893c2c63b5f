//! The window. It keeps no game state: it reads worlds through handles, as any presentation would.

// Each module uses only those above it in this list.
mod limits;

mod theme;

mod screen;

mod camera;

mod effects;

mod draw;

mod overlay;

mod inspector;

mod slots;

mod solo;

mod plots;

mod online;

mod watch;

mod taps;

mod app;

pub use app::show;
pub use online::Online;
pub use solo::{RIVALS, Solo};
pub use watch::Watch;
