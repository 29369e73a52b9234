use std::time::Duration;

use frontier_testweb::{Authority, Reply, Site};

use crate::support::Desk;
use crate::{asked, fan, leaf};

#[test]
fn a_crawl_over_https_keeps_the_rules_and_the_pace_and_reads_the_sitemap() {
    let (desk, authority) = (Desk::new(), Authority::new());
    let site = Site::start_tls(&authority);
    site.robots("User-agent: *\nDisallow: /no\nCrawl-delay: 0.1\nSitemap: /map.txt");
    site.set("/", Reply::page(["/no", "/go"]).gzip()).set("/go", Reply::redirect("/there"));
    site.set("/map.txt", Reply::text(site.url("/orphan"))).set("/there", leaf()).set("/orphan", leaf());
    desk.crawl(&format!("{} --ca-file {}", site.url("/"), authority.ca_file().display()))
        .says("Disallow: /no");

    assert_eq!(asked(&site), ["/", "/go", "/map.txt", "/orphan", "/there"]);
    site.hits().assert_robots_first().assert_paced(Duration::from_millis(100));
    let forbidden = desk.logged(&site.url("/no"));
    assert_eq!((&forbidden["line"], &forbidden["referrer"]), (&2.into(), &site.url("/").into()));
    assert_eq!(desk.captures("crawl").len(), 6);
}

#[test]
fn an_untrusted_certificate_fetches_nothing_and_says_so_first() {
    let site = Site::start_tls(&Authority::new());
    let ran = Desk::new().run(&format!("crawl {} --retries 0", site.url("/"))).exits(3);
    let first = ran.out.lines().next().unwrap();
    assert!(first.starts_with("Nothing was fetched") && first.contains("certificate"), "{first}");
    assert!(site.hits().targets().is_empty());
}

#[test]
fn the_default_delay_is_a_second_and_the_user_agent_names_the_contact() {
    let site = fan(&[]);
    Desk::new().run(&format!("crawl {} --contact https://example.org/bot", site.url("/"))).exits(0);
    site.hits().assert_paced(Duration::from_secs(1));
    let agent = format!("frontierbot/{} (+https://example.org/bot)", env!("CARGO_PKG_VERSION"));
    assert!(site.hits().iter().all(|hit| hit.header("user-agent") == Some(&agent)));
}

#[test]
fn robots_txt_and_meta_tags_are_read_for_the_user_agents_token() {
    let site = fan(&["/a", "/b"]);
    site.robots("User-agent: acme\nDisallow: /a\n\nUser-agent: *\nDisallow: /");
    site.set("/b", Reply::html("<meta name=ACME content=nofollow><a href=/c>"));
    Desk::new().crawl(&format!("{} --user-agent Acme/2", site.url("/")));
    assert_eq!(asked(&site), ["/", "/b"]);
}

#[test]
fn a_purpose_that_the_site_refuses_forbids_a_url_and_signals_are_recorded() {
    let (desk, site) = (Desk::new(), fan(&["/art/1", "/header"]));
    site.robots("User-agent: *\nContent-Signal: search=yes\nContent-Signal: /art ai-train=no\nAllow: /");
    site.set("/header", leaf().header("Content-Usage", "train-ai=n"));
    desk.crawl(&format!("{} --purpose ai-train", site.url("/")));
    assert_eq!(asked(&site), ["/", "/header"]);
    assert_eq!(desk.logged(&site.url("/"))["signals"]["search"], "yes");
    assert_eq!(desk.logged(&site.url("/header"))["flags"][0], "withheld");

    desk.crawl("--purpose search");
    site.hits().assert_once("/art/1");
}

#[test]
fn requests_overlap_only_as_far_as_the_settings_and_the_site_allow() {
    let most_at_once = |robots: &str, flags: &str| {
        let site = fan(&["/1", "/2", "/3", "/4", "/5", "/6"]);
        site.robots(robots).fallback(|_| leaf().delay(Duration::from_millis(150)));
        Desk::new().crawl(&format!("{} {flags}", site.url("/")));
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
    let (desk, site) = (Desk::new(), fan(&["/a"]));
    site.set("/a", Reply::status(429).header("Retry-After", "3600"));
    for _ in 0..2 {
        let ran = desk.run(&format!("crawl {} --delay 0", site.url("/"))).exits(3);
        ran.says(&format!("{} waits: Retry-After", site.address().ip())).says(" UTC");
    }
    site.hits().assert_once("/a");
}

#[test]
fn a_host_has_its_own_settings_in_the_file() {
    let (desk, slow, small) = (Desk::new(), fan(&["/a"]), fan(&["/a", "/b"]));
    let (slow_name, small_name) = (slow.address().ip(), small.address().ip());
    desk.write(
        "c.toml",
        format!("[hosts.'{slow_name}']\ndelay = '200ms'\n[hosts.'{small_name}']\nmax-pages = 2"),
    );
    desk.crawl(&format!("{} {} --config c.toml", slow.url("/"), small.url("/")));
    slow.hits().assert_fetched("/a").assert_paced(Duration::from_millis(200));
    assert_eq!(asked(&small), ["/", "/a"]);
}

#[test]
fn a_cookie_goes_back_to_its_site_unless_that_is_off() {
    for (flags, cookie) in [("", Some("k=v")), ("--no-site-cookies", None)] {
        let site = fan(&[]);
        site.set("/", Reply::page(["/a"]).header("Set-Cookie", "k=v"));
        Desk::new().crawl(&format!("{} {flags}", site.url("/")));
        assert_eq!(site.hits().of("/a")[0].header("cookie"), cookie);
    }
}
