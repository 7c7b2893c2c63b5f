use std::io::Cursor;

use snapshot_core::Checksum;
use snapshot_core::limits::DEFAULT_SIZE_LIMIT;
use sync_protocol::wire::{Frame, Keyframe};
use sync_protocol::{Game, Replay, ReplayError, ReplayHeader, ReplayWriter, Tick};
use tests::game::{Ledger, Order};
use tests::sim::{Path, Sim, name};

const KEYFRAME_TICKS: u64 = 40;

/// A played room's replay, and for each tick its checksum and where its record ends.
pub fn record() -> (Vec<u8>, Vec<(Checksum, usize)>) {
    let (mut sim, game) = (Sim::new(1), Ledger::default());
    let [sender, _] = [(); 2].map(|()| sim.join(Path::clean(40)));
    sim.bots[sender].session.command(&Order { number: 1, cargo: vec![2; 30] }).unwrap();
    sim.run(1.7);

    let (mut world, mut last) = (game.create(&name("room")), Frame::default());
    let mut writer =
        ReplayWriter::new(Vec::new(), &ReplayHeader::new(&game, name("room"))).unwrap();
    writer.keyframe(last.tick, &Keyframe::encode(&last, world.checksum(), &world)).unwrap();
    let mut ticks = vec![(world.checksum(), writer.get_ref().len())];
    for frame in sim.frames() {
        frame.run(&game, &mut world).unwrap();
        let checksum = world.checksum();
        writer.frame(&frame.encode(&last, checksum.into()), checksum).unwrap();
        ticks.push((checksum, writer.get_ref().len()));
        if frame.tick.get().is_multiple_of(KEYFRAME_TICKS) {
            writer.keyframe(frame.tick, &Keyframe::encode(&frame, checksum, &world)).unwrap();
        }
        last = frame;
    }
    (writer.into_inner(), ticks)
}

fn open(game: Ledger, bytes: &[u8]) -> Result<Replay<Ledger>, ReplayError> {
    Replay::from_reader(game, Cursor::new(bytes.to_vec()), DEFAULT_SIZE_LIMIT)
}

#[test]
fn seeking_reaches_any_tick_from_the_keyframe_before_it() {
    let (bytes, ticks) = record();
    // This game would diverge if it played these ticks, so seeking must have skipped them.
    let mut replay = open(Ledger { glitch: 10..39, ..Ledger::default() }, &bytes).unwrap();
    assert_eq!(replay.keyframe_count(), 3);
    for tick in [90, 41, 0, 80, 79, 5, 40, ticks.len() - 1] {
        replay.seek(Tick::new(tick as u64)).unwrap();
        assert_eq!(replay.checksum(), ticks[tick].0, "tick {tick}");
    }
    assert!(replay.step().unwrap().is_none());
    assert!(matches!(replay.seek(replay.last_tick() + 1), Err(ReplayError::OutOfRange(_))));
    assert!(matches!(replay.verify(), Err(ReplayError::Diverged { tick, .. }) if tick.get() == 10));
}

#[test]
fn a_file_cut_at_any_byte_reads_up_to_its_last_whole_tick() {
    let (bytes, ticks) = record();
    for len in 0..=bytes.len() {
        let whole = ticks.iter().rfind(|&&(_, end)| end <= len).map(|&(checksum, _)| checksum);
        let read = open(Ledger::default(), &bytes[..len]).and_then(|mut replay| replay.verify());
        assert_eq!(read.ok(), whole, "cut to {len}");
    }
    let unwritten = [&bytes[..], &[0; 5000]].concat();
    let mut replay = open(Ledger::default(), &unwritten).unwrap();
    assert_eq!((replay.verify().unwrap(), replay.is_cut_off()), (ticks.last().unwrap().0, true));
}

#[test]
fn any_altered_byte_fails_verification() {
    let (bytes, _) = record();
    for at in 0..bytes.len() {
        let mut altered = bytes.clone();
        altered[at] ^= 1 << (at % 8);
        let read = open(Ledger::default(), &altered).and_then(|mut replay| replay.verify());
        assert!(read.is_err(), "byte {at}");
    }
}

#[test]
fn other_game_data_is_refused() {
    let error = open(Ledger { data_hash: 5, ..Ledger::default() }, &record().0).err().unwrap();
    assert!(matches!(error, ReplayError::OtherBuild { .. }), "{error}");
}
