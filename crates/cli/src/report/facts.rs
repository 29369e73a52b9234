//! What a report shows, in a size that does not grow with the crawl.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use frontier_crawler::{Error, Host, HostState, Inspector, Overview, PaceSource, Status};
use jiff::Timestamp;

/// The rows of the hosts' table, so that the page stays small. `status --json` has all.
const MAX_HOSTS: usize = 200;
/// The busiest hosts that are kept: as many as a plot has bars.
const MAX_PLOTTED_HOSTS: usize = 8;
/// The broken links, and the gone pages, that are listed, so that the page stays small. `export` has all.
const MAX_BROKEN: usize = 500;
/// How long to look up the titles of the pages that have broken links.
const TITLE_TIME: Duration = Duration::from_secs(1);

/// Whether the host got a shorter pause than it asks for.
pub(super) fn is_early(host: &Host) -> bool {
    host.shortest_gap_seconds.is_some_and(|gap| gap < host.asked_seconds)
}

/// Where a crawl stands: sums over all hosts, and a few of the hosts.
pub(crate) struct StatusFacts {
    /// The status, with only the hosts that are listed.
    pub(crate) status: Status,
    pub(crate) requests: u64,
    /// Hosts that [got too short a pause](is_early).
    pub(crate) early: u64,
    /// Hosts with a queue, by the source of their pace.
    pub(crate) paces: BTreeMap<PaceSource, u64>,
    states: BTreeMap<HostState, u64>,
    /// Hosts that ask for a pause, and have had one measured.
    pub(super) measured: u64,
    pub(super) slowest: Option<Host>,
    pub(super) busiest: Vec<Host>,
    pub(super) is_narrowed: bool,
}

impl StatusFacts {
    pub(crate) fn of(mut status: Status) -> Self {
        let slowest = crate::output::text::slowest(&status).cloned();
        let mut hosts = std::mem::take(&mut status.hosts);
        let mut states = BTreeMap::new();
        let mut paces = BTreeMap::new();
        for host in &hosts {
            *states.entry(host.state).or_default() += 1;
            *paces.entry(host.pace_source).or_default() += u64::from(host.queued > 0);
        }

        let count = |holds: fn(&Host) -> bool| hosts.iter().filter(|host| holds(host)).count() as u64;
        let early = count(is_early);
        let measured = count(|host| host.asked_seconds > 0.0 && host.shortest_gap_seconds.is_some());
        let requests = hosts.iter().map(|host| host.requests).sum();

        let mut busiest: Vec<_> = hosts.iter().filter(|host| host.requests + host.queued > 0).collect();
        busiest.sort_by_key(|host| Reverse(host.requests + host.queued));
        let busiest = busiest.into_iter().take(MAX_PLOTTED_HOSTS).cloned().collect();
        hosts.sort_by_key(|host| !is_early(host));
        status.hosts.extend(hosts.into_iter().take(MAX_HOSTS));
        Self { status, requests, early, paces, states, measured, slowest, busiest, is_narrowed: false }
    }

    pub(crate) fn narrowed_to(mut self, host: Host) -> Self {
        self.slowest.take_if(|slowest| slowest.host != host.host);
        self.busiest = vec![host.clone()];
        self.status.hosts = vec![host];
        Self { is_narrowed: true, ..self }
    }

    pub(crate) fn hosts_that_are(&self, state: HostState) -> u64 {
        self.states.get(&state).copied().unwrap_or_default()
    }

    pub(super) fn host_count(&self) -> u64 {
        self.states.values().sum()
    }
}

/// What became of a crawl's URLs. Reading it goes through them all.
pub(crate) struct UrlFacts {
    pub(super) overview: Overview,
    /// The titles of the pages that have broken links, by URL.
    pub(super) titles: HashMap<String, Option<String>>,
    pub(super) counted_at: Timestamp,
}

impl UrlFacts {
    pub(crate) async fn read(inspector: &Inspector) -> Result<Self, Error> {
        let mut overview = inspector.overview().await?;
        overview.broken.truncate(MAX_BROKEN);
        overview.gone.truncate(MAX_BROKEN);
        let mut titles = HashMap::new();
        let began = Instant::now();
        for referrer in overview.broken.iter().filter_map(|link| link.referrer.as_ref()) {
            if !titles.contains_key(referrer)
                && began.elapsed() < TITLE_TIME
                && let Ok(url) = referrer.parse()
            {
                titles
                    .insert(referrer.clone(), inspector.why(&url).await?.record.and_then(|page| page.title));
            }
        }
        Ok(Self { overview, titles, counted_at: Timestamp::now() })
    }
}
