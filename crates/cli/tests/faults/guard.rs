//! A site cannot send the crawler to another host on loopback. Every address here is a listener of the test's own.

use std::io::ErrorKind;
use std::net::TcpListener;

use frontier_testweb::{Reply, Site};

use crate::run;
use crate::support::Workdir;

const SPELLINGS: &str = "127.0.0.1 127.1 127.0.1 2130706433 0x7f000001 0x7f.0.0.1 0177.0.0.01 017700000001 \
    127.0.0.1. %31%32%37.0.0.1 １２７。０。０。１ user@127.0.0.1 0.0.0.0 0 localhost LocalHost. \
    [::ffff:127.0.0.1] [::ffff:7f00:1] [0:0:0:0:0:FFFF:7F00:0001]";

#[test]
fn no_spelling_and_no_route_leads_to_a_private_address() {
    let inner = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = inner.local_addr().unwrap().port();
    let mut origins =
        Vec::from_iter(SPELLINGS.split_whitespace().map(|host| format!("http://{host}:{port}")));
    // Not every machine has IPv6.
    let inner_v6 = TcpListener::bind("[::1]:0").ok();
    for port in inner_v6.iter().map(|listener| listener.local_addr().unwrap().port()) {
        origins.extend(["[::1]", "[0:0:0:0:0:0:0:1]", "[::]"].map(|host| format!("http://{host}:{port}")));
    }

    let workdir = Workdir::new();
    let site = Site::start();
    let mut page = String::new();
    let mut robots = String::new();
    let mut index = String::from("<sitemapindex>");
    for (number, origin) in origins.iter().enumerate() {
        site.set(&format!("/to/{number}"), Reply::redirect(format!("{origin}/redirect{number}")));
        page += &format!(
            "<a href={origin}/link{number}></a><img src={origin}/asset{number}><a href=/to/{number}></a>"
        );
        robots += &format!("Sitemap: {origin}/sitemap{number}\n");
        index += &format!("<sitemap><loc>{origin}/nested{number}</loc></sitemap>");
    }
    site.robots(robots + "Sitemap: /index.xml").set("/index.xml", Reply::text(index + "</sitemapindex>"));
    site.set("/", Reply::html(page));
    let flags = "--delay 0 --scope any --assets any --retries 0 --stall-timeout 5s";
    run(&workdir, &format!("crawl {} {flags}", site.url("/"))).exits(0);

    for listener in inner_v6.into_iter().chain([inner]) {
        listener.set_nonblocking(true).unwrap();
        assert_eq!(listener.accept().map(drop).map_err(|error| error.kind()), Err(ErrorKind::WouldBlock));
    }
    let log = workdir.log();
    for (number, origin) in origins.iter().enumerate() {
        for route in ["link", "asset", "redirect", "sitemap"] {
            let line = log
                .iter()
                .rfind(|line| line["url"].as_str().unwrap().ends_with(&format!("/{route}{number}")));
            let reason = line.map(|line| line["reason"].to_string()).unwrap_or_default();
            assert!(reason.contains("allow-private"), "the {route} to {origin}: {line:?}");
        }
    }
}

#[test]
fn robots_txt_redirects_to_a_private_address_only_when_that_is_allowed() {
    let workdir = Workdir::new();
    let site = Site::start();
    let inner = Site::start();
    site.set("/robots.txt", Reply::redirect(inner.url("/rules")));
    run(&workdir, &format!("crawl {} --delay 0 --retries 0", site.url("/"))).says("allow-private");
    assert!(inner.hits().is_empty());
    assert_eq!(site.hits().targets(), ["/robots.txt"]);

    run(&workdir, "crawl --allow-private --retry-failed").exits(0);
    inner.hits().assert_once("/rules");
    site.hits().assert_once("/");
}

#[test]
fn a_private_seed_opens_no_other_port_of_its_host() {
    let workdir = Workdir::new();
    let site = Site::start();
    let other = site.sibling();
    let secure = other.url("/secure").replace("http:", "https:");
    site.robots(format!("Sitemap: {}", other.url("/map")));
    site.set("/go", Reply::redirect(other.url("/redirect"))).set("/up", Reply::redirect(&secure));
    site.set("/", Reply::page([other.url("/link"), "/go".into(), "/up".into()]));
    site.set("/seed", Reply::redirect(other.url("/from-seed")));
    run(&workdir, &format!("crawl {} {} --delay 0", site.url("/"), site.url("/seed"))).exits(0);
    assert!(other.hits().is_empty());
    for url in
        ["/link", "/redirect", "/from-seed", "/map"].map(|path| other.url(path)).iter().chain([&secure])
    {
        assert!(workdir.logged(url)["reason"].to_string().contains("a port that no seed names"), "{url}");
    }

    run(&workdir, &format!("crawl {} --exclude secure", other.url("/"))).exits(0);
    other.hits().assert_once("/link").assert_once("/redirect");
}

#[test]
fn a_seeds_redirect_to_https_opens_that_port_to_no_plain_request() {
    let workdir = Workdir::new();
    let authority = frontier_testweb::Authority::new();
    let site = Site::start();
    let twin = site.sibling_tls(&authority);
    let plain = twin.url("/plain").replace("https:", "http:");
    site.set("/", Reply::redirect(twin.url("/")));
    twin.set("/", Reply::page([&plain]));
    let ca_file = authority.ca_file().display();
    run(&workdir, &format!("crawl {} --delay 0 --ca-file {ca_file}", site.url("/"))).exits(0);
    assert!(workdir.logged(&plain)["reason"].to_string().contains("a port that no seed names"));
}

#[test]
fn only_a_seed_opens_a_port_that_browsers_block() {
    // Every request goes to the proxy, so nothing listens on these ports.
    let workdir = Workdir::new();
    let proxy = Site::start();
    proxy.fallback(|hit| match hit.target.trim_start_matches("http://") {
        "a.test:6000/" => {
            Reply::page(["/own", "//a.test:25/", "//b.test:6000/", "//b.test:81/", "//c.test/", "/go"])
        }
        "a.test:6000/go" => Reply::redirect("//a.test:22/"),
        "c.test/robots.txt" => Reply::redirect("//c.test:25/robots.txt"),
        _ => Reply::status(404),
    });
    let flags = "--delay 0 --scope any --allow-private --retries 0";
    run(&workdir, &format!("crawl http://a.test:6000/ --proxy {} {flags}", proxy.url("/"))).exits(0);
    let hits = proxy.hits();
    hits.assert_once("http://a.test:6000/own").assert_once("http://b.test:81/");
    let is_blocked = |target: &&str| [":25/", ":22/", "b.test:6000"].iter().any(|it| target.contains(it));
    assert_eq!(hits.targets().into_iter().find(is_blocked), None);
    run(&workdir, "why http://a.test:25/").says("port 25, which browsers block");
}
