//! An exchange that has ended: what the scheduler absorbs, and what it yields as a page.

use std::any::Any;

use frontier_judge::Signature;

use super::guard::Unsettled;
use super::linked_urls::LinkedUrls;
use super::page::Page;
use super::sitemap_reader;
use crate::error::Error;
use crate::gate::{Conclusion, Evidence};
use crate::model::candidate::Candidate;
use crate::model::failure::{Failure, FailureKind};
use crate::model::job::{Job, Kind};
use crate::model::link::{Link, crawlable};
use crate::model::robots_file::RobotsFile;
use crate::wire::evidence;
use crate::wire::header_times::freshness;
use crate::wire::message::Response;
use crate::wire::robots::read_robots;

/// An exchange that has ended, from [`Permit::send`](crate::Permit::send). Dropping it puts the job back.
#[derive(Debug)]
#[must_use = "a dropped exchange is fetched again"]
pub struct Exchange {
    job: Unsettled,
    answer: Result<Response, Failure>,
    signature: Option<Signature>,
    earlier_signature: Option<Signature>,
    enclosures: Vec<Link>,
    may_be_feed: bool,
}

impl Exchange {
    pub(crate) fn new(job: Unsettled, answer: Result<Response, Failure>) -> Self {
        let may_be_feed = job.job().from_seed;
        Self { job, answer, signature: None, earlier_signature: None, enclosures: Vec::new(), may_be_feed }
    }

    /// The job.
    pub fn job(&self) -> &Job {
        self.job.job()
    }

    /// Gives the [`Journal`](crate::Journal) something to write just before this exchange is committed.
    pub fn attach(&mut self, attachment: impl Any + Send) {
        self.job.attach(Box::new(attachment));
    }

    /// Gives the signatures by which blocks are told: of this page, if the spider has made it, which spares the
    /// scheduler a pass over the body; and of the URL's last good page, without which no soft 404 is told.
    pub fn set_signatures(&mut self, page: Option<Signature>, earlier: Option<Signature>) {
        self.signature = page;
        self.earlier_signature = earlier;
    }

    /// Says whether the content differs from that of the last visit. The URL's rate of change is learned from this,
    /// and from a 304.
    pub fn set_changed(&mut self, changed: bool) {
        self.job.findings.changed = Some(changed);
    }

    /// Gives all that the page links to. Once every page has, assets that none needs are no longer revisited, and a
    /// page that loses its last link is revisited at once.
    pub fn set_links(&mut self, links: LinkedUrls) {
        self.job.findings.named = links.into_named();
    }

    /// Gives the links to queue beside its entries, if the answer is read as a sitemap or a feed and so yields no page.
    pub fn set_enclosures(&mut self, links: Vec<Link>) {
        self.enclosures = links;
    }

    /// Has the answer read for its entries if it is a feed, as a seed's is. It is then revisited as sitemaps are.
    pub fn read_if_feed(&mut self) {
        self.may_be_feed = true;
    }

    /// Counts the exchange as a failed try whatever the answer was, as when the answer could not be handled.
    pub fn fail(mut self, failure: Failure) {
        self.job.conclude(Conclusion::Failed { status: None, failure });
    }

    /// Absorbs a robots.txt, a sitemap, a redirect, a check or a failure, or else yields the page.
    pub async fn settle(self) -> Result<Option<Page>, Error> {
        let Self { mut job, answer, signature, earlier_signature: earlier, enclosures, may_be_feed } = self;
        let shown = match &answer {
            _ if !job.job().is_listed() => None,
            Ok(response) => evidence::of_response(job.job(), response, signature).await,
            Err(failure) => evidence::of_failure(failure),
        };
        job.set_evidence(shown.map(|answer| Evidence { answer, earlier }));
        let core = job.guard.core.clone();
        let conclusion = match answer {
            Err(failure) => Conclusion::Failed { status: None, failure },
            Ok(response) if !is_same_target(&response.url, &job.job().url) => {
                let (asked, answered) = (job.job().url.to_string(), response.url.to_string());
                return Err(core.driver.fail(Error::FollowedRedirect { asked, answered }));
            }
            Ok(response) => match absorb(&mut job, &response, enclosures, may_be_feed).await? {
                Some(conclusion) => conclusion,
                None => return Ok(Some(Page::new(job, response))),
            },
        };
        job.conclude(conclusion);
        core.driver.keep_up().await.map(|()| None)
    }
}

fn is_same_target(one: &url::Url, other: &url::Url) -> bool {
    one[..url::Position::AfterQuery] == other[..url::Position::AfterQuery]
}

/// What the answer comes to, unless it is a page.
async fn absorb(
    unsettled: &mut Unsettled,
    response: &Response,
    enclosures: Vec<Link>,
    may_be_feed: bool,
) -> Result<Option<Conclusion>, Error> {
    let job = unsettled.job();
    let core = &unsettled.guard.core;
    let status = response.status.as_u16();
    let failed = |kind, cause: &dyn std::fmt::Display| Conclusion::Failed {
        status: Some(status),
        failure: Failure::new(kind, cause),
    };
    if job.is_listed() && evidence::is_challenge(response) {
        return Ok(Some(failed(FailureKind::Refused, &"the site sent a challenge for browsers")));
    }
    if response.asks_for_retry() {
        return Ok(Some(failed(FailureKind::Exchange, &format_args!("HTTP {}", response.status))));
    }
    let is_robots = job.kind() == Kind::Robots;
    Ok(match (response.location(), &response.broken) {
        (Some(Ok(to)), _) => Some(Conclusion::Redirected { status, to, sets_cookie: response.sets_cookie() }),
        (Some(Err(cause)), _) => {
            Some(failed(if is_robots { FailureKind::Exchange } else { FailureKind::Refused }, &cause))
        }
        (None, _) if job.is_check() => Some(Conclusion::Answered { status, links: Vec::new() }),
        (None, _) if is_robots => Some(match read_robots(response, job.is_for_tdmrep()).await {
            Ok(body) => {
                let fetched = core.driver.now().wall;
                let max_age = freshness(&response.headers, fetched);
                Conclusion::Rules { status, file: body.map(|body| RobotsFile { body, fetched, max_age }) }
            }
            Err(cause) => failed(FailureKind::Exchange, &cause),
        }),
        (None, Some(cause)) if job.tries < core.policy.retries => Some(failed(FailureKind::Exchange, cause)),
        (None, _) if response.status.is_success() && (job.kind() == Kind::Sitemap || may_be_feed) => {
            let Some(entries) = sitemap_reader::read(core, job, response).await? else {
                return Ok(None);
            };
            let candidate = |link: Link| {
                let referrer = Some(job.url.as_str().into());
                Candidate::new(Job { referrer, ..link.into_job(Some(job), &core.policy) }, &core.policy)
            };
            let links =
                enclosures.into_iter().filter(|link| crawlable(link.url()).is_ok()).map(candidate).collect();
            unsettled.findings.named = entries;
            Some(Conclusion::Answered { status, links })
        }
        (None, _) if job.kind() == Kind::Sitemap => Some(Conclusion::Answered { status, links: Vec::new() }),
        (None, _) => None,
    })
}
