//! What a new URL costs in each store. It needs Linux, and PostgreSQL's programs for `postgres`.
//!
//! `cargo bench -p frontier-store --all-features -- [sled|compare|postgres] [URLS] [HOSTS]`
#![allow(clippy::unwrap_used)]

mod plain;
mod workload;

use std::fs;
use std::path::Path;
use std::process::Command;

use frontier_scheduler::store::Store;
use frontier_store::{PostgresStore, SledStore};
use frontier_testdb::Database;

use crate::plain::Plain;
use crate::workload::{Cost, Frontier, crawl};

/// As in the `frontier` binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let size =
        |index: usize, default| arguments.get(index).map_or(default, |text| text.parse().expect("a number"));
    match arguments.first().map(String::as_str) {
        Some("sled") => sled(size(1, 10_000_000), size(2, 20_000)),
        Some("compare") => compare(size(1, 1_000_000), size(2, 20_000)),
        Some("postgres") => postgres(size(1, 1_000_000), size(2, 20_000)),
        Some(other) => panic!("{other} is not sled, compare or postgres"),
        // A process each, so that peak memory is its own.
        None => ["sled", "compare", "postgres"].into_iter().for_each(|part| {
            assert!(Command::new(std::env::current_exe().unwrap()).arg(part).status().unwrap().success());
        }),
    }
}

/// Says how many URLs it made known for each second of CPU time.
fn measure<F: Frontier>(name: &str, urls: usize, hosts: usize, dir: &Path, open: fn(&Path) -> F) -> f64 {
    let mut cost = Cost::default();
    let urls = crawl(&mut open(dir), urls, hosts, &mut cost) as f64;
    let (rate, disk) = (urls / cost.cpu.as_secs_f64(), disk_use(dir) as f64 / urls);
    println!(
        "{name}, {urls} URLs on {hosts} hosts: {rate:.0} new URLs a CPU second, {disk:.0} bytes a URL on disk"
    );
    rate
}

fn packed(dir: &Path) -> SledStore {
    SledStore::open(dir).unwrap()
}

fn sled(urls: usize, hosts: usize) {
    let dir = tempfile::tempdir().unwrap();
    measure("sled", urls, hosts, dir.path(), packed);
    println!("  peak memory {} MB", peak_memory() / 1_000_000);
    let mut cost = Cost::default();
    let claimed = cost.of(|| packed(dir.path()).claim(false).unwrap().gained.len());
    assert_eq!(claimed, hosts);
    println!("  reopened and claimed in {:.2?}, of which CPU {:.2?}", cost.wall, cost.cpu);
}

fn compare(urls: usize, hosts: usize) {
    let [ours, theirs] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let ours = measure("sled", urls, hosts, ours.path(), packed);
    let theirs = measure("a key for each URL", urls, hosts, theirs.path(), Plain::open);
    println!("  {:.1} times as fast", ours / theirs);
}

fn postgres(urls: usize, hosts: usize) {
    let database = Database::start();
    let (mut store, mut cost) = (PostgresStore::connect(&database.url()).unwrap(), Cost::default());
    let backend = database.sql("SELECT pid FROM pg_stat_activity WHERE application_name = 'frontier'");
    let urls = crawl(&mut store, urls, hosts, &mut cost) as f64;
    let schedule = fs::read_to_string(format!("/proc/{backend}/schedstat")).unwrap();
    let cpu = cost.cpu.as_secs_f64() + schedule.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e9;
    let bytes: f64 = database.sql("SELECT pg_database_size(current_database())").parse().unwrap();
    println!(
        "PostgreSQL {}, {urls} URLs on {hosts} hosts: {:.0} new URLs a second, {:.0} a CPU second of the client and \
         its backend, {:.0} bytes a URL on disk",
        database.sql("SHOW server_version"),
        urls / cost.wall.as_secs_f64(),
        urls / cpu,
        bytes / urls,
    );
}

fn disk_use(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| disk_use(&entry.unwrap().path())).sum(),
        Err(_) => path.metadata().unwrap().len(),
    }
}

fn peak_memory() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    kibibytes.unwrap().parse::<u64>().unwrap() * 1024
}
