//! How old values become new ones.

use std::fmt;
use std::rc::Rc;

use crate::format::Mismatch;
use crate::schema::{Number, TypeIndex};

/// A step's place in the planner's list.
pub(super) type StepId = usize;

/// Where a conversion is needed, for messages. Each place has its own steps up to the next struct
/// or enum, whose fields are places in turn.
pub(super) type Site = Rc<str>;

/// Converts one old type to one new type.
pub(super) struct Step {
    pub(super) old: TypeIndex,
    pub(super) new: TypeIndex,
    pub(super) site: Site,
    pub(super) action: Action,
    /// What to tell the caller if the step is ever taken.
    pub(super) notes: Vec<Migrated>,
}

pub(super) enum Action {
    /// The bytes stay as they are, and own nothing.
    Copy,
    Widen(Number, Number),
    /// `T` to `Option<T>`.
    Wrap(StepId),
    Option(StepId),
    Fields(Vec<FieldStep>),
    /// By old tag: the new tag and its fields. A variant that is gone fails only where it is used.
    Variants(Vec<Result<(usize, Vec<FieldStep>), Mismatch>>),
    Array(StepId, usize),
    /// An inline list or text: the capacities, and what to say if a value does not fit.
    Inline {
        item: Option<StepId>,
        old: usize,
        new: usize,
        too_long: Option<Mismatch>,
    },
    Text(StepId),
    Container {
        element: StepId,
        /// A grid's cells must all stay.
        is_grid: bool,
    },
    /// Builds a container from the old one's items, because one of the two is laid out by their
    /// order, which may have changed.
    Rebuild,
    /// A handle or an `Owned`, with the old types of object that it would no longer find.
    Pointer {
        loses: Vec<(TypeIndex, Mismatch)>,
    },
    /// Calls the rule of this number.
    Hook(usize),
    Fail(Mismatch),
}

/// Fills `width` bytes at `to` in a struct, a tuple or a variant.
pub(super) struct FieldStep {
    pub(super) to: usize,
    pub(super) width: usize,
    pub(super) fill: Fill,
}

pub(super) enum Fill {
    /// From this offset in the old value.
    Copy(usize),
    Convert(usize, StepId),
    /// A schema that was read from a file knows of a default, but cannot make it.
    Default(Option<fn(&mut [u8])>),
    /// Calls the rule of this number with the whole old value.
    Hook(usize),
    Fail(Mismatch),
}

pub(super) fn failures(fields: &[FieldStep]) -> Vec<&Mismatch> {
    fields
        .iter()
        .filter_map(|it| if let Fill::Fail(why) = &it.fill { Some(why) } else { None })
        .collect()
}

impl Action {
    /// All that can go wrong in this step itself.
    pub(super) fn mismatches(&self) -> Vec<&Mismatch> {
        match self {
            Self::Fields(fields) => failures(fields),
            Self::Variants(variants) => variants
                .iter()
                .flat_map(|it| it.as_ref().map_or_else(|why| vec![why], |it| failures(&it.1)))
                .collect(),
            Self::Inline { too_long, .. } => too_long.iter().collect(),
            Self::Pointer { loses } => loses.iter().map(|(_, why)| why).collect(),
            Self::Fail(why) => vec![why],
            _ => Vec::new(),
        }
    }
}

/// One thing that a load changed. It prints as `Player.hp: widened from u16 to u32`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Migrated {
    pub(super) place: String,
    pub(super) change: String,
}

impl Migrated {
    /// The type, with the variant and the field: `Player.hp`, `Item::Potion.heal`.
    pub fn place(&self) -> &str {
        &self.place
    }

    /// Whether the load has left something here that the game may panic on: an `Owned` whose
    /// object was [dropped](crate::Migration::drop_type).
    pub fn is_warning(&self) -> bool {
        self.change.starts_with(super::dangling::WARNING)
    }
}

impl fmt::Display for Migrated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.change)
    }
}
