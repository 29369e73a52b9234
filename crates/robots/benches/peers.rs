//! Times and weighs this crate beside `texting_robots`, in one run.
//!
//! `cargo bench -p frontier-robots --bench peers [-- FOLDER]` reads every file in the folder as a robots.txt, and
//! makes its own files when given none. Give the folder as an absolute path: Cargo runs this in the crate's own.

use std::alloc::System;
use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use fastrand::Rng;
use frontier_robots::Robots;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use texting_robots::Robot;
use url::Url;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const AGENT: &str = "frontierbot";
const URLS_PER_FILE: usize = 32;
const ROUNDS: usize = 9;

fn main() -> Result<(), Box<dyn Error>> {
    let mut rng = Rng::with_seed(9309);
    let mut files = match std::env::args().skip(1).find(|arg| !arg.starts_with("--")) {
        Some(folder) => read_files(&folder).map_err(|error| format!("cannot read {folder}: {error}"))?,
        None => make_files(&mut rng),
    };
    let given = files.len();
    files.retain(|file| Robot::new(AGENT, file).is_ok());
    files.sort_by_key(Vec::len);
    if files.is_empty() {
        return Err("the folder has no robots.txt file".into());
    }
    let bytes: usize = files.iter().map(Vec::len).sum();
    println!("{} files, {bytes} bytes; texting_robots refused {} more\n", files.len(), given - files.len());
    println!("{:<36}{:>12}{:>16}{:>9}{:>8}", "", "frontier", "texting_robots", "ratio", "target");

    let ours = |file: &Vec<u8>| Robots::parse(file, &[AGENT]);
    let theirs = |file: &Vec<u8>| Robot::new(AGENT, file).ok();
    let [a, b] = fastest([&|| each(&files, ours), &|| each(&files, theirs)]);
    row("parse, ns a file", a / files.len() as f64, b / files.len() as f64, 3);
    row("memory kept, bytes a file", kept(&files, ours), kept(&files, theirs), 5);

    let checks: Vec<[f64; 3]> = files.iter().filter_map(|file| time_checks(file, &mut rng)).collect();
    let column = |at: usize| checks.iter().map(move |times| times[at]);
    let mean = |at| column(at).sum::<f64>() / checks.len() as f64;
    let median = |at| {
        let mut times: Vec<f64> = column(at).collect();
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    };
    let largest = checks[checks.len() - 1];
    row("check a Url, median file, ns", median(0), median(2), 3);
    row("check a Url, mean, ns", mean(0), mean(2), 3);
    row("check a string, median file, ns", median(1), median(2), 1);
    row("check a string, mean, ns", mean(1), mean(2), 1);
    row("check a Url, largest file, ns", largest[0], largest[2], 50);
    row("check a string, largest file, ns", largest[1], largest[2], 50);
    Ok(())
}

fn row(name: &str, ours: f64, theirs: f64, target: u32) {
    println!("{name:<36}{ours:>12.0}{theirs:>16.0}{:>8.1}x{target:>7}x", theirs / ours);
}

fn each<T, U>(items: &[T], work: impl Fn(&T) -> U) {
    items.iter().for_each(|item| drop(black_box(work(black_box(item)))));
}

/// The least nanoseconds that each job takes. They take turns, so that noise falls on all alike.
fn fastest<const N: usize>(jobs: [&dyn Fn(); N]) -> [f64; N] {
    let mut least = [f64::MAX; N];
    for _ in 0..ROUNDS {
        for (job, least) in jobs.iter().zip(&mut least) {
            // Once untimed, or it would pay for the caches that the job before it emptied.
            job();
            let start = Instant::now();
            job();
            *least = least.min(start.elapsed().as_nanos() as f64);
        }
    }
    least
}

/// Mean bytes held by a parsed file, the value itself included.
fn kept<T>(files: &[Vec<u8>], parse: impl Fn(&Vec<u8>) -> T) -> f64 {
    let region = Region::new(ALLOCATOR);
    let parsed: Vec<T> = files.iter().map(parse).collect();
    let change = region.change();
    (change.bytes_allocated - change.bytes_deallocated) as f64 / black_box(parsed).len() as f64
}

/// Nanoseconds a check: ours from a `Url`, ours from a string, and theirs, which takes only a string.
fn time_checks(file: &[u8], rng: &mut Rng) -> Option<[f64; 3]> {
    let (ours, theirs) = (Robots::parse(file, &[AGENT]), Robot::new(AGENT, file).ok()?);
    let urls = make_urls(file, rng);
    let times = fastest([
        &|| each(&urls, |url| ours.check(url).allowed()),
        &|| each(&urls, |url| ours.check_str(url.as_str()).allowed()),
        &|| each(&urls, |url| theirs.allowed(url.as_str())),
    ]);
    Some(times.map(|time| time / urls.len() as f64))
}

/// Half come from the file's own rules, and half are ordinary pages.
fn make_urls(file: &[u8], rng: &mut Rng) -> Vec<Url> {
    let text = String::from_utf8_lossy(file);
    let rules: Vec<&str> = text.lines().filter_map(|line| Some(line.split_once("llow:")?.1.trim())).collect();
    let make = |count: usize| {
        let path = match rng.choice(&rules).filter(|_| count.is_multiple_of(2)) {
            Some(rule) => rule.replace('*', "x").replace('$', ""),
            None => format!("{}.html", make_path(rng)),
        };
        Url::parse(&format!("https://example.org/{}", path.trim_start_matches('/'))).ok()
    };
    (0..URLS_PER_FILE).filter_map(make).collect()
}

fn read_files(folder: &str) -> std::io::Result<Vec<Vec<u8>>> {
    let mut paths =
        std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.sort();
    paths.iter().filter(|path| path.is_file()).map(std::fs::read).collect()
}

fn make_path(rng: &mut Rng) -> String {
    const WORDS: [&str; 10] =
        ["admin", "blog", "cart", "docs", "images", "news", "print", "search", "shop", "user"];
    (0..rng.usize(1..4)).map(|_| format!("/{}{}", WORDS[rng.usize(..WORDS.len())], rng.u8(..30))).collect()
}

/// Shaped like 2,970 real files: about 10 rules in the median file and 42 on average, one huge file, and wildcards
/// in half of the files and a sixth of the rules. One rule in fifty ends in `$`.
fn make_files(rng: &mut Rng) -> Vec<Vec<u8>> {
    let make = |count: usize| {
        let rules = if count == 0 { 10_000 } else { 1 << rng.u32(..8) };
        let mut file =
            String::from("# Made for the benchmark\nUser-agent: otherbot\nDisallow: /\n\nUser-agent: *\n");
        for _ in 0..rules {
            let path = make_path(rng);
            file += &match rng.u8(..20) {
                0..2 => format!("Allow: {path}\n"),
                2..5 if count % 6 == 1 => format!("Disallow: /*{path}.pdf$\n"),
                2..5 if count % 2 == 1 => format!("Disallow: /*?{}=\n", &path[1..]),
                5..10 if count % 2 == 1 => format!("Disallow: {path}/*/feed\n"),
                _ => format!("Disallow: {path}/\n"),
            };
        }
        (file + "\nSitemap: https://example.org/sitemap.xml\n").into_bytes()
    };
    (0..1000).map(make).collect()
}
