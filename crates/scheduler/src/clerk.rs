//! The one user of the store and the journal.

use std::time::SystemTime;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use crate::error::Error;
use crate::gate::{Origin, SavedRules, SavedSite, Ticket};
use crate::host::Host;
use crate::identity::Fingerprint;
use crate::job::Job;
use crate::journal::{Entry, Journal};
use crate::policy::Policy;
use crate::recent::Recent;
use crate::report::{Outcome, Report};
use crate::store::{Batch, Load, Loaded, Record, Row, State, Store, StoreError};
use crate::time::Now;
use crate::work::{Arrival, Done, Offer, Work, decode, encode};

const RUN_MEMO: &str = "run";

/// What one run of a crawl tells the next.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Run {
    pace_by_domain: bool,
    running: bool,
    /// The start of the last run that followed an unclean stop. Any host's last exchange may have ended that late.
    unsure_until: Option<SystemTime>,
}

pub(crate) struct Clerk {
    pub(crate) store: Box<dyn Store>,
    pub(crate) listeners: Vec<mpsc::UnboundedSender<Report>>,
    journal: Option<Box<dyn Journal>>,
    policy: std::sync::Arc<Policy>,
    recent: Recent,
    run: Run,
    run_stored: bool,
    /// `unsure_until`, on the clock that cannot jump.
    unsure_until: Option<crate::time::Tick>,
    started: bool,
}

impl Clerk {
    pub(crate) fn open(
        mut store: Box<dyn Store>,
        mut journal: Option<Box<dyn Journal>>,
        policy: std::sync::Arc<Policy>,
        recent: Recent,
    ) -> Result<Self, Error> {
        let stored: Option<Run> = memo(&mut *store, RUN_MEMO)?.map(|bytes| decode(&bytes)).transpose()?;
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
            journal,
            policy,
            recent,
            run,
            run_stored: stored.is_some(),
            unsure_until: None,
            started: false,
        })
    }

    /// `clock` is read after the store has answered, so that no wait is counted from too early.
    pub(crate) fn turn(&mut self, mut work: Work, clock: impl Fn() -> Now) -> Result<Done, StoreError> {
        let mut done = Done::default();
        if work.claim.is_some() && !std::mem::replace(&mut self.started, true) {
            self.start(clock());
        }
        if !self.run_stored && (work.has_changes() || self.started) {
            work.batch.memos.push((RUN_MEMO.into(), encode(&self.run)));
        }
        if work.has_changes() {
            work.batch.hosts = work.hosts.into_iter().map(|(host, saved)| (host, encode(&saved))).collect();
            self.commit(work.batch, work.entries, work.offers, clock(), &mut done)?;
            self.run_stored |= !done.fenced;
        }
        if !work.loads.is_empty() && !done.fenced {
            let loaded = self.store.load(&work.loads)?;
            let now = clock();
            let arrivals =
                work.loads.into_iter().zip(loaded).map(|(load, loaded)| self.arrival(load, loaded, now));
            done.arrivals = arrivals.collect::<Result<_, _>>()?;
        }
        if let Some(resting) = work.claim {
            done.claims = Some(self.store.claim(resting && !done.fenced)?);
            done.census = Some(self.store.census()?);
        }
        Ok(done)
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
                let run = encode(&Run { running: false, unsure_until, ..self.run });
                self.store.commit(Batch { memos: vec![(RUN_MEMO.into(), run)], ..Batch::default() })?;
            }
            self.store.close()?;
        }
        Ok(())
    }

    fn commit(
        &mut self,
        mut batch: Batch,
        mut entries: Vec<Entry>,
        offers: Vec<Offer>,
        now: Now,
        done: &mut Done,
    ) -> Result<(), StoreError> {
        let _span = tracing::debug_span!("commit", entries = entries.len(), offers = offers.len()).entered();
        let settled = entries.len();
        let keys: Vec<u64> = offers.iter().filter_map(Recent::key_of).collect();
        let accepted = self.sift(offers, &mut entries, now)?;
        if let Some(journal) = self.journal.as_mut().filter(|_| !entries.is_empty()) {
            batch.memos.push((checkpoint_key(&**journal), journal.write(&mut entries)?));
        }

        for (index, Entry { report, .. }) in entries.iter().enumerate() {
            let Some((fingerprint, state)) = report.filing() else { continue };
            let replaces = if index < settled { Some(State::Queued) } else { below(state) };
            batch.records.push(Record { fingerprint, replaces, state, depth: 0, bytes: encode(report) });
            if matches!(state, State::Forbidden | State::Postponed) {
                batch.parked.push(row(self.policy.host_of(&report.job.url), &report.job, None));
            }
        }
        batch.offers =
            accepted.iter().map(|offer| row(offer.host.clone(), &offer.job, offer.replaces)).collect();

        let committed = self.store.commit(batch)?;
        done.fenced = committed.fenced;
        if committed.fenced {
            return Ok(());
        }
        keys.into_iter().for_each(|key| self.recent.insert(key));
        let slots = accepted.into_iter().zip(committed.slots);
        done.queued =
            slots.filter_map(|(offer, slot)| Some((offer.host, Ticket::new(slot?, offer.job)))).collect();
        (done.unparked, done.census) = (committed.unparked, Some(committed.census));
        for entry in entries.iter().filter(|entry| entry.report.is_skip()) {
            self.listeners.retain(|listener| listener.send(entry.report.clone()).is_ok());
        }
        Ok(())
    }

    /// Keeps the offers that the store will take, and adds an entry for each URL that is newly left out.
    fn sift(
        &mut self,
        offers: Vec<Offer>,
        entries: &mut Vec<Entry>,
        now: Now,
    ) -> Result<Vec<Offer>, StoreError> {
        let fingerprints: Vec<Fingerprint> = offers.iter().map(|offer| offer.job.fingerprint).collect();
        let stored = if offers.is_empty() { Vec::new() } else { self.store.sift(&fingerprints)? };
        let mut changed: HashMap<Fingerprint, State> =
            entries.iter().filter_map(|entry| entry.report.filing()).collect();
        let mut accepted = Vec::new();
        for (mut offer, stored) in offers.into_iter().zip(stored) {
            let state = changed.get(&offer.job.fingerprint).copied().or(stored);
            match offer.refusal.take() {
                None if !offer.job.is_listed() => accepted.push(offer),
                None if state <= offer.replaces => {
                    changed.insert(offer.job.fingerprint, State::Queued);
                    accepted.push(offer);
                }
                None => {}
                Some(reason) => {
                    let outcome = Outcome::LeftOut { reason };
                    let report = Report { job: offer.job, outcome, at: now.wall, note: Vec::new() };
                    if let Some((fingerprint, left_out)) =
                        report.filing().filter(|(_, new)| state <= below(*new))
                    {
                        changed.insert(fingerprint, left_out);
                        entries.push(Entry { report, attachment: None });
                    }
                }
            }
        }
        Ok(accepted)
    }

    fn arrival(&self, load: Load, loaded: Loaded, now: Now) -> Result<Arrival, StoreError> {
        let ticket = |(slot, bytes): &(_, Vec<u8>)| Ok::<_, StoreError>(Ticket::new(*slot, decode(bytes)?));
        // Parsing a long file here keeps it from holding the gate's lock.
        let mut origins = Vec::with_capacity(loaded.rules.len());
        for bytes in &loaded.rules {
            origins.push(Origin::restore(decode::<SavedRules>(bytes)?, &self.policy, now));
        }
        let unsure_until = if loaded.unsure { Some(now.steady) } else { self.unsure_until };
        Ok(Arrival {
            load,
            tickets: loaded.rows.iter().map(ticket).collect::<Result<_, _>>()?,
            saved: loaded.state.map(|state| SavedSite::decode(&state, now)).transpose()?,
            origins,
            unsure: unsure_until.map(|until| now.steady.since(until)),
        })
    }
}

/// The most that may be known of a URL for it to be recorded as left out.
fn below(left_out: State) -> Option<State> {
    (left_out == State::LeftOutAsset).then_some(State::LeftOut)
}

fn row(host: Host, job: &Job, replaces: Option<State>) -> Row {
    Row {
        host,
        fingerprint: job.is_listed().then_some(job.fingerprint),
        replaces,
        depth: 0,
        rank: job.rank(),
        bytes: encode(job),
    }
}

fn checkpoint_key(journal: &dyn Journal) -> String {
    format!("journal/{}", journal.id())
}

fn memo(store: &mut dyn Store, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
    Ok(store.memos(key)?.into_iter().find(|(found, _)| found == key).map(|(_, value)| value))
}
