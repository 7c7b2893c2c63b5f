use std::net::{Ipv4Addr, UdpSocket};
use std::time::Duration;

use browser_tests::Pot;
use snapshot_core::SaveFolder;
use sync_protocol::{Mode, Timeouts};
use sync_server::{Browsers, RoomConfig};

use crate::host::Host;
use crate::webdriver::{Chromium, wait_until};

fn host(rooms: RoomConfig) -> Host {
    Host::start(rooms, Browsers::default(), None)
}

/// Each transport in each mode, with the query that leaves a browser no other.
fn each_way(rooms: RoomConfig, play: impl Fn(&mut Host, &Chromium)) {
    let page = Chromium::start(&[]);
    for mode in [Mode::Lockstep, Mode::State] {
        for transport in ["WebTransport", "WebSocket"] {
            println!("{transport}, {mode}");
            let mut host = host(rooms.clone().mode(mode));
            page.visit(&match transport {
                "WebSocket" => host.query("hall") + "&old-browser",
                _ => host.query_for("hall", &host.quic.to_string()),
            });
            page.expect("status", "playing");
            page.expect("transport", transport);
            play(&mut host, &page);
        }
    }
}

#[test]
#[ignore = "it needs Chromium"]
fn a_page_and_a_native_client_agree_through_a_reload_and_a_restart() {
    each_way(RoomConfig::default(), |host, page| {
        let (native, seat) = (host.native("hall"), page.report().get("player").to_owned());
        native.agree_with(page);

        page.reload();
        page.expect("returning", "true");
        native.agree_with(page);

        host.restart();
        wait_until(|| page.report(), |it| it.get("reconnects").parse().is_ok_and(|n: u8| n >= 2));
        native.agree_with(page);
        page.evaluate("window.command = 'x'.repeat(60000), 0");
        assert_eq!(page.expect("heard", "60000").get("player"), seat);

        page.evaluate("window.leave = '', 0");
        page.expect("end", "left the room");
    });
}

#[test]
#[ignore = "it needs Chromium"]
fn a_hidden_tab_keeps_its_seat_for_longer_than_the_grace_period() {
    let silence = Duration::from_secs(3);
    let rooms = RoomConfig::default().timeouts(Timeouts::default().silence(silence));
    each_way(rooms.grace(silence / 3), |host, page| {
        let (native, seat) = (host.native("hall"), page.report().get("player").to_owned());
        page.set_hidden(true);
        let ticks = page.report().ticks().len();
        std::thread::sleep(silence * 2);
        assert_eq!(page.report().ticks().len(), ticks, "the page was still polled");
        page.set_hidden(false);
        native.agree_with(page);
        assert_eq!(page.report().get("player"), seat);
    });
}

#[test]
#[ignore = "it needs Chromium"]
fn webtransport_is_chosen_unless_udp_leads_nowhere() {
    let (host, page) = (host(RoomConfig::default()), Chromium::start(&[]));
    let silent = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    // On a busy machine the WebSocket may win one race, but not every one. The page's own long
    // first frame must not decide it.
    let chosen = || {
        page.visit(&(host.query("hall") + "&slow-start"));
        page.expect("status", "playing")
    };
    wait_until(chosen, |report| report.get("transport") == "WebTransport");

    let server = format!("{},ws://{}", silent.local_addr().unwrap(), host.websocket);
    page.visit(&host.query_for("hall", &server));
    assert_eq!(page.expect("status", "playing").get("transport"), "WebSocket");

    let (query, websocket) = (host.query("hall"), host.websocket.to_string());
    drop(host);
    page.visit(&query);
    page.expect("retrying", &websocket);
}

#[test]
#[ignore = "it needs Chromium"]
fn a_large_snapshot_shows_its_progress() {
    let (host, page) = (host(RoomConfig::default()), Chromium::start(&[]));
    for server in [host.quic.to_string(), format!("ws://{}", host.websocket)] {
        page.visit(&host.query_for("large", &server));
        let report = page.expect("status", "playing");
        println!("{report:?}");
        assert!(report.get("statuses").parse::<u32>().unwrap() > 10, "{report:?}");
    }
}

#[test]
#[ignore = "it needs Chromium"]
fn a_save_outlasts_a_reload_and_its_download_opens_natively() {
    let page = Chromium::start(&[]);
    page.visit("saves");
    assert!(page.expect("end", "done").get("missing").contains("Day 1"));
    page.reload();
    let report = page.expect("end", "done");
    assert_eq!(
        (report.get("missing"), report.get("slots")),
        ("", r#"[("Day 1: docks/pier", Ok(47))]"#)
    );
    assert!(report.get("refused").contains("not a save"), "{report:?}");

    let folder = SaveFolder::new(page.downloads());
    let slots = wait_until(|| folder.list().unwrap(), |it| it.iter().any(|slot| slot.info.is_ok()));
    assert_eq!(folder.load(&slots[0].name).unwrap().world.single::<Pot>().unwrap().0, 2);
}
