//! The ordered, reliable messages that follow a [`Hello`](super::Hello). Each starts with a byte
//! for its kind, and carries bulk data outside of serde.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::codec::{Reader, put_bytes, put_number};
use super::value::{decode_untrusted, put_value};
use super::{DeltaPart, Epoch, Goodbye, Protocol};
use crate::base::{Mode, PlayerId, Speed, Tick, WireError};
use crate::limits::{MAX_COMMAND_BYTES, MAX_EVENT_BYTES, MAX_FRAME_BYTES};

/// Where a client's frames start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Start {
    /// After the world that it said it has.
    Resume,
    /// After a snapshot of this tick, which is on its way. Under state sync it is of a later one.
    Snapshot(Tick),
}

/// What a server and a client that both speak more than protocol 1 go by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terms {
    /// The newest protocol that both speak.
    pub protocol: Protocol,
    /// How long the server lets the client be silent, in whole milliseconds.
    pub silence: Duration,
}

impl Terms {
    /// What a server means by sending none.
    pub const FIRST_PROTOCOL: Self = Self { protocol: Protocol::V1, silence: Duration::ZERO };
}

/// The answer to an accepted hello.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Welcome {
    /// How the room works.
    pub mode: Mode,
    /// The history that its ticks belong to.
    pub epoch: Epoch,
    /// The client's seat, unless it spectates.
    pub player: Option<PlayerId>,
    /// Whether `step` already knows the player in that seat.
    pub returning: bool,
    /// How many commands the server has taken from this seat: the number of the next one.
    pub commands_received: u64,
    /// How many of them have run.
    pub commands_run: u64,
    /// Where the frames start.
    pub start: Start,
    /// The ticks from one state to the next while nothing holds them up: 1 in lockstep.
    pub spacing: u16,
}

/// The reliable events that a server keeps for a client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventLog {
    /// The tick at which the log began. The numbers of two logs have nothing to do with each other.
    pub opened: Tick,
    /// The number of the first event that will follow.
    pub first: u64,
    /// The number of the first event that is emitted after this welcome.
    pub next: u64,
}

/// A message from a server. A refusal is not one: it is the reason for closing the connection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ServerMessage {
    /// Since protocol 2, the first. A server that starts with its welcome speaks protocol 1.
    Terms(Terms),
    /// Comes before all that concerns the room.
    Welcome(Welcome),
    /// Encoded frames for consecutive ticks from this one on: a backlog, or one that is too large
    /// for a datagram.
    Frames(Tick, Vec<Bytes>),
    /// This many of the seat's commands have run, so the client need not keep them.
    CommandsRun(u64),
    /// A piece of the delta that leads to this tick, when datagrams will not do.
    Delta(Tick, DeltaPart),
    /// Under state sync, encoded events in the order of their ticks.
    Events(Vec<(Tick, Bytes)>),
    /// Since protocol 2, under state sync: reliable events, with consecutive numbers from this one.
    ReliableEvents(u64, Vec<(Tick, Bytes)>),
    /// Since protocol 2, under state sync: follows the welcome.
    EventLog(EventLog),
    /// Since protocol 2, under state sync: ordinary events were left out while the client lagged.
    EventsSkipped,
    /// Since protocol 2, the last, if the server ends the connection on purpose. In place of a
    /// welcome, it tells the result of a match that is over.
    Goodbye(Goodbye),
    /// Since protocol 2: ticks now follow at this speed, or the room is paused. Each connection
    /// starts at the normal speed.
    Pace(Option<Speed>),
}

impl ServerMessage {
    /// The bytes to send.
    pub fn encode(&self) -> Bytes {
        let mut out = Vec::new();
        match self {
            Self::Terms(Terms { protocol, silence }) => {
                out.push(5);
                put_number(&mut out, protocol.number());
                put_millis(&mut out, *silence);
            }
            Self::Welcome(welcome) => {
                out.push(0);
                put_value(&mut out, welcome);
            }
            Self::Frames(first, frames) => {
                out.push(1);
                put_number(&mut out, first.get());
                frames.iter().for_each(|frame| put_bytes(&mut out, frame));
            }
            Self::CommandsRun(count) => {
                out.push(2);
                put_number(&mut out, *count);
            }
            Self::Delta(tick, part) => {
                out.push(3);
                put_number(&mut out, tick.get());
                part.put(*tick, &mut out);
            }
            Self::Goodbye(goodbye) => {
                out.push(8);
                goodbye.put(&mut out);
            }
            Self::Pace(speed) => {
                out.push(9);
                out.extend(speed.map_or(0, Speed::get).to_le_bytes());
            }
            Self::Events(events) => {
                out.push(4);
                put_events(&mut out, events);
            }
            Self::ReliableEvents(first, events) => {
                out.push(6);
                put_number(&mut out, *first);
                put_events(&mut out, events);
            }
            &Self::EventLog(EventLog { opened, first, next }) => {
                out.push(7);
                [opened.get(), first, next].into_iter().for_each(|it| put_number(&mut out, it));
            }
            Self::EventsSkipped => out.push(10),
        }
        out.into()
    }

    /// Reads what a server sent.
    pub fn decode(bytes: Bytes) -> Result<Self, WireError> {
        let mut reader = Reader(bytes);
        let message = match reader.byte()? {
            0 => return decode_untrusted(&reader.0).map(Self::Welcome),
            1 => {
                let (first, mut frames) = (reader.tick()?, Vec::new());
                while !reader.is_empty() {
                    let frame = reader.bytes("a frame", MAX_FRAME_BYTES)?;
                    if frame.is_empty() {
                        return Err(WireError::Invalid("empty frame"));
                    }
                    frames.push(frame);
                }
                Self::Frames(first, frames)
            }
            2 => Self::CommandsRun(reader.number()?),
            3 => {
                let tick = reader.tick()?;
                return Ok(Self::Delta(tick, DeltaPart::read_from_message(tick, reader)?));
            }
            4 => Self::Events(read_events(&mut reader)?),
            5 => {
                let number = reader.number()?;
                let protocol = Some(Protocol::at_most(number)).filter(|it| it.number() == number);
                let protocol = protocol.ok_or(WireError::Invalid("protocol"))?;
                Self::Terms(Terms { protocol, silence: Duration::from_millis(reader.number()?) })
            }
            6 => Self::ReliableEvents(reader.number()?, read_events(&mut reader)?),
            7 => {
                let (opened, first, next) = (reader.tick()?, reader.number()?, reader.number()?);
                Self::EventLog(EventLog { opened, first, next })
            }
            8 => Self::Goodbye(Goodbye::read(&mut reader)?),
            9 => match reader.u16()? {
                0 => Self::Pace(None),
                percent => Self::Pace(Some(percent.try_into()?)),
            },
            10 => Self::EventsSkipped,
            _ => return Err(WireError::Invalid("kind of message")),
        };
        reader.finish().map(|()| message)
    }
}

fn put_events(out: &mut Vec<u8>, events: &[(Tick, Bytes)]) {
    let mut last = Tick::ZERO;
    for (tick, event) in events {
        put_number(out, tick.since(std::mem::replace(&mut last, *tick)));
        put_bytes(out, event);
    }
}

fn read_events(reader: &mut Reader) -> Result<Vec<(Tick, Bytes)>, WireError> {
    let (mut tick, mut events) = (Tick::ZERO, Vec::new());
    while !reader.is_empty() {
        tick = tick.get().saturating_add(reader.number()?).try_into()?;
        events.push((tick, reader.bytes("an event", MAX_EVENT_BYTES)?));
    }
    Ok(events)
}

fn put_millis(out: &mut Vec<u8>, time: Duration) {
    put_number(out, time.as_millis().try_into().unwrap_or(u64::MAX));
}

/// A message from a client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClientMessage {
    /// A command and its number, which counts up from zero for the life of the seat.
    Command(u64, Bytes),
    /// The client's world first differed at this tick, and it wants a snapshot.
    Desync(Tick),
    /// The client gives up its seat. The server answers by closing the connection.
    Leave,
    /// Since protocol 2: the client may send nothing for this long, in whole milliseconds.
    Silence(Duration),
}

impl ClientMessage {
    /// The bytes to send.
    pub fn encode(&self) -> Bytes {
        let mut out = Vec::new();
        match self {
            Self::Command(number, command) => {
                out.push(0);
                put_number(&mut out, *number);
                put_bytes(&mut out, command);
            }
            Self::Desync(tick) => {
                out.push(1);
                put_number(&mut out, tick.get());
            }
            Self::Leave => out.push(2),
            Self::Silence(time) => {
                out.push(3);
                put_millis(&mut out, *time);
            }
        }
        out.into()
    }

    /// Reads what a client sent.
    pub fn decode(bytes: Bytes) -> Result<Self, WireError> {
        let mut reader = Reader(bytes);
        let message = match reader.byte()? {
            0 => Self::Command(reader.number()?, reader.bytes("a command", MAX_COMMAND_BYTES)?),
            1 => Self::Desync(reader.tick()?),
            2 => Self::Leave,
            3 => Self::Silence(Duration::from_millis(reader.number()?)),
            _ => return Err(WireError::Invalid("kind of message")),
        };
        reader.finish().map(|()| message)
    }
}
