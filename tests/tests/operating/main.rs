//! Operating a server: real sockets, processes and databases.
//!
//! The tests that need PostgreSQL are ignored. `.ci/postgres` starts one and runs them.

mod cluster;
mod config;
mod console;
mod crashes;
mod harness;
mod hosting;
mod sqlite;
mod stopping;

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
