//! Follows a plan through the values of a save.

use std::error::Error;
use std::fmt;
use std::rc::Rc;

use foldhash::HashMap;

use super::budget::Budget;
use super::plan::{Action, FieldStep, Fill, Step, StepId};
use super::planner::Planner;
use crate::format::{LoadError, Mismatch};
use crate::inspect::{Source, Value, ValueView};
use crate::limits::MAX_HOOK_DEPTH;
use crate::packed::{Packed, Part, element_memory, repeats_a_key};
use crate::schema::{
    Id, Kind, Number, Shape, Snapshot, TextForm, TypeIndex, first, read_count, registry, tag_width,
    with_stack_for_any_value, write_count,
};
use crate::store::{BLOCK_SLOT_WIDTH, Heap, element_cost};

/// Why a hook gave up. Any error converts to it with `?`, and so does a string.
pub type HookError = Box<dyn Error + Send + Sync>;

pub(super) type Pack<'h> =
    dyn Fn(Value<'_>, &mut Converter<'_>, &mut [u8]) -> Result<(), HookError> + 'h;

/// A hook's function, which packs its result.
pub(super) struct Rule<'h> {
    pub(super) place: String,
    pub(super) pack: Box<Pack<'h>>,
}

/// Converts old values for a migration hook.
pub struct Converter<'a> {
    saved: &'a Packed,
    rules: &'a [Rule<'a>],
    pub(super) planner: Planner<'a>,
    pub(super) heap: Heap,
    pub(super) budget: Budget,
    /// Which steps were taken.
    pub(super) taken: Vec<bool>,
    /// Owned objects that were reached.
    pub(super) reached: Vec<Part<'a>>,
    /// Blocks wait here, so that no chain of them can overflow the stack.
    waiting: Vec<Job<'a>>,
    /// By slot, the new type of an old block's elements. The first to reach a block keeps its ID.
    claims: Vec<Option<TypeIndex>>,
    /// Where a shared block went, for containers that now want it as another type.
    copies: HashMap<(Id, TypeIndex), Id>,
    /// The rules that are running, innermost last. What they convert is copied, so that they can
    /// keep it twice, change it or leave it.
    hooks: Vec<usize>,
    /// Scratch space, kept so that it is allocated once.
    spare: Vec<u8>,
}

struct Job<'a> {
    old: Part<'a>,
    new: Id,
    element: StepId,
    has_keys: bool,
}

type Outcome = Result<(), Box<LoadError>>;

fn fail(why: &Mismatch) -> Outcome {
    Err(Box::new(LoadError::Migration(vec![why.clone()])))
}

#[track_caller]
pub(super) fn index<T: Snapshot>() -> TypeIndex {
    registry().kind_of::<T>().index
}

pub(super) fn kind(ty: TypeIndex) -> Result<&'static Kind, LoadError> {
    let fault = |why: &str| Mismatch::new(&registry().schema[ty].name, why.to_owned());
    registry().kind(ty).map_err(|why| LoadError::Migration(vec![fault(why)]))
}

impl Converter<'_> {
    /// An old value as a `T`, converted as a field of that type would be. Its containers are new
    /// copies, which can be read and changed through [`heap`](Self::heap).
    pub fn convert<T: Snapshot>(&mut self, old: Value<'_>) -> Result<T, HookError> {
        if !old.is_from(self.saved) {
            return Err("the value is from another save".into());
        }
        let new = index::<T>();
        let is_caller =
            self.hooks.last().is_some_and(|rule| self.planner.rule_for(new) == Some(*rule));
        let step = self.planner.plan(old.ty, new, !is_caller);
        let (mut out, outer) = (vec![0; T::WIDTH], std::mem::take(&mut self.waiting));
        let result = self.value(step, old.bytes, &mut out).and_then(|()| self.finish_blocks());
        self.waiting = outer;
        result?;
        Ok(T::unpack(&out)?)
    }

    /// The field of this name in an old struct or variant, [converted](Self::convert) to a `T`.
    pub fn field<T: Snapshot>(&mut self, old: Value<'_>, name: &str) -> Result<T, HookError> {
        let missing = || format!("the saved `{}` has no field `{name}`", old.type_name());
        self.convert(old.field(name).ok_or_else(missing)?)
    }

    /// The new world's heap, for making containers.
    pub fn heap(&mut self) -> &mut Heap {
        &mut self.heap
    }
}

impl<'a> Converter<'a> {
    pub(super) fn new(
        saved: &'a Packed,
        rules: &'a [Rule<'a>],
        planner: Planner<'a>,
        heap: Heap,
        budget: Budget,
    ) -> Self {
        let claims = vec![None; saved.directory.block_slots.len as usize];
        let (taken, reached, waiting, copies, hooks, spare) = Default::default();
        Self {
            saved,
            rules,
            planner,
            heap,
            budget,
            taken,
            reached,
            waiting,
            claims,
            copies,
            hooks,
            spare,
        }
    }

    #[inline]
    fn take(&mut self, id: StepId) -> Rc<Step> {
        if self.taken.len() <= id {
            self.taken.resize(id + 1, false);
        }
        self.taken[id] = true;
        self.planner.step(id).clone()
    }

    /// Converts the value at the start of `old` into the zeros at the start of `out`.
    pub(super) fn value(&mut self, id: StepId, old: &[u8], out: &mut [u8]) -> Outcome {
        let step = self.take(id);
        let (was, now) = (&self.planner.old[step.old], &self.planner.new[step.new]);
        let (old, out) = (&old[..was.width], &mut out[..now.width]);
        match &step.action {
            Action::Copy => out.copy_from_slice(old),
            Action::Widen(from, to) => widen(from.view(old), *to, out),
            Action::Option(_) if old[0] == 0 => {}
            Action::Option(inner) | Action::Wrap(inner) => {
                out[0] = 1;
                let start = usize::from(matches!(step.action, Action::Option(_)));
                self.value(*inner, &old[start..], &mut out[1..])?;
            }
            Action::Fields(fields) => self.fields(step.old, fields, old, out)?,
            Action::Variants(variants) => {
                match &variants[read_count(&old[..tag_width(variants.len())])] {
                    Ok((tag, fields)) => {
                        let Shape::Enum(all) = &now.shape else {
                            unreachable!("it was planned as one")
                        };
                        write_count(*tag, &mut out[..tag_width(all.len())]);
                        self.fields(step.old, fields, old, out)?;
                    }
                    Err(why) => return fail(why),
                }
            }
            Action::Array(item, len) => self.items(*item, *len, old, out)?,
            Action::Inline { item, old: had, new: has, too_long } => {
                let (len, old) = old.split_at(tag_width(had + 1));
                let (len, (count, out)) = (read_count(len), out.split_at_mut(tag_width(has + 1)));
                too_long.iter().filter(|_| len > *has).try_for_each(fail)?;
                write_count(len, count);
                match item {
                    Some(item) => self.items(*item, len, old, out)?,
                    None => out[..len].copy_from_slice(&old[..len]),
                }
            }
            Action::Text(byte) => {
                out.copy_from_slice(old);
                if let TextForm::Long { .. } = TextForm::read(&first(old)) {
                    self.link(&mut out[..8], *byte, false)?;
                }
            }
            Action::Container { element, has_keys } => {
                out.copy_from_slice(old);
                out.chunks_exact_mut(8)
                    .try_for_each(|link| self.link(link, *element, *has_keys))?;
            }
            Action::Pointer { owns, loses } => {
                out.copy_from_slice(old);
                if let Some(object) = Id::unpack(old).ok().and_then(|id| self.saved.object(id)) {
                    loses
                        .iter()
                        .filter(|(ty, _)| *ty == object.ty)
                        .try_for_each(|(_, why)| fail(why))?;
                    self.reached.extend(Some(object).filter(|it| *owns && it.owned));
                }
            }
            Action::Hook(rule) => self.hook(*rule, step.old, old, out)?,
            Action::Fail(why) => return fail(why),
        }
        Ok(())
    }

    fn fields(
        &mut self,
        ty: TypeIndex,
        fields: &[FieldStep],
        old: &[u8],
        out: &mut [u8],
    ) -> Outcome {
        for FieldStep { to, width, fill } in fields {
            let out = &mut out[*to..][..*width];
            match fill {
                Fill::Copy(from) => out.copy_from_slice(&old[*from..][..*width]),
                Fill::Convert(from, step) => self.value(*step, &old[*from..], out)?,
                Fill::Default(pack) => {
                    pack.expect("this program's own schema has its defaults")(out)
                }
                Fill::Hook(rule) => self.hook(*rule, ty, old, out)?,
                Fill::Fail(why) => return fail(why),
            }
        }
        Ok(())
    }

    fn items(&mut self, item: StepId, len: usize, old: &[u8], out: &mut [u8]) -> Outcome {
        let step = self.planner.step(item);
        let (from, to) = (self.planner.old[step.old].width, self.planner.new[step.new].width);
        (0..len).try_for_each(|at| self.value(item, &old[at * from..], &mut out[at * to..]))
    }

    fn hook(&mut self, number: usize, ty: TypeIndex, old: &[u8], out: &mut [u8]) -> Outcome {
        let rule = &self.rules[number];
        if self.hooks.len() == MAX_HOOK_DEPTH {
            return fail(&Mismatch::new(
                &rule.place,
                format!("hooks nest more than {MAX_HOOK_DEPTH} deep"),
            ));
        }
        self.hooks.push(number);
        let result =
            with_stack_for_any_value(|| (rule.pack)(Value::new(self.saved, ty, old), self, out));
        self.hooks.pop();
        result.map_err(|error| Box::new(hook_failed(&rule.place, error)))
    }

    /// Queues the block whose packed ID is in `link` for conversion, and writes its new ID there.
    #[inline]
    fn link(&mut self, link: &mut [u8], element: StepId, has_keys: bool) -> Outcome {
        let &Step { old, new, .. } = &**self.planner.step(element);
        let found =
            Id::from_bits(u64::from_le_bytes(first(link))).and_then(|id| self.saved.block(id));
        let Some(block) = found.filter(|block| block.ty == old) else { return Ok(()) };
        let claim = &mut self.claims[block.id.slot as usize];
        let id = match (self.hooks.is_empty(), *claim) {
            (true, None) => {
                *claim = Some(new);
                block.id
            }
            (true, Some(claimed)) if claimed == new => return Ok(()),
            (true, Some(_)) if self.copies.contains_key(&(block.id, new)) => {
                link.copy_from_slice(&self.copies[&(block.id, new)].to_bits().to_le_bytes());
                return Ok(());
            }
            (is_shared, _) => {
                self.budget.charge(BLOCK_SLOT_WIDTH as u64, 24)?;
                self.heap.room_for(1).map_err(|full| LoadError::Damaged(full.to_string()))?;
                let id = self.heap.blocks.reserve_slot();
                self.copies.extend(is_shared.then_some(((block.id, new), id)));
                id
            }
        };
        link.copy_from_slice(&id.to_bits().to_le_bytes());
        self.waiting.push(Job { old: block, new: id, element, has_keys });
        Ok(())
    }

    /// Converts the blocks that were reached, and those that they reach.
    pub(super) fn finish_blocks(&mut self) -> Outcome {
        let mut maps = Vec::new();
        while let Some(Job { old, new, element, has_keys }) = self.waiting.pop() {
            let step = self.take(element);
            let (kind, len) = (kind(step.new)?, old.len as u64);
            self.budget.charge(len * element_cost(kind.width), len * element_memory(kind))?;
            let mut converted = std::mem::take(&mut self.spare);
            let mut bytes = old.bytes;
            if !matches!(step.action, Action::Copy) {
                converted.clear();
                converted.resize(old.len * kind.width, 0);
                self.items(element, old.len, old.bytes, &mut converted)?;
                bytes = &converted;
                if has_keys && repeats_a_key(self.planner.new, step.new, old.len, bytes) {
                    let place = kind.name.replace("snapshot::Entry<", "Map<");
                    return fail(&Mismatch::new(
                        &place,
                        "two keys have become equal; rebuild the map in a migration hook".into(),
                    ));
                }
            }
            let number = self.heap.blocks.number(kind);
            let filled = self.heap.fill(new.slot, (kind, number), bytes, old.len as u32);
            filled.or_else(|cause| fail(&Mismatch::new(&kind.name, cause.to_string())))?;
            maps.extend(has_keys.then_some(new));
            self.spare = converted;
        }
        // An index reads the texts in its keys, so it comes after all blocks.
        maps.into_iter().for_each(|map| self.heap.reindex(map));
        Ok(())
    }
}

/// An error of the load itself passes through a hook as it is.
pub(super) fn hook_failed(place: &str, error: HookError) -> LoadError {
    match error.downcast::<LoadError>() {
        Ok(error) => *error,
        Err(error) => {
            LoadError::Migration(vec![Mismatch::new(place, format!("its hook failed: {error}"))])
        }
    }
}

fn widen(number: ValueView<'_>, to: Number, out: &mut [u8]) {
    let (integer, float) = match number {
        ValueView::Unsigned(value) => (value as i128, value as u32 as f64),
        ValueView::Signed(value) => (value, value as i32 as f64),
        ValueView::F32(value) => (0, value.into()),
        _ => unreachable!("nothing else widens"),
    };
    match to {
        Number::Float(4) => (float as f32).pack(out),
        Number::Float(_) => float.pack(out),
        _ => out.copy_from_slice(&integer.to_le_bytes()[..out.len()]),
    }
}

impl fmt::Debug for Converter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Converter").finish_non_exhaustive()
    }
}
