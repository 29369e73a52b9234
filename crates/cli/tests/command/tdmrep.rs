//! Reservations of text and data mining.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use frontier_testweb::{Reply, Site};
use serde_json::json;

use crate::support::Workdir;
use crate::{fan, leaf};

const FILE: &str = "/.well-known/tdmrep.json";
const PAUSE: Duration = Duration::from_millis(100);

fn reserving(location: &str) -> Reply {
    Reply::bytes("application/json", json!([{"location": location, "tdm-reservation": 1}]).to_string())
}

fn mine(workdir: &Workdir, sites: &[&Site], flags: &str) -> crate::support::Finished {
    let seeds = Vec::from_iter(sites.iter().map(|site| site.url("/"))).join(" ");
    workdir.run(&format!("crawl {seeds} --delay 0 --purpose ai-train {flags}"))
}

#[test]
fn the_file_is_read_once_at_the_hosts_pace_and_forbids_what_it_reserves() {
    let (workdir, site) = (Workdir::new(), fan(&["/free", "/news", "/moved"]));
    site.robots("User-agent: *\nCrawl-delay: 0.1")
        .set(FILE, reserving("/news").header("Cache-Control", "no-store"));
    site.set("/moved", Reply::redirect("/news/1"));
    mine(&workdir, &[&site], "--max-pages 1").exits(0);
    mine(&workdir, &[&site], "--max-pages 9").exits(0);
    assert_eq!(site.hits().targets()[..3], ["/robots.txt", FILE, "/"]);
    site.hits().assert_paced(PAUSE).assert_once(FILE).assert_once("/free").assert_never("/news");
    assert_eq!(workdir.logged(&site.url("/news/1"))["outcome"], "forbidden");
    for path in ["/news", "/news/unseen"] {
        workdir.run(&format!("why {}", site.url(path))).says("tdmrep.json, which reserves /news");
    }

    site.set(FILE, reserving("/news/"));
    workdir.crawl("--refresh");
    site.hits().assert_once("/news").assert_never("/news/");
    workdir.crawl("--purpose search --refresh");
    assert_eq!(site.hits().assert_once("/news/1").of(FILE).len(), 2);
}

#[test]
fn the_file_is_not_asked_for_with_another_purpose_or_against_the_rules() {
    let hour = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() / 3600;
    let closed = format!("Visit-time: {:02}00-{:02}00", (hour + 6) % 24, (hour + 7) % 24);
    for (purpose, rule, requests) in
        [("", "", 2), ("search", "", 2), ("ai-input", "Disallow: /.well-known", 2), ("ai-input", &closed, 1)]
    {
        let (workdir, site) = (Workdir::new(), fan(&[]));
        site.robots(format!("User-agent: *\n{rule}")).set(FILE, reserving("/"));
        workdir.run(&format!("crawl --delay 0 {} --purpose={purpose}", site.url("/")));
        assert_eq!(site.hits().targets(), ["/robots.txt", "/"][..requests], "{purpose} {rule}");
    }
}

#[test]
fn a_missing_file_reserves_nothing_and_an_unreadable_one_holds_the_site_back() {
    let long = Reply::text("[{},").repeated(1 << 19);
    for (reply, is_read) in [
        (Reply::status(404), true),
        (Reply::status(403), true),
        (Reply::html("<p>Welcome"), true),
        (Reply::status(500), false),
        (long, false),
    ] {
        let (workdir, site) = (Workdir::new(), fan(&[]));
        site.set(FILE, reply);
        let run = mine(&workdir, &[&site], "--retries 0").exits(if is_read { 0 } else { 3 });
        assert_eq!(site.hits().of("/").len(), usize::from(is_read));
        if !is_read {
            run.says("tdmrep.json could not be read");
            site.set(FILE, reserving("/news"));
            workdir.crawl("");
            site.hits().assert_once("/");
        }
    }
}

#[test]
fn each_redirect_on_the_way_to_the_file_obeys_its_own_origin() {
    let (workdir, store) = (Workdir::new(), Site::start());
    // Its rules are slow to come, and pass through the queue in which the other sites' hops wait for them.
    store.set("/robots.txt", Reply::redirect("/rules.txt").delay(5 * PAUSE)).fallback(|_| reserving("/news"));
    store.set("/rules.txt", Reply::text("User-agent: *\nDisallow: /private"));
    let sites = ["/1", "/2", "/3", "/4", "/5", "/6", "/private"].map(|path| {
        let site = fan(&["/news"]);
        site.set(FILE, Reply::redirect("/step")).set("/step", Reply::redirect(store.url(path)));
        site
    });
    mine(&workdir, &sites.each_ref(), "--allow-private").exits(0);
    store.hits().assert_robots_first().assert_once("/rules.txt").assert_never("/private");
    let fetched =
        sites.each_ref().map(|site| site.hits().assert_once("/").assert_once(FILE).of("/news").len());
    assert_eq!(fetched, [0, 0, 0, 0, 0, 0, 1]);
}

#[test]
fn the_header_and_the_meta_element_are_always_recorded_and_bind_mining() {
    let meta = |value| Reply::html(format!("<meta name=TDM-Reservation content={value}><p>Text"));
    let policy = format!("https://example.org/{}", "terms".repeat(20));
    let paths = ["/header", "/meta", "/lifted", "/open", "/odd"];
    for (purpose, kept) in
        [("", [true; 5]), ("search", [true; 5]), ("ai-input", [false, false, true, true, false])]
    {
        let (workdir, site) = (Workdir::new(), fan(&paths));
        site.set("/header", leaf().header("TDM-Reservation", 1).header("TDM-Policy", &policy));
        site.set("/meta", meta("1").header("TDM-Reservation", 0))
            .set("/open", leaf().header("TDM-Reservation", 0));
        site.set("/lifted", meta("0").header("TDM-Reservation", 1))
            .set("/odd", meta("x").header("TDM-Reservation", 1));
        // A site that sends every unknown path to a page.
        site.set(FILE, Reply::redirect("/meta"));
        workdir.crawl(&format!("{} --purpose={purpose}", site.url("/")));
        let captures = workdir.captures("crawl");
        assert_eq!(
            paths.map(|path| captures.iter().any(|it| it.url == site.url(path) && !it.body.is_empty())),
            kept
        );
        let signals = |path| workdir.logged(&site.url(path))["signals"].clone();
        assert_eq!(signals("/header"), json!({"tdm-reservation": "1", "tdm-policy": policy}));
        assert_eq!(signals("/meta"), json!({"tdm-reservation": "1"}));
    }
}
