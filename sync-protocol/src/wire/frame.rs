//! One confirmed tick: all that entered the world.
//!
//! A frame is encoded once, as a difference from the frame before. The same bytes go to every
//! client, into the history for reconnects, and into replays.

use bytes::Bytes;
use snapshot_core::Checksum;

use super::claims::{put_frame_claims, read_frame_claims};
use super::codec::{Reader, put_bytes, put_number};
use super::value::{decode_accepted, encode_input, put_value};
use crate::base::{PlayerId, Tick, WireError};
use crate::game::{FrameClaim, Game, SeatChange, StepContext};
use crate::limits::{
    MAX_COMMAND_BYTES, MAX_INPUT_BYTES, MAX_RECORDED_FRAME_BYTES, MAX_STATE_SYNC_PLAYERS,
};

const HAS_CHANGES: u8 = 1;
const HAS_COMMANDS: u8 = 2;
const HAS_INPUTS: u8 = 4;
const HAS_LENGTHS: u8 = 8;
const HAS_LATE: u8 = 16;
const HAS_CONTEXT: u8 = 32;
const HAS_CLAIMS: u8 = 64;

/// The arguments of one step, still encoded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// The tick that the step produces.
    pub tick: Tick,
    /// Changes in who is playing.
    pub changes: Vec<SeatChange>,
    /// One for everyone who is playing after the changes, ordered by player.
    pub inputs: Vec<FrameInput>,
    /// The commands that run.
    pub commands: Vec<FrameCommand>,
    /// What else the step is told. Unlike the inputs, it does not carry over to the next frame.
    pub context: StepContext,
    /// What players had on screen, ordered by player. It does not carry over either.
    pub claims: Vec<FrameClaim>,
}

/// An encoded [`PlayerInput`](crate::PlayerInput).
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are those of `PlayerInput`")]
pub struct FrameInput {
    pub player: PlayerId,
    pub bytes: Bytes,
    pub late: bool,
}

/// An encoded [`PlayerCommand`](crate::PlayerCommand).
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are those of `PlayerCommand`")]
pub struct FrameCommand {
    pub player: Option<PlayerId>,
    pub bytes: Bytes,
}

/// Sixteen bits of the checksum after a frame. That is cheap enough to send for every tick, and a
/// desync slips past it for one more tick once in 65,536 times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Check(u16);

impl From<Checksum> for Check {
    fn from(checksum: Checksum) -> Self {
        Self(checksum.to_bits() as u16)
    }
}

impl Frame {
    /// The input of one player, if they are playing.
    pub fn input(&self, player: PlayerId) -> Option<&FrameInput> {
        let index = self.inputs.binary_search_by_key(&player, |input| input.player).ok()?;
        Some(&self.inputs[index])
    }

    fn input_bytes(&self, player: PlayerId) -> &[u8] {
        self.input(player).map_or(&[], |input| &input.bytes)
    }

    /// Encodes this frame for a reader that knows `previous`.
    pub fn encode(&self, previous: &Self, check: Check) -> Bytes {
        let differs = |input: &FrameInput| input.bytes != previous.input_bytes(input.player);
        let resized =
            |input: &FrameInput| input.bytes.len() != previous.input_bytes(input.player).len();
        let mut out = vec![0];
        out.extend(check.0.to_le_bytes());
        if !self.changes.is_empty() {
            out[0] |= HAS_CHANGES;
            let mut changes = Vec::new();
            put_value(&mut changes, &self.changes);
            put_bytes(&mut out, &changes);
        }
        if self.inputs.iter().any(|input| input.late) {
            out[0] |= HAS_LATE;
            put_bits(&mut out, &self.inputs, |input| input.late);
        }
        if self.inputs.iter().any(differs) {
            let lengths = self.inputs.iter().any(resized);
            out[0] |= HAS_INPUTS | if lengths { HAS_LENGTHS } else { 0 };
            put_bits(&mut out, &self.inputs, differs);
            for input in self.inputs.iter().filter(|input| differs(input)) {
                if lengths {
                    put_number(&mut out, input.bytes.len() as u64);
                }
                out.extend_from_slice(&input.bytes);
            }
        }
        if !self.commands.is_empty() {
            out[0] |= HAS_COMMANDS;
            put_number(&mut out, self.commands.len() as u64);
            for command in &self.commands {
                put_number(&mut out, command.player.map_or(0, |id| u64::from(id.get()) + 1));
                put_bytes(&mut out, &command.bytes);
            }
        }
        if self.context != StepContext::default() {
            out[0] |= HAS_CONTEXT;
            let mut context = Vec::new();
            put_value(&mut context, &self.context);
            put_bytes(&mut out, &context);
        }
        if !self.claims.is_empty() {
            out[0] |= HAS_CLAIMS;
            put_frame_claims(&mut out, self.tick, &self.claims);
        }
        out.into()
    }

    /// Whether an encoded frame has no late input, which needs no earlier frame to tell.
    pub fn is_all_on_time(encoded: &[u8]) -> bool {
        encoded.first().is_some_and(|flags| flags & HAS_LATE == 0)
    }

    /// Decodes the frame that follows this one.
    pub fn decode_next(&self, bytes: Bytes) -> Result<(Self, Check), WireError> {
        if self.tick == Tick::MAX {
            return Err(WireError::Invalid("tick"));
        }
        let mut reader = Reader(bytes);
        let flags = reader.flags(
            HAS_CHANGES
                | HAS_COMMANDS
                | HAS_INPUTS
                | HAS_LENGTHS
                | HAS_LATE
                | HAS_CONTEXT
                | HAS_CLAIMS,
        )?;
        let check = Check(reader.u16()?);
        let mut next = Self { tick: self.tick + 1, inputs: self.inputs.clone(), ..Self::default() };
        if flags & HAS_CHANGES != 0 {
            next.changes =
                decode_accepted(&reader.bytes("a list of joins", MAX_RECORDED_FRAME_BYTES)?)?;
            next.apply_changes(self)?;
        }
        let late = Bits::read(&mut reader, flags & HAS_LATE != 0, next.inputs.len())?;
        let changed = Bits::read(&mut reader, flags & HAS_INPUTS != 0, next.inputs.len())?;
        for (index, input) in next.inputs.iter_mut().enumerate() {
            input.late = late.get(index);
            if changed.get(index) {
                input.bytes = match flags & HAS_LENGTHS {
                    0 => reader.take(input.bytes.len())?,
                    _ => reader.bytes("an input", MAX_INPUT_BYTES)?,
                };
            }
        }
        if flags & HAS_COMMANDS != 0 {
            for _ in 0..reader.number()? {
                let player = reader.number()?.checked_sub(1).map(read_player).transpose()?;
                let bytes = reader.bytes("a command", MAX_COMMAND_BYTES)?;
                next.commands.push(FrameCommand { player, bytes });
            }
        }
        if flags & HAS_CONTEXT != 0 {
            next.context =
                decode_accepted(&reader.bytes("a step's context", MAX_RECORDED_FRAME_BYTES)?)?;
        }
        if flags & HAS_CLAIMS != 0 {
            next.claims = read_frame_claims(&mut reader, next.tick)?;
        }
        reader.finish()?;
        Ok((next, check))
    }

    fn apply_changes(&mut self, previous: &Self) -> Result<(), WireError> {
        use SeatChange::{Dropped, Joined, Left, Returned};
        for change in &self.changes {
            let (&Joined(player, _) | &Dropped(player) | &Returned(player) | &Left(player)) =
                change;
            match (change, self.inputs.binary_search_by_key(&player, |input| input.player)) {
                (Joined(..) | Returned(_), Err(index))
                    if self.inputs.len() < MAX_STATE_SYNC_PLAYERS =>
                {
                    let bytes = Bytes::copy_from_slice(previous.input_bytes(player));
                    self.inputs.insert(index, FrameInput { player, bytes, late: false });
                }
                (Dropped(_) | Left(_), Ok(index)) => drop(self.inputs.remove(index)),
                (Left(_), Err(_)) => {}
                _ => return Err(WireError::Invalid("change of seats")),
            }
        }
        Ok(())
    }

    /// Writes the tick and the inputs in full: all that the next frame depends on.
    pub(super) fn put_base(&self, out: &mut Vec<u8>) {
        put_number(out, self.tick.get());
        put_number(out, self.inputs.len() as u64);
        for input in &self.inputs {
            put_number(out, input.player.get().into());
            out.push(input.late.into());
            put_bytes(out, &input.bytes);
        }
    }

    pub(super) fn read_base(reader: &mut Reader) -> Result<Self, WireError> {
        let mut base = Self { tick: reader.tick()?, ..Self::default() };
        for _ in 0..reader.number()? {
            let player = read_player(reader.number()?)?;
            let ordered = base.inputs.last().is_none_or(|last| last.player < player);
            if !ordered || base.inputs.len() == MAX_STATE_SYNC_PLAYERS {
                return Err(WireError::Invalid("list of players"));
            }
            let late = reader.flags(1)? != 0;
            // A slice would keep the whole snapshot in memory.
            let bytes = Bytes::copy_from_slice(&reader.bytes("an input", MAX_INPUT_BYTES)?);
            base.inputs.push(FrameInput { player, bytes, late });
        }
        Ok(base)
    }
}

impl FrameInput {
    /// The encoded input that the game assumes after this one.
    pub fn guess_next<G: Game>(&self, game: &G) -> Result<Bytes, WireError> {
        encode_input(&game.guess_input(&decode_accepted(&self.bytes)?))
    }
}

fn read_player(number: u64) -> Result<PlayerId, WireError> {
    number.try_into().map(PlayerId::new).map_err(|_| WireError::Invalid("player"))
}

fn put_bits(out: &mut Vec<u8>, inputs: &[FrameInput], test: impl Fn(&FrameInput) -> bool) {
    let byte = |eight: &[FrameInput]| {
        eight.iter().rev().fold(0, |byte, input| byte << 1 | u8::from(test(input)))
    };
    out.extend(inputs.chunks(8).map(byte));
}

/// One bit for each player. An absent set reads as all zeros.
struct Bits(Bytes);

impl Bits {
    fn read(reader: &mut Reader, present: bool, count: usize) -> Result<Self, WireError> {
        reader.take(if present { count.div_ceil(8) } else { 0 }).map(Self)
    }

    fn get(&self, index: usize) -> bool {
        self.0.get(index / 8).is_some_and(|byte| byte >> (index % 8) & 1 != 0)
    }
}
