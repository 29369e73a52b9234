use frontier_testweb::{Reply, Site};

use crate::support::Workdir;
use crate::{asked, fan, leaf};

/// A manual under `/docs/`, with a link and an image on its own host and on another.
fn manual() -> (Site, Site) {
    let site = fan(&[]);
    let other = fan(&[]);
    let link = other.url("/page");
    let image = other.url("/far.png");
    let home =
        format!("<a href=a></a><a href=/blog></a><a href={link}></a><img src=/near.png><img src={image}>");
    site.robots("Sitemap: /map.txt").set("/map.txt", Reply::text(site.url("/docs/listed")));
    site.set("/docs/", Reply::html(home)).set("/docs/a", Reply::page(["b"]));
    (site, other)
}

#[test]
fn each_scope_fetches_what_it_names() {
    let all = "/blog /docs/ /docs/a /docs/b /docs/listed /map.txt /near.png";
    for (flags, here, there) in [
        ("", all, ""),
        ("--scope domain", all, ""),
        ("--scope page", "/docs/ /near.png", ""),
        ("--scope page --sitemaps --assets none", "/docs/ /docs/listed /map.txt", ""),
        ("--scope prefix", "/docs/ /docs/a /docs/b /docs/listed /map.txt /near.png", ""),
        ("--scope any", all, ""),
        ("--scope any --allow-private", all, "/far.png /page"),
        ("--assets any --allow-private", all, "/far.png"),
        ("--depth 1", "/blog /docs/ /docs/a /near.png", ""),
        ("--no-sitemaps --include /docs/[ab]", "/docs/ /docs/a /docs/b /near.png", ""),
        ("--exclude png$ --exclude /a$", "/blog /docs/ /docs/listed /map.txt", ""),
    ] {
        let (site, other) = manual();
        Workdir::new().crawl(&format!("{} {flags}", site.url("/docs/")));
        assert_eq!((asked(&site).join(" "), asked(&other).join(" ")), (here.into(), there.into()), "{flags}");
        assert!(!there.is_empty() || other.hits().targets().is_empty(), "{flags}");
    }
}

#[test]
fn settings_are_remembered_and_a_wider_scope_takes_up_what_was_left_out() {
    let (workdir, (site, _other)) = (Workdir::new(), manual());
    workdir.crawl(&format!("{} --scope prefix --depth 1 --max-pages 2", site.url("/docs/"))).says("budget");
    workdir.run("crawl").exits(0);
    assert_eq!(asked(&site), ["/docs/", "/near.png"]);
    workdir.run("crawl --max-pages none").exits(0);
    assert_eq!(asked(&site), ["/docs/", "/docs/a", "/near.png"]);
    workdir.run("crawl --scope host --depth none").exits(0);
    assert_eq!(asked(&site).join(" "), "/blog /docs/ /docs/a /docs/b /docs/listed /map.txt /near.png");
}

#[test]
fn budgets_leave_the_rest_queued() {
    for flags in ["--max-pages-per-host 2", "--max-bytes 5KB", "--max-time 0"] {
        let workdir = Workdir::new();
        let site = fan(&["/a", "/b", "/c", "/d"]);
        site.fallback(|_| Reply::text("x".repeat(6000)));
        workdir.crawl(&format!("{} {flags}", site.url("/")));
        assert!(asked(&site).len() <= 3, "{flags}");
        workdir.crawl("--max-pages-per-host none --max-bytes none");
        assert_eq!(asked(&site), ["/", "/a", "/b", "/c", "/d"], "{flags}");
    }
}

#[test]
fn redirects_refreshes_and_frames_add_no_depth() {
    let site = fan(&[]);
    site.set("/", Reply::redirect("/1"))
        .set("/1", Reply::html("<meta http-equiv=refresh content='0; url=/2'>"));
    site.set("/2", leaf().header("Refresh", "5; url=/3é"))
        .set("/3%C3%A9", Reply::html("<iframe src=/4></iframe><a href=/5>"));
    Workdir::new().crawl(&format!("{} --depth 0", site.url("/")));
    assert_eq!(asked(&site), ["/", "/1", "/2", "/3%C3%A9", "/4"]);
}

#[test]
fn a_seed_that_leaves_its_site_does_not_widen_the_scope() {
    let site = fan(&[]);
    let other = fan(&["/a"]);
    site.set("/", Reply::redirect(other.url("/")));
    Workdir::new().crawl(&format!("{} --allow-private", site.url("/"))).says("redirects out of scope");
    assert!(other.hits().targets().is_empty());
}

#[test]
fn a_seed_that_redirects_to_its_https_twin_stays_in_scope() {
    let authority = frontier_testweb::Authority::new();
    let site = fan(&[]);
    let twin = site.sibling_tls(&authority);
    site.set("/docs/", Reply::redirect(twin.url("/docs/")));
    twin.set("/docs/", Reply::page(["a", "/out"]));
    Workdir::new().crawl(&format!(
        "{} --scope prefix --ca-file {}",
        site.url("/docs/"),
        authority.ca_file().display()
    ));
    assert_eq!(asked(&twin), ["/docs/", "/docs/a"]);
}

#[test]
fn a_site_that_sends_everything_to_https_on_another_port_is_crawled_there_in_every_run() {
    let workdir = Workdir::new();
    let authority = frontier_testweb::Authority::new();
    let site = Site::start();
    let twin = site.sibling_tls(&authority);
    let origin = twin.url("");
    site.fallback(move |hit| Reply::redirect(format!("{origin}{}", hit.target)));
    twin.set("/", Reply::page(["a", "b"]));
    workdir.crawl(&format!("{} --max-pages 2 --ca-file {}", site.url("/"), authority.ca_file().display()));
    workdir.crawl("--max-pages none");
    assert_eq!(asked(&twin), ["/", "/a", "/b"]);
}

#[test]
fn a_calendar_ends_and_the_summary_names_its_pattern() {
    let workdir = Workdir::new();
    let site = fan(&["/cal/0"]);
    site.fallback(|hit| Reply::page([hit.target[5..].parse::<u32>().unwrap() + 1]));
    workdir
        .crawl(&format!("{} --max-number-chain 10", site.url("/")))
        .says("/cal/#")
        .says("max-number-chain");
    assert_eq!(asked(&site).len(), 12);
    workdir.crawl("--max-number-chain 15");
    assert_eq!(asked(&site).len(), 17);
}

#[test]
fn a_forbidden_session_parameter_does_not_hide_the_plain_url() {
    let workdir = Workdir::new();
    let site = fan(&["/a?PHPSESSID=1", "/c?PHPSESSID=1", "/b"]);
    site.robots("User-agent: *\nDisallow: /*PHPSESSID").set("/b", Reply::page(["/a"]));
    workdir.crawl(&site.url("/"));
    assert_eq!(asked(&site), ["/", "/a", "/b"]);
    workdir.run(&format!("why {}", site.url("/c?PHPSESSID=1"))).says("Disallow: /*PHPSESSID");
}

#[test]
fn a_page_that_is_named_as_a_sitemap_keeps_its_links_and_its_wishes() {
    let workdir = Workdir::new();
    let site = fan(&["/map"]);
    let map = Reply::page(["/deep"]).header("X-Robots-Tag", "noarchive");
    site.robots("Sitemap: /sitemap.xml").set("/sitemap.xml", Reply::redirect("/map")).set("/map", map);
    site.set("/", leaf());
    workdir.crawl(&site.url("/"));
    assert_eq!(asked(&site), ["/", "/deep", "/map", "/sitemap.xml"]);
    assert!(workdir.logged(&site.url("/map")).to_string().contains("withheld"));
}

#[test]
fn session_parameters_are_sent_as_found_and_fetched_once() {
    let site = fan(&["/a;jsessionid=1?x=%7e", "/a;jsessionid=2?x=~"]);
    Workdir::new().crawl(&site.url("/"));
    assert_eq!(asked(&site), ["/", "/a;jsessionid=1?x=%7e"]);
}

#[test]
fn twins_subdomains_and_a_host_line_are_told_by_name() {
    let proxy = Site::start();
    proxy.fallback(|hit| match hit.target.trim_start_matches("http://") {
        "a.test/docs/" => Reply::redirect("http://www.a.test/docs/"),
        "www.a.test/docs/" => Reply::page(["1", "http://b.a.test/docs/2", "http://other.test/docs/3"]),
        "b.a.test/robots.txt" => Reply::text("Host: www.a.test"),
        _ => leaf(),
    });
    for (flags, more) in [
        ("--scope prefix", ""),
        ("--scope domain", " b.a.test/docs/2"),
        ("--scope domain --follow-host-line", " www.a.test/docs/2"),
    ] {
        let before = proxy.hits().len();
        Workdir::new().crawl(&format!("http://a.test/docs/ --proxy {} {flags}", proxy.url("/")));
        let hits = proxy.hits();
        let pages = hits.targets().split_off(before).into_iter().filter(|it| !it.ends_with("robots.txt"));
        let mut pages: Vec<_> = pages.map(|url| url.trim_start_matches("http://")).collect();
        pages.sort_by_key(|url| url.rsplit('/').next());
        assert_eq!(
            pages.join(" "),
            format!("a.test/docs/ www.a.test/docs/ www.a.test/docs/1{more}"),
            "{flags}"
        );
    }
}

#[test]
fn a_seed_may_be_a_sitemap_or_redirect_to_one_whatever_the_scope() {
    for (seed, flags) in [("/map.xml", "--scope page"), ("/map.xml", "--no-sitemaps"), ("/go", "--depth 0")] {
        let site = fan(&[]);
        let map = format!("<urlset><url><loc>{}</loc></url></urlset>", site.url("/listed"));
        site.set("/go", Reply::redirect("/map.xml")).set("/map.xml", Reply::bytes("text/xml", map));
        Workdir::new().crawl(&format!("{} {flags}", site.url(seed)));
        site.hits().assert_once("/listed");
    }
}

#[test]
fn long_urls_and_long_chains_of_redirects_end_and_the_summary_names_their_patterns() {
    let workdir = Workdir::new();
    let site = fan(&["/hop/0", &format!("/long/{}", "x".repeat(100))]);
    site.fallback(|hit| Reply::redirect(hit.target[5..].parse::<u32>().unwrap() + 1));
    workdir
        .crawl(&format!("{} --max-redirects 2 --max-url-length 100", site.url("/")))
        .says("/hop/#  more than 2 redirects (max-redirects)")
        .says("xxx  a trap: more than 100 characters (max-url-length)");
    assert_eq!(asked(&site), ["/", "/hop/0", "/hop/1", "/hop/2"]);
}

#[test]
fn a_mirror_that_is_continued_keeps_its_scope() {
    let (workdir, (site, other)) = (Workdir::new(), manual());
    let flags = "--delay 0 --scope host --assets none --allow-private --max-pages 1";
    workdir.run(&format!("mirror {} {flags}", site.url("/docs/"))).exits(0).says("budget (--max-pages)");
    workdir.run("mirror --max-pages none").exits(0);
    site.hits().assert_once("/blog").assert_never("/near.png");
    assert!(other.hits().is_empty());
    workdir.run("mirror --help").says("[default: prefix]").says("[default: any]");
}

#[test]
fn a_seed_that_lacks_its_final_slash_gets_a_warning() {
    let (site, _other) = manual();
    site.set("/docs", Reply::redirect("/docs/"));
    Workdir::new().crawl(&format!("{} --scope prefix", site.url("/docs"))).says("lacks its final slash");
}

#[test]
fn a_seed_that_redirects_to_a_login_page_says_how_to_follow_it() {
    let (workdir, (site, _other)) = (Workdir::new(), manual());
    site.set("/old/", Reply::redirect("/docs/login")).set("/docs/login", Reply::page(["a"]));
    workdir.crawl(&format!("{} --scope prefix", site.url("/old/"))).says("add that as a seed");
    site.hits().assert_never("/docs/a");
    workdir.crawl(&site.url("/docs/login"));
    site.hits().assert_once("/docs/login").assert_once("/docs/a");
}

#[test]
fn a_url_that_stays_out_has_the_reason_that_holds_now() {
    let workdir = Workdir::new();
    let site = fan(&["/a"]);
    workdir.crawl(&format!("{} --exclude /a", site.url("/")));
    workdir.crawl("--exclude nothing --depth 0").says("(depth 0)");
    workdir.run(&format!("why {}", site.url("/a"))).says("(depth 0)");
}

#[test]
fn a_sitemap_alone_is_no_success_and_each_fruitless_seed_is_named() {
    let (workdir, (site, _other)) = (Workdir::new(), manual());
    site.set("/members/", Reply::status(401));
    let named = format!("{} answers with status 401", site.url("/members/"));
    workdir
        .crawl(&format!("{} --scope prefix", site.url("/members/")))
        .says(&format!("Nothing was fetched: {named}"));
    workdir.crawl(&site.url("/docs/")).says(&format!("No page came of a seed: {named}"));
}

#[test]
fn a_sitemap_that_a_page_links_before_its_index_does_is_read_if_sitemaps_are() {
    for (flags, more) in [("", " /index.xml /item /listed"), ("--no-sitemaps", "")] {
        let site = fan(&["/child.xml", "/feed.xml"]);
        let xml = |text: String| Reply::bytes("text/xml", text);
        site.robots("Sitemap: /index.xml");
        site.set(
            "/index.xml",
            xml(format!(
                "<sitemapindex><sitemap><loc>{}</loc></sitemap></sitemapindex>",
                site.url("/child.xml")
            )),
        );
        site.set(
            "/child.xml",
            xml(format!("<urlset><url><loc>{}</loc></url></urlset>", site.url("/listed"))),
        );
        site.set("/feed.xml", xml(format!("<rss><channel><item><link>{}</link></item>", site.url("/item"))));
        Workdir::new().run(&format!("crawl {} --delay 0.2 {flags}", site.url("/"))).exits(0);
        assert_eq!(asked(&site).join(" "), format!("/ /child.xml /feed.xml{more}"));
    }
}

#[test]
fn sitemaps_that_list_each_other_as_pages_end() {
    let site = fan(&["/1"]);
    site.robots("Sitemap: /1").fallback(|hit| {
        let next = hit.target[1..].parse::<u32>().unwrap() * 2;
        Reply::bytes("text/xml", format!("<urlset><url><loc>/{next}</loc></url></urlset>"))
    });
    Workdir::new().crawl(&format!("{} --max-pages 20", site.url("/")));
    assert_eq!(asked(&site), ["/", "/1", "/2"]);
}

#[test]
fn a_forbidden_spelling_that_was_left_out_does_not_hide_the_plain_url() {
    let workdir = Workdir::new();
    let site = fan(&["/a?PHPSESSID=1", "/a"]);
    site.robots("User-agent: *\nDisallow: /*PHPSESSID");
    workdir.crawl(&format!("{} --depth 0", site.url("/")));
    workdir.crawl("--depth 1");
    assert_eq!(asked(&site), ["/", "/a"]);
}

#[test]
fn a_circle_of_redirects_stays_failed_until_it_is_repaired() {
    let workdir = Workdir::new();
    let site = fan(&["/a"]);
    site.set("/a", Reply::redirect("/b")).set("/b", Reply::redirect("/a"));
    workdir.crawl(&site.url("/")).says("circle");
    workdir.crawl("--retry-failed").says("circle");
    site.set("/a", Reply::page(["/c"]));
    assert!(!workdir.crawl("--retry-failed").out.contains("circle"));
    site.hits().assert_once("/c");
}
