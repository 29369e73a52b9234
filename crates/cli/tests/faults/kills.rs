//! SIGKILL at seeded moments.
//!
//! `FRONTIER_KILLS` is the least number of kills. `FRONTIER_SEED` is the first crawl's seed, which fixes the
//! moments that are aimed at, though not the threads' timing.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use fastrand::Rng;

use crate::scene::{CRAWL, Scene};
use crate::{each, run, start};

/// Longer than a restart takes, so that a forgotten pause shows.
const PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Moment {
    FirstOpen,
    StoreOpen,
    Recovery,
    Commit,
    RollOver,
    Request,
    Mirror,
}

impl Moment {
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

    fn look(self, scene: &Scene) -> impl PartialEq + use<> {
        let file = scene.desk.path(self.sign().0).metadata().ok();
        let requests = (self == Self::Request).then(|| scene.paced.hits().len());
        (file.map(|file| (file.len(), file.modified().unwrap())), requests)
    }
}

/// Whether the kill came before the run's own end.
fn kill_at(moment: Moment, scene: &Scene, arguments: &str, random: &mut Rng) -> bool {
    let (before, lateness) = (moment.look(scene), random.u64(..moment.sign().1) >> random.u8(..3));
    let mut running = start(&scene.desk, arguments);
    while moment.look(scene) == before && !running.has_ended() {
        std::thread::sleep(Duration::from_micros(300));
    }
    std::thread::sleep(Duration::from_micros(lateness));
    let ran = running.kill();
    ran.code.is_none() || ran.exits(0).code.is_none()
}

/// One crawl and its refresh. It returns the kills that struck, each with whether it was in the refresh.
fn crawl_under_fire(seed: u64) -> Vec<(bool, Moment)> {
    use Moment::*;
    let (scene, mut random, mut struck) = (Scene::new(PAUSE), Rng::with_seed(seed), Vec::new());
    for refreshing in [false, true] {
        let mut moments = vec![StoreOpen, Recovery, Recovery, Commit, Commit, RollOver, Request, Request];
        random.shuffle(&mut moments);
        moments.truncate(5);
        let first = if refreshing { Recovery } else { FirstOpen };
        for moment in [first].into_iter().chain(moments).chain([Mirror]) {
            // Once a refresh may be over, the flag would ask for another.
            let asks = refreshing
                && !scene.paced.hits().of("/3").iter().any(|hit| hit.header("if-none-match").is_some());
            let arguments = format!("{CRAWL} {}", if asks { "--refresh" } else { "" });
            struck.extend(kill_at(moment, &scene, &arguments, &mut random).then_some((refreshing, moment)));
        }
        run(&scene.desk, CRAWL).exits(0);
        scene.judge();
        scene.publish();
    }
    struck
}

fn variable(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a number"))
}

#[test]
fn killed_crawls_keep_all_three_promises() {
    let (wanted, mut seed) = (variable("FRONTIER_KILLS", 20), variable("FRONTIER_SEED", 1));
    let tally = Mutex::new(BTreeMap::<_, u64>::new());
    let total = || tally.lock().unwrap().values().sum::<u64>();
    while total() < wanted {
        let crawls = (wanted - total()).div_ceil(14);
        each(seed..seed + crawls, |seed| {
            let struck = crawl_under_fire(seed);
            assert!(!struck.is_empty());
            struck.into_iter().for_each(|kill| *tally.lock().unwrap().entry(kill).or_default() += 1);
        });
        seed += crawls;
    }
    let total = total();
    println!("{total} kills, by (in a refresh, moment): {:?}", tally.lock().unwrap());
}
