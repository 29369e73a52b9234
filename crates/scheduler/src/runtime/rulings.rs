//! Acts, just before a commit, on answers that have proved not to be their URLs' content.

use frontier_judge::{Finding, Ruling};

use crate::gate::StoreRequest;
use crate::model::candidate::Candidate;
use crate::model::identity::Fingerprint;
use crate::model::job::Job;
use crate::model::journal::{Entry, NotContent};
use crate::model::policy::Policy;
use crate::model::report::{Outcome, Report};
use crate::store::{Found, State, Store, StoreError};
use crate::stored::Stored;

/// How often a URL is asked for again after blocks that were over before they could be checked. A site that only
/// answers a check otherwise than a link must not keep the crawl going for ever.
const MAX_PASSING_BLOCKS: u8 = 5;

/// Marks each such answer for the journal, and queues the URLs of a block again.
pub(super) fn apply(
    request: &mut StoreRequest,
    store: &mut dyn Store,
    policy: &Policy,
) -> Result<(), StoreError> {
    let StoreRequest { rulings, entries, candidates, .. } = request;
    for (host, Ruling { id, finding }) in rulings.drain(..) {
        let is_its = |entry: &Entry| {
            let job = &entry.report.job;
            job.fingerprint == Fingerprint(id) && job.is_listed() && !job.is_check()
        };
        match entries.iter_mut().rfind(|entry| is_its(entry)) {
            Some(entry) => {
                candidates.extend(retract(entry, finding).map(|job| Candidate::again(job, policy)))
            }
            None => {
                let Some(Found::Record(bytes)) = store.find(&host, Fingerprint(id))? else { continue };
                let mut entry = Entry::new(Report::decode(&bytes)?);
                let again = retract(&mut entry, finding);
                candidates.extend(again.map(|job| Candidate::over(State::Failed, job, policy)));
                entries.extend(entry.not_content.is_some().then_some(entry));
            }
        }
    }
    Ok(())
}

/// Marks the entry. Gives the job to queue again, if there is one.
fn retract(entry: &mut Entry, finding: Finding) -> Option<Job> {
    let Report { job, outcome, .. } = &mut entry.report;
    if !matches!(outcome, Outcome::Fetched { .. } | Outcome::Redirected { .. } | Outcome::Failed { .. }) {
        return None;
    }
    let tries = match finding {
        Finding::NotFound => {
            entry.not_content = Some(NotContent::NotFound);
            return None;
        }
        Finding::Passing if job.tries >= MAX_PASSING_BLOCKS => return None,
        Finding::Passing => job.tries + 1,
        Finding::Blocked => 0,
    };
    *outcome = Outcome::Retrying { status: outcome.status(), cause: "it met a block of its host".into() };
    entry.not_content = Some(NotContent::Block);
    if job.history.is_some() {
        job.history_mut().forget_block();
    }
    Some(Job { tries, urgent: false, detour: None, cookie_rounds: 0, sets_cookie: false, ..job.clone() })
}
