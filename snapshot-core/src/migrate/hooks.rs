//! How a game takes part in a migration.

use std::fmt;

use super::convert::{Converter, HookError, Pack, Rule, index};
use super::planner::Overrides;
use crate::format::{Mismatch, Save, SaveInfo};
use crate::inspect::Value;
use crate::schema::{Snapshot, TypeIndex, registry};
use crate::world::World;

type After<'h> = dyn FnOnce(&Save, &mut World) -> Result<(), HookError> + 'h;

/// What a hook given to [`Loader::migrate`](crate::Loader::migrate) says about one save.
///
/// A rule applies whether or not its type has changed, so choose rules by the save's
/// [`game_version`](Self::game_version). Whatever has no rule is matched by name.
pub struct Migration<'h> {
    info: &'h SaveInfo,
    pub(super) overrides: Overrides,
    pub(super) rules: Vec<Rule<'h>>,
    pub(super) dropped_attachments: Vec<String>,
    pub(super) after: Vec<Box<After<'h>>>,
    /// Rules that do not fit this program.
    pub(super) faults: Vec<Mismatch>,
}

impl<'h> Migration<'h> {
    pub(crate) fn new(info: &'h SaveInfo) -> Self {
        let (overrides, rules, dropped_attachments, after, faults) = Default::default();
        Self { info, overrides, rules, dropped_attachments, after, faults }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rules.is_empty()
            && self.dropped_attachments.is_empty()
            && self.after.is_empty()
            && self.faults.is_empty()
            && self.overrides.objects.is_empty()
    }

    /// The version that the save was written with.
    pub fn game_version(&self) -> u32 {
        self.info.game_version()
    }

    /// The save's versions and header.
    pub fn info(&self) -> &SaveInfo {
        self.info
    }

    /// Computes a field of every `Owner` from the whole old value, wherever one is stored. If
    /// `Owner` is an enum, this applies to each variant that has the field.
    pub fn field<Owner: Snapshot, T: Snapshot>(
        &mut self,
        name: &str,
        rule: impl Fn(Value<'_>, &mut Converter<'_>) -> Result<T, HookError> + 'h,
    ) {
        let (schema, owner) = (&registry().schema, index::<Owner>());
        let place = format!("{}.{name}", schema[owner].name);
        let fields = schema[owner].shape.fields();
        let types: Vec<_> = fields.iter().filter(|it| it.name == name).map(|it| it.ty).collect();
        let is_other = |ty: &&TypeIndex| !registry().kind(**ty).is_ok_and(|kind| kind.is::<T>());
        let fault = match types.iter().find(is_other) {
            Some(ty) => format!(
                "its hook returns `{}`, but the field is `{}`",
                T::type_name(),
                schema[*ty].name
            ),
            None if types.is_empty() => "a hook sets this field, but there is none".to_owned(),
            None => {
                let rule = self.add(place, rule);
                self.overrides.fields.insert((owner, name.to_owned()), rule);
                return;
            }
        };
        self.faults.push(Mismatch::new(&place, fault));
    }

    /// Computes every `T` from the old value in its place: for a removed variant, say, or a struct
    /// that became an enum. To convert it by name after all, pass it to [`Converter::convert`].
    pub fn value<T: Snapshot>(
        &mut self,
        rule: impl Fn(Value<'_>, &mut Converter<'_>) -> Result<T, HookError> + 'h,
    ) {
        let rule = self.add(T::type_name(), rule);
        self.overrides.values.insert(index::<T>(), rule);
    }

    /// Despawns the objects of an old type, and frees what they owned.
    pub fn drop_type(&mut self, old_name: &str) {
        self.overrides.objects.insert(old_name.to_owned(), None);
    }

    /// Turns the objects of an old type into `T`s, as an alias on `T` would for this save alone.
    pub fn rename_type<T: Snapshot>(&mut self, old_name: &str) {
        self.overrides.objects.insert(old_name.to_owned(), Some(index::<T>()));
    }

    /// Leaves out an [attachment](crate::attachment). To convert it, read it in
    /// [`after`](Self::after) with [`Save::attachment`], and attach its successor.
    pub fn drop_attachment(&mut self, name: &str) {
        self.dropped_attachments.push(name.to_owned());
    }

    /// Runs last, on the finished world, with the old values beside it: to spawn what a new version
    /// needs, or to move data between objects.
    pub fn after(&mut self, finish: impl FnOnce(&Save, &mut World) -> Result<(), HookError> + 'h) {
        self.after.push(Box::new(finish));
    }

    fn add<T: Snapshot>(
        &mut self,
        place: String,
        rule: impl Fn(Value<'_>, &mut Converter<'_>) -> Result<T, HookError> + 'h,
    ) -> usize {
        let pack: Box<Pack<'h>> =
            Box::new(move |old, converter, out| rule(old, converter).map(|new| new.pack(out)));
        self.rules.push(Rule { place, pack });
        self.rules.len() - 1
    }
}

impl fmt::Debug for Migration<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Migration").field("info", self.info).finish_non_exhaustive()
    }
}
