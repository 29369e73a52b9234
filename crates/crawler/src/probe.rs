//! Reading a live site's robots.txt or sitemaps through the gate, with nothing stored.

use std::hash::{BuildHasher, RandomState};
use std::io::Read;
use std::ops::ControlFlow;
use std::sync::Arc;

use frontier_fetch::{Cut, Exchange};
use frontier_robots::{MAX_REDIRECTS, StatusMeaning};
use frontier_scheduler::{Builder, Ending, Job, Kind, Link, Outcome, Scheduler, Sitemaps};
use frontier_sitemap::{Entry, Reader};
use url::Url;

use crate::error::Error;
use crate::pipeline::{Credentials, Fetcher};
use crate::scope::ScopeFilter;
use crate::settings::Settings;

struct Probe {
    scheduler: Scheduler,
    fetcher: Fetcher,
}

impl Probe {
    fn new(url: &Url, settings: &Settings, adjust: impl FnOnce(Builder) -> Builder) -> Result<Self, Error> {
        settings.check()?;
        let settings = Arc::new(settings.clone());
        let scope = Arc::new(ScopeFilter::new(settings.clone())?);
        let block = scope.seed_index().block_for(std::slice::from_ref(url), true);
        scope.widen(&block);
        let mut credentials = Credentials::of(&settings)?;
        credentials.add_login(url);
        let scheduler = adjust(settings.scheduler_builder()).build()?;
        Ok(Self { scheduler, fetcher: Fetcher::new(settings, credentials, scope, std::env::temp_dir())? })
    }

    fn knows_no_url(&self) -> bool {
        let counters = self.scheduler.counters();
        counters.fetched + counters.queued + counters.forbidden + counters.failed + counters.postponed == 0
    }

    /// The next exchange, once the scheduler has absorbed it.
    async fn next(&self) -> Result<Option<(Job, Result<Exchange, String>)>, Error> {
        while let Some(permit) = self.scheduler.next().await? {
            if let Some((exchange, answer)) = self.fetcher.send(permit, None, &Default::default()).await? {
                let job = exchange.job().clone();
                if let Some(page) = exchange.settle().await? {
                    page.finish(Vec::<Link>::new()).await?;
                }
                return Ok(Some((job, answer)));
            }
        }
        Ok(None)
    }
}

/// The robots.txt of this URL's origin, as a crawl would read it; `None` if the site has none.
///
/// It is tried once. One that cannot be read is an error, since a crawl would then fetch nothing.
pub async fn fetch_robots(url: &Url, settings: &Settings) -> Result<Option<Vec<u8>>, Error> {
    let probe = Probe::new(url, settings, |builder| builder.sitemaps(Sitemaps::None).retries(0))?;
    probe.scheduler.reread_robots(url.as_str()).await?;
    let mut last = None;
    while let Some(exchange) = probe.next().await? {
        last = Some(exchange);
    }
    let read = |(job, answer): (Job, Result<Exchange, String>)| {
        let answer = answer?;
        match StatusMeaning::of(answer.status.as_u16()) {
            StatusMeaning::File
                if matches!(answer.cut, Some(Cut::Time | Cut::Disconnect | Cut::Stream | Cut::Part)) =>
            {
                Err("the body broke off".to_owned())
            }
            StatusMeaning::File => {
                let limit = frontier_robots::MAX_BYTES as u64 + 1;
                let mut body = Vec::new();
                let read = answer.decoded(2 * limit).take(limit).read_to_end(&mut body);
                read.map(|_| Some(body)).map_err(|cause| format!("the body cannot be read: {cause}"))
            }
            StatusMeaning::Missing | StatusMeaning::Refused => Ok(None),
            _ if answer.status.is_redirection() && job.hops() >= MAX_REDIRECTS => Ok(None),
            StatusMeaning::Unreadable => Err(format!("HTTP {}", answer.status)),
        }
    };
    last.ok_or_else(|| "no request could be sent".to_owned()).and_then(read).map_err(|cause| {
        let site = url.origin().ascii_serialization();
        Error::Site(format!(
            "{site}/robots.txt cannot be read ({cause}), so a crawl would fetch nothing there"
        ))
    })
}

/// Gives `take` each page below a sitemap's URL, once, and returns what could not be read.
///
/// For a site's home page or robots.txt, these are the sitemaps that robots.txt names, or else `/sitemap.xml`.
pub async fn list_sitemaps(
    url: &Url,
    settings: &Settings,
    mut take: impl FnMut(&Url, Entry) -> ControlFlow<()>,
) -> Result<Vec<String>, Error> {
    let is_site = matches!(url.path(), "/" | "/robots.txt") && url.query().is_none();
    let probe = Probe::new(url, settings, |builder| {
        let only_sitemaps = |job: &Job| if job.kind() == Kind::Sitemap { Ok(()) } else { Err(String::new()) };
        builder.sitemaps(if is_site { Sitemaps::All } else { Sitemaps::None }).filter(only_sitemaps)
    })?;
    let mut fallback = url.join("/sitemap.xml").ok().filter(|_| is_site);
    if is_site {
        probe.scheduler.reread_robots(url.as_str()).await?;
    } else {
        probe.scheduler.add([Link::sitemap(url.clone())]).await?;
    }

    let hasher = RandomState::new();
    let mut listed = foldhash::HashSet::default();
    let mut problems = Vec::new();
    loop {
        let Some((job, answer)) = probe.next().await? else {
            let Some(url) = fallback.take().filter(|_| probe.knows_no_url()) else { break };
            probe.scheduler.add([Link::sitemap(url)]).await?;
            continue;
        };
        let Some(answer) = answer.ok().filter(|it| job.kind() == Kind::Sitemap && it.status.is_success())
        else {
            continue;
        };
        let body = answer.decoded(2 * frontier_sitemap::MAX_BYTES as u64);
        for entry in Reader::new(body).charset(crate::pipeline::charset(&answer.headers).as_deref()) {
            match entry.map(|entry| (job.url().join(&entry.loc), entry)) {
                Ok((Ok(page), mut entry)) if entry.kind == frontier_sitemap::Kind::Page => {
                    entry.loc = page.to_string();
                    if listed.insert(hasher.hash_one(frontier_scheduler::identity(&page)))
                        && take(job.url(), entry).is_break()
                    {
                        return Ok(problems);
                    }
                }
                Ok(_) => {}
                Err(error) => problems.push(format!("{}: {error}", job.url())),
            }
        }
    }

    let mut reports = probe.scheduler.reports();
    while let Some(report) = reports.next().await? {
        if report.job.kind() == Kind::Sitemap && !matches!(report.outcome.status(), Some(200..400)) {
            problems.push(match report.outcome {
                Outcome::Fetched { status, .. } => {
                    format!("{}: no sitemap is there (status {status})", report.job.url())
                }
                outcome => format!("{}: {outcome}", report.job.url()),
            });
        }
    }
    if probe.scheduler.ending() == Some(Ending::Waiting) && probe.scheduler.counters().queued > 0 {
        problems.push("the site asks for a longer wait than --max-wait before its next sitemap".into());
    }
    Ok(problems)
}
