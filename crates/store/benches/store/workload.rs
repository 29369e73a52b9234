//! A broad crawl, as a store sees it: every page is loaded, recorded and removed, and its links sifted and queued.

use std::collections::VecDeque;
use std::io::Write;
use std::time::{Duration, Instant};

use fastrand::Rng;
use frontier_scheduler::store::{Batch, Load, Loaded, Record, Row, Slot, State, Store};
use frontier_scheduler::{Fingerprint, Host};
use rustix::time::{ClockId, clock_gettime};

const PAGES_A_COMMIT: usize = 200;
/// Each page has five times as many links as this. One new link is on another host, and two are assets.
const NEW_LINKS: usize = 20;
/// What the scheduler loads of a host with a pause of one second.
const WINDOW: usize = 8;
const PAGE_RANK: u32 = 1 << 30;

/// The calls that a crawl makes all the time.
pub(crate) trait Frontier {
    fn load(&mut self, loads: &[Load]) -> Vec<Loaded>;
    fn sift(&mut self, fingerprints: &[Fingerprint]) -> Vec<Option<State>>;
    fn commit(&mut self, batch: Batch);
}

impl<S: Store> Frontier for S {
    fn load(&mut self, loads: &[Load]) -> Vec<Loaded> {
        Store::load(self, loads).unwrap()
    }

    fn sift(&mut self, fingerprints: &[Fingerprint]) -> Vec<Option<State>> {
        Store::sift(self, fingerprints).unwrap()
    }

    fn commit(&mut self, batch: Batch) {
        assert!(!Store::commit(self, batch).unwrap().fenced);
    }
}

/// Time spent in calls, without that of making up the web.
#[derive(Default)]
pub(crate) struct Cost {
    /// Of all of this process's threads.
    pub(crate) cpu: Duration,
    pub(crate) wall: Duration,
}

impl Cost {
    pub(crate) fn of<T>(&mut self, call: impl FnOnce() -> T) -> T {
        let cpu = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap();
        let began = (cpu(), Instant::now());
        let result = call();
        self.cpu += cpu() - began.0;
        self.wall += began.1.elapsed();
        result
    }
}

struct Site {
    host: Host,
    urls: u64,
    /// Slots and numbers. Like the scheduler's, it holds only a few.
    window: VecDeque<(Slot, u64)>,
}

struct Web {
    sites: Vec<Site>,
    words: Vec<String>,
    rng: Rng,
}

impl Web {
    fn fingerprint(site: usize, number: u64) -> Fingerprint {
        Fingerprint(xxhash_rust::xxh3::xxh3_64(&(number << 32 | site as u64).to_le_bytes()))
    }

    /// About 80 bytes, of which the second half seldom repeats.
    fn write_url(&self, job: &mut Vec<u8>, site: usize, number: u64) {
        let mut rng = Rng::with_seed(Self::fingerprint(site, number).0);
        let section = &self.words[(site + rng.usize(..8)) % self.words.len()];
        let [a, b, c, d] = [(); 4].map(|()| &self.words[rng.usize(..self.words.len())]);
        let (host, id) = (&self.sites[site].host, rng.u32(..1_000_000));
        write!(job, "https://www.{host}/{section}/{id}/{a}-{b}-{c}-{d}.html").unwrap();
    }

    /// The size and shape of a scheduler's job: the URL, its fingerprint, its referrer and a few flags.
    fn job(&self, site: usize, number: u64, referrer: &[u8]) -> Vec<u8> {
        let mut job = Vec::with_capacity(256);
        job.extend((number as u32).to_le_bytes());
        self.write_url(&mut job, site, number);
        job.extend(
            [&Self::fingerprint(site, number).0.to_le_bytes(), referrer, &[0, 1, 3, 0, 0, 0, 0, 0]].concat(),
        );
        job
    }

    fn new_row(&mut self, site: usize, rank: u32, referrer: &[u8]) -> Row {
        let (host, number) = (self.sites[site].host.clone(), self.sites[site].urls);
        self.sites[site].urls += 1;
        let fingerprint = Some(Self::fingerprint(site, number));
        Row { host, fingerprint, replaces: None, depth: 0, rank, bytes: self.job(site, number, referrer) }
    }

    fn noise(&mut self, length: usize) -> Vec<u8> {
        std::iter::repeat_with(|| self.rng.u8(..)).take(length).collect()
    }

    fn fetch(&mut self, site: usize, batch: &mut Batch, links: &mut Vec<Fingerprint>) {
        let (slot, number) = self.sites[site].window.pop_front().unwrap();
        let (host, mut url) = (self.sites[site].host.clone(), Vec::new());
        self.write_url(&mut url, site, number);
        // The time, validators, digest and place in the archive.
        let bytes =
            [self.job(site, number, &url), b"text/html; charset=utf-8".into(), self.noise(64)].concat();
        let fingerprint = Self::fingerprint(site, number);
        batch.records.push(Record {
            depth: 0,
            fingerprint,
            replaces: Some(State::Queued),
            state: State::Fetched,
            bytes,
        });
        batch.removed.push((host.clone(), slot));
        batch.hosts.push((host, self.noise(60)));
        let known = self.sites[site].urls.min(number + 1);
        for link in 0..NEW_LINKS {
            let target = if link == 0 { self.rng.usize(..self.sites.len()) } else { site };
            let row = self.new_row(target, if link < NEW_LINKS - 2 { PAGE_RANK } else { 2 }, &url);
            links.extend(row.fingerprint);
            links.extend([(); 4].map(|()| Self::fingerprint(site, self.rng.u64(..known))));
            batch.offers.push(row);
        }
    }
}

/// Crawls until at least `urls` URLs are known, and says how many are.
pub(crate) fn crawl(frontier: &mut impl Frontier, urls: usize, hosts: usize, cost: &mut Cost) -> usize {
    let mut rng = Rng::with_seed(1);
    let words: Vec<String> =
        (0..5000).map(|_| (0..rng.usize(3..10)).map(|_| rng.lowercase()).collect()).collect();
    let host = |site: usize| Host::stored(&format!("{}-{site}.example", words[site % words.len()]));
    let sites = (0..hosts).map(|site| Site { host: host(site), urls: 0, window: VecDeque::new() }).collect();
    let mut order: Vec<usize> = (0..hosts).collect();
    rng.shuffle(&mut order);
    let mut web = Web { sites, words, rng };

    for sites in order.chunks(10_000) {
        let offers = sites.iter().map(|site| web.new_row(*site, PAGE_RANK, &[])).collect();
        cost.of(|| frontier.commit(Batch { offers, ..Batch::default() }));
    }
    let mut known = hosts;
    for sites in order.chunks(PAGES_A_COMMIT).cycle() {
        if known >= urls {
            break;
        }
        let empty: Vec<usize> =
            sites.iter().copied().filter(|site| web.sites[*site].window.is_empty()).collect();
        let load = |site: &usize| Load {
            host: web.sites[*site].host.clone(),
            after: Slot::default(),
            limit: WINDOW,
            with_host: false,
        };
        let loads: Vec<Load> = empty.iter().map(load).collect();
        for (site, loaded) in empty.into_iter().zip(cost.of(|| frontier.load(&loads))) {
            let number = |job: &[u8]| u32::from_le_bytes(*job.first_chunk().unwrap()).into();
            web.sites[site].window.extend(loaded.rows.iter().map(|(slot, job)| (*slot, number(job))));
        }

        let (mut batch, mut links) = (Batch::default(), Vec::new());
        sites.iter().for_each(|site| web.fetch(*site, &mut batch, &mut links));
        let new = cost.of(|| frontier.sift(&links)).iter().filter(|state| state.is_none()).count();
        assert_eq!(new, batch.offers.len());
        known += new;
        cost.of(|| frontier.commit(batch));
    }
    known
}
