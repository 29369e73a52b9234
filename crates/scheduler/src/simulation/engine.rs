//! Runs real gates and store workers on a fake clock, as the driver runs them on a real one.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use fastrand::Rng;
use url::Url;

use super::database::{CLAIM_INTERVAL, Database, Session};
use super::log::{Answer, Log, Upset};
use super::spider::SpiderStep;
use super::{MILLI, within};
use crate::gate::{Gate, Poll};
use crate::gate::{StoreReply, StoreRequest};
use crate::model::candidate::Candidate;
use crate::model::link::Link;
use crate::model::policy::Policy;
use crate::model::report::Report;
use crate::model::status::Ending;
use crate::runtime::seen_cache::SeenCache;
use crate::runtime::store_worker::StoreWorker;
use crate::store::Store;
use crate::stored::Stored;
use crate::time::{Now, Tick};

/// Midnight UTC, when a simulation starts.
const FIRST_MIDNIGHT: Duration = Duration::from_secs(20_000 * 86_400);

/// Says what a URL answers at a moment, and how long that takes.
pub(super) type Servers = Box<dyn FnMut(&Url, Duration) -> (Answer, Duration)>;

pub(super) enum Event {
    Commit(Box<StoreRequest>),
    Apply(Box<StoreReply>),
    Spider(SpiderStep),
}

/// A process, from its start to its end.
pub(super) struct Run {
    pub(super) number: usize,
    pub(super) gate: Gate,
    /// Permits whose exchange has not ended.
    pub(super) out: usize,
    store_worker: StoreWorker,
    store_busy: bool,
    gather_until: Option<Duration>,
    claimed: Duration,
    booted: Duration,
    wake: Option<Duration>,
    ending: Option<Ending>,
}

pub(super) struct Worker {
    pub(super) run: Option<Run>,
    /// How its last run ended. `None` if it was killed.
    pub(super) ending: Option<Ending>,
    /// What its wall clock showed when the simulation began.
    pub(super) wall_base: SystemTime,
    pub(super) frozen_until: Duration,
    pub(super) cut_off_until: Duration,
}

pub(super) struct Sim {
    pub(super) time: Duration,
    pub(super) dice: Rng,
    /// For the runs that start from now on.
    pub(super) policy: Policy,
    pub(super) seeds: Vec<Link>,
    pub(super) servers: Servers,
    /// The spider holds, drops and cancels permits and pages.
    pub(super) careless: bool,
    pub(super) workers: Vec<Worker>,
    pub(super) database: Arc<Mutex<Database>>,
    pub(super) log: Log,
    agenda: BTreeMap<(Duration, u64), (usize, Event)>,
    serial: u64,
    runs: usize,
}

thread_local! {
    /// Only a page looks into it, and it is large.
    static SEEN_CACHE: SeenCache = SeenCache::new();
}

impl Sim {
    pub(super) fn new(dice: Rng, workers: usize, policy: Policy, seeds: Vec<Link>, servers: Servers) -> Self {
        let mut database = Database::default();
        database.shared = workers > 1;
        let worker = |_| Worker {
            run: None,
            ending: None,
            wall_base: UNIX_EPOCH + FIRST_MIDNIGHT,
            frozen_until: Duration::ZERO,
            cut_off_until: Duration::ZERO,
        };
        Self {
            time: Duration::ZERO,
            dice,
            policy: Policy { tokens: [policy.tokens, vec!["simbot".into()]].concat(), ..policy },
            seeds,
            servers,
            careless: false,
            workers: (0..workers).map(worker).collect(),
            database: Arc::new(Mutex::new(database)),
            log: Log::default(),
            agenda: BTreeMap::new(),
            serial: 0,
            runs: 0,
        }
    }

    /// A worker's run, and the time as it sees it.
    pub(super) fn run(&mut self, worker: usize) -> (&mut Run, Now) {
        let Worker { run, wall_base, .. } = &mut self.workers[worker];
        let run = run.as_mut().unwrap();
        let now = Now { steady: Tick::START + (self.time - run.booted), wall: *wall_base + self.time };
        self.database.lock().unwrap().now = self.time;
        (run, now)
    }

    pub(super) fn after(&mut self, span: Duration, worker: usize, event: Event) {
        self.serial += 1;
        self.agenda.insert((self.time + span, self.serial), (worker, event));
    }

    /// Starts a worker with the same command as ever, which adds the seeds.
    pub(super) fn boot(&mut self, worker: usize) {
        let policy = Arc::new(self.policy.clone());
        let store = Box::new(Session { database: self.database.clone(), member: None });
        let mut store_worker =
            StoreWorker::open(store, None, policy.clone(), SEEN_CACHE.with(SeenCache::clone)).unwrap();
        let mut gate = Gate::new(policy.clone(), Default::default(), store_worker.store.census().unwrap());
        gate.offer(
            self.seeds
                .iter()
                .map(|seed| Candidate::new(seed.clone().into_job(None, &policy), &policy))
                .collect(),
        );
        self.runs += 1;
        self.workers[worker].run = Some(Run {
            number: self.runs,
            gate,
            out: 0,
            store_worker,
            store_busy: false,
            gather_until: None,
            claimed: self.time,
            booted: self.time,
            wake: None,
            ending: None,
        });
        self.log.upsets.push(Upset { run: None, from: self.time, to: self.time });
        self.tell_and_commit(worker, |_, _| ());
    }

    /// Has a change stored at once, while the store worker is free.
    pub(super) fn tell_and_commit(&mut self, worker: usize, change: impl FnOnce(&mut Gate, Now)) {
        let (run, now) = self.run(worker);
        change(&mut run.gate, now);
        if !run.store_busy {
            let reply = run.store_worker.serve(run.gate.take_request(false, now), || now).unwrap();
            run.gate.on_reply(reply, now);
        }
        self.attend(worker);
    }

    pub(super) fn kill(&mut self, worker: usize) {
        let number = self.workers[worker].run.take().map(|run| run.number);
        self.workers[worker].ending = None;
        self.agenda.retain(|_, (owner, _)| *owner != worker);
        for exchange in &mut self.log.exchanges {
            if Some(exchange.run) == number && exchange.end > self.time {
                exchange.end = self.time;
                exchange.answer = None;
            }
        }
        self.log.upsets.push(Upset { run: number, from: self.time, to: self.time });
    }

    /// Does the next thing that is due by `limit`. Says whether there was one.
    pub(super) fn step(&mut self, limit: Duration) -> bool {
        let wakes = self.workers.iter().zip(0..);
        let wake =
            wakes.filter_map(|(it, index)| Some((it.run.as_ref()?.wake?.max(it.frozen_until), index))).min();
        let next = self.agenda.first_entry().filter(|entry| wake.is_none_or(|(at, _)| entry.key().0 <= at));
        let Some(due) = next.as_ref().map(|entry| entry.key().0).or(wake.map(|(at, _)| at)) else {
            return false;
        };
        if due > limit {
            return false;
        }
        self.time = due.max(self.time);
        match next.map(|entry| entry.remove()) {
            Some((worker, event)) => self.handle(worker, event),
            None => self.attend(wake.unwrap().1),
        }
        true
    }

    fn handle(&mut self, worker: usize, event: Event) {
        let Worker { frozen_until, cut_off_until, .. } = self.workers[worker];
        let free =
            if matches!(event, Event::Spider(_)) { frozen_until } else { frozen_until.max(cut_off_until) };
        if free > self.time {
            return self.after(free - self.time, worker, event);
        }
        let latency = within(&mut self.dice, MILLI * 20);
        let (run, now) = self.run(worker);
        match event {
            Event::Commit(request) => {
                // A redirect that had to wait comes out of its host's queue, at the latest with that host's next turn.
                let held = request
                    .candidates
                    .iter()
                    .filter(|candidate| candidate.was_forwarded)
                    .map(|candidate| candidate.job.url.clone());
                let held: Vec<Url> = held.collect();
                let reply = run.store_worker.serve(*request, || now).unwrap();
                self.log.news.extend(held.into_iter().map(|url| (self.time, Some(url))));
                self.after(latency, worker, Event::Apply(Box::new(reply)));
            }
            Event::Apply(reply) => {
                run.gate.on_reply(*reply, now);
                run.store_busy = false;
            }
            Event::Spider(step) => self.act(worker, step),
        }
        self.attend(worker);
    }

    /// Takes every permit that is due, and sets the store worker to work.
    pub(super) fn attend(&mut self, worker: usize) {
        let (time, shared) = (self.time, self.workers.len() > 1);
        let wait = loop {
            let (run, now) = self.run(worker);
            match run.gate.poll(now) {
                Poll::Grant(grant) => self.take_permit(worker, grant),
                Poll::Wait(until) => break until.map(|until| time + until.since(now.steady)),
                Poll::End(ending) => {
                    run.ending.get_or_insert(ending);
                    run.gate.stop();
                    break None;
                }
            }
        };
        let latency = within(&mut self.dice, MILLI * 20);
        let (run, now) = self.run(worker);
        run.wake = wait;
        if run.store_busy {
            return;
        }
        if run.ending.is_some() && run.gate.is_quiet() {
            run.store_worker.close(true, now).unwrap();
            self.workers[worker].ending = self.workers[worker].run.take().and_then(|run| run.ending);
            return;
        }
        let gathered = run.gate.has_request().then(|| *run.gather_until.get_or_insert(time + MILLI * 25));
        let claim_at = shared.then_some(run.claimed + CLAIM_INTERVAL);
        let due = gathered.into_iter().chain(claim_at).min();
        if run.gate.is_request_urgent() || due.is_some_and(|due| due <= time) {
            let claim_due = claim_at.is_some_and(|at| at <= time);
            if claim_due {
                run.claimed = time;
            }
            run.store_busy = true;
            run.gather_until = None;
            let request = Box::new(run.gate.take_request(claim_due, now));
            self.after(latency, worker, Event::Commit(request));
        } else {
            run.wake = wait.into_iter().chain(due).min();
        }
    }

    /// The stored report on each URL that is not queued.
    pub(super) fn reports(&self) -> Vec<Report> {
        let (records, _) = self.database.lock().unwrap().store.scan(0, usize::MAX).unwrap();
        records.iter().map(|bytes| Report::decode(bytes).unwrap()).collect()
    }
}
