use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::Ordering::SeqCst;

use frontier_testweb::{Hit, Reply, Site};

use crate::support::{Workdir, wait_until};
use crate::{fan, leaf};

fn cookies(hit: &Hit) -> &str {
    hit.header("cookie").unwrap_or_default()
}

fn numbered(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("/{number}")).collect()
}

#[test]
fn a_sites_cookie_survives_a_kill_in_a_file_that_only_its_owner_reads() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    site.set("/", Reply::page(["/a", "/b"]).header("Set-Cookie", "in=1"));
    site.set_each("/a", [Reply::silent(), leaf()]);
    let running = workdir.start(&format!("crawl {} --delay 0", site.url("/")));
    wait_until("the home page is committed", || !site.hits().of("/a").is_empty());
    running.kill();
    assert_eq!(workdir.path("crawl/state/cookies").metadata().unwrap().permissions().mode() & 0o077, 0);

    workdir.crawl("");
    let hits = site.hits();
    hits.assert_once("/");
    assert_eq!(cookies(&hits.of("/a")[1]), "in=1");

    workdir.crawl(&format!("{} --no-site-cookies", site.url("/c")));
    assert_eq!(cookies(&site.hits().of("/c")[0]), "");
}

#[test]
fn a_session_that_a_secret_opened_is_used_but_not_stored() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    site.set("/", Reply::page(["/a"]).header("Set-Cookie", "session=open-sesame"));
    workdir.crawl(&format!("{} --user ann:word", site.url("/")));
    assert_eq!(cookies(&site.hits().of("/a")[0]), "session=open-sesame");
    for (path, bytes) in workdir.snapshot("crawl") {
        assert!(!String::from_utf8_lossy(&bytes).contains("open-sesame"), "{}", path.display());
    }
    workdir.crawl(&format!("{} --forget-secrets", site.url("/b")));
    assert_eq!(cookies(&site.hits().of("/b")[0]), "");
}

#[test]
fn cookies_that_pile_up_never_outgrow_the_header_or_push_out_the_session() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    site.set("/", Reply::page(numbered(80)).header("Set-Cookie", "session=1"));
    site.fallback(|hit| {
        leaf().header("Set-Cookie", format!("seen_{}={}", &hit.target[1..], "7".repeat(300)))
    });
    workdir.crawl(&format!("{} --max-pages 50", site.url("/")));
    workdir.crawl("--max-pages none");
    for path in numbered(80) {
        let hits = site.hits().of(&path);
        assert!(cookies(&hits[0]).len() < 8000 && cookies(&hits[0]).starts_with("session=1"), "{path}");
    }
}

#[test]
fn an_image_on_another_host_of_the_domain_does_not_log_the_crawl_out() {
    let workdir = Workdir::new();
    let proxy = Site::start();
    proxy.fallback(|hit| match hit.target.as_str() {
        "http://a.test/" => Reply::html("<img src=//img.a.test/logo.png>"),
        "http://img.a.test/logo.png" => {
            Reply::redirect("http://a.test/logo.png").header("Set-Cookie", "id=guest; Domain=a.test")
        }
        _ => Reply::status(404),
    });
    workdir.write("cookies.txt", ".a.test\tTRUE\t/\tFALSE\t0\tid\tmine\n");
    workdir.crawl(&format!("http://a.test/ --assets any --cookies cookies.txt --proxy {}", proxy.url("/")));
    assert_eq!(cookies(&proxy.hits().of("http://img.a.test/logo.png")[0]), "");
    assert_eq!(cookies(&proxy.hits().of("http://a.test/logo.png")[0]), "id=mine");
}

#[test]
fn a_cookie_that_expires_in_a_fast_crawl_is_neither_a_block_nor_a_circle() {
    for (pages, lasts_for) in [(200, 25), (12, 3)] {
        let site = Site::start();
        let served = std::sync::atomic::AtomicU32::new(0);
        site.robots("").fallback(move |hit| {
            let valid = format!("pass={}", served.load(SeqCst) / lasts_for);
            match hit.target.strip_prefix("/gate?to=") {
                Some(page) => Reply::redirect(page).with_status(302).header("Set-Cookie", valid),
                None if cookies(hit) != valid => {
                    Reply::redirect(format!("/gate?to={}", hit.target)).with_status(302)
                }
                None => {
                    served.fetch_add(1, SeqCst);
                    if hit.target == "/" { Reply::page(numbered(pages)) } else { leaf() }
                }
            }
        });
        let workdir = Workdir::new();
        workdir.crawl(&format!("{} --max-wait 3s", site.url("/")));
        for path in numbered(pages) {
            assert_eq!(workdir.logged(&site.url(&path))["status"], 200, "{path} of {pages}");
        }
    }
}

#[test]
fn a_page_that_is_sent_round_for_a_cookie_is_had_however_often_that_expires() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    let served = std::sync::atomic::AtomicU32::new(0);
    site.set("/", Reply::page(numbered(12)));
    site.fallback(move |hit| {
        // The site wants a new cookie after every third page.
        let valid = format!("pass={}", served.load(SeqCst) / 3);
        match hit.path() {
            "/gate" => Reply::redirect("/").with_status(302).header("Set-Cookie", valid),
            _ if cookies(hit) != valid => Reply::redirect("/gate").with_status(302),
            _ => Reply::html(format!("<p>Page {}", served.fetch_add(1, SeqCst))),
        }
    });
    workdir.crawl(&site.url("/"));
    for path in numbered(12) {
        assert_eq!(workdir.logged(&site.url(&path))["status"], 200, "{path}");
    }
}
