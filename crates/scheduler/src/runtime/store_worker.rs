//! The one user of the store and the journal.

use std::sync::Arc;

use frontier_judge::Learner;
use tokio::sync::mpsc;

use crate::error::Error;
use crate::gate::{LoadedHost, StoreReply, StoreRequest};
use crate::gate::{Origin, QueuedJob};
use crate::model::candidate::Candidate;
use crate::model::host::Host;
use crate::model::job::Job;
use crate::model::journal::{Entry, Journal, NotContent};
use crate::model::policy::Policy;
use crate::model::report::{Outcome, Report};
use crate::model::robots_file::SavedRules;
use crate::model::saved_host::SavedHost;
use crate::runtime::dedup::{Dedup, Deduplicated, below};
use crate::runtime::expected_seeds::ExpectedSeeds;
use crate::runtime::seed_origins::SeedOrigins;
use crate::runtime::seen_cache::{SeenCache, SeenKey};
use crate::runtime::{amendments, rulings};
use crate::store::{Batch, Load, Loaded, Record, Row, State, Store, StoreError, memo};
use crate::stored::Stored;
use crate::stored::learner::is_learner;
use crate::stored::memos::{self, Run};
use crate::time::Now;

pub(crate) struct StoreWorker {
    pub(crate) store: Box<dyn Store>,
    pub(crate) listeners: Vec<mpsc::UnboundedSender<Report>>,
    pub(crate) seed_origins: Arc<SeedOrigins>,
    pub(crate) expected_seeds: Arc<ExpectedSeeds>,
    latest_seed_origins: Option<Vec<u8>>,
    pub(crate) journal: Option<Box<dyn Journal>>,
    policy: Arc<Policy>,
    seen_cache: SeenCache,
    run: Run,
    run_stored: bool,
    /// `unsure_until`, on the clock that cannot jump.
    unsure_until: Option<crate::time::Tick>,
    started: bool,
}

impl StoreWorker {
    pub(crate) fn open(
        mut store: Box<dyn Store>,
        mut journal: Option<Box<dyn Journal>>,
        policy: Arc<Policy>,
        seen_cache: SeenCache,
    ) -> Result<Self, Error> {
        let stored: Option<Run> =
            memo(&mut *store, memos::RUN)?.map(|bytes| Run::decode(&bytes)).transpose()?;
        let run = stored.unwrap_or(Run {
            pace_by_domain: policy.pace_by_domain,
            running: false,
            unsure_until: None,
        });
        // Queues are kept by host, and one host under two names would have two paces.
        if run.pace_by_domain != policy.pace_by_domain {
            return Err(Error::Conflict("pace-by-domain"));
        }
        if let Some(journal) = &mut journal {
            journal.recover(memo(&mut *store, &checkpoint_key(&**journal))?.as_deref())?;
        }
        Ok(Self {
            store,
            listeners: Vec::new(),
            seed_origins: Arc::default(),
            expected_seeds: Arc::default(),
            latest_seed_origins: None,
            journal,
            policy,
            seen_cache,
            run,
            run_stored: stored.is_some(),
            unsure_until: None,
            started: false,
        })
    }

    /// `clock` is read after the store has answered, so that no wait is counted from too early.
    pub(crate) fn serve(
        &mut self,
        mut request: StoreRequest,
        clock: impl Fn() -> Now,
    ) -> Result<StoreReply, StoreError> {
        let mut reply = StoreReply::default();
        if request.claim.is_some() && !std::mem::replace(&mut self.started, true) {
            self.start(clock());
        }
        if !self.run_stored && (request.has_changes() || self.started) {
            request.batch.memos.push((memos::RUN.into(), self.run.encode()));
            request.batch.memos.extend(memos::of_url_key(self.policy.url_key));
        }
        if request.has_changes() {
            rulings::apply(&mut request, &mut *self.store, &self.policy)?;
            amendments::apply(&mut request, &mut *self.store, &self.policy)?;
            let seeds = self.expected_seeds.among(&request.candidates, &self.policy);
            if !seeds.is_empty() {
                request.batch.memos.extend(self.seed_origins.add(seeds.iter().map(|seed| seed.job.url())));
                request.candidates.splice(..0, seeds);
            }
            request.batch.hosts =
                request.hosts.into_iter().map(|(host, saved)| (host, saved.encode())).collect();
            self.commit(request.batch, request.entries, request.candidates, clock(), &mut reply)?;
            self.run_stored |= !reply.fenced;
        }
        if !request.loads.is_empty() && !reply.fenced {
            let loaded = self.store.load(&request.loads)?;
            let now = clock();
            let loaded_hosts = request
                .loads
                .into_iter()
                .zip(loaded)
                .map(|(load, loaded)| self.loaded_host(load, loaded, now));
            reply.loaded_hosts = loaded_hosts.collect::<Result<_, _>>()?;
            let jobs = reply.loaded_hosts.iter_mut().flat_map(|loaded_host| &mut loaded_host.jobs);
            self.lower_depths(jobs.map(|queued| &mut queued.job))?;
        }
        if let Some(resting) = request.claim {
            reply.claims = Some(self.store.claim(resting && !reply.fenced)?);
            reply.census = Some(self.store.census()?);
            self.load_seed_origins()?;
        }
        Ok(reply)
    }

    /// A shared store knows of unclean stops by its leases instead.
    fn start(&mut self, now: Now) {
        if self.store.claim_interval().is_none() {
            if std::mem::replace(&mut self.run.running, true) {
                self.run.unsure_until = Some(now.wall);
            }
            self.unsure_until = self.run.unsure_until.map(|until| now.steady - now.since(until));
            self.run_stored = false;
        }
    }

    /// `quiet` says that no exchange is unaccounted for.
    pub(crate) fn close(&mut self, quiet: bool, now: Now) -> Result<(), StoreError> {
        if let Some(journal) = &mut self.journal {
            journal.close()?;
        }
        if self.started && quiet {
            if self.run.running {
                let unsure_until = self.unsure_until.map(|until| now.wall_at(until));
                let run = Run { running: false, unsure_until, ..self.run }.encode();
                self.store.commit(Batch { memos: vec![(memos::RUN.into(), run)], ..Batch::default() })?;
            }
            self.store.close()?;
        }
        Ok(())
    }

    fn commit(
        &mut self,
        mut batch: Batch,
        mut entries: Vec<Entry>,
        candidates: Vec<Candidate>,
        now: Now,
        reply: &mut StoreReply,
    ) -> Result<(), StoreError> {
        let _span =
            tracing::debug_span!("commit", entries = entries.len(), candidates = candidates.len()).entered();
        let settled = entries.len();
        let keys: Vec<SeenKey> = candidates.iter().filter_map(SeenKey::of).collect();
        let dedup = Dedup::new(&mut *self.store, self.journal.as_deref_mut(), &self.policy, now);
        let Deduplicated { mut accepted, left_out, rewritten, lowered } =
            dedup.run(&mut entries, candidates)?;
        entries.extend(left_out.into_iter().map(Entry::new));
        batch.records.extend(rewritten.iter().filter_map(|report| record(report, Some)));
        batch.depths = lowered.iter().map(|(_, fingerprint, depth)| (*fingerprint, *depth)).collect();
        if let Some(journal) = self.journal.as_mut().filter(|_| !entries.is_empty()) {
            batch.memos.push((checkpoint_key(&**journal), journal.write(&mut entries)?));
        }

        // A job that met a block is queued again with the data that the journal has just given it.
        for Entry { report, .. } in
            entries.iter().filter(|entry| entry.not_content == Some(NotContent::Block))
        {
            let is_its = |job: &Job| job.is_listed() && job.fingerprint == report.job.fingerprint;
            if let Some(candidate) = accepted.iter_mut().find(|candidate| is_its(&candidate.job)) {
                candidate.job.data = report.job.data.clone();
            }
        }
        for (index, Entry { report, .. }) in entries.iter().enumerate() {
            let replaces = |state| if index < settled { Some(State::Queued) } else { below(state) };
            let Some(record) = record(report, replaces) else { continue };
            if matches!(record.state, State::Forbidden | State::Postponed) {
                batch.parked.push(row(self.policy.host_of(&report.job.url), &report.job, None));
            } else if matches!(report.outcome, Outcome::SetAside(_)) {
                // A better link may queue the URL meanwhile, so what is parked is only an offer.
                let offer = Candidate {
                    replaces: Some(record.state),
                    ..Candidate::again(report.job.clone(), &self.policy)
                };
                let message = offer.forwarded(report.job.url.clone(), true, &self.policy);
                batch.parked.push(row(message.host, &message.job, None));
            }
            batch.records.push(record);
        }
        batch.offers = accepted
            .iter()
            .map(|candidate| row(candidate.host.clone(), &candidate.job, candidate.replaces))
            .collect();

        let committed = self.store.commit(batch)?;
        reply.fenced = committed.fenced;
        if committed.fenced {
            return Ok(());
        }
        keys.into_iter().for_each(|key| self.seen_cache.insert(key));
        let slots = accepted.into_iter().zip(committed.slots);
        reply.queued = slots
            .filter_map(|(candidate, slot)| Some((candidate.host, QueuedJob::new(slot?, candidate.job))))
            .collect();
        reply.lowered = lowered;
        reply.unparked = committed.unparked;
        reply.census = Some(committed.census);
        for entry in entries.iter().filter(|entry| entry.report.is_skip()) {
            self.listeners.retain(|listener| listener.send(entry.report.clone()).is_ok());
        }
        Ok(())
    }

    /// Gives queued jobs the lower depths that their URLs have got since they were stored.
    pub(crate) fn lower_depths<'a>(
        &mut self,
        jobs: impl Iterator<Item = &'a mut Job>,
    ) -> Result<(), StoreError> {
        let jobs: Vec<&mut Job> = jobs.filter(|job| job.is_listed() && job.depth > 0).collect();
        if !jobs.is_empty() {
            let depths = self.store.depths(&jobs.iter().map(|job| job.fingerprint).collect::<Vec<_>>())?;
            for (job, depth) in jobs.into_iter().zip(depths) {
                job.lower_depth(depth);
            }
        }
        Ok(())
    }

    /// Learns of the seeds that were added in earlier runs, or by other workers.
    fn load_seed_origins(&mut self) -> Result<(), StoreError> {
        let latest = memo(&mut *self.store, memos::LATEST_SEED_ORIGINS)?;
        if latest != self.latest_seed_origins {
            self.seed_origins.load(&mut *self.store)?;
            self.latest_seed_origins = latest;
        }
        Ok(())
    }

    fn loaded_host(&self, load: Load, loaded: Loaded, now: Now) -> Result<LoadedHost, StoreError> {
        let queued =
            |(slot, bytes): &(_, Vec<u8>)| Ok::<_, StoreError>(QueuedJob::new(*slot, Job::decode(bytes)?));
        // Parsing a long file here keeps it from holding the gate's lock.
        let mut origins = Vec::with_capacity(loaded.rules.len());
        let learner = loaded.rules.iter().find(|bytes| is_learner(bytes));
        for bytes in loaded.rules.iter().filter(|bytes| !is_learner(bytes)) {
            origins.push(Origin::restore(SavedRules::decode(bytes)?, &self.policy, now));
        }
        let unsure_until = if loaded.unsure { Some(now.steady) } else { self.unsure_until };
        Ok(LoadedHost {
            load,
            jobs: loaded.rows.iter().map(queued).collect::<Result<_, _>>()?,
            saved: loaded.state.map(|state| decode_host(&state, now)).transpose()?,
            origins,
            learner: learner.map(|bytes| Learner::decode(bytes).map(Box::new)).transpose()?,
            unsure: unsure_until.map(|until| now.steady.since(until)),
        })
    }
}

pub(crate) fn decode_host(state: &crate::store::HostState, now: Now) -> Result<SavedHost, StoreError> {
    let saved = SavedHost::decode(&state.bytes)?;
    Ok(SavedHost { saved_at: now.steady - state.age.unwrap_or(now.since(saved.at)), ..saved })
}

fn record(report: &Report, replaces: impl FnOnce(State) -> Option<State>) -> Option<Record> {
    let (fingerprint, state) = report.filing()?;
    let depth = report.job.seen_depth();
    Some(Record { fingerprint, replaces: replaces(state), state, depth, bytes: report.encode() })
}

fn row(host: Host, job: &Job, replaces: Option<State>) -> Row {
    Row {
        host,
        fingerprint: job.is_listed().then_some(job.fingerprint),
        replaces,
        depth: job.seen_depth(),
        rank: job.rank(),
        bytes: job.encode(),
    }
}

fn checkpoint_key(journal: &dyn Journal) -> String {
    format!("journal/{}", journal.id())
}
