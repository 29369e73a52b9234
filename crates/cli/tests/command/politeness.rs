use std::time::Duration;

use frontier_testweb::{Authority, Reply, Site};

use crate::support::{Workdir, wait_until};
use crate::{asked, fan, leaf};

#[test]
fn a_crawl_over_https_keeps_the_rules_and_the_pace_and_reads_the_sitemap() {
    let workdir = Workdir::new();
    let authority = Authority::new();
    let site = Site::start_tls(&authority);
    site.robots("User-agent: *\nDisallow: /no\nCrawl-delay: 0.1\nSitemap: /map.txt");
    site.set("/", Reply::page(["/no", "/go"]).gzip()).set("/go", Reply::redirect("/there"));
    site.set("/map.txt", Reply::text(site.url("/orphan"))).set("/there", leaf()).set("/orphan", leaf());
    workdir
        .crawl(&format!("{} --ca-file {}", site.url("/"), authority.ca_file().display()))
        .says("Disallow: /no");

    assert_eq!(asked(&site), ["/", "/go", "/map.txt", "/orphan", "/there"]);
    site.hits().assert_robots_first().assert_paced(Duration::from_millis(100));
    let forbidden = workdir.logged(&site.url("/no"));
    assert_eq!((&forbidden["line"], &forbidden["referrer"]), (&2.into(), &site.url("/").into()));
    assert_eq!(workdir.captures("crawl").len(), 6);
}

#[test]
fn an_untrusted_certificate_fetches_nothing_and_says_so_first() {
    let site = Site::start_tls(&Authority::new());
    let finished = Workdir::new().run(&format!("crawl {} --retries 0", site.url("/"))).exits(3);
    let first = finished.out.lines().next().unwrap();
    assert!(first.starts_with("Nothing was fetched") && first.contains("certificate"), "{first}");
    assert!(site.hits().targets().is_empty());
}

#[test]
fn the_default_delay_is_a_second_and_the_user_agent_names_the_contact() {
    let site = fan(&[]);
    Workdir::new().run(&format!("crawl {} --contact https://example.org/bot", site.url("/"))).exits(0);
    site.hits().assert_paced(Duration::from_secs(1));
    let agent = format!("frontierbot/{} (+https://example.org/bot)", env!("CARGO_PKG_VERSION"));
    assert!(site.hits().iter().all(|hit| hit.header("user-agent") == Some(&agent)));
}

#[test]
fn robots_txt_and_meta_tags_are_read_for_the_user_agents_token() {
    let site = fan(&["/a", "/b"]);
    site.robots("User-agent: acme\nDisallow: /a\n\nUser-agent: *\nDisallow: /");
    site.set("/b", Reply::html("<meta name=ACME content=nofollow><a href=/c>"));
    Workdir::new().crawl(&format!("{} --user-agent Acme/2", site.url("/")));
    assert_eq!(asked(&site), ["/", "/b"]);
}

#[test]
fn a_purpose_that_the_site_refuses_forbids_a_url_and_signals_are_recorded() {
    let workdir = Workdir::new();
    let site = fan(&["/art/1", "/header"]);
    site.robots("User-agent: *\nContent-Signal: search=yes\nContent-Signal: /art ai-train=no\nAllow: /");
    site.set("/header", leaf().header("Content-Usage", "train-ai=n"));
    workdir.crawl(&format!("{} --purpose ai-train", site.url("/")));
    assert_eq!(asked(&site), ["/", "/.well-known/tdmrep.json", "/header"]);
    assert_eq!(workdir.logged(&site.url("/"))["signals"]["search"], "yes");
    assert_eq!(workdir.logged(&site.url("/header"))["flags"][0], "withheld");

    workdir.crawl("--purpose search");
    site.hits().assert_once("/art/1");
}

#[test]
fn requests_overlap_only_as_far_as_the_settings_and_the_site_allow() {
    let most_at_once = |robots: &str, flags: &str| {
        let site = fan(&["/1", "/2", "/3", "/4", "/5", "/6"]);
        site.robots(robots).fallback(|_| leaf().delay(Duration::from_millis(150)));
        Workdir::new().crawl(&format!("{} {flags}", site.url("/")));
        site.hits().most_at_once()
    };
    assert_eq!(most_at_once("", ""), 1);
    assert!((2..=4).contains(&most_at_once("", "--per-host 4")));
    assert!(most_at_once("", "--per-host 4 --per-address 2") <= 2);
    assert_eq!(most_at_once("", "--per-host 4 --concurrency 1"), 1);
    assert_eq!(most_at_once("User-agent: *\nCrawl-delay: 0.01", "--per-host 4"), 1);
}

#[test]
fn a_long_wait_ends_the_run_naming_the_host_and_outlasts_a_restart() {
    let workdir = Workdir::new();
    let site = fan(&["/a"]);
    site.set("/a", Reply::status(429).header("Retry-After", "3600"));
    for _ in 0..2 {
        let finished = workdir.run(&format!("crawl {} --delay 0", site.url("/"))).exits(3);
        finished.says(&format!("{} waits: Retry-After", site.address().ip())).says(" UTC");
    }
    site.hits().assert_once("/a");
}

#[test]
fn a_host_has_its_own_settings_in_the_file() {
    let workdir = Workdir::new();
    let slow = fan(&["/a"]);
    let small = fan(&["/a", "/b"]);
    let slow_name = slow.address().ip();
    let small_name = small.address().ip();
    workdir.write(
        "c.toml",
        format!("[hosts.'{slow_name}']\ndelay = '200ms'\n[hosts.'{small_name}']\nmax-pages = 2"),
    );
    workdir.crawl(&format!("{} {} --config c.toml", slow.url("/"), small.url("/")));
    slow.hits().assert_fetched("/a").assert_paced(Duration::from_millis(200));
    assert_eq!(asked(&small), ["/", "/a"]);
}

#[test]
fn a_cookie_goes_back_to_its_site_unless_that_is_off() {
    for (flags, cookie) in [("", Some("k=v")), ("--no-site-cookies", None)] {
        let site = fan(&[]);
        site.set("/", Reply::page(["/a"]).header("Set-Cookie", "k=v"));
        Workdir::new().crawl(&format!("{} {flags}", site.url("/")));
        assert_eq!(site.hits().of("/a")[0].header("cookie"), cookie);
    }
}

#[test]
fn a_domain_may_have_one_pace_which_cannot_change() {
    let workdir = Workdir::new();
    let proxy = Site::start();
    proxy.fallback(|_| leaf());
    let seeds = "http://a.site.test/ http://b.site.test/";
    workdir.run(&format!("crawl {seeds} --pace-by-domain --delay 100ms --proxy {}", proxy.url("/"))).exits(0);
    assert_eq!(proxy.hits().assert_paced(Duration::from_millis(100)).len(), 4);
    workdir.run("crawl --no-pace-by-domain").exits(2).says("cannot change");
}

#[test]
fn a_limit_on_the_rate_stretches_a_download() {
    let site = fan(&["/large", "/after"]);
    site.set("/large", Reply::text("x".repeat(300_000)));
    Workdir::new().crawl(&format!("{} --limit-rate 100KB", site.url("/")));
    let arrived = |path| site.hits().of(path)[0].arrived;
    assert!(arrived("/after") - arrived("/large") >= Duration::from_millis(1500));
}

#[test]
fn robots_txt_is_read_past_max_body() {
    let site = fan(&["/no", "/yes"]);
    site.robots(format!("User-agent: *\n{}Disallow: /no\n", "# padding\n".repeat(70_000)));
    Workdir::new().crawl(&format!("{} --max-body 1KB", site.url("/")));
    assert_eq!(asked(&site), ["/", "/yes"]);
}

#[test]
fn retry_after_on_robots_txt_outlasts_a_kill() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    site.set("/robots.txt", Reply::status(503).header("Retry-After", 3600));
    let crawl = workdir.start(&format!("crawl {} --delay 0 --max-wait 2h", site.url("/")));
    wait_until("the demand is stored", || workdir.run("status").out.contains("Retry-After"));
    crawl.kill();
    workdir.run("crawl --max-wait 1m").exits(3).says("a longer --max-wait would wait");
    assert_eq!(site.hits().targets(), ["/robots.txt"]);
}

#[test]
fn a_408_is_tried_again_after_a_back_off() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    site.set_each("/", [Reply::status(408), leaf()]);
    workdir.crawl(&site.url("/"));
    site.hits().of("/").assert_paced(Duration::from_secs(1));
    assert_eq!(workdir.logged(&site.url("/"))["status"], 200);
}

#[test]
fn a_cookie_gate_is_passed_and_its_cookie_joins_the_users() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    site.set("/gate", Reply::redirect("/").header("Set-Cookie", "seen=1"));
    site.set_with("/", |hit| match hit.header("cookie") {
        Some("own=1; seen=1" | "seen=1; own=1") => Reply::page(["/inside"]),
        _ => Reply::redirect("/gate?back=/"),
    });
    workdir.crawl(&format!("{} --header Cookie:own=1", site.url("/")));
    assert_eq!(asked(&site), ["/", "/", "/gate?back=/", "/inside"]);
}

#[test]
fn an_outage_is_called_ours_and_costs_no_try() {
    let workdir = Workdir::new();
    let sites = [fan(&["/a"]), fan(&["/a"])];
    workdir.crawl(&format!("{} {} --max-pages-per-host 1", sites[0].url("/"), sites[1].url("/")));
    drop(sites);
    let finished = workdir.run("crawl --max-pages-per-host none --retries 1 --max-wait 1.5").exits(3);
    finished.says("The fault may be in this machine's network");
    assert_eq!(workdir.run("status --json").json()[0]["totals"]["failed"], 0);
}

#[test]
fn retry_after_is_stored_before_its_body_has_ended() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    let head = b"HTTP/1.1 429 Wait\r\nRetry-After: 600\r\nContent-Length: 9\r\n\r\n";
    site.set("/", Reply::raw(&head[..]).then_stall());
    let crawl = workdir.start(&format!("crawl {} --delay 0 --stall-timeout 1h", site.url("/")));
    wait_until("the demand is stored", || workdir.run("status").out.contains("Retry-After"));
    crawl.kill();
    workdir.run("crawl").exits(3).says("Retry-After");
    site.hits().assert_once("/");
}
