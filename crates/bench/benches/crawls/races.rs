//! One site that allows everything, beside wget2 and wget.

use std::cell::Cell;
use std::path::Path;
use std::time::Duration;

use frontier_testweb::{Authority, Farm, FarmBuilder};

use crate::nginx::Nginx;
use crate::pages;
use crate::process::{Job, Measure, median};

pub(crate) const MANUAL: &str = "/usr/share/doc/python3.11/html";
const FRONTIER: &str = "frontier crawl seeds.txt --quiet --delay 0 --per-host 8";
const WGET2: &str = "wget2 --no-config -q -r -l inf -p --max-threads=8 -i seeds.txt";
const WGET: &str = "wget --no-config -q -r -l inf -p --warc-file=crawl --delete-after -i seeds.txt";
const ROUNDS: usize = 5;

/// Runs each line in turn, round after round, and prints medians. `served` counts the URLs of the last run.
fn race(seed: &str, lines: &[&str], served: impl Fn() -> usize) {
    let run = |line: &&str| {
        let job = Job::new([seed.to_owned()]);
        (job.run(line), served(), job.warc_size())
    };
    let rounds: Vec<Vec<(Measure, usize, u64)>> =
        (0..ROUNDS).map(|_| lines.iter().map(run).collect()).collect();
    let of = |at: usize, figure: fn(&Measure) -> f64| median(rounds.iter().map(|round| figure(&round[at].0)));
    for (at, line) in lines.iter().enumerate() {
        let (name, (_, urls, warc)) = (line.split(' ').next().unwrap(), &rounds[0][at]);
        let (wall, cpu, peak) = (of(at, |it| it.wall), of(at, |it| it.cpu), of(at, |it| it.peak_mb));
        let (ratio, warc) = (of(0, |it| it.wall) / wall, *warc as f64 / 1e6);
        println!(
            "  {name:<9} {urls} URLs  {wall:.2} s  {cpu:.2} CPU s  {peak:.0} MB  WARC {warc:.1} MB  our time is {ratio:.2} of this"
        );
    }
}

fn race_on_manual(lines: &[&str]) {
    assert!(Path::new(MANUAL).is_dir(), "{MANUAL} is missing; install Debian's python3.11-doc");
    let nginx = Nginx::serve(Path::new(MANUAL));
    race(&nginx.url("/index.html"), lines, || nginx.take_served());
}

pub(crate) fn site() {
    race_on_manual(&[FRONTIER, WGET2, WGET]);
}

/// The manual as most servers send it. nginx takes each compressed file in place of the plain one.
pub(crate) fn gzip() {
    let job = Job::new([]);
    let gzip = "gzip -k {} +";
    for line in [
        format!("cp -rL {MANUAL} manual"),
        "find manual -name *.gz -delete".into(),
        format!("find manual ( -name *.html -o -name *.css -o -name *.js -o -name *.txt ) -exec {gzip}"),
    ] {
        assert!(job.command(&line).status().unwrap().success(), "{line}");
    }
    let nginx = Nginx::serve(&job.folder().join("manual"));
    race(&nginx.url("/index.html"), &[FRONTIER, WGET2], || nginx.take_served());
}

pub(crate) fn mirror() {
    race_on_manual(&[&format!("{FRONTIER} --mirror"), &format!("{WGET2} -k -E")]);
}

pub(crate) fn flat() {
    let root = tempfile::tempdir().unwrap();
    for (number, page) in pages::site(5000).into_iter().enumerate() {
        std::fs::write(root.path().join(format!("{number}.html")), page).unwrap();
    }
    let nginx = Nginx::serve(root.path());
    race(&nginx.url("/0.html"), &[FRONTIER, WGET2], || nginx.take_served());
}

fn race_on_farm(farm: FarmBuilder, count: usize, lines: &[&str]) {
    let (server, before) = (pages::server(count, ""), Cell::new(0));
    let farm = farm.start(move |_, hit| server(&hit.target));
    // One request is for robots.txt.
    race(&farm.url(0, "/0.html"), lines, || farm.hit_count() - before.replace(farm.hit_count()) - 1);
}

pub(crate) fn latency() {
    race_on_farm(Farm::builder(1).latency(Duration::from_millis(50)), 500, &[FRONTIER, WGET2]);
}

/// The work of `tls`, over HTTP/2 and then over HTTP/1.1, from one server that offers both.
pub(crate) fn http2() {
    let authority = Authority::new().http2();
    let line = format!("{FRONTIER} --ca-file {}", authority.ca_file().display());
    race_on_farm(Farm::builder(1).tls(&authority), 5000, &[&line, &format!("{line} --no-http2")]);
}

pub(crate) fn tls() {
    let authority = Authority::new();
    let file = authority.ca_file().display();
    let lines =
        [format!("{FRONTIER} --ca-file {file}"), format!("{WGET2} --no-ocsp --ca-certificate {file}")];
    race_on_farm(Farm::builder(1).tls(&authority), 5000, &[&lines[0], &lines[1]]);
}
