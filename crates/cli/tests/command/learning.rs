//! Traps and duplicates that a crawl learns, and what its user can see and undo.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use frontier_testweb::{Reply, Site};

use crate::support::Workdir;
use crate::{asked, fan};

/// A paragraph that only this topic has.
fn prose(topic: &str) -> String {
    let letters: String =
        topic.bytes().flat_map(|byte| [byte / 16, byte % 16]).map(|half| char::from(b'g' + half)).collect();
    format!("<p>All about {letters} and nothing else</p>")
}

fn page(topic: &str, links: impl IntoIterator<Item = String>) -> Reply {
    Reply::html(
        prose(topic)
            + &links.into_iter().map(|link| format!("<a href='{link}'>link</a>")).collect::<String>(),
    )
}

/// How many different URLs with this part were asked for.
fn count(site: &Site, part: &str) -> usize {
    asked(site).into_iter().filter(|target| target.contains(part)).collect::<BTreeSet<_>>().len()
}

/// Twenty posts, each with five links that lead to itself.
fn blog() -> Site {
    let site = Site::start();
    site.robots("").set("/", page("home", (0..20).map(|n| format!("/post/{n}"))));
    site.fallback(|hit| {
        let path = hit.target.split('?').next().unwrap();
        let reply = |n| format!("<a rel=nofollow href='{path}?reply={}{n}'>Reply</a>", &path[6..]);
        Reply::html(prose(path) + &(0..5).map(reply).collect::<String>())
    });
    site
}

#[test]
fn a_duplicate_is_explained_leads_to_the_saved_page_and_can_be_taken_back() {
    let workdir = Workdir::new();
    let site = blog();
    workdir
        .crawl(&format!("{} --mirror", site.url("/")))
        .says("the parameter reply makes no difference")
        .says("/post/*?*");
    assert_eq!(count(&site, "/post/") - count(&site, "reply="), 20);
    assert!(count(&site, "reply=") < 25);

    let line = workdir.log().into_iter().rfind(|line| line["outcome"] == "duplicate").unwrap();
    let url = line["url"].as_str().unwrap();
    assert_eq!(line["to"], url.split('?').next().unwrap());
    let why = workdir.run(&format!("why {url}")).exits(0).says("--keep-shape");
    why.says(line["evidence"][1].as_str().unwrap());

    // The copy is made from the archive alone, with or without the writer's notes.
    let notes = std::fs::read_dir(workdir.path("crawl/warc")).unwrap().map(|entry| entry.unwrap().path());
    notes
        .filter(|path| path.extension().unwrap() == "lines")
        .for_each(|path| std::fs::remove_file(path).unwrap());
    for command in ["verify", "rebuild"] {
        workdir.run(command).exits(0);
        let files = workdir
            .snapshot("crawl/mirror")
            .into_values()
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let posts: Vec<_> = files.filter(|text| text.contains(">Reply<")).collect();
        assert!(posts.len() >= 20 && posts.iter().all(|text| !text.contains("http://")), "{posts:?}");
    }

    workdir.run(&format!("add {url}")).exits(0);
    workdir.crawl("");
    assert_eq!(workdir.logged(url)["outcome"], "fetched");
    workdir.crawl("--keep-shape /post/1?*");
    assert_eq!(count(&site, "/post/1?"), 5);
    assert!(count(&site, "reply=") < 40);
    workdir.crawl("--no-learn");
    assert_eq!(count(&site, "reply="), 100);
}

#[test]
fn what_was_learned_outlasts_a_run() {
    let workdir = Workdir::new();
    let site = blog();
    workdir.crawl(&format!("{} --max-pages 31", site.url("/")));
    let before = count(&site, "reply=");
    workdir.crawl("--max-pages none");
    // No more than the samples.
    assert!(count(&site, "reply=") - before <= 9, "{before} {:?}", asked(&site));
}

#[test]
fn a_counter_example_queues_what_its_rule_had_covered() {
    let site = Site::start();
    site.robots("").set("/", page("home", (100..180).map(|n| format!("/doc?key=k{n}"))));
    site.fallback(|hit| page(if hit.target.as_str() < "/doc?key=k145" { "same" } else { &hit.target }, []));
    let workdir = Workdir::new();
    workdir.crawl(&site.url("/"));
    assert!(workdir.log().iter().any(|line| line["outcome"] == "duplicate"));
    assert_eq!(count(&site, "key="), 80);
    assert!(workdir.run("export --outcome duplicate").exits(0).json().is_empty());
}

#[test]
fn an_empty_calendar_is_set_aside_but_a_refresh_takes_every_page_that_was_fetched() {
    let site = fan(&["/cal/1000"]);
    site.fallback(|hit| {
        let month: u32 = hit.target[5..].parse().unwrap();
        Reply::page([month - 1, month + 1])
    });
    let workdir = Workdir::new();
    workdir.crawl(&site.url("/")).says("/cal/*").says("100 pages in a row brought nothing new");
    let months = || workdir.run("export --outcome fetched").exits(0).json().len();
    let before = months();
    assert!((100..130).contains(&before), "{before}");
    workdir.crawl("--refresh");
    assert!((before..before + 20).contains(&months()));
    assert!(asked(&site).len() >= 2 * before);
}

#[test]
fn the_fixed_limits_give_way_to_content_unless_they_are_set() {
    let paths = [
        "/files/000/000/000/000/000/123/photo",
        "/story?sid=0123456789abcdef0123456789abcdef",
        "/story?sid=1123456789abcdef0123456789abcdef",
    ];
    for (flags, fetched) in [("", 4), ("--max-repeated-segments 3", 3)] {
        let site = fan(&[]);
        site.set("/", page("home", paths.map(String::from)));
        Workdir::new().crawl(&format!("{} {flags}", site.url("/")));
        assert_eq!(asked(&site).len(), fetched);
    }
}

#[test]
fn a_page_in_answer_to_an_asset_leads_nowhere() {
    let site = Site::start();
    let assets = "<link rel=stylesheet href=css/a.css><script src=js/a.js></script><img src=img/a.png>";
    site.robots("").fallback(move |_| Reply::html(format!("<!doctype html><html>{assets}{}", prose("all"))));
    Workdir::new().crawl(&site.url("/"));
    assert_eq!(count(&site, "/a."), 3);
}

#[test]
fn pages_of_one_inline_drawing_are_content() {
    let site = Site::start();
    site.robots("").fallback(|hit| {
        let number: u32 = hit.target.trim_start_matches("/chart/").parse().unwrap_or_default();
        let next = (number + 1).min(150);
        Reply::html(format!("<svg><path d='M0 0L9 {number}'/></svg><a href=/chart/{next}>next</a>"))
    });
    Workdir::new().crawl(&site.url("/chart/1"));
    assert_eq!(count(&site, "/chart/"), 150);
}

#[test]
fn a_timestamp_is_learned_despite_a_footer_or_the_sites_name() {
    let footers: [fn(u64) -> String; 3] = [
        |random| format!("Rendered in {}.{}ms", random % 90, random % 97),
        |random| format!("Made at 12:30:59.{:06}", random % 999_983),
        |_| "<title>Acme Garden Maintenance</title>".into(),
    ];
    for footer in footers {
        let (site, serial) = (Site::start(), AtomicU64::new(0));
        site.robots("").fallback(move |hit| {
            let time = 1_700_000_000_000 + serial.fetch_add(7919, Relaxed);
            let links =
                ["ant", "bee", "cat", "dog", "eel"].map(|name| format!("<a href=/{name}?t={time}>link</a>"));
            let topic = hit.target.split('?').next().unwrap_or_default();
            Reply::html(format!(
                "<p>{}{}{}",
                footer(time),
                prose(topic).replace("else", "else, in a few more words"),
                links.concat()
            ))
        });
        Workdir::new().crawl(&format!("{} --max-pages 300", site.url("/")));
        assert!(count(&site, "?t=") < 150, "{}: {}", footer(0), count(&site, "?t="));
    }
}

#[test]
fn guesses_that_get_a_page_stop_and_are_not_saved() {
    let site = Site::start();
    let names: Vec<_> = (0..100).map(|n| format!("'/emoji/{n}.png'")).collect();
    let script = format!("<script>var all = [{}]</script><a href=/later>later</a>", names.join(","));
    site.robots("").set("/", Reply::html(prose("home") + &script));
    site.set("/later", Reply::html(prose("later") + "<img src=/emoji/99.png>"));
    site.set("/emoji/99.png", Reply::status(200).header("Content-Type", "image/png"));
    site.fallback(|_| page("catch-all", ["more/".into()]));
    let workdir = Workdir::new();
    workdir.crawl(&format!("{} --mirror", site.url("/"))).says("5 guesses in a row were wrong");
    assert!(count(&site, "/emoji/") < 25 && count(&site, "/emoji/99.png") == 1, "{:?}", asked(&site));
    assert_eq!(count(&site, "more/"), 0);
    let is_saved = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).contains(&prose("catch-all"));
    assert!(!workdir.snapshot("crawl/mirror").values().any(is_saved));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_what_was_learned_and_set_aside_passes_to_another_worker() {
    let workdir = Workdir::new();
    let database = frontier_testdb::Database::start();
    let site = blog();
    let work = |dir: &str, flags: &str| {
        let mut command =
            workdir.command(&format!("crawl --dir {dir} --delay 0 --store {} {flags}", database.url()));
        crate::support::Running::of(command.env("PGPASSWORD", frontier_testdb::PASSWORD)).wait().exits(0);
        count(&site, "reply=")
    };
    let before = work("one", &format!("{} --max-pages 31", site.url("/")));
    assert!(work("two", "--max-pages none") - before <= 9);
    assert_eq!(work("three", "--no-learn"), 100);
}
