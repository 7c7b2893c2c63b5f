//! The guest's page, and what it reports.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::webdriver::{Chromium, wait_until};

const INDEX: &str = r#"<script type="module">import init from "./page.js"; init();</script>"#;

/// Built and served once for all tests.
pub static SITE: LazyLock<(PathBuf, SocketAddr)> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("guest");
    let program =
        demo_web::build(&["-p", "browser-tests", "--bin", "guest", "--features", "pages"]);
    demo_web::bind(&program.unwrap(), &folder).unwrap();
    std::fs::write(folder.join("index.html"), INDEX).unwrap();
    (folder.clone(), demo_web::serve(folder, 0).unwrap())
});

pub struct Report(pub BTreeMap<String, String>);

impl Report {
    pub fn get(&self, key: &str) -> &str {
        self.0.get(key).map_or("", String::as_str)
    }

    /// The checksum of each tick that the page has confirmed.
    pub fn ticks(&self) -> BTreeMap<u64, &str> {
        let tick = |key: &String| key.strip_prefix("tick ")?.parse().ok();
        self.0.iter().filter_map(|(key, value)| Some((tick(key)?, value.as_str()))).collect()
    }
}

impl std::fmt::Debug for Report {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.0.iter().filter(|(key, _)| !key.starts_with("tick "))).finish()
    }
}

impl Chromium {
    pub fn visit(&self, query: &str) {
        self.open(&format!("http://{}/?{query}", SITE.1));
    }

    pub fn report(&self) -> Report {
        let report = Report(serde_json::from_value(self.evaluate("window.report ?? {}")).unwrap());
        assert_eq!(report.get("panic"), "");
        report
    }

    /// Waits until the page reports this, or has ended.
    #[track_caller]
    pub fn expect(&self, key: &str, part: &str) -> Report {
        let has = |report: &Report| report.get(key).contains(part);
        let report = wait_until(|| self.report(), |it| has(it) || !it.get("end").is_empty());
        assert!(has(&report), "{key} is not {part:?}: {report:?}");
        report
    }
}
