//! `report`.

use std::fs;

use frontier_testweb::{Reply, Site};

use crate::chromium::Browser;
use crate::support::{Workdir, wait_until};
use crate::troubled::{self, section};

fn crawled(site: &Site) -> Workdir {
    let workdir = Workdir::new();
    workdir.crawl(&format!("--retries 0 --exclude excluded {}", site.url("/")));
    workdir
}

#[test]
fn a_finished_crawl_is_reported_with_no_request() {
    let site = troubled::site();
    let workdir = crawled(&site);
    let requests = site.hits().len();
    assert_eq!(workdir.run("report").exits(0).out, "crawl/report.html\n");
    let html = fs::read_to_string(workdir.path("crawl/report.html")).unwrap();
    troubled::assert_reported(&html, &site);
    assert!(html.contains(">Finished<") && !html.contains("reloads"));
    assert_eq!(site.hits().len(), requests);

    // Ours runs from the answer's arrival to the request's departure, so it lies within the server's.
    let hosts = section(&html, "hosts");
    let measured: f64 = hosts.split_once("|0.05 s|").unwrap().1.split_once(' ').unwrap().0.parse().unwrap();
    let at_server = site.hits().pauses().into_iter().min().unwrap().as_secs_f64();
    assert!((0.05..=at_server + 0.001).contains(&measured), "{measured} s, against {at_server} s");

    assert_eq!(workdir.run("report -o other.html").exits(0).out, "other.html\n");
    troubled::assert_reported(&fs::read_to_string(workdir.path("other.html")).unwrap(), &site);
    workdir.run("report -o nowhere/a.html").exits(1).says("cannot write nowhere/a.html");
    // The file is no obstacle to going on.
    workdir.crawl("");
}

#[test]
fn a_crawl_is_reported_while_it_runs_and_after_a_kill() {
    let workdir = Workdir::new();
    let site = troubled::site();
    let silent = Site::start();
    let crawl = workdir.start(&troubled::endless_crawl(&site, &silent));
    wait_until("it has begun", || !site.hits().is_empty());
    let report = || workdir.run("report -o -").exits(0).out;
    troubled::complete(report);
    let html = report();
    troubled::assert_reported(&html, &site);
    assert!(html.contains(">Running<") && html.contains("Time to finish"), "{html}");

    crawl.kill();
    let html = report();
    troubled::assert_reported(&html, &site);
    assert!(html.contains(">Stopped<") && !workdir.path("crawl/report.html").exists());
}

#[test]
fn one_host_can_be_singled_out() {
    let workdir = Workdir::new();
    let sites = [Site::start(), Site::start()];
    workdir.crawl(&format!("{} {}", sites[0].url("/"), sites[1].url("/")));
    let [one, other] = sites.each_ref().map(|site| site.address().ip());
    for name in [one.to_string(), sites[0].url("/any/page")] {
        let hosts = section(&workdir.run(&format!("report -o - --host {name}")).exits(0).out, "hosts");
        assert!(hosts.contains(&format!("|{one}|")) && !hosts.contains(&format!("|{other}|")), "{hosts}");
    }
    workdir.run("report --host site.test").exits(1).says("no URL on site.test");
    workdir.run("report --host http://[").exits(2).says("names no host");
}

#[test]
fn long_lists_are_cut_and_say_so() {
    let workdir = Workdir::new();
    let site = Site::start();
    site.set("/", Reply::page((0..520).map(|number| format!("/{number}"))));
    workdir.crawl(&format!("--no-warc --per-host 8 {}", site.url("/")));
    // They are only queued: the crawl does not run again.
    workdir.write("more", String::from_iter((1..=250).map(|number| format!("http://127.2.0.{number}/\n"))));
    workdir.run("add more").exits(0);
    let html = workdir.run("report -o -").exits(0).out;
    assert!(section(&html, "hosts").contains("And 51 more;"));
    assert!(section(&html, "broken").contains("And 20 more;"));
    assert_eq!(
        ["Host", "Link"].map(|column| html.matches(&format!("data-name=\"{column}\"")).count()),
        [200, 500]
    );
}

#[test]
fn a_refresh_is_reported() {
    let workdir = Workdir::new();
    let site = Site::start();
    site.set("/", Reply::page(["/old"])).set_each("/old", [Reply::html("here"), Reply::status(404)]);
    workdir.crawl(&site.url("/"));
    workdir.crawl("--refresh");
    let changes = section(&workdir.run("report -o -").exits(0).out, "changes");
    assert!(changes.contains("|unchanged|1|gone|1|") && changes.ends_with(&site.url("/old")), "{changes}");
}

#[test]
fn a_crawl_that_fetched_nothing_is_reported_and_no_crawl_is_refused() {
    let workdir = Workdir::new();
    let site = Site::start();
    workdir.run("report").exits(1).says("holds no crawl");
    assert!(!workdir.path("crawl").exists());

    workdir.crawl(&site.robots("User-agent: *\nDisallow: /").url("/"));
    let html = workdir.run("report -o -").exits(0).out;
    assert!(html.contains("Nothing has been fetched") && !html.contains("NaN"));
    assert!(section(&html, "rules").contains("|1|Disallow: / (line 2)|"));
}

#[test]
#[ignore = "needs chromium"]
fn outside_the_report_shows_hostile_text_as_text() {
    let site = troubled::site();
    let workdir = crawled(&site);
    workdir.run("report").exits(0);
    let url = format!("file://{}", workdir.path("crawl/report.html").display());
    troubled::assert_harmless_and_fitting(&mut Browser::start(None), &url, "report");
}
