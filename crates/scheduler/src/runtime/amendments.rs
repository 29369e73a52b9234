//! Puts amendments of finished pages into a commit, unless their pages have moved on.

use std::sync::atomic::Ordering;

use foldhash::HashSet;

use crate::gate::StoreRequest;
use crate::model::amendment::Amending;
use crate::model::job::Job;
use crate::model::journal::Entry;
use crate::model::policy::Policy;
use crate::model::report::{Outcome, Report};
use crate::store::{Found, Store, StoreError};
use crate::stored::Stored;

pub(super) fn apply(
    request: &mut StoreRequest,
    store: &mut dyn Store,
    policy: &Policy,
) -> Result<(), StoreError> {
    let StoreRequest { amendments, entries, candidates, .. } = request;
    if amendments.is_empty() {
        return Ok(());
    }
    let mut written: HashSet<_> = entries.iter().map(|entry| entry.report.job.fingerprint).collect();
    let mut new_routes = Vec::new();
    for Amending { job, at, candidates: links, routes, linked, attachment, is_taken } in amendments.drain(..)
    {
        let current = stored(store, &job, policy)?.filter(|report| report.at == at);
        let Some(mut report) = current.filter(|_| written.insert(job.fingerprint)) else { continue };
        report.job.history_mut().amended = linked;
        if report.job.is_route() {
            // It may have been left out by a narrower filter.
            report.outcome = Outcome::Fetched { status: 200 };
        }
        entries.push(Entry { attachment, is_amendment: true, ..Entry::new(report) });
        candidates.extend(links);
        new_routes.extend(routes);
        is_taken.store(true, Ordering::Relaxed);
    }
    let fingerprints: Vec<_> = new_routes.iter().map(|route| route.job.fingerprint).collect();
    let states = store.sift(&fingerprints)?;
    for ((route, state), depth) in new_routes.into_iter().zip(states).zip(store.depths(&fingerprints)?) {
        let report = match state {
            None => Some(route),
            Some(_) if route.job.seen_depth() < depth => {
                stored(store, &route.job, policy)?.map(|mut known| {
                    known.job.depth = route.job.depth;
                    known
                })
            }
            Some(_) => None,
        };
        let report = report.filter(|report| written.insert(report.job.fingerprint));
        entries.extend(report.map(|report| Entry { is_amendment: true, ..Entry::new(report) }));
    }
    Ok(())
}

fn stored(store: &mut dyn Store, job: &Job, policy: &Policy) -> Result<Option<Report>, StoreError> {
    match store.find(&policy.host_of(&job.url), job.fingerprint)? {
        Some(Found::Record(bytes)) => Report::decode(&bytes).map(Some),
        _ => Ok(None),
    }
}
