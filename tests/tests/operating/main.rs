//! Operating a server: real sockets, processes and databases.
//!
//! The tests that need PostgreSQL are ignored. `.ci/postgres` starts one and runs them. Those in
//! `release` also need the release's server, and `.ci/compatibility` runs them.

mod certificates;
mod cluster;
mod config;
mod console;
mod crashes;
mod harness;
mod hosting;
mod large_values;
mod names;
mod postgres;
mod release;
mod replays;
mod sqlite;
mod sqlite_file;
mod stopping;
mod tables;
mod upgrades;
mod windows;

/// Runs each of these functions of a `Site` against both stores.
macro_rules! on_both_stores {
    ($($(#[$attribute:meta])* $test:ident),* $(,)?) => {
        mod sqlite {
            $(#[test] $(#[$attribute])* fn $test() {
                super::$test(&$crate::harness::Site::sqlite());
            })*
        }

        mod postgres {
            $(#[test] $(#[$attribute])* #[ignore = "needs PostgreSQL"] fn $test() {
                super::$test(&$crate::harness::Site::postgres());
            })*
        }
    };
}
use on_both_stores;
