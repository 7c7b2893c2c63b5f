//! How a game takes part in a migration.

use std::fmt;

use super::after::OldWorld;
use super::convert::{Converter, HookError, Pack, Rule, index};
use super::plan::Migrated;
use super::planner::Overrides;
use super::steps::SaveEditor;
use crate::format::{Mismatch, Save, SaveInfo, declared_game_version};
use crate::inspect::Value;
use crate::schema::{Snapshot, TypeIndex, registry};
use crate::world::World;

type After<'h> = dyn FnOnce(&mut OldWorld<'_, '_>, &mut World) -> Result<(), HookError> + 'h;
type Edit<'h> = dyn FnOnce(&mut SaveEditor<'_>) -> Result<(), HookError> + 'h;

pub(super) struct VersionStep<'h> {
    pub(super) version: u32,
    pub(super) run: Box<Edit<'h>>,
}

/// What a hook given to [`Loader::migrate`](crate::Loader::migrate) says about one save.
///
/// [Steps](Self::step) run first, each for the saves that are older than its version. Then the result
/// goes to the present types by name, except where a rule says otherwise.
///
/// A rule applies whether or not its type has changed, so choose rules by the save's
/// [`game_version`](Self::game_version). Of two rules for one field or type only the later one
/// runs, which [`Loaded::migrations`](crate::Loaded::migrations) reports.
pub struct Migration<'h> {
    info: &'h SaveInfo,
    pub(super) overrides: Overrides,
    pub(super) rules: Vec<Rule<'h>>,
    pub(super) dropped_attachments: Vec<String>,
    pub(super) steps: Vec<VersionStep<'h>>,
    pub(super) after: Vec<Box<After<'h>>>,
    /// Rules that do not fit this program.
    pub(super) faults: Vec<Mismatch>,
    pub(super) notes: Vec<Migrated>,
}

impl<'h> Migration<'h> {
    pub(crate) fn new(info: &'h SaveInfo) -> Self {
        let (overrides, rules, dropped_attachments, steps, after, faults, notes) =
            Default::default();
        Self { info, overrides, rules, dropped_attachments, steps, after, faults, notes }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rules.is_empty()
            && self.dropped_attachments.is_empty()
            && self.steps.is_empty()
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

    /// Brings a save from the version before `version` up to it. Steps run in order of version, and
    /// only those that are newer than the save.
    ///
    /// A step names types and fields as they were at its time, and uses none of the game's Rust
    /// types. So it stays as it is, whatever later versions do to them.
    ///
    /// ```
    /// # use snapshot_core::{Loader, Saver, Snapshot, World};
    /// #[derive(Snapshot)]
    /// struct Purse {
    ///     gold: u32,
    /// }
    ///
    /// let loader = Loader::new().migrate(|migration| {
    ///     migration.step(2, |save| save.each("Purse", |it, _| it.update("gold", |n: u32| n + 100)));
    ///     migration.step(3, |save| save.each("Purse", |it, _| it.update("gold", |n: u32| n * 2)));
    /// });
    /// # let mut old = World::new();
    /// # old.spawn(Purse { gold: 4 });
    /// # let four_in_version_1 = Saver::new().game_version(1).to_bytes(&old);
    /// let world = loader.load_bytes(&four_in_version_1)?.world;
    /// assert_eq!(world.single::<Purse>().unwrap().gold, 208);
    /// # Ok::<(), snapshot_core::LoadError>(())
    /// ```
    pub fn step(
        &mut self,
        version: u32,
        run: impl FnOnce(&mut SaveEditor<'_>) -> Result<(), HookError> + 'h,
    ) {
        if let Some(declared) = declared_game_version().filter(|&declared| declared < version) {
            let problem = format!("it has a step, but `game_version!` says {declared}; raise that");
            self.faults.push(Mismatch::new(&format!("version {version}"), problem));
        } else if self.game_version() < version {
            self.steps.push(VersionStep { version, run: Box::new(run) });
        }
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
    ///
    /// An `Owned` of one takes the nearest option or container item around it along: the option
    /// becomes `None`, and the item leaves its container. One that has neither around it, or is
    /// in a grid's cell, finds nothing, and indexing the world with it panics. Unless
    /// [`after`](Self::after) replaces it, the list of migrations has a
    /// [warning](crate::Migrated::is_warning), or the load fails if the game has declared its
    /// [version](crate::game_version).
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
        self.after_with(|old, world| finish(old.save(), world));
    }

    /// As [`after`](Self::after), and `finish` can convert old values into the world.
    pub fn after_with(
        &mut self,
        finish: impl FnOnce(&mut OldWorld<'_, '_>, &mut World) -> Result<(), HookError> + 'h,
    ) {
        self.after.push(Box::new(finish));
    }

    fn add<T: Snapshot>(
        &mut self,
        place: String,
        rule: impl Fn(Value<'_>, &mut Converter<'_>) -> Result<T, HookError> + 'h,
    ) -> usize {
        if self.rules.iter().any(|earlier| earlier.place == place) {
            let change = "a later rule has replaced an earlier one; to run both, make them steps";
            self.notes.push(Migrated { place: place.clone(), change: change.into() });
        }
        let site = place.clone();
        let pack: Box<Pack<'h>> = Box::new(move |old, converter, out| {
            rule(old, converter).map(|new| converter.pack_result(&new, &site, out))
        });
        self.rules.push(Rule { place, pack });
        self.rules.len() - 1
    }
}

impl fmt::Debug for Migration<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Migration").field("info", self.info).finish_non_exhaustive()
    }
}
