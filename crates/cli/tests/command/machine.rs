//! Several crawls on one machine.

use std::time::Duration;

use frontier_testweb::Reply;

use crate::fan;
use crate::support::{Workdir, wait_until};

#[test]
fn crawls_at_once_and_one_after_another_keep_one_pace() {
    let workdir = Workdir::new();
    let site = fan(&["/a", "/b", "/c"]);
    let start = |dir| workdir.start(&format!("crawl {} --delay 0.2 --dir {dir}", site.url("/")));
    for running in [start("one"), start("two")] {
        running.wait().exits(0);
    }
    start("three").wait().exits(0);
    assert_eq!(site.hits().assert_paced(Duration::from_millis(200)).len(), 15);
}

#[test]
fn a_retry_after_holds_a_crawl_in_another_folder() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    site.set("/", Reply::status(429).header("Retry-After", "3600"));
    for dir in ["one", "two"] {
        workdir.run(&format!("crawl {} --delay 0 --dir {dir}", site.url("/"))).exits(3).says("Retry-After");
    }
    assert_eq!(site.hits().targets(), ["/robots.txt", "/"]);
}

#[test]
fn a_crawl_that_is_killed_in_an_exchange_holds_up_no_other() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    site.set("/slow", Reply::silent());
    let killed = workdir.start(&format!("crawl {} --delay 0.1 --dir one", site.url("/slow")));
    wait_until("it is in the exchange", || !site.hits().of("/slow").is_empty());
    killed.kill();
    workdir.run(&format!("crawl {} --delay 0.1 --dir two", site.url("/"))).exits(0);
    site.hits().assert_once("/");
}

#[test]
fn a_state_folder_that_cannot_be_written_is_named_once() {
    let workdir = Workdir::new();
    let site = fan(&["/a"]);
    workdir.write("file", "");
    let mut command = workdir.command(&format!("crawl {} --delay 0.01", site.url("/")));
    let finished =
        crate::support::Running::of(command.env("XDG_STATE_HOME", workdir.path("file"))).wait().exits(0);
    assert_eq!(finished.err.matches("cannot share its pace").count(), 1, "{}", finished.err);
    site.hits().assert_once("/a");
}
