//! The gate with nothing around it, for `benches/gate.rs`. No part of the API.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use crate::gate::{Conclusion, Gate, Grant, Origin, Poll, QueuedJob};
use crate::gate::{LoadedHost, StoreReply, StoreRequest};
use crate::model::failure::Feedback;
use crate::model::host::Host;
use crate::model::job::{Job, Task};
use crate::model::policy::Policy;
use crate::model::robots_file::{RobotsFile, SavedRules};
use crate::store::{Census, Claim, Claims, Load, Slot};
use crate::time::{Now, Tick};

/// A crawl on a fake clock, in which every exchange takes 10 ms and the store makes its rows up.
pub struct Crawl {
    gate: Gate,
    policy: Arc<Policy>,
    now: Now,
    hosts: u64,
    urls_each: u64,
    robots: String,
    /// How many rows each host has had removed.
    removed: Vec<u64>,
    #[expect(clippy::vec_box, reason = "the gate gives and takes them boxed")]
    out: Vec<Box<Grant>>,
    request: StoreRequest,
    reply: StoreReply,
}

impl Crawl {
    /// Each host has this many URLs queued, and its robots.txt cached.
    pub fn new(hosts: u64, urls_each: u64, robots: &str) -> Self {
        let policy = Arc::new(Policy { tokens: vec!["bench".into()], ..Policy::default() });
        let mut crawl = Self {
            gate: Gate::new(policy.clone(), Default::default(), Census::default()),
            policy,
            now: Now { steady: Tick::START, wall: UNIX_EPOCH },
            hosts,
            urls_each,
            robots: robots.into(),
            removed: vec![0; hosts as usize],
            out: Vec::new(),
            request: StoreRequest::default(),
            reply: StoreReply::default(),
        };
        crawl.gate.poll(crawl.now);
        crawl.request = crawl.gate.take_request(false, crawl.now);
        crawl
    }

    /// The gate's part of a round. Says how many permits it handed out, or `None` at the end.
    pub fn run_gate(&mut self) -> Option<usize> {
        self.gate.on_reply(std::mem::take(&mut self.reply), self.now);
        let due = loop {
            match self.gate.poll(self.now) {
                Poll::Grant(mut grant) => {
                    assert!(self.gate.begin(&mut grant, self.now) && grant.job.is_listed());
                    self.out.push(grant);
                }
                Poll::Wait(due) => break due,
                Poll::End(_) => return None,
            }
        };
        let handed = self.out.len();
        let idle = due.filter(|_| handed == 0 && !self.gate.has_request());
        let span = idle.map_or(Duration::from_millis(10), |due| due.since(self.now.steady));
        self.now = Now { steady: self.now.steady + span, wall: self.now.wall + span };
        for mut grant in self.out.drain(..) {
            self.gate.on_exchange_end(
                &mut grant,
                Feedback::Answer { failed: false, retry_after: None, sets_cookie: false },
                self.now,
            );
            self.gate.settle(grant, Conclusion::Answered { status: 200, links: Vec::new() }, None, self.now);
        }
        self.request = self.gate.take_request(false, self.now);
        Some(handed)
    }

    /// The part of the store's thread.
    pub fn run_store(&mut self) {
        let StoreRequest { batch, loads, claim, .. } = std::mem::take(&mut self.request);
        batch.removed.iter().for_each(|(host, _)| self.removed[number(host)] += 1);
        let claim_of = |host| Claim {
            host: Host::stored(&format!("site-{host}.example.org")),
            queued: self.urls_each,
            parked: 0,
        };
        self.reply = StoreReply {
            loaded_hosts: loads.into_iter().map(|load| self.loaded_host(load)).collect(),
            claims: claim
                .map(|_| Claims { gained: (0..self.hosts).map(claim_of).collect(), ..Claims::default() }),
            ..StoreReply::default()
        };
    }

    fn loaded_host(&self, load: Load) -> LoadedHost {
        let url =
            |path: &str| format!("https://{}/{path}", load.host).parse().expect("the URL is well formed");
        let queued = |serial| {
            let job = Job::new(
                url(&format!("articles/2024/some-title-{serial}.html")),
                Task::Page,
                self.policy.url_key,
            );
            QueuedJob::new(Slot { rank: job.rank(), serial }, job)
        };
        let first = load.after.serial.max(self.removed[number(&load.host)]) + 1;
        let origin = || {
            let file = RobotsFile { body: self.robots.clone().into(), fetched: self.now.wall, max_age: None };
            Origin::restore(SavedRules { url: url("robots.txt"), file }, &self.policy, self.now)
        };
        LoadedHost {
            jobs: (first..=self.urls_each).take(load.limit).map(queued).collect(),
            origins: load.with_host.then(origin).into_iter().collect(),
            saved: None,
            learner: None,
            unsure: None,
            load,
        }
    }

    /// Drops all but the gate, which is then all that the result holds.
    pub fn into_gate(self) -> impl Sized {
        self.gate
    }
}

fn number(host: &Host) -> usize {
    host.as_str().split(['-', '.']).find_map(|part| part.parse().ok()).unwrap_or_default()
}
