//! Many hosts, beside the rate that they allow.

use std::ops::Range;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use frontier_testdb::Database;
use frontier_testweb::{Authority, Farm, FarmBuilder, Reply};

use crate::process::{Job, Measure};
use crate::{pages, plot};

const CRAWL: &str = "frontier crawl seeds.txt --quiet --delay 0";
const PAGES: usize = 20;

fn robots(delay: u64) -> String {
    format!("User-agent: *\nCrawl-delay: {delay}")
}

fn early(farm: &Farm, hosts: Range<usize>, delay: u64) -> usize {
    hosts
        .flat_map(|host| farm.hits(host).pauses())
        .filter(|pause| *pause < Duration::from_secs(delay))
        .count()
}

/// Crawls 20 pages of 20 KB on each host, at Crawl-delay 1. Returns the URLs a second.
fn sweep(label: &str, hosts: usize, shape: impl FnOnce(FarmBuilder) -> FarmBuilder, flags: &str) -> f64 {
    let server = pages::server(PAGES, &robots(1));
    let farm = shape(Farm::builder(hosts)).start(move |_, hit| server(&hit.target));
    let Measure { wall, cpu, peak_mb } = Job::new(farm.urls("/0.html")).run(&format!("{CRAWL} {flags}"));
    let (urls, early) = (farm.hit_count() - hosts, early(&farm, 0..hosts, 1));
    let (rate, cost) = (urls as f64 / wall, 1e3 * cpu / urls as f64);
    let used = rate / hosts as f64;
    println!(
        "  {hosts} hosts{label}: {urls} URLs  {wall:.1} s  use {used:.3}  {early} early  {cost:.3} CPU ms a URL  {peak_mb:.0} MB"
    );
    rate
}

pub(crate) fn broad() {
    let authority = Authority::new();
    sweep("", 2000, |farm| farm, "");
    sweep(", after 50 ms", 2000, |farm| farm.latency(Duration::from_millis(50)), "");
    sweep(
        ", over TLS",
        2000,
        |farm| farm.tls(&authority),
        &format!("--ca-file {}", authority.ca_file().display()),
    );
}

pub(crate) fn broad_10000() {
    sweep("", 2000, |farm| farm, "");
    sweep("", 10_000, |farm| farm, "");
}

/// A million seeds, each on a host of its own, until all are stored.
pub(crate) fn seeds() {
    static FIRST: OnceLock<Instant> = OnceLock::new();
    let farm = Farm::builder(1_000_000).start(|_, hit| {
        FIRST.get_or_init(|| hit.arrived);
        Reply::html("<p>Hello")
    });
    let job = Job::new(farm.urls("/"));
    let began = Instant::now();
    let Measure { wall, peak_mb, .. } = job.run("frontier crawl seeds.txt --quiet --max-pages 10000");
    let first = FIRST.get().unwrap().duration_since(began).as_secs_f64();
    println!("  the first request after {first:.1} s; all stored after {wall:.0} s  {peak_mb:.0} MB");
}

/// The memory for 2,000 hosts that offer HTTP/2, with and without it.
pub(crate) fn http2_hosts() {
    let authority = Authority::new().http2();
    for (label, flag) in [(", over HTTP/2", ""), (", over HTTP/1.1", "--no-http2")] {
        let flags = format!("--ca-file {} {flag}", authority.ca_file().display());
        sweep(label, 2000, |farm| farm.tls(&authority), &flags);
    }
}

/// The rate reached against the rate allowed. `FRONTIER_PLOT` names a file for the plot.
pub(crate) fn hosts() {
    let rates = [400, 1000, 2000, 3000, 4000, 6000, 8000]
        .map(|hosts| (hosts as f64, sweep("", hosts, |farm| farm, "")));
    if let Some(path) = std::env::var_os("FRONTIER_PLOT") {
        std::fs::write(path, plot::svg(&rates)).unwrap();
    }
}

pub(crate) fn small_sites(farm: FarmBuilder, count: usize, robots: String) -> Farm {
    farm.start(move |_, hit| {
        pages::number(&hit.target).map_or_else(|| Reply::text(&robots), |at| pages::small(at, count))
    })
}

/// The cost of a URL with ten times the URLs, and with ten times the hosts.
pub(crate) fn growth() {
    let mut first = None;
    for (hosts, count) in [(500, 100), (500, 1000), (5000, 10), (5000, 100)] {
        let farm = small_sites(Farm::builder(hosts), count, String::new());
        let measure = Job::new(farm.urls("/0.html")).run(CRAWL);
        let (urls, peak) = (farm.hit_count() - hosts, measure.peak_mb);
        let cost = 1e6 * measure.cpu / urls as f64;
        let ratio = cost / *first.get_or_insert(cost);
        println!(
            "  {hosts} hosts, {urls} URLs: {cost:.0} CPU µs a URL, {ratio:.2} of the first  {peak:.0} MB"
        );
    }
}

/// A thousand healthy hosts, alone and then beside a huge host, and slow, silent and dead ones.
pub(crate) fn neighbours() {
    const HEALTHY: usize = 1000;
    let pace = |troubled: usize, huge: usize| {
        let server = pages::server(PAGES, &robots(1));
        let farm =
            Farm::builder(HEALTHY + 1 + troubled).start(move |host, hit| match host.checked_sub(HEALTHY) {
                None => server(&hit.target),
                Some(0) => server(if hit.target == "/robots.txt" { "" } else { "/0.html" }),
                Some(other) => {
                    [server(&hit.target).delay(Duration::from_secs(10)), Reply::silent(), Reply::reset()]
                        [other % 3]
                        .clone()
                }
            });
        let queue = (0..huge).map(|number| farm.url(HEALTHY, &format!("/item/{number}")));
        let job = Job::new(farm.urls("/0.html").chain(queue));
        job.run(&format!("{CRAWL} --max-time 30s"));
        let hits: Vec<_> = (0..HEALTHY).map(|host| farm.hits(host)).collect();
        let arrivals = || hits.iter().flat_map(|hits| hits.iter().map(|hit| hit.arrived));
        (arrivals().count() - HEALTHY) as f64
            / (arrivals().max().unwrap() - arrivals().min().unwrap()).as_secs_f64()
    };
    let alone = pace(0, 0);
    println!("  alone: {alone:.0} URLs a second");
    for troubled in [150, 1500] {
        let beside = pace(troubled, 1_000_000);
        println!(
            "  beside a million queued URLs and {troubled} troubled hosts: {beside:.0}, or {:.3} of that",
            beside / alone
        );
    }
}

/// One worker and three on PostgreSQL, each held back by its own concurrency.
pub(crate) fn workers() {
    let database = Database::start();
    let time = |workers: usize| {
        let farm = small_sites(Farm::builder(240).latency(Duration::from_millis(100)), 30, String::new());
        let (job, began) = (Job::new(farm.urls("/0.html")), Instant::now());
        let store = format!("--store {}?crawl=by{workers}", database.url());
        let started: Vec<_> = (0..workers)
            .map(|it| job.start(&format!("{CRAWL} --concurrency 8 --dir w{it} {store}")))
            .collect();
        started.into_iter().for_each(|worker| _ = worker.wait());
        println!(
            "  {workers} workers: {} requests in {:.1} s",
            farm.hit_count(),
            began.elapsed().as_secs_f64()
        );
        began.elapsed().as_secs_f64()
    };
    let (one, three) = (time(1), time(3));
    println!("  three are {:.2} times as fast as one", one / three);
}

/// 10,000 hosts at Crawl-delay 10, for 20 minutes.
pub(crate) fn long() {
    const HOSTS: usize = 10_000;
    let farm = small_sites(Farm::builder(HOSTS), 120, robots(10));
    let job = Job::new(farm.urls("/0.html"));
    let (crawl, mut before) = (job.start(CRAWL), 0);
    for minute in 1..20 {
        std::thread::sleep(Duration::from_secs(60));
        let ((resident, sockets), requests) = (crawl.usage(), farm.hit_count());
        println!(
            "  minute {minute}: {} requests a second  {resident:.0} MB  {sockets} sockets",
            (requests - before) / 60
        );
        before = requests;
    }
    let Measure { wall, peak_mb, .. } = crawl.wait();
    let (urls, early) = (farm.hit_count() - HOSTS, early(&farm, 0..HOSTS, 10));
    println!(
        "  {urls} URLs  {wall:.0} s  use {:.3}  {early} early  {peak_mb:.0} MB at most",
        urls as f64 * 10.0 / HOSTS as f64 / wall
    );
}
