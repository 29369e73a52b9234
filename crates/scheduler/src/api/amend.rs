//! Adding to a page once it is finished, for a spider that renders it later.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use url::Url;

use super::scheduler::Scheduler;
use crate::error::Error;
use crate::model::amendment::{Amending, Amendment};
use crate::model::candidate::Candidate;
use crate::model::history::{LinkHash, Named};
use crate::model::identity::{has_session, identity};
use crate::model::job::Job;
use crate::model::link::{Link, crawlable};
use crate::model::report::{Outcome, Report};
use crate::runtime::store_worker::StoreWorker;
use crate::store::{Found, State};
use crate::stored::Stored;

/// What the store has of a URL, from [`Scheduler::look_up`].
#[derive(Debug, Clone, PartialEq)]
pub enum Known {
    /// It has never been seen.
    Nothing,
    /// It is queued, or being fetched.
    Queued,
    /// It is not queued, and this is the latest on it.
    Settled(Box<Report>),
}

impl Scheduler {
    /// What is known of each URL, in the same order. It is quicker than [`standing`](Self::standing), and takes a URL
    /// with a fragment for a [route](Job::is_route).
    pub async fn look_up(&self, urls: &[Url]) -> Result<Vec<Known>, Error> {
        let (policy, urls) = (self.0.policy.clone(), urls.to_vec());
        let find = move |worker: &mut StoreWorker| {
            let key = policy.url_key;
            let fingerprints: Vec<_> = urls
                .iter()
                .map(|url| route_identity(url).map_or_else(|| key.of(url), |it| key.of_identity(&it)))
                .collect();
            let states = worker.store.sift(&fingerprints)?;
            let mut known = Vec::with_capacity(urls.len());
            for ((url, mut fingerprint), mut state) in urls.iter().zip(fingerprints).zip(states) {
                if state.is_none() && url.fragment().is_none() && has_session(url) {
                    fingerprint = key.of_spelling(url);
                    state = worker.store.sift(&[fingerprint])?.pop().flatten();
                }
                known.push(match state {
                    None => Known::Nothing,
                    Some(State::Queued) => Known::Queued,
                    Some(_) => match worker.store.find(&policy.host_of(url), fingerprint)? {
                        Some(Found::Record(bytes)) => Known::Settled(Report::decode(&bytes)?.into()),
                        _ => Known::Queued,
                    },
                });
            }
            Ok(known)
        };
        self.0.driver.ask(|_| (), find).await
    }

    /// Adds to a finished page, in one commit: the journal gets its report [again](crate::Entry::is_amendment), and the
    /// links are queued. Says whether it was done, which it is not if the URL has been queued or answered again since
    /// `report`, or this worker's lease has run out.
    pub async fn amend(&self, report: &Report, amendment: Amendment) -> Result<bool, Error> {
        let (policy, driver) = (&self.0.policy, &self.0.driver);
        let Amendment { links, routes, linked, attachment } = amendment;
        let referrer: Option<Arc<str>> = Some(report.job.url.as_str().into());
        let job_of =
            |link: Link| Job { referrer: referrer.clone(), ..link.into_job(Some(&report.job), policy) };
        let route_of = |link: Link| {
            let (url, fingerprint) =
                (link.url.clone(), policy.url_key.of_identity(&route_identity(&link.url)?));
            let mut job = Job { fingerprint, ..job_of(link) };
            job.url.set_fragment(url.fragment());
            job.history_mut().named = Named::Links([].into());
            let outcome = policy
                .refusal(&job)
                .map_or(Outcome::Fetched { status: 200 }, |reason| Outcome::LeftOut { reason });
            Some(Report { job, outcome, at: driver.now().wall, note: Vec::new() })
        };
        let is_crawlable = |link: &Link| crawlable(&link.url).is_ok();
        let linked: BTreeSet<LinkHash> = linked.iter().map(|url| policy.url_key.of(url).into()).collect();
        let is_taken = Arc::new(AtomicBool::new(false));
        let amending = Amending {
            job: report.job.clone(),
            at: report.at,
            candidates: links
                .into_iter()
                .filter(is_crawlable)
                .map(|link| Candidate::new(job_of(link), policy))
                .collect(),
            routes: routes.into_iter().filter(is_crawlable).filter_map(route_of).collect(),
            linked: linked.into_iter().collect(),
            attachment,
            is_taken: is_taken.clone(),
        };
        let lease_epoch = driver.read(|gate, _| gate.lease_epoch());
        driver.ask(|gate| gate.amend(amending), |_| Ok(())).await?;
        Ok(is_taken.load(Ordering::Relaxed) && lease_epoch == driver.read(|gate, _| gate.lease_epoch()))
    }
}

fn route_identity(url: &Url) -> Option<String> {
    url.fragment().map(|fragment| format!("{}#{fragment}", identity(url)))
}
