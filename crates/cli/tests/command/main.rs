//! The commands, judged from the server's side and from what they print and store.
#![allow(clippy::unwrap_used, reason = "a test's helpers may panic")]

mod access;
mod archive;
mod blocks;
mod content;
mod cookies;
mod copy;
mod deposit;
mod docs;
mod feed;
mod fresh;
mod growth;
mod input;
mod intermediates;
mod learning;
mod machine;
#[cfg(target_os = "linux")]
mod names;
mod news;
mod operating;
mod politeness;
mod probes;
mod refresh;
mod restrictions;
mod scope;
mod shared;
mod signing;
mod stored;
#[path = "../support/mod.rs"]
mod support;
mod tdmrep;

use frontier_testweb::{Reply, Site};

/// A site whose home page has these links, and whose other pages have none.
fn fan(links: &[&str]) -> Site {
    let site = Site::start();
    site.robots("").set("/", Reply::page(links)).fallback(|_| leaf());
    site
}

fn leaf() -> Reply {
    Reply::html("<p>A leaf")
}

/// What the site was asked for, but for robots.txt, in the order of the alphabet.
fn asked(site: &Site) -> Vec<String> {
    let hits = site.hits();
    let mut targets: Vec<String> =
        hits.targets().into_iter().filter(|it| *it != "/robots.txt").map(Into::into).collect();
    targets.sort();
    targets
}
