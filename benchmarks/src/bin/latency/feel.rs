//! How it feels to run and shoot, with default settings.

use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use sync_client::{Client, ClientConfig, Trust};
use sync_protocol::{Conditions, Game, LossyLink, Mode};
use sync_server::{Certificate, RoomConfig, Server};
use tests::range::{Input, Marksman, Range, moment, soldier};
use tests::rig::{FRAME, Link};
use tests::trial::{Feel, open, play};

use crate::{Result, verdict};

/// The time between states with default settings, at both rates.
const STATE: Duration = Duration::from_nanos(1_000_000_000 / 30);

const VIRTUAL_SECONDS: f64 = 120.0;
const REAL_TIME: Duration = Duration::from_secs(20);
const SETTLING_TIME: Duration = Duration::from_secs(5);

/// Round trips of 100 and 250 ms, clean and with loss and jitter.
fn links() -> impl Iterator<Item = Link> {
    [(0.0, 0), (0.05, 20)].into_iter().flat_map(|(loss, jitter)| {
        [100, 250].map(|millis| {
            let [round_trip, jitter] = [millis, jitter].map(Duration::from_millis);
            Link { round_trip, jitter, loss, ..Link::FAST }
        })
    })
}

pub fn on_a_virtual_clock() -> Result {
    fn at<const HZ: u16>() {
        for link in links() {
            let mut rig = open(1, Range::<HZ>::default(), RoomConfig::default(), link);
            report(HZ, link, &play(&mut rig, VIRTUAL_SECONDS));
            rig.peers[0].session.set_prediction(false);
            rig.peers[0].session.set_rewind(false);
            let without = play(&mut rig, VIRTUAL_SECONDS / 4.0);
            let (key, hits) = (without.worst_key_delay(), without.hit_percent());
            println!("    with both off: key {key:.0?}, {hits:.1}% hit");
        }
    }
    at::<30>();
    at::<60>();
    Ok(())
}

/// All eight play at once, each in a room of its own.
pub fn over_quic() -> Result {
    std::thread::scope(|scope| {
        let slow = links().map(|link| (30, link, scope.spawn(move || play_live::<30>(link))));
        let fast = links().map(|link| (60, link, scope.spawn(move || play_live::<60>(link))));
        for (hz, link, thread) in Vec::from_iter(slow.chain(fast)) {
            report(hz, link, &thread.join().expect("a player panicked")?);
        }
        Ok(())
    })
}

fn play_live<const HZ: u16>(link: Link) -> Result<Feel> {
    let (game, certificate) = (Range::<HZ>::default(), Certificate::generate()?);
    let trust = Trust::pinned(certificate.der());
    let builder =
        Server::builder(game.clone(), certificate).rooms(RoomConfig::default().mode(Mode::State));
    let server = builder.listen((Ipv4Addr::LOCALHOST, 0).into()).start()?;
    let path =
        Conditions::default().round_trip(link.round_trip).jitter(link.jitter).loss(link.loss);
    let relay = LossyLink::start(server.address(), path, 1)?;
    let config = ClientConfig::player("range".parse()?, "ada".parse()?);
    let mut client = Client::connect(game.clone(), relay.address(), trust, config)?;

    let (started, mut input, mut behind) = (Instant::now(), Input::default(), 0.0_f64);
    let (mut marksman, mut before) = (Marksman::new(1, started), None);
    for frame in 1..=(SETTLING_TIME + REAL_TIME).div_duration_f64(FRAME) as u32 + 120 {
        std::thread::sleep((started + FRAME * frame).saturating_duration_since(Instant::now()));
        let now = Instant::now();
        client.poll(|_| {
            let next = game.guess_input(&input);
            std::mem::replace(&mut input, next)
        })?;
        let stepped = *game.stepped.lock().expect("no step panics");
        let Some(((view, player), (tick, at))) = client.view().zip(client.player()).zip(stepped)
        else {
            continue;
        };
        if now - started > SETTLING_TIME {
            before.get_or_insert(client.stats());
            let present =
                tick.get() as f64 + now.saturating_duration_since(at).as_secs_f64() * f64::from(HZ);
            behind = behind.max(present - moment(&view));
            marksman.is_armed = now - started < SETTLING_TIME + REAL_TIME;
            marksman.frame(now, &view, player, &mut input);
        }
    }
    let hits = client
        .view()
        .zip(client.player())
        .and_then(|(view, player)| Some(view.confirmed[soldier(view.confirmed, player)?].hits));
    let (hits, before) = hits.zip(before).ok_or("the player never played")?;
    Ok(Feel::new(
        marksman,
        hits,
        Duration::from_secs_f64(behind / f64::from(HZ)),
        [before, client.stats()],
    ))
}

fn report(hz: u16, link: Link, feel: &Feel) {
    let (tick, is_clean) = (Duration::from_secs(1) / u32::from(hz), link.loss == 0.0);
    let Feel { shots, hits, view_delay, corrections, late_inputs, .. } = *feel;
    println!(
        "  {hz} Hz, {:?}, {:.0}% loss, {:?} of jitter",
        link.round_trip,
        link.loss * 100.0,
        link.jitter
    );
    let least = if is_clean { 99.0 } else { 97.0 };
    let share = feel.hit_percent();
    println!("    {hits} of {shots} shots hit, {share:.1}%: {}", verdict(share >= least));
    println!("    {late_inputs} late inputs");
    let (key, most) = (feel.worst_key_delay(), link.round_trip / 2 + 2 * STATE);
    if is_clean {
        println!("    key to movement {key:.1?} at worst: {}", verdict(key <= tick + FRAME));
        println!("    {corrections} corrections: {}", verdict(corrections == 0));
        println!(
            "    others {view_delay:.1?} behind at worst, of {most:.1?}: {}",
            verdict(view_delay <= most)
        );
    } else {
        println!(
            "    key to movement {key:.1?}, {corrections} corrections, others {view_delay:.1?} behind"
        );
    }
}
