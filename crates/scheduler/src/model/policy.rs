//! The settings that the gate works by.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use frontier_robots::Purpose;
use http::HeaderValue;
use url::Url;

use super::change_rate::RevisitLimits;
use super::host::Host;
use super::identity::UrlKey;
use super::job::{Job, Task};
use super::traps::TrapLimits;

/// Whose sitemaps are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Sitemaps {
    /// Nobody's, unless a seed is a sitemap.
    None,
    /// Those that the seeds' hosts name in their robots.txt.
    #[default]
    OfSeeds,
    /// Those of every host that the crawl reaches.
    All,
}

/// Settings for one host. None of them shortens what the site asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub struct HostSettings {
    /// Replaces [`Builder::delay`](crate::Builder::delay).
    pub delay: Option<Duration>,
    /// Replaces [`Builder::per_host`](crate::Builder::per_host).
    pub per_host: Option<u32>,
    /// Replaces [`Builder::max_pages_per_host`](crate::Builder::max_pages_per_host).
    pub max_pages: Option<u64>,
    /// Nothing is sent to the host.
    pub paused: bool,
}

impl HostSettings {
    /// What two sets of settings for one pace add up to: of what both state, the stricter.
    pub fn strictest(self, other: Self) -> Self {
        Self {
            delay: self.delay.max(other.delay),
            per_host: self.per_host.into_iter().chain(other.per_host).min(),
            max_pages: self.max_pages.into_iter().chain(other.max_pages).min(),
            paused: self.paused || other.paused,
        }
    }
}

/// Requests a second to one address, for hosts that have a delay.
const DEFAULT_ADDRESS_RATE: u32 = 50;

pub(crate) type Filter = Arc<dyn Fn(&Job) -> Result<(), String> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Policy {
    pub(crate) user_agent: HeaderValue,
    pub(crate) tokens: Vec<String>,
    pub(crate) purpose: Option<Purpose>,
    pub(crate) delay: Duration,
    pub(crate) per_host: u32,
    pub(crate) concurrency: usize,
    pub(crate) per_address: usize,
    pub(crate) per_address_rate: Option<u32>,
    pub(crate) pace_by_domain: bool,
    pub(crate) follow_host_line: bool,
    pub(crate) sitemaps: Sitemaps,
    pub(crate) retries: u8,
    pub(crate) max_redirects: u8,
    pub(crate) timeout: Duration,
    pub(crate) max_wait: Option<Duration>,
    pub(crate) max_pages: Option<u64>,
    pub(crate) max_pages_per_host: Option<u64>,
    pub(crate) max_bytes: Option<u64>,
    pub(crate) keep_open: bool,
    pub(crate) revisit_limits: RevisitLimits,
    pub(crate) only_hosts: Option<foldhash::HashSet<String>>,
    pub(crate) filter: Option<Filter>,
    pub(crate) trap_limits: Option<TrapLimits>,
    /// The shapes of URL that are never set aside.
    pub(crate) kept_shapes: Vec<String>,
    pub(crate) url_key: UrlKey,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            user_agent: HeaderValue::from_static(""),
            tokens: Vec::new(),
            purpose: None,
            delay: Duration::from_secs(1),
            per_host: 1,
            concurrency: 256,
            per_address: 16,
            per_address_rate: None,
            pace_by_domain: false,
            follow_host_line: false,
            sitemaps: Sitemaps::default(),
            retries: 3,
            max_redirects: 20,
            timeout: Duration::from_secs(600),
            max_wait: None,
            max_pages: None,
            max_pages_per_host: None,
            max_bytes: None,
            keep_open: false,
            revisit_limits: RevisitLimits::default(),
            only_hosts: None,
            filter: None,
            trap_limits: Some(TrapLimits::default()),
            kept_shapes: Vec::new(),
            url_key: UrlKey::Secret([0; 16]),
        }
    }
}

impl Policy {
    pub(crate) fn host_of(&self, url: &Url) -> Host {
        if self.pace_by_domain { Host::domain_of(url) } else { Host::of(url) }
    }

    /// The least time between two requests to one address, for a host with this delay.
    pub(crate) fn address_period(&self, delay: Duration) -> Duration {
        let rate = self.per_address_rate.unwrap_or(if delay.is_zero() { 0 } else { DEFAULT_ADDRESS_RATE });
        Duration::from_secs(1).checked_div(rate).unwrap_or_default()
    }

    /// Whether the filter would leave out a page like this one if it lay deep enough.
    pub(crate) fn limits_depth(&self, like: &Job) -> bool {
        let admits = |depth| {
            self.refusal(&Job { depth, from_seed: false, task: Task::Page, ..like.clone() }).is_none()
        };
        admits(like.depth) && !admits(u32::MAX)
    }

    /// Why the scope or a trap limit leaves this job out, if it does.
    pub(crate) fn refusal(&self, job: &Job) -> Option<String> {
        if !job.is_listed() {
            return None;
        }
        // A check has been in scope, by a way that is no longer known. So only what would bar a seed bars it.
        if job.is_check() {
            return self.refusal(&Job { task: Task::Page, from_seed: true, ..job.clone() });
        }
        if let Some(hosts) = &self.only_hosts
            && !hosts.contains(Host::name_of(job.site().unwrap_or(&job.url)))
        {
            return Some("on another host".into());
        }
        let limits = self.trap_limits.filter(|_| !job.is_seed());
        let limits =
            limits.map(|it| if it == TrapLimits::default() { job.default_trap_limits() } else { it });
        if let Some(Err(reason)) = limits.map(|limits| limits.check(&job.url, &job.path)) {
            return Some(reason);
        }
        let filter = self.filter.as_ref()?;
        // The gate calls it too, and must not be left half way through a change.
        catch_unwind(AssertUnwindSafe(|| filter(job).err()))
            .unwrap_or_else(|_| Some("the filter panicked".into()))
    }

    pub(crate) fn reads_tdmrep(&self) -> bool {
        self.purpose.is_some_and(Purpose::is_mining)
    }

    pub(crate) fn keeps(&self, url: &Url) -> bool {
        self.kept_shapes.iter().any(|shape| frontier_judge::has_shape(url, shape))
    }

    /// Differs between runs that would park other URLs: by reading robots.txt differently, or keeping other shapes.
    pub(crate) fn reader_stamp(&self) -> u64 {
        let purpose = self.purpose.map(|purpose| purpose.to_string()).unwrap_or_default();
        let kept = self.kept_shapes.join("\n");
        xxhash_rust::xxh3::xxh3_64(format!("{} {purpose}{kept}", self.tokens.join(" ")).as_bytes())
    }
}

/// The policy, with one host's own settings laid over it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct HostLimits {
    pub(crate) delay: Duration,
    pub(crate) per_host: u32,
    pub(crate) max_pages: Option<u64>,
    pub(crate) paused: bool,
}

impl HostLimits {
    pub(crate) fn new(policy: &Policy, own: HostSettings) -> Self {
        Self {
            delay: own.delay.unwrap_or(policy.delay),
            per_host: own.per_host.unwrap_or(policy.per_host).max(1),
            max_pages: own.max_pages.or(policy.max_pages_per_host),
            paused: own.paused,
        }
    }
}
