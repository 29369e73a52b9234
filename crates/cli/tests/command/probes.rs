use frontier_testweb::{Reply, Site};
use serde_json::json;

use crate::support::{Finished, Workdir};
use crate::{asked, fan};

const RULES: &str = "User-agent: *\nDisallow: /no\nCrawl-delay: 0.1\n\nUser-agent: acme\nDisallow: /\n";

#[test]
fn check_judges_a_file_in_order_and_exits_with_1_if_any_is_forbidden() {
    let workdir = Workdir::new();
    workdir.write("robots.txt", RULES);
    let finished = Finished::with_input(
        &mut workdir.command("robots check robots.txt --json"),
        "\u{feff}/yes\r\nhttp://a.test/no/1\r\n",
    );
    let forbidden =
        json!({"url": "http://a.test/no/1", "allowed": false, "line": 2, "rule": "Disallow: /no"});
    assert_eq!(
        finished.exits(1).json(),
        [json!({"url": "/yes", "allowed": true, "line": null, "rule": null}), forbidden]
    );
    workdir.run("robots check robots.txt /yes").exits(0).says("Crawl-delay 0.1");
    workdir
        .run("robots check robots.txt /yes --agent acme-image --agent Acme/1.0")
        .exits(1)
        .says("line 6")
        .says("group for");
}

#[test]
fn check_reads_each_origins_own_file_and_nothing_else() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    let bare = Site::start();
    site.set("/robots.txt", Reply::redirect("/rules")).set("/rules", Reply::text(RULES));
    workdir.run(&format!("robots check --delay 0 {}", site.url("/no"))).exits(1).says("line 2");
    assert_eq!(site.hits().targets(), ["/robots.txt", "/rules"]);
    let finished =
        workdir.run(&format!("robots check --delay 0 --json {} /no {}", site.url("/"), bare.url("/no")));
    assert_eq!(finished.json().iter().map(|line| line["allowed"] == true).collect::<Vec<_>>(), [false, true]);
}

#[test]
fn what_cannot_be_judged_is_never_allowed() {
    let workdir = Workdir::new();
    let site = Site::start();
    let slow = Site::start();
    site.set("/robots.txt", Reply::status(503));
    slow.set("/robots.txt", Reply::status(408));
    workdir.write("robots.txt", "");
    for (arguments, cause) in [
        ("missing.txt /a".to_owned(), "cannot read missing.txt"),
        ("robots.txt http://[bad".into(), "no valid URL"),
        (site.url("/a"), "503"),
        (slow.url("/a"), "408"),
        ("http://127.0.0.1:1/a".into(), "cannot be read"),
    ] {
        assert!(
            !workdir.run(&format!("robots check {arguments}")).exits(2).says(cause).out.contains("allowed")
        );
    }
}

#[test]
fn lint_exits_with_1_only_for_an_error() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    assert_eq!(
        workdir
            .write("clean.txt", "User-agent: *\nDisallow: /no\n")
            .run("robots lint clean.txt")
            .exits(0)
            .out,
        ""
    );
    site.robots("User-agent: *\nDisallow: no\n");
    let findings = workdir.run(&format!("robots lint --json {}", site.url("/"))).exits(1).json();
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
    let workdir = Workdir::new();
    let site = Site::start();
    site.robots("Sitemap: /index.xml\nUser-agent: *\nDisallow: /no\nCrawl-delay: 0.1");
    site.set(
        "/index.xml",
        list("sitemapindex", "sitemap", &["/a.xml", "/no.xml", "/index.xml"].map(|it| site.url(it))),
    );
    site.set("/a.xml", list("urlset", "url", &["/1", "/2", "/1"].map(|it| site.url(it))));
    let finished =
        workdir.run(&format!("sitemap --delay 0 {}", site.url("/"))).exits(1).says("/no.xml: forbidden");
    assert_eq!(finished.out, format!("{}\n{}\n", site.url("/1"), site.url("/2")));
    assert_eq!(asked(&site), ["/a.xml", "/index.xml"]);
    site.hits().assert_paced(std::time::Duration::from_millis(100));
    let finished = workdir.run(&format!("sitemap --delay 0 --json {}", site.url("/a.xml"))).exits(0);
    assert_eq!(finished.json()[0]["lastmod"], "2020-01-02");
}

#[test]
fn sitemap_falls_back_on_the_usual_name_and_reads_a_file_with_no_request() {
    let workdir = Workdir::new();
    let site = Site::start();
    workdir.run(&format!("sitemap --delay 0 {}", site.url("/"))).exits(1).says("404");
    site.set("/sitemap.xml", Reply::text(site.url("/1")));
    workdir.run(&format!("sitemap --delay 0 {}", site.url("/"))).exits(0).says(&site.url("/1"));

    let before = site.hits().len();
    let child = site.url("/child.xml");
    workdir.write("index.xml", format!("<sitemapindex><sitemap><loc>{child}</loc></sitemap></sitemapindex>"));
    assert_eq!((workdir.run("sitemap index.xml").exits(0).out, site.hits().len()), (child + "\n", before));
    workdir.write("page.html", "<!doctype html><p>").run("sitemap page.html").exits(1);
}

#[test]
fn check_judges_its_first_url_unless_that_only_names_the_rules() {
    let workdir = Workdir::new();
    let site = Site::start();
    site.robots("User-agent: *\nDisallow: /no\nDisallow: /$");
    let verdicts =
        |finished: Finished| finished.json().iter().map(|line| line["allowed"] == true).collect::<Vec<_>>();
    let home = site.url("");
    let yes = site.url("/yes");
    for (arguments, expected) in [
        (format!("{home}/no {yes}"), &[false, true][..]),
        (format!("{home}/no /yes"), &[false, true]),
        (format!("{home}/ {yes}"), &[false, true]),
        (format!("{home}/"), &[false]),
        (format!("{home}/ /yes"), &[true]),
        (format!("{home} {yes}"), &[true]),
        (format!("{home}/robots.txt {yes}"), &[true]),
    ] {
        let finished =
            workdir.run(&format!("robots check --json {arguments}")).exits(expected.contains(&false).into());
        assert_eq!(verdicts(finished), expected, "{arguments}");
    }
    for (first, expected) in [("/no", &[false, true][..]), ("/", &[true])] {
        let mut command = workdir.command(&format!("robots check --json {home}{first}"));
        assert_eq!(verdicts(Finished::with_input(&mut command, "/yes")), expected);
    }
}

#[test]
fn check_takes_a_browser_like_agent_by_the_bots_name() {
    let workdir = Workdir::new();
    workdir.write("robots.txt", RULES);
    for flag in ["--agent", "--user-agent"] {
        let mut command = workdir.command(&format!("robots check robots.txt /yes {flag}"));
        Finished::with_input(command.arg("Mozilla/5.0 (compatible; Acme/1.0)"), "")
            .exits(1)
            .says("applies to Acme");
    }
}

#[test]
fn check_reports_the_host_line() {
    let site = Site::start();
    site.robots("Host: main.test\nHost: second.test\nUser-agent: *\nDisallow: /no");
    let finished = Workdir::new().run(&format!("robots check {} /yes", site.url("/"))).exits(0);
    assert!(!finished.says("Host main.test").out.contains("second.test"));
}

#[test]
fn check_logs_in_as_the_sites_url_says_and_prints_no_password() {
    let site = Site::start();
    site.set_with("/robots.txt", |hit| {
        hit.header("authorization").map_or(Reply::status(401), |_| Reply::text(RULES))
    });
    let url = site.url("/no").replace("//", "//ann:hunter2@");
    let finished = Workdir::new().run(&format!("robots check {url}")).exits(1).says("line 2");
    assert!(!(finished.out + &finished.err).contains("hunter2"));
}
