//! Why a page is missing.

use frontier_scheduler::{Known, Standing};
use serde::{Deserialize, Serialize};
use url::Url;

use super::status::Host;
use crate::error::Error;
use crate::record::{Outcome, Record};
use crate::session::Session;
use crate::state::FetchInfo;

/// The most referrers that are traced back, since each costs a read of the store and a trap's chain is long.
const MAX_CHAIN: usize = 2000;

/// What became of one URL, and how it was reached.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The URL that was asked about.
    pub url: String,
    /// Its record, or `None` if it has never been seen.
    pub record: Option<Record>,
    /// If it is queued, how many URLs of its host go first.
    pub ahead: Option<u64>,
    /// If it is queued and will be fetched with nothing more done, about how long until it is fetched.
    pub remaining_seconds: Option<f64>,
    /// Its host, if the crawl knows it.
    pub host: Option<Host>,
    /// The links that led to it, from a seed or a robots.txt down to its referrer. At most the last 2,000.
    pub chain: Vec<String>,
    /// If it is queued or has never been seen, the line of the stored robots.txt that forbids it.
    pub would_be_forbidden: Option<String>,
    /// If it is queued or has never been seen, the setting that would leave it out.
    pub would_be_left_out: Option<String>,
    /// If it has never been seen, a URL that has and differs only by scheme, `www.` or a final slash.
    pub similar: Option<String>,
}

impl Session {
    pub(super) async fn explain(&self, url: &Url) -> Result<Explanation, Error> {
        let mut found = self.record_of(url).await?;
        // The first spelling of a page under Clean-param is fetched under the page's identity.
        if let Some((Record { outcome: Outcome::Duplicate, url: spelling, to: Some(to), .. }, _)) = &found
            && let Ok(identity) = to.parse()
            && let Some(page) = self.record_of(&identity).await?.filter(|(page, _)| page.url == *spelling)
        {
            found = Some(page);
        }
        let (record, ahead) = found.map_or((None, None), |(record, ahead)| (Some(record), ahead));

        let mut chain: Vec<String> = Vec::new();
        let mut referrer = record.as_ref().and_then(|record| record.referrer.clone());
        while let Some(text) = referrer.take().filter(|text| chain.len() < MAX_CHAIN && !chain.contains(text))
        {
            if let Ok(url) = text.parse() {
                referrer = self.record_of(&url).await?.and_then(|(record, _)| record.referrer);
            }
            chain.push(text);
        }
        chain.reverse();

        let status = self.scheduler.host(url.as_str()).await?;
        let host = status.as_ref().map(Host::of);
        let moves = host.as_ref().is_some_and(|host| host.remaining_seconds.is_some());
        let (would_be_left_out, to_be_judged) = match self.scheduler.standing(url).await? {
            Some(Standing::Queued { job, .. }) => (self.scope.judge(&job).err(), Some(job.url().clone())),
            None => (self.scope.judge_link(url).err(), Some(url.clone())),
            Some(_) => (None, None),
        };
        let would_be_forbidden = match to_be_judged {
            Some(url) => self.scheduler.forbidden(&url).await?.map(|ban| ban.to_string()),
            None => None,
        };
        let will_go = moves && would_be_left_out.is_none() && would_be_forbidden.is_none();
        let left = status.zip(ahead).filter(|_| will_go).map(|(status, ahead)| status.time_for(ahead + 1));
        let similar = if record.is_none() { self.similar(url).await? } else { None };
        let remaining_seconds = left.map(|left| left.as_secs_f64());
        Ok(Explanation {
            url: url.to_string(),
            record,
            ahead,
            remaining_seconds,
            host,
            chain,
            would_be_forbidden,
            would_be_left_out,
            similar,
        })
    }

    async fn record_of(&self, url: &Url) -> Result<Option<(Record, Option<u64>)>, Error> {
        let route = frontier_archive::with_route(url);
        if route.fragment().is_some()
            && let Some(Known::Settled(report)) = self.scheduler.look_up(&[route]).await?.pop()
        {
            return Ok(Some((self.record(&report, FetchInfo::of(&report)?), None)));
        }
        Ok(match self.scheduler.standing(url).await? {
            Some(Standing::Queued { job, ahead, .. }) => Some((Record::queued(&job), Some(ahead))),
            Some(Standing::Settled(report)) => Some((self.record(&report, FetchInfo::of(&report)?), None)),
            _ => None,
        })
    }

    async fn similar(&self, url: &Url) -> Result<Option<String>, Error> {
        let name = frontier_scheduler::Host::name_of(url);
        let path = url.path().trim_end_matches('/');
        let port = &url[url::Position::AfterHost..url::Position::AfterPort];
        let query = &url[url::Position::AfterPath..url::Position::AfterQuery];
        for start in ["https://", "http://", "https://www.", "http://www."] {
            for slash in ["", "/"] {
                if let Ok(variant) = format!("{start}{name}{port}{path}{slash}{query}").parse()
                    && let Some((record, _)) = self.record_of(&variant).await?
                {
                    return Ok(Some(record.url));
                }
            }
        }
        Ok(None)
    }
}
