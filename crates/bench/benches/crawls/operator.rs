//! The operator's questions.

use std::time::{Duration, Instant};

use frontier_testweb::{Farm, Reply};
use serde_json::Value;

use crate::paced::small_sites;
use crate::process::{Job, median};

fn status(job: &Job) -> Value {
    serde_json::from_slice(&job.command("frontier status --json").output().unwrap().stdout)
        .unwrap_or_default()
}

/// The time to finish that `status` gives, beside the truth, when every URL is known.
pub(crate) fn forecast() {
    for (hosts, count, delay, concurrency) in [(5, 60, "0.3", 256), (1, 200, "0", 256), (100, 20, "0", 8)] {
        let rules = Reply::text(format!("User-agent: *\nCrawl-delay: {delay}"));
        let farm = Farm::builder(hosts).latency(Duration::from_millis(80)).start(move |_, _| rules.clone());
        let job = Job::new((0..count).flat_map(|page| farm.urls(&format!("/{page}")).collect::<Vec<_>>()));
        let crawl =
            job.start(&format!("frontier crawl seeds.txt --quiet --delay 0 --concurrency {concurrency}"));
        std::thread::sleep(Duration::from_secs(3));
        let (said, asked) = (status(&job)["remaining_seconds"].as_f64().unwrap(), Instant::now());
        crawl.wait();
        let truth = asked.elapsed().as_secs_f64();
        println!(
            "  {hosts} hosts, Crawl-delay {delay}, concurrency {concurrency}: said {said:.1} s, took {truth:.1} s, {:.3}",
            said / truth
        );
    }
}

/// `status`, `why` and `export` on a crawl of a million URLs.
pub(crate) fn questions() {
    let farm = small_sites(Farm::builder(1000), 1, "User-agent: *\nCrawl-delay: 1".into());
    let job = Job::new((0..1000).flat_map(|page| farm.urls(&format!("/{page}.html")).collect::<Vec<_>>()));
    let why = format!("frontier why {}", farm.url(500, "/999.html"));
    let ask = |state: &str| {
        for line in ["frontier status", &why] {
            let wall = median((0..5).map(|_| job.run(line).wall));
            println!("  {state}: {} takes {wall:.3} s", &line[..line.find(" http").unwrap_or(line.len())]);
        }
        let export = job.run("frontier export");
        println!("  {state}: frontier export takes {:.1} s and {:.0} MB", export.wall, export.peak_mb);
    };
    let rate = |meanwhile: &dyn Fn()| {
        let (began, before) = (Instant::now(), farm.hit_count());
        while began.elapsed() < Duration::from_secs(10) {
            meanwhile();
            std::thread::sleep(Duration::from_millis(100));
        }
        (farm.hit_count() - before) as f64 / began.elapsed().as_secs_f64()
    };

    let crawl = job.start("frontier crawl seeds.txt --quiet --max-time 5m");
    assert!((0..60).any(|_| rate(&|| ()) > 0.0), "the crawl did not start");
    let (undisturbed, questioned) = (rate(&|| ()), rate(&|| _ = (job.run("frontier status"), job.run(&why))));
    println!("  {undisturbed:.0} URLs a second, and {questioned:.0} while both are asked without end");
    ask("running");
    crawl.kill();
    ask("killed");
}
