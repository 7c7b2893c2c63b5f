use bytes::Bytes;
use serde::{Deserialize, Serialize};
use snapshot_core::Checksum;

use super::*;
use crate::base::{Cause, Mode, PlayerId, Reason, Speed, Tick};
use crate::game::SeatChange;

fn input(player: u32, bytes: &'static [u8], late: bool) -> FrameInput {
    FrameInput { player: PlayerId::new(player), bytes: Bytes::from_static(bytes), late }
}

fn frames() -> (Frame, Frame, Check) {
    let inputs = vec![input(0, b"aa", false), input(1, b"bb", false), input(2, b"cc", false)];
    let previous = Frame { tick: Tick::new(9), inputs, ..Frame::default() };
    let next = Frame {
        tick: Tick::new(10),
        changes: vec![
            SeatChange::Dropped(PlayerId::new(1)),
            SeatChange::Joined(PlayerId::new(3), "D".parse().unwrap()),
        ],
        inputs: vec![input(0, b"aa", true), input(2, b"cd", false), input(3, b"e", false)],
        commands: vec![FrameCommand { player: None, bytes: Bytes::from_static(b"go") }],
        ..Frame::default()
    };
    (previous, next, Checksum::from_bits(0xAAAA_1234).into())
}

fn client_datagram() -> ClientDatagram {
    ClientDatagram {
        claims: Vec::new(),
        ack_delay: None,
        received: Tick::new(300),
        gap: true,
        stamp: Stamp(0x0102),
        progress: Progress::Simulated(Tick::new(298)),
        newest_input: Tick::new(305),
        inputs: [b"x", b"x", b"y"].map(|bytes| Bytes::from_static(bytes)).to_vec(),
    }
}

#[test]
fn the_bytes_of_a_frame_are_pinned() {
    let (previous, next, check) = frames();
    let bytes = next.encode(&previous, check);
    assert_eq!(
        bytes,
        b"\x1f\x34\x12\x07\x02\x01\x01\0\x03\x01D\x01\x06\x02cd\x01e\x01\0\x02go"[..]
    );
    assert_eq!(previous.decode_next(bytes), Ok((next, check)));

    let unchanged = Frame { tick: Tick::new(10), ..previous.clone() };
    assert_eq!(unchanged.encode(&previous, check), b"\0\x34\x12"[..]);
}

#[test]
fn the_bytes_of_datagrams_and_messages_are_pinned() {
    let up = client_datagram();
    assert_eq!(up.encode(), b"\x01\xac\x02\x02\x01\x02\x05\x02x\0\x02y"[..]);
    assert_eq!(ClientDatagram::decode(up.encode()), Ok(up.clone()));
    let up = ClientDatagram { ack_delay: Some(std::time::Duration::from_millis(9)), ..up };
    assert_eq!(up.encode(), b"\x05\xac\x02\x02\x01\x02\x09\x05\x02x\0\x02y"[..]);
    assert_eq!(ClientDatagram::decode(up.encode()), Ok(up));

    let frames = vec![Bytes::from_static(b"abc"), Bytes::new()];
    let down = ServerDatagram { tick: Tick::new(5), echo: Some(Stamp(7)), frames };
    assert_eq!(down.encode(), b"\x01\x05\x07\0\x03abc\0"[..]);
    assert_eq!(ServerDatagram::decode(down.encode()), Ok(down));

    let welcome = ServerMessage::Welcome(Welcome {
        mode: Mode::Lockstep,
        epoch: Epoch(9),
        player: Some(PlayerId::new(4)),
        returning: true,
        commands_received: 3,
        commands_run: 2,
        start: Start::Snapshot(Tick::new(60)),
        spacing: 1,
    });
    assert_eq!(welcome.encode(), b"\0\0\x09\x01\x04\x01\x03\x02\x01\x3c\x01"[..]);
    assert_eq!(ServerMessage::decode(welcome.encode()), Ok(welcome));

    let command = ClientMessage::Command(u64::MAX, Bytes::from_static(b"hi"));
    assert_eq!(command.encode(), b"\0\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x02hi"[..]);
    assert_eq!(ClientMessage::decode(command.encode()), Ok(command));
}

#[test]
fn the_bytes_of_a_context_a_goodbye_and_a_pace_are_pinned() {
    let (previous, _, check) = frames();
    let (accounts, lagging) =
        (vec![(PlayerId::new(1), "id".parse().unwrap())], vec![PlayerId::new(2)]);
    let context = StepContext { paused: true, accounts, lagging };
    let next = Frame { tick: Tick::new(10), context, ..previous.clone() };
    assert_eq!(next.encode(&previous, check), b"\x20\x34\x12\x08\x01\x01\x01\x02id\x01\x02"[..]);
    assert_eq!(previous.decode_next(next.encode(&previous, check)), Ok((next, check)));

    let goodbye = |cause, detail, result| {
        let reason = Reason::new(cause, detail);
        ServerMessage::Goodbye(Goodbye { tick: Tick::new(5), reason, result })
    };
    for (message, bytes) in [
        (goodbye(Cause::Kicked, "no", None), &b"\x08\x05\x13\x02no"[..]),
        (goodbye(Cause::Finished, "", Some(Bytes::new())), b"\x08\x05\x18\0\0"),
        (ServerMessage::Pace(None), b"\x09\0\0"),
        (ServerMessage::Pace(Some(Speed::percent(300))), b"\x09\x2c\x01"),
    ] {
        assert_eq!(message.encode(), bytes);
        assert_eq!(ServerMessage::decode(message.encode()), Ok(message));
    }
    assert!(ServerMessage::decode(Bytes::from_static(b"\x09\x01\0")).is_err());
}

#[test]
fn the_bytes_of_claims_are_pinned_and_no_damage_to_them_panics() {
    let claim = |from, to| Claim { from: Tick::new(from), to: Tick::new(to), blend: 0x0102 };
    let up = ClientDatagram { claims: vec![claim(297, 299); 3], ..client_datagram() };
    let sent = up.encode();
    assert_eq!(
        sent,
        b"\x09\xac\x02\x02\x01\x02\x05\x02x\x06\x02\x02\x01\0\x05\x02\x02\x01\x02y\x04\x02\x02\x01"
            [..]
    );
    assert_eq!(ClientDatagram::decode(sent.clone()), Ok(up));

    let (previous, _, check) = frames();
    let deferred = [(snapshot_core::Handle::from_bits(3 << 32 | 7).unwrap(), claim(1, 5))].into();
    let claims = vec![FrameClaim { player: PlayerId::new(2), claim: claim(6, 8), deferred }];
    let next = Frame { tick: Tick::new(10), claims, ..previous.clone() };
    let recorded = next.encode(&previous, check);
    assert_eq!(recorded, b"\x40\x34\x12\x01\x02\x02\x02\x02\x01\x01\x07\x03\x05\x04\x02\x01"[..]);
    assert_eq!(previous.decode_next(recorded.clone()), Ok((next, check)));
    for at in 0..recorded.len() {
        assert!(previous.decode_next(recorded.slice(..at)).is_err(), "cut to {at}");
        for byte in 0..=255 {
            let damage =
                |bytes: &Bytes| Bytes::from([&bytes[..at], &[byte], &bytes[at + 1..]].concat());
            _ = (previous.decode_next(damage(&recorded)), ClientDatagram::decode(damage(&sent)));
        }
    }
}

#[test]
fn a_cut_frame_is_an_error_and_an_altered_one_never_reads_as_the_original() {
    let (previous, next, check) = frames();
    let bytes = next.encode(&previous, check);
    for len in 0..bytes.len() {
        assert!(previous.decode_next(bytes.slice(..len)).is_err(), "cut to {len}");
        let mut altered = bytes.to_vec();
        altered[len] ^= 1;
        assert_ne!(previous.decode_next(altered.into()), Ok((next.clone(), check)), "byte {len}");
    }
}

#[test]
fn huge_counts_and_lengths_are_errors() {
    let huge = b"\xff\xff\xff\xff\xff\xff\xff\xff\x7f";
    let with = |head: &[u8]| Bytes::from([head, huge].concat());
    assert_eq!(Frame::default().decode_next(with(b"\x02\0\0")), Err(WireError::Truncated));
    assert!(matches!(ClientMessage::decode(with(b"\0\0")), Err(WireError::TooLarge { .. })));
    assert_eq!(ClientDatagram::decode(with(b"\0")), Err(WireError::Invalid("tick")));
    let error = decode_untrusted::<String>(b"\xfd\xff\xff\xff\xff\xff\xff\xff\x0f").unwrap_err();
    assert!(error.to_string().contains("impossible length"), "{error}");

    let mut many = client_datagram().encode().to_vec();
    many.extend([0; 100]);
    assert_eq!(ClientDatagram::decode(many.into()), Err(WireError::Invalid("number of inputs")));
}

#[test]
fn a_recursive_command_cannot_overflow_the_stack() {
    #[derive(Debug, Serialize, Deserialize)]
    enum Order {
        Stop,
        After(Box<Order>),
    }
    let nested = |depth: usize| [vec![1; depth], vec![0]].concat();
    assert!(decode_untrusted::<Order>(&nested(30)).is_ok());
    let error = decode_untrusted::<Order>(&nested(65_000)).unwrap_err();
    assert!(error.to_string().contains("nests too deeply"), "{error}");
}

#[test]
fn the_bytes_of_state_sync_are_pinned() {
    let part = DeltaPart { base: Tick::new(2), index: 1, count: 2, bytes: "ab".into() };
    let (tick, echo) = (Tick::new(5), Some(Stamp(7)));
    let down = StateDatagram { tick, echo, seated: true, late_inputs: 9, part: Some(part.clone()) };
    assert_eq!(down.encode(), b"\x27\x05\x07\0\x09\x03\x01\x02ab"[..]);
    assert_eq!(StateDatagram::decode(down.encode()), Ok(down));

    let delta = ServerMessage::Delta(tick, part);
    assert_eq!(delta.encode(), b"\x03\x05\x03\x01\x02ab"[..]);
    assert_eq!(ServerMessage::decode(delta.encode()), Ok(delta));

    let events = ServerMessage::Events(vec![(tick, "a".into()), (tick + 2, Bytes::new())]);
    assert_eq!(events.encode(), b"\x04\x05\x01a\x02\0"[..]);
    assert_eq!(ServerMessage::decode(events.encode()), Ok(events));
}

#[test]
fn the_fullest_state_datagram_is_at_the_limit_and_impossible_pieces_are_errors() {
    let delta = Bytes::from(vec![1; DeltaPart::DATAGRAM_SPACE + 1]);
    let parts = Vec::from_iter(DeltaPart::split(Tick::ZERO, &delta, DeltaPart::DATAGRAM_SPACE));
    assert_eq!((parts.len(), parts[1].bytes.len()), (2, 1));
    let (echo, part) = (Some(Stamp(0)), Some(parts[0].clone()));
    let full = StateDatagram { tick: Tick::MAX, echo, seated: true, late_inputs: 0, part };
    assert_eq!(full.encode().len(), crate::limits::MAX_DATAGRAM_BYTES);

    for (bytes, what) in [
        (&b"\x24\x05\0\0\0\x01a"[..], "base of a delta"),
        (b"\x24\x05\0\x06\0\x01a", "base of a delta"),
        (b"\x24\x05\0\x01\x01\x01a", "piece of a delta"),
        (b"\x24\x05\0\x01\0\x08a", "piece of a delta"),
        (b"\x24\x05\0\x01\0\x01", "piece of a delta"),
        (b"\x01\x05\x07\0\x03abc", "kind of datagram"),
    ] {
        assert_eq!(StateDatagram::decode(bytes.into()), Err(WireError::Invalid(what)));
    }
}

#[test]
fn the_bytes_of_the_terms_are_pinned_and_a_protocol_that_was_not_offered_is_an_error() {
    let silence = std::time::Duration::from_secs(5);
    let terms = ServerMessage::Terms(Terms { protocol: Protocol::V2, silence });
    assert_eq!(terms.encode(), b"\x05\x02\x88\x27"[..]);
    assert_eq!(ServerMessage::decode(terms.encode()), Ok(terms));
    let later = ServerMessage::decode(Bytes::from_static(b"\x05\x09\0"));
    assert_eq!(later, Err(WireError::Invalid("protocol")));
}

#[test]
fn the_bytes_of_reliable_events_and_of_an_announced_silence_are_pinned() {
    let tick = Tick::new(5);
    for (message, bytes) in [
        (ServerMessage::ReliableEvents(9, vec![(tick, "a".into())]), &b"\x06\x09\x05\x01a"[..]),
        (
            ServerMessage::EventLog(EventLog { opened: tick, first: 1, next: 2 }),
            b"\x07\x05\x01\x02",
        ),
        (ServerMessage::EventsSkipped, b"\x0a"),
    ] {
        assert_eq!(message.encode(), bytes);
        assert_eq!(ServerMessage::decode(message.encode()), Ok(message));
    }
    let silence = ClientMessage::Silence(std::time::Duration::from_secs(5));
    assert_eq!(silence.encode(), b"\x03\x88\x27"[..]);
    assert_eq!(ClientMessage::decode(silence.encode()), Ok(silence));
}
