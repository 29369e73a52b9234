//! Runs each example against sites on loopback, and judges it by what they saw.

#![allow(clippy::unwrap_used)]

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use frontier_testweb::{Reply, Site};

const DELAY: Duration = Duration::from_millis(1200);

fn site() -> Site {
    let site = Site::start();
    site.robots("User-agent: examplebot\nDisallow: /private\nCrawl-delay: 1.2");
    site
}

/// The exit code, and the lines printed in sorted order.
fn run(command: &mut Command) -> (Option<i32>, Vec<String>) {
    let output = command.stderr(Stdio::inherit()).output().unwrap();
    let mut lines: Vec<String> = output.stdout.lines().map(Result::unwrap).collect();
    lines.sort();
    (output.status.code(), lines)
}

#[test]
fn the_spider_crawls_one_site_by_its_rules() {
    let (site, other) = (site(), Site::start());
    site.set("/", Reply::page(["/private", "/old", &other.url("/")])).set("/old", Reply::redirect("/new"));
    site.set("/new", Reply::html("<meta name=robots content=nofollow><a href=/hidden>"));

    let printed = run(Command::new(env!("CARGO_BIN_EXE_spider")).arg(site.url("/")));
    assert_eq!(printed, (Some(0), ["/", "/new"].map(|path| format!("200 OK {}", site.url(path))).into()));
    assert_eq!(site.hits().assert_paced(DELAY).targets(), ["/robots.txt", "/", "/old", "/new"]);
    assert!(other.hits().is_empty());
}

#[test]
fn the_focused_spider_keeps_its_priorities_through_a_kill() {
    let (site, dir) = (site(), tempfile::tempdir().unwrap());
    site.set("/", Reply::page(["/dull", "/private", "/otters-1", "/otters-2"]));
    site.set("/otters-1", Reply::html("otters")).set("/otters-2", Reply::html("otters"));
    let mut command = Command::new(env!("CARGO_BIN_EXE_focused"));
    command.arg(dir.path()).args([&site.url("/"), "otters"]).stdout(Stdio::piped());

    let mut first = command.spawn().unwrap();
    let mut lines = BufReader::new(first.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("/otters-1")));
    first.kill().unwrap();
    first.wait().unwrap();

    let (code, printed) = run(&mut command);
    assert_eq!(code, Some(0));
    assert!(printed.contains(&format!("{} (named in its URL)", site.url("/otters-2"))), "{printed:?}");
    let hits = site.hits();
    let mut targets = hits.assert_paced(DELAY).targets();
    // The page that was being handled at the kill may be fetched again.
    targets.dedup();
    assert_eq!(targets, ["/robots.txt", "/", "/otters-1", "/otters-2", "/dull"]);
}

#[test]
fn the_link_checker_names_broken_links_and_stays_out_of_other_sites() {
    let (site, other) = (site(), Site::start());
    site.set("/", Reply::page(["/gone", "/private", &other.url("/"), &other.url("/down")]));
    other.set("/", Reply::page(["/deeper"])).set("/down", Reply::status(500));

    let (code, printed) =
        run(Command::new(env!("CARGO_BIN_EXE_link_checker")).args([&site.url("/"), "--allow-private"]));
    let line = |verdict, url, why| format!("{verdict} {url} from {}: {why}", site.url("/"));
    let mut expected = vec![
        line("broken", site.url("/gone"), "404 Not Found"),
        line("broken", other.url("/down"), "failed: HTTP 500 Internal Server Error"),
        line("unchecked", site.url("/private"), "forbidden by line 2 of robots.txt, Disallow: /private"),
    ];
    expected.sort();
    assert_eq!((code, printed), (Some(1), expected));
    site.hits().assert_paced(DELAY).assert_never("/private");
    other.hits().assert_robots_first().assert_once("/").assert_never("/deeper");
}

#[test]
fn the_tower_layer_spaces_requests_that_are_made_at_once() {
    let site = site();
    site.set("/slow", Reply::text("abc").chunked(1).dripping(Duration::from_millis(100)));

    let urls = ["/private", "/slow", "/slow"].map(|path| site.url(path));
    let (code, printed) = run(Command::new(env!("CARGO_BIN_EXE_tower_layer")).args(&urls));
    assert_eq!(code, Some(0));
    assert!(printed[0].starts_with(&format!("{} refused: forbidden", urls[0])), "{printed:?}");
    assert_eq!(printed[1..], vec![format!("{} 200 OK, 3 bytes", urls[1]); 2]);
    assert_eq!(site.hits().assert_paced(DELAY).targets(), ["/robots.txt", "/slow", "/slow"]);
}
