//! Follows a plan through the bytes of a saved value.

use std::borrow::Cow;
use std::rc::Rc;

use super::{Converter, Outcome, fail, hook_failed};
use crate::format::{LoadError, Mismatch};
use crate::inspect::{Value, ValueView};
use crate::limits::MAX_HOOK_DEPTH;
use crate::migrate::plan::{Action, FieldStep, Fill, Step, StepId, failures};
use crate::migrate::steps::{Data, Form};
use crate::schema::{
    Number, Shape, Snapshot, TextForm, TypeIndex, first, read_count, tag_width,
    with_stack_for_any_value, write_count,
};

impl Converter<'_> {
    #[inline]
    pub(super) fn take(&mut self, id: StepId) -> Rc<Step> {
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
            Action::Option(inner) => self.some(out, |it, out| it.value(*inner, &old[1..], out))?,
            Action::Wrap(inner) => self.some(out, |it, out| it.value(*inner, old, out))?,
            Action::Fields(fields) => self.fields(step.old, fields, old, out)?,
            Action::Variants(variants) => {
                let variant = &variants[read_count(&old[..tag_width(variants.len())])];
                let (tag, fields) = variant.as_ref().or_else(fail)?;
                let Shape::Enum(all) = &now.shape else { unreachable!("it was planned as one") };
                write_count(*tag, &mut out[..tag_width(all.len())]);
                self.fields(step.old, fields, old, out)?;
            }
            Action::Array(item, len) => {
                let (from, to) = self.widths(*item);
                (0..*len)
                    .try_for_each(|at| self.value(*item, &old[at * from..], &mut out[at * to..]))?;
            }
            Action::Inline { item, old: had, new: has, too_long } => {
                let (len, old) = old.split_at(tag_width(had + 1));
                let (len, (count, out)) = (read_count(len), out.split_at_mut(tag_width(has + 1)));
                too_long.iter().filter(|_| len > *has).try_for_each(fail)?;
                let len = match item {
                    Some(item) => self.elements((*item, false), len, old, out)?,
                    None => (out[..len].copy_from_slice(&old[..len]), len).1,
                };
                write_count(len, count);
            }
            Action::Text(byte) => {
                out.copy_from_slice(old);
                if let TextForm::Long { .. } = TextForm::read(&first(old)) {
                    self.link(&mut out[..8], *byte, false)?;
                }
            }
            &Action::Container { element, is_grid } => {
                out.copy_from_slice(old);
                out.chunks_exact_mut(8).try_for_each(|link| self.link(link, element, is_grid))?;
            }
            Action::Rebuild => {
                let (old, room) = (Value::new(self.inputs.saved, step.old, old), self.inputs.room);
                let mut items = old
                    .items()
                    .into_iter()
                    .flatten()
                    .map(|it| Cow::Owned(Data(Form::Saved(it, room))));
                self.items_into(&mut items, step.new, &step.site, out)?;
            }
            Action::Pointer { loses } => self.saved_pointer(&step, loses, old, out)?,
            Action::Hook(rule) => self.hook(*rule, step.old, old, out)?,
            Action::Fail(why) => return fail(why),
        }
        Ok(())
    }

    /// Fills an option with what `convert` makes, if that stays.
    pub(super) fn some(
        &mut self,
        out: &mut [u8],
        convert: impl FnOnce(&mut Self, &mut [u8]) -> Outcome,
    ) -> Outcome {
        match self.stays(|this| convert(this, &mut out[1..]))? {
            true => out[0] = 1,
            false => out.fill(0),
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
                Fill::Fail(_) => {
                    let all = failures(fields).into_iter().cloned().collect();
                    return Err(Box::new(LoadError::Migration(all)));
                }
            }
        }
        Ok(())
    }

    fn widths(&self, id: StepId) -> (usize, usize) {
        let step = self.planner.step(id);
        (self.planner.old[step.old].width, self.planner.new[step.new].width)
    }

    /// Converts `len` elements that lie side by side, and counts those that stay.
    pub(super) fn elements(
        &mut self,
        (item, is_grid): (StepId, bool),
        len: usize,
        old: &[u8],
        out: &mut [u8],
    ) -> Outcome<usize> {
        let ((from, to), mut kept) = (self.widths(item), 0);
        for at in 0..len {
            let out = &mut out[kept * to..][..to];
            match self.element(is_grid, |this| this.value(item, &old[at * from..], out))? {
                true => kept += 1,
                false => out.fill(0),
            }
        }
        Ok(kept)
    }

    pub(super) fn hook(
        &mut self,
        number: usize,
        ty: TypeIndex,
        old: &[u8],
        out: &mut [u8],
    ) -> Outcome {
        let (rule, old) = (&self.inputs.rules[number], Value::new(self.inputs.saved, ty, old));
        if self.hooks.len() == MAX_HOOK_DEPTH {
            return fail(&Mismatch::new(
                &rule.place,
                format!("hooks nest more than {MAX_HOOK_DEPTH} deep"),
            ));
        }
        self.hooks.push(number);
        let outer = self.lost.take();
        let result = with_stack_for_any_value(|| (rule.pack)(old, self, out));
        self.lost = outer.or(self.lost.take());
        self.hooks.pop();
        result.map_err(|error| Box::new(hook_failed(&rule.place, "hook", error)))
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
