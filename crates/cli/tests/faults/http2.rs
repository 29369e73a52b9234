//! Pace, and hostile servers, over HTTP/2.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use frontier_testweb::{Authority, Farm, Reply, Site, frames};

use crate::hostile;
use crate::servers::{LIMITS, crawl_beside_healthy};
use crate::support::Workdir;

const PAUSE: Duration = Duration::from_millis(200);

fn trusting(authority: &Authority, flags: &str) -> String {
    format!("--ca-file {} {flags}", authority.ca_file().display())
}

/// A name, the answer to a stream, and part of the URL's last line in the crawl log.
type Misbehaviour = (&'static str, fn(u32) -> Reply, &'static str);

fn raw(frames: impl IntoIterator<Item = Vec<u8>>) -> Reply {
    Reply::raw(Vec::from_iter(frames).concat()).then_stall()
}

fn flood(frame: Vec<u8>) -> Reply {
    Reply::raw(frame.repeat(1000)).repeated(u64::MAX)
}

fn begun(id: u32) -> Vec<u8> {
    [frames::head(id, 200, &[("content-type", "text/html")]), frames::data(id, b"<p>", false)].concat()
}

/// None of them gives a whole answer.
const MISBEHAVIOURS: [Misbehaviour; 15] = [
    ("silence", |_| Reply::silent(), "timed out"),
    ("slow pings", |_| flood(frames::ping()).dripping(Duration::from_millis(20)), "timed out"),
    ("a hang-up", |_| Reply::hang_up(), "closed"),
    ("a reset", |id| raw([frames::reset(id, frames::INTERNAL_ERROR)]), "reset the stream"),
    ("a flood of pings", |_| flood(frames::ping()), "head"),
    ("a flood of settings", |_| flood(frames::frame(4, 0, 0, &[])), "head"),
    ("a flood of interim answers", |id| flood(frames::head(id, 103, &[])), "head"),
    ("countless headers", |id| raw([frames::head(id, 200, &[("a", "b"); 2000])]), "head"),
    ("a stalled body", |id| raw([begun(id)]), "truncated-time"),
    ("a dripping body", |_| Reply::html(" ").repeated(1 << 19).dripping(PAUSE), "truncated-time"),
    (
        "a reset in the body",
        |id| raw([begun(id), frames::reset(id, frames::NO_ERROR)]),
        "truncated-disconnect",
    ),
    ("a close in the body", |id| Reply::raw(begun(id)), "truncated-disconnect"),
    ("a flood in the body", |id| raw([begun(id), frames::ping().repeat(99_999)]), "truncated-disconnect"),
    (
        "empty frames",
        |id| raw([begun(id), frames::data(id, b"", false).repeat(99_999)]),
        "truncated-disconnect",
    ),
    (
        "a length that is too long",
        |_| Reply::html("<p>").header("Content-Length", 99),
        "truncated-disconnect",
    ),
];

/// One host for each misbehaviour, which it plays at `path`.
fn farm(authority: &Authority, path: &'static str) -> Farm {
    Farm::builder(MISBEHAVIOURS.len()).tls(authority).start(move |host, hit| match hit.stream {
        Some(id) if hit.target == path => MISBEHAVIOURS[host].1(id),
        _ => Reply::status(404).then_close(),
    })
}

#[test]
fn each_bad_stream_is_logged_with_its_cause() {
    let (workdir, authority) = (Workdir::new(), Authority::new().http2());
    let farm = farm(&authority, "/");
    crawl_beside_healthy(&workdir, farm.urls("/"), &trusting(&authority, LIMITS)).exits(0);
    for ((name, _, logged), url) in MISBEHAVIOURS.iter().zip(farm.urls("/")) {
        let line = workdir.logged(&url).to_string();
        assert!(line.contains(logged), "{name}: {line}");
    }
}

#[test]
fn a_robots_file_on_a_bad_stream_lets_nothing_through() {
    let (workdir, authority) = (Workdir::new(), Authority::new().http2());
    let farm = farm(&authority, "/robots.txt");
    crawl_beside_healthy(&workdir, farm.urls("/"), &trusting(&authority, LIMITS)).exits(3);
    for (host, (name, ..)) in MISBEHAVIOURS.iter().enumerate() {
        assert_eq!(farm.hits(host).targets(), ["/robots.txt"], "{name}");
    }
}

#[test]
fn refusals_and_broken_http2_cost_no_try_and_keep_the_pace() {
    let (workdir, authority) = (Workdir::new(), Authority::new().http2());
    let (site, count) = (Site::start_tls(&authority), AtomicUsize::new(0));
    site.robots("User-agent: *\nCrawl-delay: 0.2").set("/", Reply::page(["/busy", "/broken"]));
    site.set_with("/busy", move |hit| match count.fetch_add(1, Ordering::Relaxed) {
        0 => Reply::raw(frames::reset(hit.stream.unwrap(), frames::REFUSED_STREAM)),
        1 => Reply::raw(frames::go_away(0, frames::NO_ERROR)),
        _ => Reply::text("at last"),
    });
    site.set_with("/broken", |hit| match hit.stream {
        Some(id) => Reply::raw(frames::head(id, 200, &[("Upper", "case")])),
        None => Reply::text("the old way"),
    });
    workdir.crawl(&trusting(&authority, &format!("--retries 0 {}", site.url("/"))));
    site.hits().assert_paced(PAUSE);
    let captures = workdir.captures("crawl");
    for (body, is_http2) in [("at last", true), ("the old way", false)] {
        assert!(
            captures.iter().any(|it| it.body == body.as_bytes() && it.is_http2 == is_http2),
            "{:#?}",
            workdir.log()
        );
    }
}

#[test]
fn a_flag_turns_http2_off() {
    let (workdir, authority) = (Workdir::new(), Authority::new().http2());
    let site = Site::start_tls(&authority);
    workdir.crawl(&trusting(&authority, &format!("--no-http2 {}", site.url("/"))));
    assert_eq!(Vec::from_iter(site.hits().iter().map(|hit| hit.stream)), [None, None]);
}

fn keeps_the_pace(start: fn(&Authority) -> Site) {
    let (workdir, authority) = (Workdir::new(), Authority::new().http2());
    let [paced, limited] = [(); 2].map(|()| start(&authority));
    paced.robots("User-agent: *\nCrawl-delay: 0.2\nDisallow: /3").set("/", hostile::links(8));
    paced.set_each("/1", [Reply::status(429).header("Retry-After", 1), Reply::text("")]);
    limited.robots("").set("/", hostile::links(12)).fallback(|_| Reply::text("").delay(PAUSE / 4));
    workdir.crawl(&trusting(&authority, &format!("--per-host 3 {} {}", paced.url("/"), limited.url("/"))));

    let hits = paced.hits();
    hits.assert_robots_first().assert_paced(PAUSE).assert_never("/3").assert_once("/7");
    let refused = hits.iter().position(|hit| hit.status == Some(429)).unwrap();
    assert!(hits.pauses()[refused] >= Duration::from_secs(1));
    assert!(limited.hits().len() == 14 && limited.hits().most_at_once() <= 3);
    assert!(workdir.captures("crawl").iter().all(|capture| capture.is_http2));
}

#[test]
fn streams_keep_the_pace() {
    keeps_the_pace(Site::start_tls);
}

#[test]
#[ignore = "needs nginx"]
fn outside_streams_to_nginx_keep_the_pace() {
    keeps_the_pace(Site::behind_nginx);
}

#[test]
#[ignore = "needs nginx"]
fn outside_bad_answers_through_nginx_are_bounded() {
    let (workdir, authority) = (Workdir::new(), Authority::new());
    let mut cases = Vec::from_iter(hostile::slow().into_iter().chain(hostile::large(2 << 20)));
    cases.extend(hostile::broken().into_iter().filter(|case| case.name == "no last chunk"));
    let sites = Vec::from_iter(cases.iter().map(|_| Site::behind_nginx(&authority)));
    sites.iter().zip(&cases).for_each(|(site, case)| _ = site.set("/", case.reply.clone()));
    crawl_beside_healthy(&workdir, sites.iter().map(|site| site.url("/")), &trusting(&authority, LIMITS))
        .exits(0);
    for (site, case) in sites.iter().zip(&cases) {
        let line = workdir.logged(&site.url("/")).to_string();
        assert!(line.contains(case.logged), "{}: {line}", case.name);
    }
}
