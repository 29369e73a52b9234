//! A page, from its answer to the commit of its links.

use std::any::Any;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use frontier_judge::{Lead, Lesson, Shown};
use frontier_robots::PageRules;
use http::{HeaderMap, StatusCode};
use url::Url;

use super::guard::Unsettled;
use crate::error::Error;
use crate::gate::Conclusion;
use crate::model::candidate::Candidate;
use crate::model::failure::{Failure, FailureKind};
use crate::model::job::Job;
use crate::model::link::IntoLink;
use crate::runtime::seen_cache::SeenKey;
use crate::wire::message::Response;
use crate::wire::page_rules::page_rules;

/// A final answer for a page or an asset, a 404 included. The URL is done only when the page is finished.
///
/// Dropping it counts as a failed try, so the URL is fetched again and in the end reported as failed.
#[derive(Debug)]
#[must_use = "a page that is not finished is fetched again"]
pub struct Page {
    job: Unsettled,
    response: Response,
    heeds_nofollow: bool,
    shown: Option<Shown>,
}

impl Page {
    pub(crate) fn new(mut job: Unsettled, response: Response) -> Self {
        job.if_dropped =
            Some(Failure::new(FailureKind::Exchange, "the page was dropped before it was finished"));
        Self { job, response, heeds_nofollow: true, shown: None }
    }

    /// The URL that answered. Relative links go from here.
    pub fn url(&self) -> &Url {
        self.job().url()
    }

    /// The job, with its depth, referrer and data.
    pub fn job(&self) -> &Job {
        self.job.job()
    }

    /// The HTTP status.
    pub fn status(&self) -> StatusCode {
        self.response.status
    }

    /// The response's headers.
    pub fn headers(&self) -> &HeaderMap {
        &self.response.headers
    }

    /// The body.
    pub fn body(&self) -> &Bytes {
        &self.response.body
    }

    /// False if the body was cut at the client's limit, or broke off on every try.
    pub fn is_whole(&self) -> bool {
        !self.response.cut && self.response.broken.is_none()
    }

    /// What `X-Robots-Tag` and these `<meta>` names and contents ask of us.
    pub fn rules<'a>(&self, metas: impl IntoIterator<Item = (&'a str, &'a str)>) -> PageRules {
        let tokens: Vec<&str> = self.job.guard.core.policy.tokens.iter().map(String::as_str).collect();
        page_rules(self.headers(), metas, &tokens)
    }

    /// What a browser would follow or load from an HTML, SVG or CSS page. Only its assets if it says `nofollow`,
    /// and nothing if it is no 2xx answer.
    #[cfg(feature = "links")]
    pub fn links(&self) -> Vec<crate::Link> {
        use frontier_links::{Format, Options, Source, find};

        let lines = self.headers().get_all(http::header::CONTENT_TYPE).iter();
        let content_type = frontier_links::content_type(lines.map(|line| line.as_bytes()));
        let content_type = content_type.as_deref();
        let Some(format) = Format::of(content_type, self.url(), self.body()) else { return Vec::new() };
        let found = find(&Source::new(format, self.body(), self.url(), content_type), &Options::default());
        let rules = self.rules(found.metas.iter().map(|(name, shown)| (&**name, &**shown)));
        let (url, depth) = (self.url(), self.job().depth);
        let source = crate::wire::links::LinkSource {
            url,
            depth,
            status: self.status(),
            headers: self.headers(),
            rules: &rules,
        };
        let links = source.links(found.links.into_iter().map(|link| (link.url, link.kind)));
        links.into_iter().map(|(link, _)| link).collect()
    }

    /// What the answer shows, for [`set_shown`](Self::set_shown). It is a second pass over an HTML page.
    #[cfg(feature = "links")]
    pub fn shown(&self) -> Shown {
        use frontier_links::{Format, Options, Source, find};

        let lines = self.headers().get_all(http::header::CONTENT_TYPE).iter();
        let content_type = frontier_links::content_type(lines.map(|line| line.as_bytes()));
        let mut options = Options::default();
        options.fingerprint = true;
        let read =
            |format| find(&Source::new(format, self.body(), self.url(), content_type.as_deref()), &options);
        let format =
            Format::of(content_type.as_deref(), self.url(), self.body()).filter(|it| *it == Format::Html);
        let page = format.and_then(|format| read(format).fingerprint);
        page.map_or_else(|| Shown::file(self.body(), self.body().len() as u64), Shown::from)
    }

    /// Says what the answer shows, such as a page's fingerprint. The scheduler then learns the host's traps and
    /// duplicates, and [sets them aside](crate::Outcome::SetAside). Give it for every page, or for none.
    pub fn set_shown(&mut self, shown: impl Into<Shown>) {
        self.shown = Some(shown.into());
    }

    /// Has the host learn from the content. `None` if that is a page in answer to a guess at a file.
    fn learn(&mut self) -> Option<Lesson> {
        let shown = match (self.shown.take(), self.status()) {
            (None, _) | (_, StatusCode::NOT_MODIFIED) => return Some(Lesson::default()),
            (Some(shown), status) if status.is_success() => shown,
            _ => Shown::Nothing,
        };
        let guard = &mut self.job.guard;
        let grant = guard.grant.as_deref_mut()?;
        grant.is_page_for_file =
            grant.job.lead == Lead::Guess && grant.job.hops == 0 && shown.is_page_for_file(&grant.job.url);
        let lesson = guard.core.driver.tell(|gate, now| gate.learn(grant, &shown, now));
        (!grant.is_page_for_file).then_some(lesson)
    }

    /// Gives the [`Journal`](crate::Journal) something to write just before this page is committed.
    pub fn attach(&mut self, attachment: impl Any + Send) {
        self.job.attach(Box::new(attachment));
    }

    /// Has [`finish`](Self::finish) take every link, for a spider that applies `nofollow` itself.
    pub fn ignore_nofollow(&mut self) {
        self.heeds_nofollow = false;
    }

    /// As [`Exchange::set_changed`](crate::Exchange::set_changed).
    pub fn set_changed(&mut self, changed: bool) {
        self.job.findings.changed = Some(changed);
    }

    /// Sets when the URL is next [due](crate::Scheduler::due), in place of the time that its changes would give it.
    pub fn set_due(&mut self, due: SystemTime) {
        self.job.findings.due = Some(due.into());
    }

    /// Puts the job back as it was, with no try counted.
    pub fn put_back(mut self) {
        self.job.conclude(Conclusion::Undone);
    }

    /// Marks the URL done and queues its links, in one commit.
    ///
    /// Text is resolved against the page's URL, and what is no `http` or `https` URL is ignored. So are all
    /// links but assets if `X-Robots-Tag` says `nofollow`. It waits only if the store is behind.
    pub fn finish<L: IntoIterator<Item: IntoLink>>(
        mut self,
        links: L,
    ) -> impl Future<Output = Result<(), Error>> + Send + use<L> {
        let lesson = self.learn();
        let core = self.job.guard.core.clone();
        let referrer: Arc<str> = self.url().as_str().into();
        let is_known = self.job.guard.known_links();
        let assets_only = self.heeds_nofollow && self.rules([]).nofollow;
        let candidate = |link: L::Item| {
            let lesson = lesson?;
            let link = link.into_link(Some(self.url())).ok()?;
            if (assets_only && !link.is_asset()) || (link.is_ordinary() && is_known(&link.url)) {
                return None;
            }
            let mut job =
                Job { referrer: Some(referrer.clone()), ..link.into_job(Some(self.job()), &core.policy) };
            if job.lead != Lead::Guess {
                // A shape that is kept has only the fixed limits to end it.
                let lead = Some(lesson.lead(self.url(), &job.url));
                job.lead =
                    lead.filter(|it| !(it.is_weak() && core.policy.keeps(&job.url))).unwrap_or_default();
            }
            let candidate = Candidate::new(job, &core.policy);
            (!SeenKey::of(&candidate).is_some_and(|key| core.seen_cache.contains(key))).then_some(candidate)
        };
        let links = links.into_iter().filter_map(candidate).collect();
        self.job.conclude(Conclusion::Answered { status: self.response.status.as_u16(), links });
        async move { core.driver.keep_up().await }
    }
}
