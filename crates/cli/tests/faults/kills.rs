//! SIGKILL at seeded moments.
//!
//! `FRONTIER_KILLS` is the least number of kills. `FRONTIER_SEED` is the first crawl's seed, which fixes the
//! moments that are aimed at, though not the threads' timing.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use fastrand::Rng;

use crate::fixture::{CRAWL, Fixture, Transport};
use crate::{each, run, start};

/// Longer than a restart takes, so that a forgotten pause shows.
pub(crate) const PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum KillPoint {
    FirstOpen,
    StoreOpen,
    Recovery,
    Commit,
    RollOver,
    Request,
    Mirror,
}

impl KillPoint {
    /// What changes when the moment has come, and for how many microseconds it goes on.
    fn sign(self) -> (&'static str, u64) {
        match self {
            Self::FirstOpen => ("crawl/state", 40_000),
            Self::StoreOpen => ("crawl/state/frontier/sled", 5_000),
            Self::Recovery => ("crawl/state/archive-end", 30_000),
            Self::Commit => ("crawl/crawl.jsonl", 5_000),
            Self::RollOver => ("crawl/warc", 2_000),
            Self::Request => ("", 3_000),
            Self::Mirror => ("crawl/mirror/.frontier", 3_000),
        }
    }

    fn look(self, fixture: &Fixture) -> impl PartialEq + use<> {
        let file = fixture.workdir.path(self.sign().0).metadata().ok();
        let requests = (self == Self::Request).then(|| fixture.paced.hits().len());
        (file.map(|file| (file.len(), file.modified().unwrap())), requests)
    }
}

/// Whether the kill came before the run's own end.
fn kill_at(moment: KillPoint, fixture: &Fixture, arguments: &str, random: &mut Rng) -> bool {
    let before = moment.look(fixture);
    let lateness = random.u64(..moment.sign().1) >> random.u8(..3);
    let mut running = start(&fixture.workdir, arguments);
    while moment.look(fixture) == before && !running.has_ended() {
        std::thread::sleep(Duration::from_micros(300));
    }
    std::thread::sleep(Duration::from_micros(lateness));
    let finished = running.kill();
    finished.code.is_none() || finished.exits(0).code.is_none()
}

/// One crawl and its refresh. It returns the kills that struck, each with whether it was in the refresh.
fn crawl_under_fire(transport: Transport, seed: u64) -> Vec<(bool, KillPoint)> {
    use KillPoint::*;
    let fixture = Fixture::over(transport, PAUSE);
    let mut random = Rng::with_seed(seed);
    let mut struck = Vec::new();
    for refreshing in [false, true] {
        let mut moments = vec![StoreOpen, Recovery, Recovery, Commit, Commit, RollOver, Request, Request];
        random.shuffle(&mut moments);
        moments.truncate(5);
        let first = if refreshing { Recovery } else { FirstOpen };
        for moment in [first].into_iter().chain(moments).chain([Mirror]) {
            // Once a refresh may be over, the flag would ask for another.
            let asks = refreshing
                && !fixture.paced.hits().of("/3").iter().any(|hit| hit.header("if-none-match").is_some());
            let arguments = format!("{CRAWL} {}", if asks { "--refresh" } else { "" });
            struck.extend(kill_at(moment, &fixture, &arguments, &mut random).then_some((refreshing, moment)));
        }
        run(&fixture.workdir, CRAWL).exits(0);
        fixture.judge();
        fixture.publish();
    }
    struck
}

pub(crate) fn variable(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a number"))
}

#[test]
fn killed_crawls_keep_all_three_promises() {
    kill_crawls(Transport::Http1, variable("FRONTIER_KILLS", 20));
}

#[test]
fn killed_crawls_keep_them_over_http2() {
    kill_crawls(Transport::Http2, variable("FRONTIER_KILLS", 10));
}

#[test]
#[ignore = "needs nginx"]
fn outside_killed_crawls_keep_them_over_the_http2_of_nginx() {
    kill_crawls(Transport::Http2ByNginx, variable("FRONTIER_KILLS", 10));
}

fn kill_crawls(transport: Transport, wanted: u64) {
    let mut seed = variable("FRONTIER_SEED", 1);
    let tally = Mutex::new(BTreeMap::<_, u64>::new());
    let total = || tally.lock().unwrap().values().sum::<u64>();
    while total() < wanted {
        let crawls = (wanted - total()).div_ceil(14);
        each(seed..seed + crawls, |seed| {
            let struck = crawl_under_fire(transport, seed);
            assert!(!struck.is_empty());
            struck.into_iter().for_each(|kill| *tally.lock().unwrap().entry(kill).or_default() += 1);
        });
        seed += crawls;
    }
    let total = total();
    println!("{total} kills, by (in a refresh, moment): {:?}", tally.lock().unwrap());
}
