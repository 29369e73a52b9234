//! Real schedulers on one store, judged by the log of a web that exists only as a closure.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use frontier_scheduler::{Ending, Failure, Request, Response, Scheduler};
use frontier_testdb::Database;
use http::{HeaderMap, StatusCode};

use super::{connect, eventually};

const HOSTS: usize = 24;
const DELAY: Duration = Duration::from_millis(150);

struct Visit {
    worker: usize,
    path: String,
    at: Instant,
}

#[derive(Clone)]
struct Web {
    pages: usize,
    log: Arc<Mutex<BTreeMap<String, Vec<Visit>>>>,
}

impl Web {
    fn new(pages: usize) -> Self {
        Self { pages, log: Arc::default() }
    }

    async fn serve(&self, worker: usize, request: Request) -> Result<Response, Failure> {
        let (host, path) = (request.url.host_str().unwrap().to_owned(), request.url.path().to_owned());
        let body = format!("User-agent: *\nDisallow: /private\nCrawl-delay: {}\n", DELAY.as_secs_f64());
        let status = if path.contains("sitemap") { StatusCode::NOT_FOUND } else { StatusCode::OK };
        self.log.lock().unwrap().entry(host).or_default().push(Visit { worker, path, at: Instant::now() });
        Ok(Response::new(request.url, status, HeaderMap::new(), body))
    }

    /// Each page but the first is linked to only from the host before its own.
    fn links(&self, url: &str) -> Vec<String> {
        let (host, page) = url.strip_prefix("http://h").unwrap().split_once(".test/").unwrap();
        let (host, page): (usize, usize) = (host.parse().unwrap(), page.parse().unwrap());
        let later = (page * 3 + 1..page * 3 + 4).filter(|page| *page < self.pages);
        let later = later.map(|page| format!("http://h{}.test/{page}", (host + 1) % HOSTS));
        later.chain([format!("/private/{page}"), "/0".into()]).collect()
    }

    /// A worker that ends by itself, or else after `permits` requests.
    fn worker(&self, url: &str, worker: usize, permits: usize) -> JoinHandle<Option<Ending>> {
        let (web, store) = (self.clone(), connect(url, &format!("lease=2s&worker={worker}")));
        let work = async move {
            let scheduler = Scheduler::builder("testbot").delay(Duration::ZERO).store(store).build().unwrap();
            scheduler.add((0..HOSTS).map(|host| format!("http://h{host}.test/0"))).await.unwrap();
            for _ in 0..permits {
                let Some(permit) = scheduler.next().await.unwrap() else { break };
                let url = permit.url().to_string();
                if let Some(page) = permit.fetch(|request| web.serve(worker, request)).await.unwrap() {
                    page.finish(web.links(&url)).await.unwrap();
                }
            }
            let ending = scheduler.ending();
            if ending.is_some() {
                assert_eq!(web.distinct_pages(), HOSTS * web.pages, "worker {worker} ended early");
            }
            scheduler.close().await.unwrap();
            ending
        };
        thread::spawn(|| {
            tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(work)
        })
    }

    fn pages(&self, by: impl Fn(usize) -> bool) -> Vec<String> {
        let log = self.log.lock().unwrap();
        let visits = log.iter().flat_map(|(host, visits)| visits.iter().map(move |visit| (host, visit)));
        let pages = visits.filter(|(_, visit)| by(visit.worker) && !visit.path.contains('.'));
        pages.map(|(host, visit)| format!("{host}{}", visit.path)).collect()
    }

    fn distinct_pages(&self) -> usize {
        BTreeSet::from_iter(self.pages(|_| true)).len()
    }

    fn await_pages(&self, worker: usize, more: usize) {
        let count = || self.pages(|by| by == worker).len();
        let enough = count() + more;
        eventually(|| (count() >= enough).then_some(()));
    }

    fn assert_polite(&self) {
        for (host, visits) in &*self.log.lock().unwrap() {
            assert_eq!(visits[0].path, "/robots.txt");
            for [before, visit] in visits.array_windows() {
                assert!(!visit.path.starts_with("/private"), "{host}{} is forbidden", visit.path);
                let (gap, workers) = (visit.at - before.at, (before.worker, visit.worker));
                assert!(gap >= DELAY, "{host}{} came after {gap:?}, by workers {workers:?}", visit.path);
            }
        }
    }
}

fn ending(worker: JoinHandle<Option<Ending>>) -> Option<Ending> {
    eventually(|| worker.is_finished().then_some(()));
    worker.join().unwrap()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_workers_join_and_leave_and_fetch_each_page_once() {
    let (database, web) = (Database::start(), Web::new(30));
    let first = web.worker(&database.url(), 0, usize::MAX);
    web.await_pages(0, 10);
    let leaver = web.worker(&database.url(), 1, 40);
    let last = web.worker(&database.url(), 2, usize::MAX);
    assert_eq!([first, leaver, last].map(ending), [Some(Ending::Finished), None, Some(Ending::Finished)]);

    web.assert_polite();
    assert_eq!(web.pages(|_| true).len(), HOSTS * 30);
    assert!(!web.pages(|worker| worker == 2).is_empty());
    assert_eq!(connect(&database.url(), "").workers().unwrap(), []);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_a_cut_and_a_restart_break_no_promise() {
    let (database, web) = (Database::start(), Web::new(80));
    let relay = database.relay();
    let workers = [(0, relay.url()), (1, database.url()), (2, database.url())];
    let workers = workers.map(|(worker, url)| web.worker(&url, worker, usize::MAX));
    let mut watcher = connect(&database.url(), "");

    web.await_pages(0, 30);
    relay.cut();
    eventually(|| watcher.workers().unwrap().iter().all(|worker| worker.name != "0").then_some(()));
    web.await_pages(1, 30);
    relay.heal();
    web.await_pages(0, 10);
    database.restart();
    assert_eq!(workers.map(ending), [Some(Ending::Finished); 3]);

    web.assert_polite();
    // Only what was not committed is fetched again: at most one lease's worth from each host.
    let repeats = web.pages(|_| true).len() - HOSTS * 80;
    assert!(repeats <= HOSTS * 14, "{repeats} pages were fetched again");
}
