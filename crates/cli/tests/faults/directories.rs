//! Crawl directories that are damaged, foreign, busy, moved or copied.

use std::fs;
use std::path::PathBuf;

use frontier_testweb::{Reply, Site};
use rustix::process::Signal;

use crate::fixture::{CRAWL, Fixture};
use crate::support::{Workdir, wait_until};
use crate::{each, run, start};

fn copy(workdir: &Workdir, from: &str, to: &str) {
    assert!(workdir.program("cp").args(["-R", from, to]).status().unwrap().success());
}

#[track_caller]
fn assert_refused(workdir: &Workdir, dir: &str, cause: &str) {
    let before = workdir.snapshot(dir);
    run(workdir, &format!("{CRAWL} --max-pages 1000 --dir {dir}")).exits(1).says(dir).says(cause);
    let after = workdir.snapshot(dir);
    let changed = before.keys().chain(after.keys()).find(|path| before.get(*path) != after.get(*path));
    assert_eq!(changed, None);
}

#[test]
fn a_damaged_or_newer_directory_is_refused_by_name_and_left_untouched() {
    let fixture = Fixture::half_crawled();
    let workdir = &fixture.workdir;
    let requests = fixture.request_count();
    let damages = [
        ("newer", "sed -i 's/^format = .*/format = 999/' state/manifest.toml", "newer version"),
        ("newer-store", "echo frontier-store 999 > state/frontier/format", "newer version"),
        ("garbled-manifest", "echo '[' > state/manifest.toml", "manifest.toml"),
        ("no-manifest", "rm state/manifest.toml", "no crawl"),
        ("no-store", "rm -r state/frontier", "state/frontier"),
        ("empty-store", ": > state/frontier/sled/db", "sled/db"),
        ("no-archive", "rm -r warc", ".warc.gz"),
        ("missing-first", "rm warc/*-00000.warc.gz", "00000.warc.gz"),
        ("missing-last", "rm $(ls warc/* | tail -1)", ".warc.gz"),
        ("short-first", "truncate -s -1 warc/*-00000.warc.gz", "00000.warc.gz"),
        ("short-last", "truncate -s -1 $(ls warc/* | tail -1)", ".warc.gz"),
        ("swapped", "cp warc/*-00001.warc.gz warc/*-00000.warc.gz", "00000.warc.gz"),
    ];
    each(damages, |(dir, damage, cause)| {
        copy(workdir, "crawl", dir);
        assert!(
            workdir
                .program("sh")
                .args(["-c", damage])
                .current_dir(workdir.path(dir))
                .status()
                .unwrap()
                .success()
        );
        assert_refused(workdir, dir, cause);
    });
    assert_eq!(fixture.request_count(), requests);
}

#[test]
fn a_store_that_has_lost_its_end_does_not_disown_the_archive() {
    let fixture = Fixture::half_crawled();
    let store =
        fs::File::options().write(true).open(fixture.workdir.path("crawl/state/frontier/sled/db")).unwrap();
    store.set_len(store.metadata().unwrap().len() / 2).unwrap();
    let archive = fixture.workdir.snapshot("crawl/warc");
    run(&fixture.workdir, CRAWL).exits(1).says("crawl");
    assert!(fixture.workdir.snapshot("crawl/warc") == archive);
}

#[test]
fn a_folder_that_is_not_ours_is_refused_and_left_untouched() {
    let fixture = Fixture::brisk();
    for (dir, file) in
        [("letters", "letters/dear.txt"), ("app", "app/state/db"), ("old", "old/warc/a.warc.gz")]
    {
        fs::create_dir_all(fixture.workdir.path(file).parent().unwrap()).unwrap();
        fixture.workdir.write(file, "mine");
        assert_refused(&fixture.workdir, dir, "no crawl");
    }
    run(&fixture.workdir, &format!("{CRAWL} --dir seeds.txt")).exits(1).says("seeds.txt is a file");
    assert_eq!(fixture.request_count(), 0);
}

#[test]
fn a_directory_in_use_is_refused_and_left_untouched() {
    let workdir = Workdir::new();
    let site = Site::start();
    site.set("/", Reply::silent());
    workdir.write("seeds.txt", site.url("/")).write("settings.toml", "delay = 0");
    let first = start(&workdir, CRAWL);
    wait_until("the page is asked for", || site.hits().len() == 2);
    // So that any change is the second run's.
    first.signal(Signal::STOP);
    let threads = PathBuf::from(format!("/proc/{}/task", first.id()));
    let is_stopped =
        |thread: PathBuf| fs::read_to_string(thread.join("stat")).is_ok_and(|it| it.contains(") T "));
    wait_until("it stands still", || threads.read_dir().unwrap().all(|it| is_stopped(it.unwrap().path())));
    assert_refused(&workdir, "crawl", "in use");
    assert_eq!(site.hits().len(), 2);
}

#[test]
fn a_moved_directory_and_its_copy_both_go_on() {
    let fixture = Fixture::half_crawled();
    let workdir = &fixture.workdir;
    copy(workdir, "crawl", "copy");
    let moved = format!("elsewhere/{}/é", "deep".repeat(40));
    fs::create_dir_all(workdir.path(&moved).parent().unwrap()).unwrap();
    fs::rename(workdir.path("crawl"), workdir.path(&moved)).unwrap();
    for dir in [&moved, "copy"] {
        run(workdir, &format!("crawl --dir {dir} --max-pages 1000")).exits(0);
        assert!(!workdir.path("crawl").exists());
        fs::rename(workdir.path(dir), workdir.path("crawl")).unwrap();
        fixture.judge();
        fs::remove_dir_all(workdir.path("crawl")).unwrap();
    }
}
