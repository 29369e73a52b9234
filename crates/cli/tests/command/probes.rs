use frontier_testweb::{Reply, Site};
use serde_json::json;

use crate::support::{Desk, Ran};
use crate::{asked, fan};

const RULES: &str = "User-agent: *\nDisallow: /no\nCrawl-delay: 0.1\n\nUser-agent: acme\nDisallow: /\n";

#[test]
fn check_judges_a_file_in_order_and_exits_with_1_if_any_is_forbidden() {
    let desk = Desk::new();
    desk.write("robots.txt", RULES);
    let ran = Ran::with_input(
        &mut desk.command("robots check robots.txt --json"),
        "\u{feff}/yes\r\nhttp://a.test/no/1\r\n",
    );
    let forbidden =
        json!({"url": "http://a.test/no/1", "allowed": false, "line": 2, "rule": "Disallow: /no"});
    assert_eq!(
        ran.exits(1).json(),
        [json!({"url": "/yes", "allowed": true, "line": null, "rule": null}), forbidden]
    );
    desk.run("robots check robots.txt /yes").exits(0).says("Crawl-delay 0.1");
    desk.run("robots check robots.txt /yes --agent acme-image --agent Acme/1.0")
        .exits(1)
        .says("line 6")
        .says("group for");
}

#[test]
fn check_reads_each_origins_own_file_and_nothing_else() {
    let (desk, site, bare) = (Desk::new(), fan(&[]), Site::start());
    site.set("/robots.txt", Reply::redirect("/rules")).set("/rules", Reply::text(RULES));
    desk.run(&format!("robots check --delay 0 {}", site.url("/no"))).exits(1).says("line 2");
    assert_eq!(site.hits().targets(), ["/robots.txt", "/rules"]);
    let ran = desk.run(&format!("robots check --delay 0 --json {} /no {}", site.url("/"), bare.url("/no")));
    assert_eq!(ran.json().iter().map(|line| line["allowed"] == true).collect::<Vec<_>>(), [false, true]);
}

#[test]
fn what_cannot_be_judged_is_never_allowed() {
    let (desk, site, slow) = (Desk::new(), Site::start(), Site::start());
    site.set("/robots.txt", Reply::status(503));
    slow.set("/robots.txt", Reply::status(408));
    desk.write("robots.txt", "");
    for (arguments, cause) in [
        ("missing.txt /a".to_owned(), "cannot read missing.txt"),
        ("robots.txt http://[bad".into(), "no valid URL"),
        (site.url("/a"), "503"),
        (slow.url("/a"), "408"),
        ("http://127.0.0.1:1/a".into(), "cannot be read"),
    ] {
        assert!(!desk.run(&format!("robots check {arguments}")).exits(2).says(cause).out.contains("allowed"));
    }
}

#[test]
fn lint_exits_with_1_only_for_an_error() {
    let (desk, site) = (Desk::new(), fan(&[]));
    assert_eq!(
        desk.write("clean.txt", "User-agent: *\nDisallow: /no\n").run("robots lint clean.txt").exits(0).out,
        ""
    );
    site.robots("User-agent: *\nDisallow: no\n");
    let findings = desk.run(&format!("robots lint --json {}", site.url("/"))).exits(1).json();
    assert_eq!((&findings[0]["line"], &findings[0]["code"]), (&2.into(), &"missing-slash".into()));
}

fn list(tag: &str, item: &str, urls: &[String]) -> Reply {
    let items: String = urls
        .iter()
        .map(|url| format!("<{item}><loc>{url}</loc><lastmod>2020-01-02</lastmod></{item}>"))
        .collect();
    Reply::bytes("text/xml", format!("<{tag}>{items}</{tag}>"))
}

#[test]
fn sitemap_lists_a_sites_pages_through_the_gate() {
    let (desk, site) = (Desk::new(), Site::start());
    site.robots("Sitemap: /index.xml\nUser-agent: *\nDisallow: /no\nCrawl-delay: 0.1");
    site.set(
        "/index.xml",
        list("sitemapindex", "sitemap", &["/a.xml", "/no.xml", "/index.xml"].map(|it| site.url(it))),
    );
    site.set("/a.xml", list("urlset", "url", &["/1", "/2", "/1"].map(|it| site.url(it))));
    let ran = desk.run(&format!("sitemap --delay 0 {}", site.url("/"))).exits(1).says("/no.xml: forbidden");
    assert_eq!(ran.out, format!("{}\n{}\n", site.url("/1"), site.url("/2")));
    assert_eq!(asked(&site), ["/a.xml", "/index.xml"]);
    site.hits().assert_paced(std::time::Duration::from_millis(100));
    let ran = desk.run(&format!("sitemap --delay 0 --json {}", site.url("/a.xml"))).exits(0);
    assert_eq!(ran.json()[0]["lastmod"], "2020-01-02");
}

#[test]
fn sitemap_falls_back_on_the_usual_name_and_reads_a_file_with_no_request() {
    let (desk, site) = (Desk::new(), Site::start());
    desk.run(&format!("sitemap --delay 0 {}", site.url("/"))).exits(1).says("404");
    site.set("/sitemap.xml", Reply::text(site.url("/1")));
    desk.run(&format!("sitemap --delay 0 {}", site.url("/"))).exits(0).says(&site.url("/1"));

    let (before, child) = (site.hits().len(), site.url("/child.xml"));
    desk.write("index.xml", format!("<sitemapindex><sitemap><loc>{child}</loc></sitemap></sitemapindex>"));
    assert_eq!((desk.run("sitemap index.xml").exits(0).out, site.hits().len()), (child + "\n", before));
    desk.write("page.html", "<!doctype html><p>").run("sitemap page.html").exits(1);
}

#[test]
fn check_judges_its_first_url_unless_that_only_names_the_rules() {
    let (desk, site) = (Desk::new(), Site::start());
    site.robots("User-agent: *\nDisallow: /no\nDisallow: /$");
    let verdicts = |ran: Ran| ran.json().iter().map(|line| line["allowed"] == true).collect::<Vec<_>>();
    let (home, yes) = (site.url(""), site.url("/yes"));
    for (arguments, expected) in [
        (format!("{home}/no {yes}"), &[false, true][..]),
        (format!("{home}/no /yes"), &[false, true]),
        (format!("{home}/ {yes}"), &[false, true]),
        (format!("{home}/"), &[false]),
        (format!("{home}/ /yes"), &[true]),
        (format!("{home} {yes}"), &[true]),
        (format!("{home}/robots.txt {yes}"), &[true]),
    ] {
        let ran =
            desk.run(&format!("robots check --json {arguments}")).exits(expected.contains(&false).into());
        assert_eq!(verdicts(ran), expected, "{arguments}");
    }
    for (first, expected) in [("/no", &[false, true][..]), ("/", &[true])] {
        let mut command = desk.command(&format!("robots check --json {home}{first}"));
        assert_eq!(verdicts(Ran::with_input(&mut command, "/yes")), expected);
    }
}

#[test]
fn check_takes_a_browser_like_agent_by_the_bots_name() {
    let desk = Desk::new();
    desk.write("robots.txt", RULES);
    for flag in ["--agent", "--user-agent"] {
        let mut command = desk.command(&format!("robots check robots.txt /yes {flag}"));
        Ran::with_input(command.arg("Mozilla/5.0 (compatible; Acme/1.0)"), "")
            .exits(1)
            .says("applies to Acme");
    }
}

#[test]
fn check_reports_the_host_line() {
    let site = Site::start();
    site.robots("Host: main.test\nHost: second.test\nUser-agent: *\nDisallow: /no");
    let ran = Desk::new().run(&format!("robots check {} /yes", site.url("/"))).exits(0);
    assert!(!ran.says("Host main.test").out.contains("second.test"));
}

#[test]
fn check_logs_in_as_the_sites_url_says_and_prints_no_password() {
    let site = Site::start();
    site.set_with("/robots.txt", |hit| {
        hit.header("authorization").map_or(Reply::status(401), |_| Reply::text(RULES))
    });
    let url = site.url("/no").replace("//", "//ann:hunter2@");
    let ran = Desk::new().run(&format!("robots check {url}")).exits(1).says("line 2");
    assert!(!(ran.out + &ran.err).contains("hunter2"));
}
