//! `cat`, `export --content` and `export --follow`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use frontier_testdb::Database;
use frontier_testweb::{Reply, Site};
use rustix::process::Signal;
use rustix::pty;
use serde_json::Value;

use crate::fan;
use crate::feed::moment;
use crate::support::{Workdir, wait_until};

/// Each row's path, and its content or else its change in brackets.
fn contents(rows: &[Value], site: &Site) -> BTreeMap<String, String> {
    let path = |row: &Value| row["url"].as_str().unwrap().replace(&site.url("/"), "/");
    let content = |row: &Value| match &row["content"] {
        Value::String(content) => content.clone(),
        _ => format!("[{}]", row["change"].as_str().unwrap()),
    };
    rows.iter().map(|row| (path(row), content(row))).filter(|(path, _)| path != "/").collect()
}

#[track_caller]
fn assert_rows(rows: &[Value], site: &Site, expected: &[(&str, &str)]) {
    let expected: BTreeMap<_, _> =
        expected.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect();
    assert_eq!(contents(rows, site), expected);
    assert_eq!(rows.iter().filter(|row| row["url"] != site.url("/")).count(), expected.len());
}

/// What a command shows on a terminal.
fn on_terminal(workdir: &Workdir, arguments: &str) -> Vec<u8> {
    let screen =
        pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY | pty::OpenptFlags::CLOEXEC).unwrap();
    pty::grantpt(&screen).and_then(|()| pty::unlockpt(&screen)).unwrap();
    let name = pty::ptsname(&screen, []).unwrap();
    let terminal = File::options().write(true).open(name.to_str().unwrap()).unwrap();
    workdir.command(arguments).stdout(terminal.try_clone().unwrap()).stderr(terminal).status().unwrap();
    let mut shown = Vec::new();
    // A terminal that has been closed ends with an error.
    let _ = File::from(screen).read_to_end(&mut shown);
    shown
}

#[test]
fn cat_follows_revisits_and_redirects_and_goes_back_in_time() {
    let workdir = Workdir::new();
    let site = fan(&["/old", "/no", "/lost"]);
    site.robots("User-agent: *\nDisallow: /no")
        .set("/old", Reply::redirect("/page"))
        .set("/lost", Reply::status(404));
    site.set("/page", Reply::html("<h1>First</h1>").gzip());
    let before = moment();
    workdir.crawl(&site.url("/"));
    let then = moment();
    site.set_with("/page", |hit| match hit.header("if-none-match") {
        Some(_) => Reply::status(304),
        None => Reply::html("<h1>Second</h1>").header("ETag", "\"2\"").gzip(),
    });
    workdir.crawl("--refresh");
    workdir.crawl("--refresh");

    let cat = |path: &str, flags: &str| workdir.run(&format!("cat {} {flags}", site.url(path)));
    assert_eq!(cat("/old", "").exits(0).out, "<h1>Second</h1>");
    assert_eq!(cat("/page#top", &format!("--at {then} --content markdown")).exits(0).out, "# First\n");
    let whole = cat("/page", "--headers").exits(0).out;
    assert!(whole.starts_with("HTTP/1.1 200") && whole.ends_with("\r\n\r\n<h1>Second</h1>"), "{whole}");
    cat("/page", &format!("--at {before}")).exits(1).says("give a later time");
    assert_eq!(cat("/no", "").exits(1).says("Disallow: /no").out, "");
    cat("/lost", "").exits(1).says("404");
    cat("/never", "").exits(1).says("was never seen");
    assert_rows(&workdir.run("export --content text").exits(0).json(), &site, &[("/page", "Second")]);
}

#[test]
fn a_terminal_and_a_spreadsheet_get_only_text() {
    let workdir = Workdir::new();
    let site = fan(&["/codes", "/picture", "/sum"]);
    let codes = "=1+1\n\t\u{1b}[2J";
    site.set("/codes", Reply::text(codes))
        .set("/picture", Reply::bytes("image/png", &b"\x89PNG\r\n\x1a\n\0\x1b"[..]));
    site.set("/sum", Reply::html("<meta name=author content=@me><p>+2"));
    workdir.crawl(&site.url("/"));
    let (cat_codes, cat_picture) =
        (format!("cat {}", site.url("/codes")), format!("cat {}", site.url("/picture")));

    assert_eq!(workdir.run(&cat_codes).exits(0).out, codes);
    for flags in ["", "--content text"] {
        assert_eq!(
            on_terminal(&workdir, &format!("{cat_codes} {flags}")).trim_ascii_end(),
            b"=1+1\r\n\t\\u{1b}[2J"
        );
    }
    assert!(String::from_utf8(on_terminal(&workdir, &cat_picture)).unwrap().contains("is binary"));
    assert!(on_terminal(&workdir, &format!("{cat_picture} --raw")).ends_with(b"\0\x1b"));
    workdir.run(&format!("{cat_picture} --content text")).exits(1).says("leave out --content");

    let table = workdir.run("export --content text --format csv").exits(0);
    table
        .says(",language,author,date,canonical,content\n")
        .says(",\"'=1+1\n\t\\u{1b}[2J\"\n")
        .says(",'@me,,,'+2\n");
}

#[test]
fn an_asset_is_no_page_whatever_type_it_is_sent_as() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    let assets = "<link rel=stylesheet href=style><script src=menu></script><img src=icon>";
    let documents =
        "<iframe src=frame></iframe><object data=terms.txt></object><a href=get download>Notes</a>";
    site.set("/", Reply::html(format!("{assets}{documents}")));
    site.set("/style", Reply::html("p { color: red }")).set("/menu", Reply::text("open()"));
    site.set("/icon", Reply::text("Cannot draw")).set("/frame", Reply::html("<p>Framed"));
    site.set("/terms.txt", Reply::text("Terms")).set("/get", Reply::text("Notes"));
    workdir.crawl(&format!("{} --mirror --assets any", site.url("/")));
    assert_eq!(site.hits().of("/icon").len(), 1);
    let rows = workdir.run("export --content text").exits(0).json();
    assert_rows(&rows, &site, &[("/frame", "Framed"), ("/terms.txt", "Terms"), ("/get", "Notes")]);
}

#[test]
fn what_is_no_content_or_is_withheld_is_counted_and_left_out() {
    let workdir = Workdir::new();
    let paths = [
        "/a",
        "/a?utm_source=x",
        "/b",
        "/b?v=1",
        "/b?id=7",
        "/notes.txt",
        "/a.css",
        "/lost",
        "/unlisted",
        "/unkept",
        "/reserved",
        "/closed",
        "/cut",
        "/deep",
    ];
    let site = fan(&paths);
    let copy = Reply::html("<link rel=canonical href=/b><p>B");
    site.robots("User-agent: *\nContent-Signal: /closed search=no")
        .set("/b", copy.clone())
        .set("/b?v=1", copy)
        .set("/b?id=7", Reply::html("<p>Seven"))
        .set("/notes.txt", Reply::text("*as it is*\n"))
        .set("/a.css", Reply::bytes("text/css", "a{}"))
        .set("/lost", Reply::html("<meta name=robots content=noindex>").with_status(404))
        .set("/unlisted", Reply::html("Secret").header("X-Robots-Tag", "noindex"))
        .set("/unkept", Reply::html("<meta name=robots content=noarchive>Secret"))
        .set("/reserved", Reply::html("Secret").header("Content-Signal", "search=no"))
        .set("/cut", Reply::html("Secret").header("Content-Encoding", "zstd").repeated(400))
        .set("/deep", Reply::html(format!("{}Deep", "<div>".repeat(5000))));
    workdir.crawl(&format!("{} --purpose search --max-body 2000000", site.url("/")));

    let run = workdir.run("export --content markdown").exits(0);
    let run = run.says("pages left out: 2 duplicate, 1 noindex, 1 noarchive, 2 reserved, 1 incomplete\n");
    let pages = [
        ("/a", "A leaf"),
        ("/b", "B"),
        ("/b?id=7", "Seven"),
        ("/notes.txt", "*as it is*\n"),
        ("/deep", "Deep"),
    ];
    assert_rows(&run.json(), &site, &pages);
    assert!(run.json().iter().all(|row| (row["flags"][0] == "too-complex") == (row["content"] == "Deep")));
    assert_eq!(workdir.run("export --content html --host elsewhere.example").exits(0).out, "");
}

#[test]
fn a_purpose_binds_what_was_fetched_before_it() {
    let workdir = Workdir::new();
    let site = fan(&["/mine"]);
    site.robots("User-agent: *\nContent-Signal: /mine ai-train=no");
    workdir.crawl(&site.url("/"));
    assert_rows(&workdir.run("export --content text").json(), &site, &[("/mine", "A leaf")]);
    workdir.crawl("--purpose ai-train");
    assert_rows(&workdir.run("export --content text").says("1 reserved").json(), &site, &[]);
}

#[test]
fn the_feed_keeps_an_index_current() {
    let workdir = Workdir::new();
    let paths = ["/same", "/edited", "/deleted", "/hidden", "/shown", "/breaks", "/file.png"];
    let site = fan(&paths);
    let unlisted = |text| Reply::html(text).header("X-Robots-Tag", "noindex");
    site.set("/shown", unlisted("<p>A leaf")).set("/file.png", Reply::bytes("image/png", "x"));
    workdir.crawl(&format!("{} --retries 0", site.url("/")));
    let then = moment();
    site.set("/edited", Reply::html("Other words"))
        .set("/deleted", Reply::status(410))
        .set("/file.png", Reply::status(410))
        .set("/hidden", unlisted("<p>A leaf"))
        .set("/shown", crate::leaf())
        .set("/breaks", Reply::status(500));
    workdir.crawl("--refresh");

    let changes = [
        ("/edited", "Other words"),
        ("/deleted", "[gone]"),
        ("/hidden", "[withdrawn]"),
        ("/shown", "A leaf"),
    ];
    let pages =
        [("/same", "A leaf"), ("/edited", "Other words"), ("/shown", "A leaf"), ("/breaks", "A leaf")];
    // A refresh that is not over has its URLs in the queue.
    for flags in ["", "--refresh --max-pages 1"] {
        workdir.crawl(flags);
        assert_rows(
            &workdir.run(&format!("export --content text --since {then}")).exits(0).json(),
            &site,
            &changes,
        );
        assert_rows(&workdir.run("export --content text").exits(0).json(), &site, &pages);
    }
    let first = workdir.run(&format!("export --content text --since 1970-01-01 --until {then}")).exits(0);
    assert_eq!(contents(&first.json(), &site)["/edited"], "A leaf");
}

#[test]
fn a_missing_archive_is_an_error() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    workdir.crawl(&format!("{} --no-warc --dir bare", site.url("/")));
    workdir.run("export --content text --dir bare").exits(1).says("--no-warc");
    workdir.run(&format!("cat {}", site.url("/"))).exits(1).says("holds no crawl");
    workdir.crawl(&site.url("/"));
    frontier_archive::files(&workdir.path("crawl/warc"))
        .unwrap()
        .into_iter()
        .try_for_each(std::fs::remove_file)
        .unwrap();
    workdir.run("export --content text").exits(1).says("1 unreadable");
}

/// A site of pages with words of their own. `/0` answers only once the flag is set, and links to the rest.
fn held_site(pages: usize) -> (Site, Arc<AtomicBool>) {
    let (site, is_open) = (fan(&["/first", "/0"]), Arc::new(AtomicBool::new(false)));
    let flag = is_open.clone();
    site.set_with("/0", move |_| match flag.load(Relaxed) {
        true => Reply::page((1..pages).map(|n| format!("/{n}"))),
        false => Reply::status(503).header("Retry-After", 1).delay(Duration::from_millis(50)),
    });
    site.fallback(|hit| {
        let mut dice = fastrand::Rng::with_seed(hit.path()[1..].parse().unwrap_or(0));
        Reply::html((0..90).map(|at| if at % 6 == 0 { ' ' } else { dice.lowercase() }).collect::<String>())
    });
    (site, is_open)
}

#[test]
fn a_follower_gets_each_page_once_and_ends_with_the_crawl() {
    check_following("");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_a_follower_gets_each_page_of_a_shared_crawl() {
    let database = Database::start();
    check_following(&format!("--store {}", database.url()));
}

fn check_following(store: &str) {
    // More than the store gives at once, and more text than a pipe holds.
    const PAGES: usize = 600;
    let workdir = Workdir::new();
    let (site, is_open) = held_site(PAGES);
    let crawl =
        workdir.start(&format!("crawl {} --delay 0 --per-host 8 --retries 200 {store}", site.url("/")));
    wait_until("the crawl is held", || !site.hits().of("/0").is_empty());
    let follow = |flags: &str| format!("export --follow {flags} {store}");
    let followers =
        ["--content text", "--since 1970-01-01", "--outcome fetched"].map(|it| workdir.start(&follow(it)));
    let piped = || workdir.command(&follow("--content text")).stdout(Stdio::piped()).spawn().unwrap();
    let (mut stalled, mut closed) = (piped(), piped());
    drop(closed.stdout.take());
    stalled.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    wait_until("rows come while it runs", || followers.iter().all(|it| it.output()[0].contains("/first")));
    workdir.run(&format!("cat {}", site.url("/first"))).exits(0);

    is_open.store(true, Relaxed);
    crawl.wait().exits(0);
    for follower in followers {
        let rows = follower.wait().exits(0).json();
        let mut urls: Vec<_> = rows
            .iter()
            .map(|row| row["url"].as_str().unwrap())
            .filter(|url| !url.contains("sitemap"))
            .collect();
        assert_eq!(urls.len(), PAGES + 2);
        urls.sort_unstable();
        urls.dedup();
        assert_eq!(urls.len(), PAGES + 2);
    }
    assert!(closed.wait().unwrap().success());
    workdir.crawl(store);
    let rows = stalled.wait_with_output().unwrap();
    assert_eq!(String::from_utf8(rows.stdout).unwrap().lines().count(), PAGES + 2);
}

#[test]
fn a_follower_hears_of_changes_and_outlives_a_kill() {
    let workdir = Workdir::new();
    let site = fan(&["/a", "/b", "/c"]);
    let crawl = workdir.start(&format!("crawl {} --delay 0 --watch", site.url("/")));
    wait_until("the crawl runs", || !site.hits().is_empty());
    let follower = workdir.start("export --follow --content text");
    let row_count = || follower.output()[0].lines().count();
    wait_until("each page has come", || row_count() == 4);
    site.set("/b", Reply::html("Other words")).set("/c", Reply::status(404));
    for path in ["/a", "/b", "/c"] {
        workdir.run(&format!("add --again {}", site.url(path))).exits(0);
    }
    wait_until("the changes have come", || row_count() >= 6);
    crawl.signal(Signal::KILL);
    assert_rows(&follower.wait().exits(0).json()[4..], &site, &[("/b", "Other words"), ("/c", "[gone]")]);
}
