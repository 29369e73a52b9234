//! What news does to a URL that is no longer queued. No request is sent for it, unless the journal cannot help.

use url::Url;

use super::Sifter;
use crate::host::Host;
use crate::identity::Fingerprint;
use crate::job::{Job, Kind, Naming, Task};
use crate::link::crawlable;
use crate::report::{Outcome, Report};
use crate::seeder;
use crate::store::{Found, State, StoreError};
use crate::stored::Stored;
use crate::work::Offer;

/// How many stored redirects are followed in search of one that sets a cookie.
const MAX_COOKIE_HOPS: usize = 5;

/// Whether a URL has redirected with a cookie, or to one that has.
enum Cookie {
    Set,
    None,
    /// This URL on the way has yet to answer.
    UnknownUntil(Url),
}

impl Sifter<'_> {
    /// The offers are all for one URL.
    pub(super) fn review(&mut self, mut offers: Vec<Offer>) -> Result<(), StoreError> {
        let Some(first) = offers.first() else { return Ok(()) };
        let Some(report) = self.record(&first.host, first.job.fingerprint)? else {
            // Another worker has queued it since it was sifted.
            offers.into_iter().for_each(|offer| self.forward(offer, false));
            return Ok(());
        };
        if offers.iter().any(|offer| offer.job.detour.is_some()) {
            match self.seek_cookie(&report)? {
                Cookie::None => {}
                Cookie::Set => {
                    for Offer { job, .. } in offers.extract_if(.., |offer| offer.job.detour.is_some()) {
                        let job = Job { sets_cookie: report.job.sets_cookie, ..job };
                        self.further.push(Offer::over(State::Failed, job, self.policy));
                    }
                }
                Cookie::UnknownUntil(hop) => {
                    let waiting = offers.extract_if(.., |offer| offer.job.detour.is_some());
                    self.sifted
                        .accepted
                        .extend(waiting.map(|offer| offer.forwarded(hop.clone(), false, self.policy)));
                }
            }
        }
        offers.iter_mut().for_each(|offer| self.end_detour(offer.job.detour.take()));

        let depth =
            offers.iter().map(|offer| offer.job.depth).min().filter(|depth| *depth < report.job.depth);
        let naming = wider_naming(&report, offers.iter().filter_map(|offer| offer.job.naming()));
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
        if let Outcome::Fetched { status: 200..300 } = report.outcome {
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
        self.sifted.rewritten.push(report);
    }

    /// The job that went on in this one's place.
    fn successor(&self, Report { job, outcome, .. }: &Report) -> Option<Offer> {
        let key = self.policy.url_key;
        let at = |to: &str| Some(Job { chain: None, ..job.continued_at(to.parse().ok()?, key) });
        Some(match outcome {
            Outcome::Redirected { to, .. } => {
                Offer::new(Job { hops: job.hops.saturating_add(1), ..at(to)? }, self.policy)
            }
            Outcome::Moved { to } => Offer::new(Job { moved: true, ..at(to)? }, self.policy),
            Outcome::Folded { into } => Offer::over(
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
        match seeder::read_again(&as_sitemap, body, self.policy.clone()) {
            Some(offers) => {
                self.further.extend(offers);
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
                    let job = Job { referrer: referrer.clone(), ..link.into_job(Some(page), self.policy) };
                    self.further.push(Offer::new(job, self.policy));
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
        self.further.push(Offer::over(State::Failed, job, self.policy));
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
