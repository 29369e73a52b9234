//! The crate through its public API.

mod extensions;
mod groups;
mod lint;
mod matching;
mod pace;
mod page;
mod parsing;
mod properties;
mod sniff;

use frontier_robots::Robots;

fn parse(file: impl AsRef<[u8]>) -> Robots {
    Robots::parse(file.as_ref(), &["acmebot"])
}

/// The lines, in a group for every crawler.
fn for_everyone(lines: &str) -> Robots {
    parse(format!("User-agent: *\n{lines}"))
}

/// Those of the blank-separated paths that are forbidden.
fn forbidden(robots: &Robots, paths: &str) -> String {
    paths.split(' ').filter(|path| !robots.check_str(path).allowed()).collect::<Vec<_>>().join(" ")
}
