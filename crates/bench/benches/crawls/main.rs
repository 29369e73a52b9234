//! Whole crawls on loopback. Run it with `just bench`, which builds the binary and names it in `FRONTIER`.
#![allow(clippy::unwrap_used, reason = "a benchmark that cannot be set up should stop")]

mod content;
mod nginx;
mod operator;
mod paced;
mod pages;
mod plot;
mod process;
mod races;
mod render;

const WORKLOADS: [(&str, fn()); 20] = [
    ("site", races::site),
    ("gzip", races::gzip),
    ("mirror", races::mirror),
    ("flat", races::flat),
    ("latency", races::latency),
    ("tls", races::tls),
    ("http2", races::http2),
    ("http2-hosts", paced::http2_hosts),
    ("content", content::markdown),
    ("render", render::render),
    ("broad", paced::broad),
    ("broad-10000", paced::broad_10000),
    ("seeds", paced::seeds),
    ("hosts", paced::hosts),
    ("growth", paced::growth),
    ("neighbours", paced::neighbours),
    ("workers", paced::workers),
    ("forecast", operator::forecast),
    ("questions", operator::questions),
    ("long", paced::long),
];

fn main() {
    let asked: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let names = WORKLOADS.map(|(name, _)| name);
    assert!(asked.iter().all(|word| names.contains(&word.as_str())), "the workloads are {names:?}");
    // The servers hold a socket for each host.
    rlimit::increase_nofile_limit(1 << 16).unwrap();
    for (name, run) in WORKLOADS {
        if asked.iter().any(|word| word == name) || (asked.is_empty() && name != "long") {
            println!("\n{name}");
            run();
        }
    }
}
