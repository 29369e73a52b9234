//! `--listen`.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpListener;

use frontier_testweb::{Reply, Site};
use rustix::process::Signal;

use crate::chromium::Browser;
use crate::client::Client;
use crate::support::{Running, Workdir, wait_until};
use crate::troubled;

struct Watched {
    crawl: Running,
    client: Client,
    site: Site,
    silent: Site,
    workdir: Workdir,
}

impl Watched {
    /// A crawl that has done all but one URL.
    fn start() -> Self {
        let workdir = Workdir::new();
        let site = troubled::site();
        let silent = Site::start();
        let mut crawl = workdir.start(&(troubled::endless_crawl(&site, &silent) + " --listen 0"));
        let client = Client::announced_by(&mut crawl, 1);
        troubled::complete(|| client.get("/").text().into());
        wait_until("one URL is left", || metrics(&client)["frontier_urls{state=\"queued\"}"] == 1.0);
        Self { crawl, client, site, silent, workdir }
    }
}

fn metrics(client: &Client) -> BTreeMap<String, f64> {
    let answer = client.get("/metrics");
    assert_eq!(answer.header("content-type"), Some("text/plain; version=0.0.4; charset=utf-8"));
    let sample = |line: &str| {
        let (series, value) = line.rsplit_once(' ').unwrap();
        let name = series.split('{').next().unwrap();
        assert!(answer.text().contains(&format!("# TYPE {name} ")), "{name} has no type");
        (series.to_owned(), value.parse().unwrap())
    };
    answer.text().lines().filter(|line| !line.starts_with('#')).map(sample).collect()
}

#[test]
fn the_page_is_the_report_and_refreshes_itself() {
    let watched = Watched::start();
    assert!(watched.client.0.starts_with("127.0.0.1:"));
    let page = watched.client.get("/");
    troubled::assert_reported(page.text(), &watched.site);
    assert_eq!(page.header("refresh"), Some("5"));
    let policy = page.header("content-security-policy").unwrap();
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
    assert_eq!(watched.client.get("/crawl.jsonl").status, 404);
    watched.client.assert_guarded("/");
    watched.client.assert_guarded("/metrics");

    // An onlooker does not hold up the end.
    let _onlooker = watched.client.connect();
    watched.crawl.signal(Signal::INT);
    watched.crawl.wait().exits(130);
}

#[test]
fn metrics_count_what_the_servers_saw_and_name_no_host() {
    let Watched { client, site, silent, workdir, crawl: _crawl } = Watched::start();
    wait_until("the last request hangs", || !silent.hits().of("/").is_empty());
    // That one is counted only if a commit has followed it.
    let seen = (site.hits().len() + silent.hits().len()) as f64;
    wait_until("the requests add up", || {
        [seen - 1.0, seen].contains(&metrics(&client)["frontier_requests_total"])
    });
    let metrics = metrics(&client);
    let status = workdir.run("status --json").exits(0).json().remove(0);
    for (series, total) in [
        ("frontier_urls{state=\"fetched\"}", "fetched"),
        ("frontier_urls{state=\"forbidden\"}", "forbidden"),
        ("frontier_urls{state=\"left-out\"}", "left_out"),
        ("frontier_received_bytes_total", "bytes"),
    ] {
        assert!(metrics[series] > 0.0 && status["totals"][total] == metrics[series], "{series}: {metrics:?}");
    }
    assert_eq!([metrics["frontier_hosts{state=\"done\"}"], metrics["frontier_early_hosts"]], [1.0, 0.0]);
    assert!(metrics.keys().all(|series| !series.contains("127.")), "{metrics:?}");
}

#[test]
fn clients_that_never_finish_their_request_are_dropped() {
    let watched = Watched::start();
    let mut idlers = Vec::from_iter((0..80).map(|_| watched.client.connect()));
    idlers.iter_mut().for_each(|idler| idler.write_all(b"GET / HTTP/1.1\r\nHo").unwrap());
    assert_eq!(watched.client.get("/metrics").status, 200);
    // There was no room for that request until some of them had gone.
    idlers[0].set_read_timeout(Some(std::time::Duration::from_secs(2))).unwrap();
    assert_eq!(idlers[0].read(&mut [0]).unwrap(), 0);
}

#[test]
fn an_address_that_will_not_do_is_refused_before_the_crawl_is_opened() {
    let workdir = Workdir::new();
    let site = Site::start();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let seed = site.url("/");
    let port = taken.local_addr().unwrap().port();
    for command in ["crawl", "mirror"] {
        let finished = workdir.run(&format!("{command} {seed} --listen {port}"));
        finished.exits(1).says(&format!("127.0.0.1:{port}: the port is in use"));
    }
    for address in ["65536", "127.0.0.1", "http://127.0.0.1:80/"] {
        workdir.run(&format!("crawl {seed} --listen {address}")).exits(2).says("give a port");
    }
    assert!(site.hits().is_empty() && !workdir.path("crawl").exists());
}

#[test]
fn listening_is_for_one_run() {
    let workdir = Workdir::new();
    let site = Site::start();
    workdir.crawl(&format!("{} --listen 0", site.url("/"))).says("Live page at http://127.0.0.1:");
    assert!(!workdir.crawl("").err.contains("Live page"));
}

#[test]
#[ignore = "needs chromium"]
fn outside_the_live_page_shows_hostile_text_as_text_and_follows_the_crawl() {
    let watched = Watched::start();
    let mut browser = Browser::start(None);
    troubled::assert_harmless_and_fitting(&mut browser, &watched.client.url("/"), "live");

    let late = watched.site.set("/late", Reply::status(418)).url("/late");
    watched.workdir.run(&format!("add {late}")).exits(0);
    browser.wait_for(&format!("document.querySelector('#broken').innerText.includes('{late}')"));
}
