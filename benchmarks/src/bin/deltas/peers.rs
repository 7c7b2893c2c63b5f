//! What a game would do without field-wise deltas, given its state as ready bytes.

use zstd::zstd_safe::{CCtx, CParameter};

const LEVEL: i32 = 3;

/// Codes each of `states` against the one `age` before it, and returns the bytes in all.
pub type Peer = fn(states: &[Vec<u8>], age: usize) -> usize;

fn context<'a>() -> CCtx<'a> {
    let mut context = CCtx::create();
    for parameter in [CParameter::CompressionLevel(LEVEL), CParameter::ContentSizeFlag(false)] {
        context.set_parameter(parameter).expect("zstd has this parameter");
    }
    context
}

fn compress(context: &mut CCtx<'_>, bytes: &[u8], out: &mut Vec<u8>) -> usize {
    out.reserve(zstd::compress_bound(bytes.len()));
    context.compress2(out, bytes).expect("there is room")
}

pub fn xor(states: &[Vec<u8>], age: usize) -> usize {
    let (mut context, mut xor, mut out) = (context(), Vec::new(), Vec::new());
    let sizes = states.iter().zip(&states[age..]).map(|(base, state)| {
        xor.clear();
        xor.extend(base.iter().zip(state).map(|(old, new)| old ^ new));
        compress(&mut context, &xor, &mut out)
    });
    sizes.sum()
}

pub fn dictionary(states: &[Vec<u8>], age: usize) -> usize {
    let (mut context, mut out) = (context(), Vec::new());
    let sizes = states.iter().zip(&states[age..]).map(|(base, state)| {
        context.ref_prefix(base).expect("any bytes are a prefix");
        compress(&mut context, state, &mut out)
    });
    sizes.sum()
}
