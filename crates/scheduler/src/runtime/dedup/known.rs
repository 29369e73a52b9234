//! What news does to a URL that is no longer queued. No request is sent for it, unless the journal cannot help.

use frontier_judge::Lead;
use url::Url;

use super::Dedup;
use crate::model::candidate::Candidate;
use crate::model::host::Host;
use crate::model::identity::Fingerprint;
use crate::model::job::{Job, Kind, Naming, Task};
use crate::model::link::crawlable;
use crate::model::report::{Outcome, Report};
use crate::store::{Found, State, StoreError};
use crate::stored::Stored;
use crate::wire::sitemaps;

/// How many stored redirects are followed in search of one that sets a cookie.
const MAX_COOKIE_HOPS: usize = 5;

/// Whether a URL has redirected with a cookie, or to one that has.
enum Cookie {
    Set,
    None,
    /// This URL on the way has yet to answer.
    UnknownUntil(Url),
}

impl Dedup<'_> {
    /// The candidates are all for one URL.
    pub(super) fn review(&mut self, mut candidates: Vec<Candidate>) -> Result<(), StoreError> {
        let Some(first) = candidates.first() else { return Ok(()) };
        let Some(report) = self.record(&first.host, first.job.fingerprint)? else {
            // Another worker has queued it since its state was read.
            candidates.into_iter().for_each(|candidate| self.forward(candidate, false));
            return Ok(());
        };
        if candidates.iter().any(|candidate| candidate.job.detour.is_some()) {
            match self.seek_cookie(&report)? {
                Cookie::None => {}
                Cookie::Set => {
                    for Candidate { job, .. } in
                        candidates.extract_if(.., |candidate| candidate.job.detour.is_some())
                    {
                        let job = Job { sets_cookie: report.job.sets_cookie, ..job };
                        self.further.push(Candidate::over(State::Failed, job, self.policy));
                    }
                }
                Cookie::UnknownUntil(hop) => {
                    let waiting = candidates.extract_if(.., |candidate| candidate.job.detour.is_some());
                    self.result.accepted.extend(
                        waiting.map(|candidate| candidate.forwarded(hop.clone(), false, self.policy)),
                    );
                }
            }
        }
        candidates.iter_mut().for_each(|candidate| self.end_detour(candidate.job.detour.take()));

        let depth = candidates
            .iter()
            .map(|candidate| candidate.job.depth)
            .min()
            .filter(|depth| *depth < report.job.depth);
        let naming = wider_naming(&report, candidates.iter().filter_map(|candidate| candidate.job.naming()));
        if depth.is_some() || naming.is_some() {
            self.rewrite(report, depth, naming);
        }
        Ok(())
    }

    fn record(&mut self, host: &Host, fingerprint: Fingerprint) -> Result<Option<Report>, StoreError> {
        match self.store.find(host, fingerprint)? {
            Some(Found::Record(bytes)) => Report::decode(&bytes).map(Some),
            _ => Ok(None),
        }
    }

    fn seek_cookie(&mut self, report: &Report) -> Result<Cookie, StoreError> {
        let mut report = report.clone();
        for _ in 0..MAX_COOKIE_HOPS {
            let Outcome::Redirected { to, .. } = &report.outcome else { break };
            if report.job.sets_cookie {
                return Ok(Cookie::Set);
            }
            let Ok(to) = to.parse::<Url>() else { break };
            let fingerprint = self.policy.url_key.of(&to);
            if self.written.contains_key(&fingerprint)
                || self.store.sift(&[fingerprint])? == [Some(State::Queued)]
            {
                return Ok(Cookie::UnknownUntil(to));
            }
            let Some(next) = self.record(&self.policy.host_of(&to), fingerprint)? else { break };
            report = next;
        }
        Ok(Cookie::None)
    }

    /// Gives the record its lower depth or wider naming, and passes that on to what the URL leads to.
    fn rewrite(&mut self, mut report: Report, depth: Option<u32>, naming: Option<Naming>) {
        report.job.depth = depth.unwrap_or(report.job.depth);
        let as_sitemap =
            naming.map(|naming| Job { task: Task::Sitemap(Box::new(naming)), ..report.job.clone() });
        if let Outcome::Fetched { status: 200..300 | 304 } = report.outcome {
            let is_reread = as_sitemap.is_none_or(|job| self.reread_sitemap(&mut report, job));
            if is_reread && depth.is_some() {
                self.reread_links(&report);
            }
        } else {
            report.job = as_sitemap.unwrap_or(report.job);
            self.further.extend(self.successor(&report));
        }
        if let Some((_, state)) = report.filing() {
            self.write(&report.job, state);
        }
        self.result.rewritten.push(report);
    }

    /// The job that went on in this one's place.
    fn successor(&self, Report { job, outcome, .. }: &Report) -> Option<Candidate> {
        let key = self.policy.url_key;
        let at = |to: &str| Some(Job { chain: None, ..job.continued_at(to.parse().ok()?, key) });
        Some(match outcome {
            Outcome::Redirected { to, .. } => {
                Candidate::new(Job { hops: job.hops.saturating_add(1), ..at(to)? }, self.policy)
            }
            Outcome::Moved { to } => Candidate::new(Job { moved: true, ..at(to)? }, self.policy),
            Outcome::SetAside(_) if job.is_named_outright() => {
                Candidate::over(State::Folded, job.clone(), self.policy)
            }
            Outcome::Folded { into } => Candidate::over(
                State::LeftOutAsset,
                Job { fingerprint: key.of_identity(into), ..job.clone() },
                self.policy,
            ),
            _ => return None,
        })
    }

    /// Says whether the journal had the body. If not, the URL is fetched again.
    fn reread_sitemap(&mut self, report: &mut Report, as_sitemap: Job) -> bool {
        let Some(body) = self.journal.as_mut().and_then(|journal| journal.body(report)) else {
            self.fetch_again(as_sitemap);
            return false;
        };
        match sitemaps::read_again(&as_sitemap, body, self.policy.clone()) {
            Some(candidates) => {
                self.further.extend(candidates);
                report.job = as_sitemap;
            }
            // What is no sitemap stays a page.
            None if report.job.kind() != Kind::Sitemap => {}
            None => report.job = as_sitemap,
        }
        true
    }

    fn reread_links(&mut self, report: &Report) {
        let page = &report.job;
        match self.journal.as_mut().and_then(|journal| journal.links(report)) {
            Some(links) => {
                let referrer = Some(page.url.as_str().into());
                for link in links.into_iter().filter(|link| crawlable(&link.url).is_ok()) {
                    let mut job =
                        Job { referrer: referrer.clone(), ..link.into_job(Some(page), self.policy) };
                    // A shorter way to a page is no reason to fetch those of its links that are set aside.
                    if job.lead == Lead::Unknown && !self.policy.keeps(&job.url) {
                        job.lead = Lead::Barren;
                    }
                    self.further.push(Candidate::new(job, self.policy));
                }
            }
            None if page.kind() == Kind::Page && self.policy.limits_depth(page) => {
                self.fetch_again(page.clone())
            }
            None => {}
        }
    }

    fn fetch_again(&mut self, job: Job) {
        let job = Job { tries: 0, urgent: false, chain: None, cookie_rounds: 0, ..job };
        self.further.push(Candidate::over(State::Failed, job, self.policy));
    }
}

/// Who has named the URL as a sitemap, if that is now more than its record says.
fn wider_naming<'a>(report: &Report, mut offered: impl Iterator<Item = &'a Naming>) -> Option<Naming> {
    let job = &report.job;
    // A parked row would not learn of it. It is named again when its rules change.
    if matches!(report.outcome, Outcome::Forbidden { .. } | Outcome::Postponed { .. }) {
        return None;
    }
    let (mut naming, mut is_wider) = match job.naming() {
        Some(naming) => (naming.clone(), false),
        // A seed was read as a sitemap of its own host, if it is one.
        None if job.from_seed => (Naming::new(job.url.clone()), false),
        None => (offered.next()?.clone(), true),
    };
    offered.for_each(|other| is_wider |= naming.merge(other));
    is_wider.then_some(naming)
}
