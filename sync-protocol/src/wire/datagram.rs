//! What each end sends once a tick, unreliably. The top three bits of the first byte are zero;
//! they tell these from other kinds of datagram.

use std::time::Duration;

use bytes::Bytes;

use super::claims::{MAX_CLAIM_BYTES, put_claim, read_claim};
use super::codec::{Reader, put_bytes, put_number};
use crate::base::{Tick, WireError};
use crate::game::Claim;
use crate::limits::{MAX_DATAGRAM_BYTES, MAX_INPUT_BYTES, MAX_INPUTS_PER_DATAGRAM};

const GAP: u8 = 1;
const LOADING: u8 = 2;
const HAS_ACK_DELAY: u8 = 4;
const HAS_CLAIMS: u8 = 8;
const HAS_ECHO: u8 = 1;

/// A reading of the client's clock in milliseconds, which wraps around.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp(pub u16);

/// How far a client has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It waits for a snapshot, and has this many bytes of it.
    Loading(u64),
    /// It has simulated all confirmed ticks up to this one, or has the state of this tick.
    Simulated(Tick),
}

/// A client's acknowledgement and inputs. It names no seat: the connection decides whose they are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClientDatagram {
    /// Every frame up to this tick has arrived. Under state sync, it is the newest tick heard of.
    pub received: Tick,
    /// A later frame has arrived too, so the next one was lost.
    pub gap: bool,
    /// When this was sent.
    pub stamp: Stamp,
    /// How far the client has come.
    pub progress: Progress,
    /// Since protocol 2, under state sync: how long ago the state that `progress` names arrived, in
    /// whole milliseconds. The server takes it off the round trip to find a queue on the link.
    pub ack_delay: Option<Duration>,
    /// The tick of the first of `inputs`, which is not before `received`.
    pub newest_input: Tick,
    /// Inputs for consecutive ticks, newest first. The oldest are left out if they do not fit.
    /// Since protocol 2 they may go back past `received`, and an empty one skips its tick.
    pub inputs: Vec<Bytes>,
    /// Since protocol 2: nothing, or what was on screen for each of those inputs.
    pub claims: Vec<Claim>,
}

impl ClientDatagram {
    /// The bytes to send.
    pub fn encode(&self) -> Bytes {
        let (loading, progress) = match self.progress {
            Progress::Loading(bytes) => (LOADING, bytes),
            Progress::Simulated(tick) => (0, self.received.since(tick)),
        };
        let mut out = vec![loading | if self.gap { GAP } else { 0 }];
        put_number(&mut out, self.received.get());
        out.extend(self.stamp.0.to_le_bytes());
        put_number(&mut out, progress);
        if let Some(delay) = self.ack_delay {
            out[0] |= HAS_ACK_DELAY;
            put_number(&mut out, delay.as_millis().try_into().unwrap_or(u64::MAX));
        }
        if !self.inputs.is_empty() {
            put_number(&mut out, self.newest_input.since(self.received));
        }
        let mut newer = None;
        let has_claims = !self.inputs.is_empty() && self.claims.len() == self.inputs.len();
        out[0] |= if has_claims { HAS_CLAIMS } else { 0 };
        for (age, input) in self.inputs.iter().take(MAX_INPUTS_PER_DATAGRAM).enumerate() {
            if out.len() + input.len() + 2 + MAX_CLAIM_BYTES * usize::from(has_claims)
                > MAX_DATAGRAM_BYTES
            {
                break;
            } else if newer.replace(input) == Some(input) {
                out.push(0);
            } else {
                put_number(&mut out, input.len() as u64 + 1);
                out.extend_from_slice(input);
            }
            if has_claims {
                put_claim(&mut out, self.newest_input.back(age as u64), self.claims[age]);
            }
        }
        out.into()
    }

    /// Reads what a client sent.
    pub fn decode(bytes: Bytes) -> Result<Self, WireError> {
        let mut reader = Reader(bytes);
        let flags = reader.flags(GAP | LOADING | HAS_ACK_DELAY | HAS_CLAIMS)?;
        let (received, stamp) = (reader.tick()?, Stamp(reader.u16()?));
        let progress = match (flags & LOADING, reader.number()?) {
            (0, behind) => Progress::Simulated(received.back(behind)),
            (_, bytes) => Progress::Loading(bytes),
        };
        let ack_delay = (flags & HAS_ACK_DELAY != 0).then(|| reader.number()).transpose()?;
        let lead = if reader.is_empty() { 0 } else { reader.number()? };
        let newest_input: Tick = received.get().saturating_add(lead).try_into()?;
        let (mut inputs, mut claims) = (Vec::<Bytes>::new(), Vec::new());
        while !reader.is_empty() {
            if inputs.len() == MAX_INPUTS_PER_DATAGRAM || inputs.len() as u64 == newest_input.get()
            {
                return Err(WireError::Invalid("number of inputs"));
            }
            inputs.push(match reader.number()?.checked_sub(1) {
                None => inputs.last().ok_or(WireError::Invalid("repeat of an input"))?.clone(),
                Some(len) => {
                    reader.take(WireError::check_size("an input", len, MAX_INPUT_BYTES)?)?
                }
            });
            if flags & HAS_CLAIMS != 0 {
                claims.push(read_claim(&mut reader, newest_input.back(claims.len() as u64))?);
            }
        }
        let (gap, ack_delay) = (flags & GAP != 0, ack_delay.map(Duration::from_millis));
        Ok(Self { received, gap, stamp, progress, ack_delay, newest_input, inputs, claims })
    }
}

/// The latest confirmed frames. They also acknowledge the inputs for their ticks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServerDatagram {
    /// The tick that was just confirmed.
    pub tick: Tick,
    /// When, by the client's clock, an input had to leave to arrive just in time for `tick`.
    pub echo: Option<Stamp>,
    /// Encoded frames from `tick` backwards. An empty one is large and comes as a message.
    pub frames: Vec<Bytes>,
}

impl ServerDatagram {
    /// The bytes that are left for frames, each of which takes at most two more than its length.
    pub const FRAME_SPACE: usize = MAX_DATAGRAM_BYTES - 11;

    /// The bytes to send.
    pub fn encode(&self) -> Bytes {
        let mut out = vec![if self.echo.is_some() { HAS_ECHO } else { 0 }];
        put_number(&mut out, self.tick.get());
        out.extend(self.echo.iter().flat_map(|stamp| stamp.0.to_le_bytes()));
        self.frames.iter().for_each(|frame| put_bytes(&mut out, frame));
        out.into()
    }

    /// Reads what a server sent.
    pub fn decode(bytes: Bytes) -> Result<Self, WireError> {
        let mut reader = Reader(bytes);
        let (flags, tick) = (reader.flags(HAS_ECHO)?, reader.tick()?);
        let echo = (flags != 0).then(|| reader.u16().map(Stamp)).transpose()?;
        let mut frames = Vec::new();
        while !reader.is_empty() {
            if frames.len() as u64 == tick.get() {
                return Err(WireError::Invalid("number of frames"));
            }
            frames.push(reader.bytes("a frame", MAX_DATAGRAM_BYTES)?);
        }
        Ok(Self { tick, echo, frames })
    }
}
