//! Decides, just before a commit, what becomes of each candidate.
//!
//! A new URL is queued or left out. A candidate of a known URL is dropped, unless it brings news: a lower depth, a
//! further host that names it as a sitemap, or a page that needs the cookie which it sets. See [`known`].

mod known;

use std::sync::Arc;

use foldhash::HashMap;

use crate::model::candidate::Candidate;
use crate::model::host::Host;
use crate::model::identity::Fingerprint;
use crate::model::job::{Detour, Job};
use crate::model::journal::{Entry, Journal};
use crate::model::policy::Policy;
use crate::model::report::{Outcome, Report};
use crate::store::{State, Store, StoreError};
use crate::time::Now;

/// How many stored records one commit looks at again. Each may mean parsing a page, and the lease is running.
const MAX_REVIEWS: usize = 256;

#[derive(Default)]
pub(crate) struct Deduplicated {
    /// The candidates that the store will take.
    pub(crate) accepted: Vec<Candidate>,
    /// A report for each URL that is newly left out.
    pub(crate) left_out: Vec<Report>,
    /// Stored reports whose jobs have changed.
    pub(crate) rewritten: Vec<Report>,
    /// Known URLs with a lower [depth](Job::seen_depth).
    pub(crate) lowered: Vec<(Host, Fingerprint, u8)>,
}

pub(crate) struct Dedup<'a> {
    store: &'a mut dyn Store,
    journal: Option<&'a mut (dyn Journal + 'static)>,
    policy: &'a Arc<Policy>,
    now: Now,
    /// The URLs whose row or record this commit writes, which the store cannot be asked about yet.
    written: HashMap<Fingerprint, State>,
    /// The depths that this commit gives.
    depths: HashMap<Fingerprint, u8>,
    /// Candidates that have come of other candidates, and are judged in the next round.
    further: Vec<Candidate>,
    reviews: usize,
    result: Deduplicated,
}

/// The most that may be known of a URL for it to be recorded as left out.
pub(crate) fn below(left_out: State) -> Option<State> {
    (left_out == State::LeftOutAsset).then_some(State::LeftOut)
}

impl<'a> Dedup<'a> {
    pub(crate) fn new(
        store: &'a mut dyn Store,
        journal: Option<&'a mut (dyn Journal + 'static)>,
        policy: &'a Arc<Policy>,
        now: Now,
    ) -> Self {
        Self {
            store,
            journal,
            policy,
            now,
            written: HashMap::default(),
            depths: HashMap::default(),
            further: Vec::new(),
            reviews: 0,
            result: Deduplicated::default(),
        }
    }

    /// `settled` are the jobs that leave their queues in this commit.
    pub(crate) fn run(
        mut self,
        settled: &mut [Entry],
        mut candidates: Vec<Candidate>,
    ) -> Result<Deduplicated, StoreError> {
        self.note_settled(settled)?;
        candidates.append(&mut self.further);
        while !candidates.is_empty() {
            let known = self.take_new(candidates)?;
            let to_review = self.find_news(known)?;
            to_review.into_iter().try_for_each(|candidates| self.review(candidates))?;
            candidates = std::mem::take(&mut self.further);
        }
        Ok(self.result)
    }

    fn note_settled(&mut self, settled: &mut [Entry]) -> Result<(), StoreError> {
        for Entry { report, .. } in settled.iter_mut() {
            let Some((_, state)) = report.filing() else { continue };
            self.write(&report.job, state);
            let detour = report.job.detour.take();
            if !matches!(
                report.outcome,
                Outcome::Redirected { .. } | Outcome::Folded { .. } | Outcome::Moved { .. }
            ) {
                self.end_detour(detour);
            }
        }
        // A URL's depth may have been lowered while it was being fetched.
        let reports = settled.iter().map(|entry| &entry.report);
        let deep: Vec<&Job> =
            reports.filter(|it| it.job.depth > 0 && it.filing().is_some()).map(|it| &it.job).collect();
        let depths = self.stored_depths(deep.iter().copied())?;
        for (job, depth) in
            deep.into_iter().zip(depths).filter(|(job, depth)| (1..job.seen_depth()).contains(depth))
        {
            let mut job = job.clone();
            job.lower_depth(depth);
            self.forward(Candidate::over(State::LeftOutAsset, job, self.policy), true);
        }
        Ok(())
    }

    /// Queues or leaves out the URLs that are new. Gives the other candidates, each with its URL's state.
    fn take_new(&mut self, candidates: Vec<Candidate>) -> Result<Vec<(Candidate, State)>, StoreError> {
        let stored = self
            .store
            .sift(&candidates.iter().map(|candidate| candidate.job.fingerprint).collect::<Vec<_>>())?;
        let mut known = Vec::new();
        for (mut candidate, stored) in candidates.into_iter().zip(stored) {
            let state = self.written.get(&candidate.job.fingerprint).copied().or(stored);
            if !candidate.job.is_listed() {
                self.result.accepted.push(candidate);
            } else if candidate.refusal.is_none() && state <= candidate.replaces {
                self.write(&candidate.job, State::Queued);
                self.result.accepted.push(candidate);
            } else if let Some(reason) = candidate.refusal.take() {
                self.end_detour(candidate.job.detour.take());
                match state {
                    _ if state <= below(candidate.job.state_if_left_out()) => {
                        self.leave_out(candidate.job, reason)
                    }
                    // What is left out keeps its least depth too, for the day that the scope is wider.
                    Some(state @ (State::LeftOut | State::LeftOutAsset)) => known.push((candidate, state)),
                    _ => {}
                }
            } else {
                known.extend(state.map(|state| (candidate, state)));
            }
        }
        Ok(known)
    }

    fn leave_out(&mut self, job: Job, reason: String) {
        self.write(&job, job.state_if_left_out());
        let outcome = Outcome::LeftOut { reason };
        self.result.left_out.push(Report { job, outcome, at: self.now.wall, note: Vec::new() });
    }

    /// Lowers the depths of known URLs. Gives, for each URL whose record must be reviewed now, the candidates with news.
    fn find_news(&mut self, known: Vec<(Candidate, State)>) -> Result<Vec<Vec<Candidate>>, StoreError> {
        let stored = self.stored_depths(known.iter().map(|(candidate, _)| &candidate.job))?;
        let mut groups: Vec<Vec<Candidate>> = Vec::new();
        let mut group_of = HashMap::<Fingerprint, usize>::default();
        for ((candidate, state), stored) in known.into_iter().zip(stored) {
            let (job, fingerprint) = (&candidate.job, candidate.job.fingerprint);
            // The store gives 0 for a URL that is new in this commit.
            let depth = self
                .depths
                .get(&fingerprint)
                .map_or(stored, |new| if stored == 0 { *new } else { stored.min(*new) });
            // Only a record says that a URL has been read as a sitemap, so that takes no 0 yet.
            let lower = Some(job.seen_depth().max(1)).filter(|lower| *lower < depth);
            if let Some(lower) = lower {
                self.depths.insert(fingerprint, lower);
                self.result.lowered.push((candidate.host.clone(), fingerprint, lower));
            }
            let is_named_elsewhere = |naming: &crate::model::job::Naming| {
                naming.hosts().any(|host| host != Host::name_of(&job.url))
            };
            let needs_answer =
                job.detour.is_some() || job.naming().is_some_and(|it| depth > 0 || is_named_elsewhere(it));
            let may_be_nearer = lower.is_some() || candidate.was_forwarded;
            if state == State::Queued {
                // A queued job takes the lower depth when it is loaded, unless another worker has just settled it.
                if needs_answer || (may_be_nearer && self.store.claim_interval().is_some()) {
                    self.forward(candidate, false);
                }
            } else if !needs_answer && !may_be_nearer {
            } else if let Some(index) = group_of.get(&fingerprint) {
                groups[*index].push(candidate);
            } else if self.written.contains_key(&fingerprint) || self.reviews == MAX_REVIEWS {
                self.forward(candidate, true);
            } else {
                self.reviews += 1;
                group_of.insert(fingerprint, groups.len());
                groups.push(vec![candidate]);
            }
        }
        Ok(groups)
    }

    fn stored_depths<'j>(&mut self, jobs: impl Iterator<Item = &'j Job>) -> Result<Vec<u8>, StoreError> {
        let fingerprints: Vec<Fingerprint> = jobs.map(|job| job.fingerprint).collect();
        if fingerprints.is_empty() { Ok(Vec::new()) } else { self.store.depths(&fingerprints) }
    }

    fn write(&mut self, job: &Job, state: State) {
        self.written.insert(job.fingerprint, state);
        let depth = self.depths.entry(job.fingerprint).or_insert(u8::MAX);
        *depth = job.seen_depth().min(*depth);
    }

    /// Has the candidate offered again: in the next commit if `urgent`, or else when its host's queue has been worked off.
    fn forward(&mut self, candidate: Candidate, urgent: bool) {
        let via = candidate.job.url.clone();
        self.result.accepted.push(candidate.forwarded(via, urgent, self.policy));
    }

    /// A page's redirects have ended elsewhere. If they set a cookie, the page is asked for again.
    fn end_detour(&mut self, detour: Option<Box<Detour>>) {
        if let Some(page) = detour.filter(|detour| detour.cookie_set).map(|detour| detour.page) {
            let again =
                Job { urgent: false, tries: 0, cookie_rounds: page.cookie_rounds.saturating_add(1), ..page };
            self.further.push(Candidate::over(State::Failed, again, self.policy));
        }
    }
}
