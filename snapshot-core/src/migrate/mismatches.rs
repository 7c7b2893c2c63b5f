//! What can stop a migration, each with its fix.

use super::names::base;
use crate::format::Mismatch;
use crate::schema::Target;

pub(super) fn missing_type(name: &str) -> Mismatch {
    let problem = format!(
        "no type has this name now; if it was renamed add `#[snapshot(alias = \"{name}\")]`, and if \
         it was removed call `drop_type(\"{name}\")` in a migration hook"
    );
    Mismatch::new(name, problem)
}

/// `removed` is a field that only the old value has.
pub(super) fn missing_field(site: &str, removed: Option<&str>) -> Mismatch {
    let problem = format!(
        "the save has no such field; if it is new add `#[snapshot(default)]`, and if it was renamed \
         add `#[snapshot(alias = \"{}\")]`",
        removed.unwrap_or("old name")
    );
    Mismatch::new(site, problem)
}

pub(super) fn missing_variant(name: &str, variant: &str) -> Mismatch {
    let problem = format!(
        "the variant is gone; if it was renamed add `#[snapshot(alias = \"{variant}\")]`, or else \
         convert `{name}` in a migration hook"
    );
    Mismatch::new(&format!("{name}::{variant}"), problem)
}

pub(super) fn other_type(site: &str, was: &str, now: &str) -> Mismatch {
    let problem = format!(
        "was `{was}` and is now `{now}`; if the type was renamed add `#[snapshot(alias = \"{}\")]` \
         to it, or else convert it in a migration hook",
        base(was)
    );
    Mismatch::new(site, problem)
}

pub(super) fn cannot_hold(site: &str, was: &str, now: &str) -> Mismatch {
    let problem = format!(
        "was `{was}` and is now `{now}`, which cannot hold every old value; convert it in a \
         migration hook, or give the field a new name and `#[snapshot(default)]`"
    );
    Mismatch::new(site, problem)
}

pub(super) fn points_elsewhere(site: &str, name: &str, Target(target): &Target) -> Mismatch {
    let fix = match target.strip_prefix("dyn ") {
        Some(interface) => format!("add `#[snapshot(implements({interface}))]` to it"),
        None => "convert the field in a migration hook".to_owned(),
    };
    Mismatch::new(site, format!("points to a `{name}`, which is no `{target}`; {fix}"))
}

pub(super) fn equal_keys(place: &str) -> Mismatch {
    Mismatch::new(place, "two keys have become equal; rebuild the map in a migration hook".into())
}

pub(super) fn changed_twice(place: &str) -> Mismatch {
    let problem =
        "a step has changed it, but its rule sees it as it was saved; make the rule a step";
    Mismatch::new(place, problem.into())
}
