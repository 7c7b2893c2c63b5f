//! Hides and rounds the fields of a packed value, as their attributes say.

use foldhash::HashMap;

use crate::schema::{
    Field, Kind, Number, Schema, Shape, Shown, TypeIndex, first, read_count, registry, tag_width,
    with_stack_for_any_value,
};

/// One thing to do to the bytes from some offset on.
enum Action {
    Replace(Vec<u8>),
    Round {
        step: f64,
        is_wide: bool,
    },
    /// Goes by the tag in the first `width` bytes.
    Cases {
        width: usize,
        cases: Vec<Plan>,
    },
    /// Repeats `count` times, or as often as the first `start` bytes say.
    Each {
        start: usize,
        count: usize,
        stride: usize,
        plan: Plan,
    },
}

type Plan = Vec<(usize, Action)>;

/// Whether floats are rounded. Fields are hidden either way.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Floats {
    Rounded,
    Exact,
}

#[derive(Default)]
pub(super) struct Masks(HashMap<TypeIndex, Plan>);

impl Masks {
    /// Masks values that lie side by side.
    pub(super) fn apply(&mut self, kind: &Kind, floats: Floats, values: &mut [u8]) {
        let plan =
            self.0.entry(kind.index).or_insert_with(|| plan(&registry().schema, kind.index, None));
        if !plan.is_empty() {
            values.chunks_exact_mut(kind.width).for_each(|value| run(plan, floats, value));
        }
    }
}

fn run(plan: &Plan, floats: Floats, value: &mut [u8]) {
    for (offset, action) in plan {
        let bytes = &mut value[*offset..];
        match action {
            Action::Replace(default) => bytes[..default.len()].copy_from_slice(default),
            Action::Round { .. } if floats == Floats::Exact => {}
            Action::Round { step, is_wide: true } => {
                let rounded = round(f64::from_le_bytes(first(bytes)), *step);
                if rounded.is_finite() {
                    bytes[..8].copy_from_slice(&rounded.to_le_bytes());
                }
            }
            Action::Round { step, is_wide: false } => {
                let rounded = round(f32::from_le_bytes(first(bytes)).into(), *step) as f32;
                if rounded.is_finite() {
                    bytes[..4].copy_from_slice(&rounded.to_le_bytes());
                }
            }
            Action::Cases { width, cases } => {
                run(&cases[read_count(&bytes[..*width])], floats, &mut bytes[*width..]);
            }
            Action::Each { start, count, stride, plan } => {
                let count = if *start == 0 { *count } else { read_count(&bytes[..*start]) };
                (0..count).for_each(|at| run(plan, floats, &mut bytes[start + at * stride..]));
            }
        }
    }
}

/// Adding zero turns a negative zero into a plain one, so that a value at rest does not flicker.
#[inline]
fn round(value: f64, step: f64) -> f64 {
    (value / step).round_ties_even() * step + 0.0
}

/// `step` is that of the nearest enclosing field that has one.
fn plan(schema: &Schema, ty: TypeIndex, step: Option<f64>) -> Plan {
    let cases = |width, cases: Vec<Plan>| {
        cases.iter().any(|case| !case.is_empty()).then_some(Action::Cases { width, cases })
    };
    let each = |item: TypeIndex, start, count: u32| {
        let (plan, stride) = (plan(schema, item, step), schema[item].width);
        (!plan.is_empty()).then_some(Action::Each { start, count: count as usize, stride, plan })
    };
    let action = match &schema[ty].shape {
        _ if schema[ty].width == 0 => None,
        Shape::Number(Number::Float(width)) => {
            step.map(|step| Action::Round { step, is_wide: *width == 8 })
        }
        Shape::Option(inner) => cases(1, vec![Plan::new(), plan(schema, *inner, step)]),
        Shape::Enum(variants) => {
            let plans = variants.iter().map(|it| record(schema, fields(&it.fields), step));
            cases(tag_width(variants.len()), plans.collect())
        }
        Shape::Array(item, len) => each(*item, 0, *len),
        Shape::InlineList(item, capacity) => each(*item, tag_width(*capacity as usize + 1), 0),
        Shape::Tuple(parts) => {
            return record(schema, parts.iter().map(|it| (*it, Shown::Exact)), step);
        }
        Shape::Struct(own) => return record(schema, fields(own), step),
        _ => None,
    };
    action.map(|action| (0, action)).into_iter().collect()
}

fn fields(fields: &[Field<TypeIndex>]) -> impl Iterator<Item = (TypeIndex, Shown)> {
    fields.iter().map(|field| (field.ty, field.shown))
}

fn record(
    schema: &Schema,
    parts: impl Iterator<Item = (TypeIndex, Shown)>,
    step: Option<f64>,
) -> Plan {
    let (mut all, mut start) = (Plan::new(), 0);
    for (ty, shown) in parts {
        let own = match shown {
            Shown::Exact => plan(schema, ty, step),
            Shown::Rounded(step) => plan(schema, ty, Some(step)),
            Shown::Hidden(pack) => {
                let mut default = vec![0; schema[ty].width];
                with_stack_for_any_value(|| pack(&mut default));
                vec![(0, Action::Replace(default))]
            }
        };
        all.extend(own.into_iter().map(|(offset, action)| (start + offset, action)));
        start += schema[ty].width;
    }
    all
}
