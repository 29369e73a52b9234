//! Made-up sites that log their requests, and a spider for them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use frontier_scheduler::store::{
    Batch, Census, Claims, Committed, Found, HostRow, Load, Loaded, MemoryStore, State, Store, StoreError,
};
use frontier_scheduler::{Builder, Failure, Fingerprint, Host, Page, Request, Response, Scheduler};
use tokio::time::Instant;

pub(crate) const SECOND: Duration = Duration::from_secs(1);

pub(crate) fn builder() -> Builder {
    Scheduler::builder("testbot/1.0 (+https://bot.test/)")
}

#[derive(Clone)]
struct Answer {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: String,
}

/// A URL gives its answers in turn, and then repeats the last. One that has none gives 404.
#[derive(Clone, Default)]
pub(crate) struct Web {
    answers: Arc<Mutex<HashMap<String, Vec<Answer>>>>,
    log: Arc<Mutex<Vec<(String, Instant)>>>,
}

impl Web {
    /// A page's body is its links, with blanks between them.
    pub(crate) fn page(self, url: &str, body: &str) -> Self {
        self.answer(url, 200, &[], body)
    }

    pub(crate) fn answer(self, url: &str, status: u16, headers: &[(&'static str, &str)], body: &str) -> Self {
        let headers = headers.iter().map(|(name, value)| (*name, (*value).to_owned())).collect();
        let answer = Answer { status, headers, body: body.into() };
        self.answers.lock().unwrap().entry(url.into()).or_default().push(answer);
        self
    }

    pub(crate) async fn get(&self, request: Request) -> Result<Response, Failure> {
        self.log.lock().unwrap().push((request.url.to_string(), Instant::now()));
        let Answer { status, headers, body } =
            match self.answers.lock().unwrap().get_mut(request.url.as_str()) {
                Some(answers) if answers.len() > 1 => answers.remove(0),
                Some(answers) => answers[0].clone(),
                None => Answer { status: 404, headers: Vec::new(), body: String::new() },
            };
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        Ok(Response::new(request.url, status.try_into().unwrap(), headers.collect(), body))
    }

    pub(crate) fn requests(&self) -> Vec<String> {
        self.log.lock().unwrap().iter().map(|(url, _)| url.clone()).collect()
    }

    /// The time between each two requests.
    pub(crate) fn gaps(&self) -> Vec<Duration> {
        self.log.lock().unwrap().windows(2).map(|pair| pair[1].1 - pair[0].1).collect()
    }

    /// Fetches until there is a page.
    pub(crate) async fn next_page(&self, scheduler: &Scheduler) -> Option<Page> {
        loop {
            let permit = scheduler.next().await.unwrap()?;
            if let Some(page) = permit.fetch(|request| self.get(request)).await.unwrap() {
                return Some(page);
            }
        }
    }

    /// Runs to the end, and gives the URLs of the pages.
    pub(crate) async fn crawl(&self, scheduler: &Scheduler) -> Vec<String> {
        let mut pages = Vec::new();
        while let Some(page) = self.next_page(scheduler).await {
            pages.push(page.url().to_string());
            let body = String::from_utf8(page.body().to_vec()).unwrap();
            page.finish(body.split_whitespace()).await.unwrap();
        }
        pages
    }
}

pub(crate) async fn seeded(builder: Builder, seeds: &[&str]) -> Scheduler {
    let scheduler = builder.build().unwrap();
    scheduler.add(seeds.iter().copied()).await.unwrap();
    scheduler
}

/// A store that outlives its scheduler, and can be made to fail.
#[derive(Clone, Default)]
pub(crate) struct Disk(Arc<Mutex<(MemoryStore, bool)>>);

impl Disk {
    pub(crate) fn set_full(&self, full: bool) {
        self.0.lock().unwrap().1 = full;
    }
}

impl Store for Disk {
    fn claim(&mut self, resting: bool) -> Result<Claims, StoreError> {
        self.0.lock().unwrap().0.claim(resting)
    }
    fn load(&mut self, loads: &[Load]) -> Result<Vec<Loaded>, StoreError> {
        self.0.lock().unwrap().0.load(loads)
    }
    fn sift(&mut self, fingerprints: &[Fingerprint]) -> Result<Vec<Option<State>>, StoreError> {
        self.0.lock().unwrap().0.sift(fingerprints)
    }
    fn depths(&mut self, fingerprints: &[Fingerprint]) -> Result<Vec<u8>, StoreError> {
        self.0.lock().unwrap().0.depths(fingerprints)
    }
    fn commit(&mut self, batch: Batch) -> Result<Committed, StoreError> {
        let (store, full) = &mut *self.0.lock().unwrap();
        if *full { Err("the disk is full".into()) } else { store.commit(batch) }
    }
    fn find(&mut self, host: &Host, fingerprint: Fingerprint) -> Result<Option<Found>, StoreError> {
        self.0.lock().unwrap().0.find(host, fingerprint)
    }
    fn scan(&mut self, from: u64, limit: usize) -> Result<(Vec<Vec<u8>>, Option<u64>), StoreError> {
        self.0.lock().unwrap().0.scan(from, limit)
    }
    fn hosts(&mut self, only: Option<&Host>) -> Result<Vec<HostRow>, StoreError> {
        self.0.lock().unwrap().0.hosts(only)
    }
    fn memos(&mut self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        self.0.lock().unwrap().0.memos(prefix)
    }
    fn census(&mut self) -> Result<Census, StoreError> {
        self.0.lock().unwrap().0.census()
    }
}
