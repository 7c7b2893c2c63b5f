//! As much of WebDriver as the tests need.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// Ends a process that a test has started.
pub struct Process(pub Child);

impl Process {
    /// Starts it, and returns the word that follows `marker` in its output.
    pub fn start(command: &mut Command, marker: &str) -> (Self, String) {
        let mut child = Self(command.stdout(Stdio::piped()).spawn().unwrap());
        let mut lines =
            BufReader::new(child.0.stdout.take().unwrap()).lines().map_while(Result::ok);
        let word = |line: String| Some(line.split_once(marker)?.1.split(' ').next()?.to_owned());
        let word = lines.find_map(word).unwrap_or_else(|| panic!("{command:?} did not start"));
        std::thread::spawn(|| lines.for_each(drop));
        (child, word)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

pub struct Chromium {
    agent: ureq::Agent,
    session: String,
    downloads: TempDir,
    _driver: Process,
}

impl Chromium {
    pub fn start(flags: &[&str]) -> Self {
        let mut driver = Command::new("chromedriver");
        let (_driver, port) = Process::start(driver.arg("--port=0"), "successfully on port ");
        let session = format!("http://127.0.0.1:{}/session", port.trim_end_matches('.'));
        let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let agent = agent.timeout_global(Some(PATIENCE)).build().into();
        let mut browser = Self { agent, session, downloads: tempfile::tempdir().unwrap(), _driver };

        let mut flags = flags.to_vec();
        flags.extend(["--headless", "--window-size=1366,768", "--enable-unsafe-swiftshader"]);
        // Nothing leaves this machine.
        flags.extend(["--disable-background-networking", "--disable-component-update"]);
        flags.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1");
        flags.extend(["--no-proxy-server", "--disable-dev-shm-usage"]);
        // Chromium refuses to start as root with its sandbox.
        let is_root = Command::new("id").arg("-u").output().is_ok_and(|it| it.stdout == b"0\n");
        flags.extend(is_root.then_some("--no-sandbox"));
        let options = json!({
            "args": flags,
            // The driver would otherwise spare hidden tabs their throttling.
            "excludeSwitches": ["disable-background-timer-throttling", "disable-backgrounding-occluded-windows"],
            "prefs": { "download.default_directory": browser.downloads() },
        });
        let wanted =
            json!({ "capabilities": { "alwaysMatch": { "goog:chromeOptions": options } } });
        let id = browser.post("", wanted)["sessionId"].as_str().unwrap().to_owned();
        browser.session += &format!("/{id}");
        browser
    }

    pub fn downloads(&self) -> &Path {
        self.downloads.path()
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({ "url": url }));
    }

    pub fn reload(&self) {
        self.post("/refresh", json!({}));
    }

    pub fn set_hidden(&self, is_hidden: bool) {
        self.post(if is_hidden { "/window/minimize" } else { "/window/maximize" }, json!({}));
        wait_until(|| self.evaluate("document.hidden"), |it| *it == is_hidden);
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let mut answer =
            self.agent.post(self.session.clone() + path).send(body.to_string()).unwrap();
        let text = answer.body_mut().read_to_string().unwrap();
        assert!(answer.status().is_success(), "{path}: {text}");
        serde_json::from_str::<Value>(&text).unwrap()["value"].take()
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        let _ = self.agent.delete(&self.session).call();
    }
}

/// Looks again and again, and returns what it saw last.
#[track_caller]
pub fn wait_until<T: std::fmt::Debug>(mut look: impl FnMut() -> T, done: impl Fn(&T) -> bool) -> T {
    let started = Instant::now();
    loop {
        let seen = look();
        if done(&seen) {
            return seen;
        }
        assert!(started.elapsed() < PATIENCE, "it did not happen: {seen:?}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
