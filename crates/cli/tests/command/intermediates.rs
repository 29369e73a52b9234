//! Servers that leave out an intermediate certificate.

use std::time::Duration;

use frontier_testweb::{Authority, Farm, Hits, Reply, Site};

use crate::support::Workdir;

const PAUSE: Duration = Duration::from_millis(200);

fn publish(parent: &Authority, site: &Site, path: &str) -> Authority {
    let authority = parent.intermediate(&site.url(path));
    site.set(path, Reply::bytes("application/pkix-cert", authority.der()));
    authority
}

fn flags(root: &Authority, more: &str) -> String {
    format!("--retries 0 --ca-file {} {more}", root.ca_file().display())
}

#[test]
fn it_is_downloaded_once_for_all_hosts_under_its_own_hosts_rules() {
    let (workdir, root, issuer) = (Workdir::new(), Authority::new(), Site::start());
    issuer.robots("User-agent: *\nCrawl-delay: 0.2");
    let lower = publish(&publish(&root, &issuer, "/upper.crt"), &issuer, "/moved.crt");
    issuer
        .set("/moved.crt", Reply::redirect("/lower.crt"))
        .set("/lower.crt", Reply::bytes("a/b", lower.der()));
    let farm = Farm::builder(12).tls(&lower.http2()).start(|_, _| Reply::text(""));
    workdir.write("seeds.txt", Vec::from_iter(farm.urls("/")).join("\n"));
    workdir.crawl(&flags(&root, "seeds.txt --allow-private --concurrency 3 --max-wait 0 --user me:secret"));

    (0..12).for_each(|host| assert_eq!(farm.hits(host).targets(), ["/robots.txt", "/"]));
    assert_eq!(issuer.hits().targets(), ["/robots.txt", "/moved.crt", "/lower.crt", "/upper.crt"]);
    assert!(issuer.hits().assert_paced(PAUSE).iter().all(|hit| hit.header("authorization").is_none()));
}

#[test]
fn it_may_lie_on_the_sites_own_host_and_keeps_that_ones_pace() {
    let (workdir, root, issuer) = (Workdir::new(), Authority::new(), Site::start());
    let site = issuer.sibling_tls(&publish(&root, &issuer, "/ca.crt"));
    site.set("/", Reply::text("here"));
    workdir.run(&format!("crawl {} --delay 0.2 {}", site.url("/"), flags(&root, "--allow-private"))).exits(0);
    let hits = Hits::from_iter(site.hits().into_iter().chain(issuer.hits()));
    hits.assert_once("/ca.crt").assert_once("/").assert_paced(PAUSE);
    workdir
        .run(&format!(
            "robots check {} --allow-private --delay 0 --ca-file {}",
            site.url("/"),
            root.ca_file().display()
        ))
        .exits(0);
}

#[test]
fn one_that_may_not_or_cannot_be_had_is_named() {
    for (robots, file, more, requests, cause) in [
        ("", None, "", 0, "not a public address"),
        ("", None, "--allow-private --exclude crt$", 0, "exclude"),
        ("User-agent: *\nDisallow: /", None, "--allow-private", 1, "forbidden by line 2"),
        ("", Some(Reply::status(404)), "--allow-private", 2, "HTTP 404"),
        ("", Some(Reply::html("<p>Welcome")), "--allow-private", 2, "no certificate"),
        ("", Some(Reply::endless()), "--allow-private", 2, "longer than 64 KiB"),
        ("", Some(Reply::bytes("a/b", Authority::new().der())), "--allow-private", 2, "another certificate"),
    ] {
        let (workdir, root, issuer) = (Workdir::new(), Authority::new(), Site::start());
        let site = Site::start_tls(&publish(&root, issuer.robots(robots), "/ca.crt"));
        file.into_iter().for_each(|file| _ = issuer.set("/ca.crt", file));
        workdir.run(&format!("crawl {} --delay 0 {}", site.url("/"), flags(&root, more))).exits(3);
        let line = workdir.logged(&site.url("/robots.txt")).to_string();
        assert!(line.contains("unknown issuer") && line.contains(cause), "{line}");
        assert_eq!((issuer.hits().len(), site.hits().len()), (requests, 0), "{cause}");
    }
}

#[test]
fn two_addresses_may_redirect_to_one_file() {
    let (workdir, root, issuer) = (Workdir::new(), Authority::new(), Site::start());
    let authorities = ["/a", "/b"].map(|path| root.intermediate(&issuer.url(path)));
    let bundle = authorities.each_ref().map(|it| std::fs::read(it.ca_file()).unwrap()).concat();
    issuer.robots("").set("/all.pem", Reply::bytes("a/b", bundle)).fallback(|_| Reply::redirect("/all.pem"));
    let sites = authorities.each_ref().map(Site::start_tls);
    workdir.crawl(&flags(&root, &format!("--allow-private {} {}", sites[0].url("/"), sites[1].url("/"))));
    sites.iter().for_each(|site| _ = site.hits().assert_once("/"));
}
