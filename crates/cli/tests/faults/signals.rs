//! Signals, and output that nobody reads.

use std::time::Duration;

use frontier_testweb::{Reply, Site};
use rustix::process::Signal;

use crate::fixture::{CRAWL, Fixture};
use crate::support::{Running, Workdir, wait_until};
use crate::{each, run, start, under};

/// A crawl that cannot end by itself: it waits for an answer that only a later run gets.
fn held_up() -> (Fixture, Running) {
    let fixture = Fixture::new(Duration::from_millis(100));
    fixture.paced.set_each(
        "/robots.txt",
        [Reply::silent(), Reply::text("User-agent: *\nDisallow: /private\nCrawl-delay: 0.1")],
    );
    let running = start(&fixture.workdir, &format!("{CRAWL} --stall-timeout 1h"));
    wait_until("the crawl is under way", || fixture.request_count() > 8 && !fixture.paced.hits().is_empty());
    (fixture, running)
}

#[test]
fn the_first_signal_stops_cleanly_although_a_server_is_silent() {
    each([Signal::INT, Signal::TERM], |signal| {
        let (fixture, running) = held_up();
        running.signal(signal);
        running.wait().exits(130).says("Interrupted");
        assert!(
            fixture.workdir.snapshot("crawl/warc").keys().all(|path| path.extension().unwrap() != "open")
        );
        fixture.finish();
    });
}

#[test]
fn a_second_signal_stops_at_once_and_is_as_safe_as_a_kill() {
    let (fixture, running) = held_up();
    running.signal(Signal::INT);
    running.signal(Signal::TERM);
    assert_eq!(running.wait().exits(130).out, "", "it went on to its summary");
    fixture.finish();
}

#[test]
fn a_pause_that_a_server_demanded_outlasts_any_signal() {
    each([Signal::INT, Signal::HUP, Signal::KILL], |signal| {
        let workdir = Workdir::new();
        let site = Site::start();
        site.set("/", Reply::status(429).header("Retry-After", 3600));
        let running = start(&workdir, &format!("crawl {} --delay 0 --max-wait 2h", site.url("/")));
        wait_until("the demand is stored", || run(&workdir, "status").out.contains("Retry-After"));
        running.signal(signal);
        running.wait();
        run(&workdir, "crawl --max-wait 1m --refresh --retry-failed").exits(3);
        site.hits().assert_once("/").assert_once("/robots.txt");
    });
}

#[test]
fn output_that_nobody_reads_is_no_panic() {
    let fixture = Fixture::brisk();
    let page = fixture.paced.url("/1");
    for arguments in [&format!("{CRAWL} -vv"), "status", "export", "verify", &format!("why {page}"), "man"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = under(&fixture.workdir, &[], arguments);
        let status = command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(0), "{arguments}");
    }
    fixture.judge();
}

#[test]
fn a_crawl_ends_well_with_its_output_closed_or_full() {
    each([">&- 2>&- <&-", ">/dev/full 2>&1"], |redirection| {
        let fixture = Fixture::brisk();
        let script = format!("exec \"$@\" {redirection}");
        Running::of(&mut under(&fixture.workdir, &["sh", "-c", &script, "sh"], &format!("{CRAWL} -vv")))
            .wait()
            .exits(0);
        fixture.judge();
    });
}
