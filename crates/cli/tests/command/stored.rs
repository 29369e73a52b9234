//! What a release stored opens in every later one. The folders in `tests/stored/` are never changed: a new
//! format adds its own, with `just pin-formats NAME`.

use std::fs;
use std::path::{Path, PathBuf};

use frontier_testdb::Database;
use frontier_testweb::{Reply, Site};

use crate::support::{Workdir, wait_until};

/// It is reached through a proxy, so that the stored URLs depend on no address or port.
const HOME: &str = "http://pinned.test";
const MANIFEST: &str = "crawl/state/manifest.toml";
const TODAYS_FORMAT: &str = "format = 2";

fn proxy() -> Site {
    let proxy = Site::start();
    proxy.fallback(|hit| match hit.target.strip_prefix(HOME).unwrap() {
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /no\nCrawl-delay: 0.01\nSitemap: /map.txt"),
        "/map.txt" => Reply::text(format!("{HOME}/listed")),
        "/" if hit.header("if-none-match") == Some("\"1\"") => Reply::status(304),
        "/" => Reply::page(["/no", "/go", "/fails", "/a", "/b", "/excluded", "http://other.test/"])
            .header("ETag", "\"1\""),
        "/go" => Reply::redirect("/there"),
        "/fails" => Reply::redirect("ftp://pinned.test/"),
        "/b" => Reply::page(["/c", "/excluded/too", "/left-out"]),
        path => Reply::html(format!("<title>{path}</title>")),
    });
    proxy
}

fn pinned() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored")
}

fn releases() -> Vec<PathBuf> {
    let releases: Vec<_> = fs::read_dir(pinned()).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!releases.is_empty());
    releases
}

fn copy(from: &Path, to: &Path) {
    for (path, bytes) in Workdir::new().snapshot(from) {
        let target = to.join(path.strip_prefix(from).unwrap());
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::write(target, bytes).unwrap();
    }
}

#[test]
#[ignore = "writes into the project"]
fn pin_formats() {
    let folder = pinned().join(std::env::var("FRONTIER_PIN").unwrap());
    assert!(!folder.exists(), "what has been pinned stays as it is");
    let database = Database::start();
    let proxy = proxy();
    for (name, store) in [("sled", String::new()), ("postgres", format!("--store {}", database.url()))] {
        let workdir = Workdir::new();
        workdir.crawl(&format!(
            "{HOME}/ --proxy {} --max-pages 5 --exclude left-out --operator Pinned {store}",
            proxy.url("/")
        ));
        workdir.run(&format!("exclude /excluded {store}")).exits(0);
        workdir.run(&format!("host pinned.test --delay 20ms {store}")).exits(0);
        copy(&workdir.path("crawl"), &folder.join(name));
    }
    fs::write(folder.join("postgres.sql"), database.dump()).unwrap();
}

fn desk_with(folder: &Path) -> Workdir {
    let workdir = Workdir::new();
    copy(folder, &workdir.path("crawl"));
    workdir
}

fn manifest(workdir: &Workdir) -> String {
    fs::read_to_string(workdir.path(MANIFEST)).unwrap()
}

/// Puts a stored crawl in a state, given the flag that names its store.
type Preparation = fn(&Workdir, &str);

/// The crawl as it was released, and each state that a kill can leave its migration in.
const STAGES: [Preparation; 4] = [
    |_, _| {},
    |workdir, _| {
        workdir.write(&format!("{MANIFEST}.new"), "format = ");
    },
    // The directory is migrated, and the store is not.
    |workdir, _| {
        workdir.write(MANIFEST, manifest(workdir).replace("format = 1", TODAYS_FORMAT));
    },
    // The reverse, since an order writes to the store alone.
    |workdir, store| {
        workdir.run(&format!("host pinned.test --delay 20ms {store}")).exits(0);
    },
];

fn open_continue_and_verify(workdir: &Workdir, store: &str) {
    let proxy = proxy();
    let before = manifest(workdir);
    let run = |command: &str| workdir.run(&format!("{command} {store}")).exits(0);
    let pages = || {
        let hits = proxy.hits();
        let paths = hits.targets().into_iter().map(|target| target.replace(HOME, ""));
        paths.filter(|path| path != "/robots.txt").collect::<Vec<_>>().join(" ")
    };
    run("status").says("5 done, 3 queued, 1 forbidden, 1 failed").says("Excluded: /excluded");
    run(&format!("why {HOME}/there")).says("status 200").says(&format!("{HOME}/go"));
    run(&format!("why {HOME}/no")).says("Disallow: /no");
    run("verify").says("6 finished URLs");
    assert_eq!(manifest(workdir), before, "a question migrates nothing");

    run(&format!("crawl --max-pages none --proxy {}", proxy.url("/")));
    assert_eq!(pages(), "/a /b /c");
    assert!(manifest(workdir).contains(TODAYS_FORMAT));
    proxy.hits().assert_paced(std::time::Duration::from_millis(20));
    run("crawl --refresh").says("0 new, 0 changed, 6 unchanged, 0 gone");
    assert_eq!(proxy.hits().of(&format!("{HOME}/"))[0].status, Some(304));
    run("verify");
}

#[test]
fn each_released_crawl_directory_opens_continues_and_verifies() {
    for release in releases() {
        for prepare in STAGES {
            let workdir = desk_with(&release.join("sled"));
            prepare(&workdir, "");
            open_continue_and_verify(&workdir, "");
        }
    }
}

#[test]
fn a_kill_in_the_run_that_migrates_loses_nothing() {
    for release in releases() {
        let workdir = desk_with(&release.join("sled"));
        let proxy = proxy();
        let crawl = workdir.start(&format!("crawl --proxy {}", proxy.url("/")));
        wait_until("the directory is migrated", || manifest(&workdir).contains(TODAYS_FORMAT));
        crawl.kill();
        open_continue_and_verify(&workdir, "");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_each_released_shared_crawl_opens_continues_and_verifies() {
    for release in releases() {
        for prepare in STAGES {
            let database = Database::restore(&fs::read_to_string(release.join("postgres.sql")).unwrap());
            let workdir = desk_with(&release.join("postgres"));
            let store = format!("--store {}", database.url());
            prepare(&workdir, &store);
            open_continue_and_verify(&workdir, &store);
        }
    }
}
