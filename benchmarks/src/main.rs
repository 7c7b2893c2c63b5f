//! Runs every scene, or those whose `name/size` starts with one of the arguments.
#![forbid(unsafe_code)]

use std::process::ExitCode;

use benchmarks::report::Report;
use benchmarks::scenes::SCENES;

fn main() -> ExitCode {
    let filters: Vec<String> = std::env::args().skip(1).collect();
    let is_wanted = |name: &str, size: usize| {
        let selects = |filter: &String| match filter.split_once('/') {
            Some((start, wanted)) => name.starts_with(start) && wanted == size.to_string(),
            None => name.starts_with(filter),
        };
        filters.is_empty() || filters.iter().any(selects)
    };
    let all = SCENES.iter().flat_map(|scene| scene.sizes.iter().map(move |&size| (scene, size)));
    let wanted: Vec<_> = all.filter(|(scene, size)| is_wanted(scene.name, *size)).collect();
    if wanted.is_empty() {
        eprintln!("usage: benchmarks [SCENE[/SIZE]]...\n\nscenes and their sizes:");
        SCENES.iter().for_each(|scene| eprintln!("  {:<16}{:?}", scene.name, scene.sizes));
        return ExitCode::from(2);
    }
    if cfg!(debug_assertions) {
        eprintln!("This is a debug build, so its times mean nothing. Add `--release`.");
    }
    let mut report = Report::default();
    for (scene, size) in wanted {
        report.start(scene.name, size, size == scene.sizes[0]);
        (scene.run)(size, &mut report);
    }
    report.finish();
    ExitCode::SUCCESS
}
