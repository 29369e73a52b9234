//! The gate alone: its CPU time for each hand-out, and its memory for each waiting host.
//!
//! `cargo bench -p frontier-scheduler --features benchmark --bench gate [-- HOSTS]`
//!
//! A hand-out is all that happens under the gate's lock for one URL: taking it in, checking it against the rules,
//! the permit, the end of the exchange, the outcome and the host's state for the commit. The work of the store's
//! thread, which includes encoding and parsing cached rules, is not counted.

use std::time::Duration;

use cap::Cap;
use frontier_scheduler::benchmark::Crawl;
use mimalloc::MiMalloc;
use rustix::time::{ClockId, clock_gettime};

#[global_allocator]
static ALLOCATOR: Cap<MiMalloc> = Cap::new(MiMalloc, usize::MAX);

const RULES: &str =
    "User-agent: *\nDisallow: /admin/\nDisallow: /cart\nDisallow: /*?sort=\nAllow: /admin/ajax\n";
const URLS_EACH: u64 = 12;

fn cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// Runs until this many permits have been handed out, and gives the gate's CPU time.
fn run(crawl: &mut Crawl, permits: u64) -> Duration {
    let (mut handed, mut spent) = (0, Duration::ZERO);
    while handed < permits {
        crawl.run_store();
        let start = cpu_time();
        handed += crawl.run_gate().expect("the gate ended early") as u64;
        spent += cpu_time() - start;
    }
    spent
}

fn nanoseconds_for_each(hosts: u64) -> f64 {
    let mut crawl = Crawl::new(hosts, URLS_EACH, &format!("{RULES}Crawl-delay: 1"));
    run(&mut crawl, hosts * URLS_EACH).as_nanos() as f64 / (hosts * URLS_EACH) as f64
}

/// What the gate holds, rules included, halfway through a crawl.
fn bytes_for_each(hosts: u64, crawl_delay: u32) -> usize {
    let mut crawl = Crawl::new(hosts, 100, &format!("{RULES}Crawl-delay: {crawl_delay}"));
    run(&mut crawl, hosts);
    let gate = crawl.into_gate();
    let before = ALLOCATOR.allocated();
    drop(gate);
    (before - ALLOCATOR.allocated()) / hosts as usize
}

fn main() {
    let hosts = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(1_000_000_u64).max(10);
    let [few, many] = [hosts / 10, hosts].map(|hosts| {
        let cost = nanoseconds_for_each(hosts);
        println!("{hosts:>9} hosts: {cost:.0} ns a hand-out, {:.2} million a CPU second", 1000.0 / cost);
        cost
    });
    println!("ten times the hosts: {:.2} times the cost for each URL", many / few);
    for crawl_delay in [1, 50] {
        println!("Crawl-delay {crawl_delay:>4}: {} bytes a waiting host", bytes_for_each(hosts, crawl_delay));
    }
}
