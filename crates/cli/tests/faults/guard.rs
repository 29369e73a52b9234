//! A site cannot send the crawler to another host on loopback. Every address here is a listener of the test's own.

use std::io::ErrorKind;
use std::net::TcpListener;

use frontier_testweb::{Reply, Site};

use crate::run;
use crate::support::Desk;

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

    let (desk, site, mut page, mut robots) = (Desk::new(), Site::start(), String::new(), String::new());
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
    run(&desk, &format!("crawl {} {flags}", site.url("/"))).exits(0);

    for listener in inner_v6.into_iter().chain([inner]) {
        listener.set_nonblocking(true).unwrap();
        assert_eq!(listener.accept().map(drop).map_err(|error| error.kind()), Err(ErrorKind::WouldBlock));
    }
    let log = desk.log();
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
    let (desk, site, inner) = (Desk::new(), Site::start(), Site::start());
    site.set("/robots.txt", Reply::redirect(inner.url("/rules")));
    run(&desk, &format!("crawl {} --delay 0 --retries 0", site.url("/"))).says("allow-private");
    assert!(inner.hits().is_empty());
    assert_eq!(site.hits().targets(), ["/robots.txt"]);

    run(&desk, "crawl --allow-private --retry-failed").exits(0);
    inner.hits().assert_once("/rules");
    site.hits().assert_once("/");
}
