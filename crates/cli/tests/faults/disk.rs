//! Full disks and write errors: a clear message, and a whole crawl once there is room.

use std::fs;

use frontier_testweb::{Reply, Site};

use crate::fixture::{CRAWL, Fixture};
use crate::support::{Finished, Running, Workdir};
use crate::{each, run, run_limited, under};

#[test]
fn a_write_error_in_the_manifest_the_store_or_the_archive_stops_the_crawl_until_there_is_room() {
    for (blocks, place) in [(0, "manifest.toml"), (1, "state/frontier"), (12, "crawl/"), (24, "crawl/")] {
        let fixture = Fixture::brisk();
        run_limited(&fixture.workdir, &format!("-f {blocks}"), CRAWL).exits(1).says(place).says("too large");
        fixture.finish();
    }
}

#[test]
fn a_write_error_in_a_large_body_or_in_the_mirror_costs_no_try() {
    let large = Reply::bytes("video/mp4", vec![7; 1 << 20]).repeated(5);
    let small_until_decoded = Reply::text("a".repeat(2 << 20)).gzip();
    for (reply, place) in [(large, "crawl/state"), (small_until_decoded, "crawl/mirror")] {
        let workdir = Workdir::new();
        let site = Site::start();
        site.set("/file", reply);
        let arguments = format!("mirror {} --delay 0 --retries 0", site.url("/file"));
        run_limited(&workdir, "-f 1000", &arguments).exits(1).says(place).says("too large");
        run(&workdir, &arguments).exits(0);

        let files = workdir.snapshot(format!("crawl/mirror/{}", site.address()).replace(':', "+"));
        assert!(matches!(Vec::from_iter(files.values().map(|file| file.len() >> 20))[..], [2 | 5]));
        assert_eq!(workdir.captures("crawl").iter().filter(|it| it.url.ends_with("/file")).count(), 1);
    }
}

#[test]
fn a_refresh_that_stopped_in_the_mirror_is_not_begun_again() {
    let workdir = Workdir::new();
    let site = Site::start();
    site.set_each("/file", [Reply::text("a"), Reply::text("b".repeat(16 << 20)).gzip()]);
    let arguments = format!("mirror {} --delay 0 --refresh", site.url("/file"));
    run(&workdir, &arguments).exits(0);
    run_limited(&workdir, "-f 12000", &arguments).exits(1).says("crawl/mirror");
    run(&workdir, &arguments).exits(0);
    assert_eq!(site.hits().of("/file").len(), 2);
}

#[test]
fn a_write_error_leaves_no_half_package() {
    let fixture = Fixture::half_crawled();
    fs::create_dir(fixture.workdir.path("out")).unwrap();
    run_limited(&fixture.workdir, "-f 8", "pack -o out/site.wacz").exits(1).says("too large");
    assert!(fixture.workdir.snapshot("out").is_empty());
    run(&fixture.workdir, "pack -o out/site.wacz").exits(0);
}

/// Runs the crawl while `calls` on one of its files fail, from the `count`th of a thread on.
fn run_failing(fixture: &Fixture, file: &str, calls: &str, count: u32) -> Finished {
    let dir = fixture.workdir.path("").canonicalize().unwrap().join("crawl");
    let path = format!("--trace-path={}", dir.join(file).display());
    let inject = format!("--inject={calls}:error=ENOSPC:when={count}+");
    let arguments = format!("{CRAWL} --max-pages 1000 --dir {}", dir.display());
    let finished =
        Running::of(&mut under(&fixture.workdir, &["strace", "-f", "-otrace", &path, &inject], &arguments))
            .wait();
    assert!(
        fs::read_to_string(fixture.workdir.path("trace")).unwrap().contains("INJECTED"),
        "nothing failed"
    );
    finished
}

#[test]
#[ignore = "needs strace"]
fn outside_each_file_of_a_new_crawl_may_fail() {
    let cases = [
        ("state/manifest.toml.new", "write", 1),
        ("state/manifest.toml.new", "fsync", 1),
        ("state/frontier/format.new", "write", 1),
        ("state/frontier/format.new", "/^rename", 1),
        ("state/frontier/sled/conf", "write", 1),
        ("state/frontier/sled/db", "pwrite64", 1),
        ("state/frontier/sled/db", "pwrite64", 4),
        ("state/frontier/sled/db", "fdatasync", 1),
        ("state/frontier/sled/db", "fdatasync", 9),
        ("state/archive-end.new", "write", 1),
        ("crawl.jsonl", "write", 3),
        ("crawl.jsonl", "fdatasync", 3),
        ("warc", "fsync", 1),
        ("warc", "fsync", 3),
        (".index.cdxj.partial", "write", 1),
        (".index.cdxj.partial", "fdatasync", 1),
        ("mirror/.frontier/0.partial", "write", 1),
        ("mirror/.frontier/0.partial", "/^rename", 1),
    ];
    each(cases, |(file, calls, count)| {
        let fixture = Fixture::brisk();
        run_failing(&fixture, file, calls, count).exits(1).says("/crawl").says("space");
        fixture.finish();
    });
}

#[test]
#[ignore = "needs strace"]
fn outside_each_step_of_a_warc_file_may_fail() {
    each(["openat", "write", "fdatasync", "/^rename"], |calls| {
        let fixture = Fixture::brisk();
        run(&fixture.workdir, &format!("{CRAWL} --max-pages 1")).exits(0);
        let files = frontier_archive::files(&fixture.workdir.path("crawl/warc")).unwrap();
        let (id, _) = files[0].file_name().unwrap().to_str().unwrap().rsplit_once('-').unwrap();
        let next = frontier_archive::file_name(id, files.len() as u32 + 1);
        run_failing(&fixture, &format!("warc/{next}.open"), calls, 1).exits(1).says(&next).says("space");
        fixture.finish();
    });
}

#[test]
#[ignore = "needs unshare, and the right to mount a tmpfs in a namespace"]
fn outside_a_crawl_goes_on_when_its_full_disk_has_grown() {
    let script = r#"mkdir disk && mount -t tmpfs -o size=$0k none disk || exit
        "$@"; echo "it ended with $?"
        mount -o remount,size=64m disk && "$@" && cp -a disk/crawl crawl"#;
    each([4, 8, 12, 16, 20, 24, 32, 48, 64, 96, 128, 192, 256], |kibibytes| {
        let fixture = Fixture::brisk();
        let wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, &kibibytes.to_string()];
        let finished =
            Running::of(&mut under(&fixture.workdir, &wrapper, &format!("{CRAWL} --dir disk/crawl"))).wait();
        finished.exits(0).says("it ended with 1\n").says("disk/crawl").says("space");
        fixture.judge();
    });
}
