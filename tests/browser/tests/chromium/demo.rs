//! The demo's own command and page. `.ci/browser demo` runs this.

use std::process::Command;

use crate::webdriver::{Chromium, Process, wait_until};

#[test]
#[ignore = "it needs Chromium"]
fn the_page_plays_and_says_what_is_missing() {
    let data = tempfile::tempdir().unwrap();
    let mut command = Command::new(std::env::var_os("DEMO_WEB").expect("the path of the command"));
    command.args(["--page-port=0", "--game-port=0", "--bodies=20", "--profile=dev", "--data"]);
    let (server, url) = Process::start(command.arg(data.path()), "Open ");
    let expect = |page: &Chromium, expression: &str, text: &str| {
        wait_until(|| page.evaluate(expression), |seen| seen == text);
    };

    let blind = Chromium::start(&["--disable-3d-apis"]);
    blind.open(&url);
    expect(&blind, "document.body.innerText.includes('draws with WebGL') + ''", "true");
    drop(blind);

    let page = Chromium::start(&[]);
    for (query, title) in [
        ("play=alone", "Single player"),
        ("play=lockstep", "Online: lockstep"),
        ("play=state&websocket", "Online: state sync"),
    ] {
        page.open(&format!("{url}/?{query}"));
        expect(&page, "document.title", title);
    }
    drop(server);
    expect(&page, "document.title", "Online: state sync (No connection to the server)");
}
