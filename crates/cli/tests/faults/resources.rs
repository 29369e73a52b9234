//! Bounds on open files and memory. The heavy tests print their figures, and are meant for a release build.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::time::{Duration, Instant};

use frontier_testweb::{Farm, Reply, Site};

use crate::support::{Finished, Workdir};
use crate::{hostile, run, run_limited, start};

fn crawl_with_256_files(hosts: usize, reply: Reply) {
    let farm =
        Farm::builder(hosts).latency(Duration::from_millis(50)).start(move |_, hit| match hit.path() {
            "/" => reply.clone(),
            _ => Reply::status(404),
        });
    let workdir = Workdir::new();
    workdir.write("seeds.txt", Vec::from_iter(farm.urls("/")).join("\n"));
    let finished =
        run_limited(&workdir, "-n 256", "crawl seeds.txt --delay 0 --retries 0 --mirror --warc-size 10KB");
    assert!(!finished.exits(0).err.contains("open files"));
    assert!((0..hosts).all(|host| farm.hits(host).targets() == ["/robots.txt", "/"]));
    assert_eq!(workdir.log().iter().filter(|line| line["status"] == 200).count(), hosts);
    run_limited(&workdir, "-n 256", "verify").exits(0);
    run_limited(&workdir, "-n 256", "pack -o all.wacz").exits(0);
}

#[test]
fn more_hosts_than_open_files_are_all_crawled() {
    crawl_with_256_files(400, Reply::html("<p>Hello"));
}

#[test]
#[ignore = "heavy"]
fn heavy_thousands_of_hosts_fit_in_256_files() {
    crawl_with_256_files(5000, Reply::html("<p>Hello"));
    crawl_with_256_files(300, Reply::bytes("video/mp4", vec![0; 1 << 20]).repeated(5));
}

/// Runs it, and fails as soon as its peak resident memory passes `cap` megabytes.
#[track_caller]
fn run_capped(what: &str, workdir: &Workdir, arguments: &str, cap: u64) -> Finished {
    let mut running = start(workdir, arguments);
    let began = Instant::now();
    let mut peak = 0;
    let mut ticks = 0;
    while !running.has_ended() {
        let read =
            |name: &str| fs::read_to_string(format!("/proc/{}/{name}", running.id())).unwrap_or_default();
        let kibibytes =
            read("status").split("VmHWM:").nth(1).and_then(|it| it.split_whitespace().next()?.parse().ok());
        peak = peak.max(kibibytes.unwrap_or(0_u64) * 1024 / 1_000_000);
        ticks = ticks.max(read("stat").split(' ').skip(13).take(2).flat_map(str::parse::<u64>).sum());
        assert!(peak < cap, "{what}: {peak} MB");
        assert!(began.elapsed() < Duration::from_secs(3600), "{what}: it does not end");
        std::thread::sleep(Duration::from_millis(10));
    }
    println!("{what}: peak {peak} MB, {:.1} s of CPU, {:.0?} in all", ticks as f64 / 100.0, began.elapsed());
    assert!(peak > 0, "the memory could not be read");
    running.wait()
}

#[test]
#[ignore = "heavy"]
fn heavy_a_2_gb_download_takes_under_100_mb() {
    let workdir = Workdir::new();
    let site = Site::start();
    let mut block = vec![0; 1_000_000];
    fastrand::Rng::with_seed(1).fill(&mut block);
    site.set("/film", Reply::bytes("video/mp4", block).repeated(2000));
    run_capped("2 GB", &workdir, &format!("mirror {} --delay 0", site.url("/film")), 100).exits(0);
    let copy = format!("crawl/mirror/{}/film.mp4", site.address()).replace(':', "+");
    assert_eq!(workdir.path(copy).metadata().unwrap().len(), 2_000_000_000);
    run_capped("verifying 2 GB", &workdir, "verify", 100).exits(0);
}

/// The bound that docs/guarantees.md states, in megabytes.
const HOSTILE_CAP: u64 = 1500;

/// 256 hosts at once, which take turns at `replies` for `path`.
fn crawl_256(what: &str, path: &'static str, replies: Vec<Reply>, flags: &str) -> Workdir {
    let farm = Farm::builder(256).start(move |host, hit| match hit.path() {
        // The wait lets every request arrive before any is answered.
        asked if asked == path => replies[host % replies.len()].clone().delay(Duration::from_secs(2)),
        "/robots.txt" => Reply::text("Sitemap: /map.xml").header("Connection", "close"),
        _ => Reply::status(404).header("Connection", "close"),
    });
    let workdir = Workdir::new();
    workdir.write("seeds.txt", Vec::from_iter(farm.urls("/")).join("\n"));
    let arguments = format!("crawl seeds.txt --delay 0 --retries 0 --timeout 1m {flags}");
    run_capped(what, &workdir, &arguments, HOSTILE_CAP).exits(0);
    assert!((0..256).all(|host| !farm.hits(host).of(path).is_empty()), "{what}");
    workdir
}

#[test]
#[ignore = "heavy"]
fn heavy_256_hosts_with_every_trick() {
    let cases = [hostile::slow(), hostile::broken(), hostile::large(64 << 20), hostile::odd()];
    crawl_256("every case", "/", cases.into_iter().flatten().map(|it| it.reply).collect(), "--max-body 40MB");
}

#[test]
#[ignore = "heavy"]
fn heavy_256_hosts_with_endless_bodies() {
    crawl_256("endless bodies", "/", vec![Reply::endless()], "--max-body 8MB");
}

#[test]
#[ignore = "heavy"]
fn heavy_256_hosts_with_bombs() {
    crawl_256("bombs", "/", vec![Reply::html(" ".repeat(64 << 20)).gzip()], "");
}

#[test]
#[ignore = "heavy"]
fn heavy_256_hosts_with_huge_heads() {
    let head = (0..1000)
        .fold(Reply::html("<p>"), |reply, name| reply.header("Set-Cookie", format!("{name}={:0230}", 0)));
    crawl_256("huge heads", "/", vec![head], "");
}

#[test]
#[ignore = "heavy"]
fn heavy_256_hosts_with_huge_robots_files() {
    let rules = String::from_iter((0..70_000).map(|number| format!("Disallow: /{number}*x\n")));
    crawl_256(
        "huge robots files",
        "/robots.txt",
        vec![Reply::text(format!("User-agent: *\n{rules}")).gzip()],
        "",
    );
}

#[test]
#[ignore = "heavy"]
fn heavy_256_hosts_with_sitemaps_that_expand() {
    let workdir = crawl_256("sitemaps that expand", "/map.xml", vec![hostile::sitemap_bomb(60 << 20)], "");
    assert_eq!(
        workdir.log().iter().filter(|line| line["url"].as_str().unwrap().ends_with("/listed")).count(),
        256
    );
}

#[test]
#[ignore = "heavy"]
fn heavy_256_hosts_with_a_million_links() {
    let workdir =
        crawl_256("a million links", "/", vec![hostile::links(1_000_000).gzip()], "--max-pages-per-host 1");
    assert_eq!(workdir.log().iter().filter(|line| line["flags"][0] == "read-in-part").count(), 256);
}

fn five_million_seeds(hosts: usize, cap: u64) {
    let workdir = Workdir::new();
    let farm = Farm::builder(hosts).start(|_, _| Reply::text(""));
    let mut file = BufWriter::new(File::create(workdir.path("seeds.txt")).unwrap());
    for line in 0..5_000_000 {
        writeln!(file, "{}", farm.url(line % hosts, &format!("/articles/{line}.html"))).unwrap();
    }
    drop(file);
    let what = format!("five million seeds on {hosts} hosts");
    run_capped(&what, &workdir, "crawl seeds.txt --delay 0 --max-pages 10", cap).exits(0);
    let status = run(&workdir, "status --json").exits(0).out;
    assert!(status.replace(' ', "").contains("\"queued\":4999990"), "{status:.1000}");
}

#[test]
#[ignore = "heavy"]
fn heavy_five_million_seeds_stream_in() {
    five_million_seeds(5000, 1000);
}

#[test]
#[ignore = "heavy"]
fn heavy_five_million_seeds_on_many_hosts_stream_in() {
    five_million_seeds(500_000, 2000);
}
