//! What a lookup by exact URL cannot tell: which hosts an archive has, and which spellings of a path.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant, SystemTime};

use frontier_archive::Error;
use frontier_archive::captures::{CaptureReader, Listed, Listing};
use url::{Position, Url};

use crate::{host_of, without_scheme};

/// A refresh holds for this many times as long as it took, since it looks at every WARC file.
const REFRESH_COST_FACTOR: u32 = 10;
/// The longest that a refresh holds, since the first one reads everything.
const MAX_REFRESH_AGE: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(crate) struct Catalogue {
    listing: Listing,
    fresh_until: Option<Instant>,
    hosts: HashMap<Box<str>, Host>,
    first_host: Option<Box<str>>,
    /// The hosts that have pages, in the order of their first.
    sites: Vec<Box<str>>,
    /// By host and path: each query that was asked for, and when.
    queries: HashMap<Box<str>, BTreeSet<(Box<str>, SystemTime)>>,
    /// By a duplicate's URL without its scheme.
    originals: HashMap<Box<str>, Url>,
}

#[derive(Debug)]
struct Host {
    root: Url,
    first_page: Option<Url>,
}

fn path_key(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPath]
}

impl Catalogue {
    pub(crate) fn refresh(
        &mut self,
        captures: &CaptureReader,
        as_of: Option<SystemTime>,
    ) -> Result<(), Error> {
        let began = Instant::now();
        if self.fresh_until.is_some_and(|until| began < until) {
            return Ok(());
        }
        captures.refresh()?;
        let mut listing = std::mem::take(&mut self.listing);
        captures.list(&mut listing, |listed| match listed {
            Listed::Capture { time, .. } if as_of.is_some_and(|as_of| time > as_of) => {}
            Listed::Capture { url, time, is_page } => self.add_capture(url, time, is_page),
            Listed::Duplicate { url, original } => {
                self.originals.insert(without_scheme(&url).into(), original);
            }
        })?;
        self.listing = listing;
        self.fresh_until =
            Some(Instant::now() + (began.elapsed() * REFRESH_COST_FACTOR).min(MAX_REFRESH_AGE));
        Ok(())
    }

    fn add_capture(&mut self, url: Url, time: SystemTime, is_page: bool) {
        if url.path() == "/robots.txt" {
            return;
        }
        if let Some(query) = url.query() {
            self.queries.entry(path_key(&url).into()).or_default().insert((query.into(), time));
        }
        // Many sites answer a request for a sitemap or the like with a page.
        let is_page = is_page && ![".txt", ".xml", ".json"].iter().any(|it| url.path().ends_with(it));
        let name = host_of(&url);
        if self.hosts.get(name).is_none_or(|host| is_page && host.first_page.is_none())
            && let Ok(root) = url.join("/")
        {
            self.first_host.get_or_insert_with(|| name.into());
            self.sites.extend(is_page.then(|| name.into()));
            self.hosts.insert(name.into(), Host { root, first_page: is_page.then(|| url.clone()) });
        }
    }

    pub(crate) fn sites(&self) -> impl Iterator<Item = &Url> {
        self.sites.iter().filter_map(|host| self.first_page(host))
    }

    pub(crate) fn main_root(&self) -> Option<&Url> {
        self.root(self.sites.first().or(self.first_host.as_ref())?)
    }

    pub(crate) fn first_page(&self, host: &str) -> Option<&Url> {
        self.hosts.get(host)?.first_page.as_ref()
    }

    pub(crate) fn root(&self, host: &str) -> Option<&Url> {
        self.hosts.get(host).map(|host| &host.root)
    }

    pub(crate) fn original_of(&self, url: &Url) -> Option<&Url> {
        self.originals.get(without_scheme(url))
    }

    pub(crate) fn has_queries_on(&self, url: &Url) -> bool {
        self.queries.contains_key(path_key(url))
    }

    pub(crate) fn queries_on(&self, url: &Url) -> impl Iterator<Item = (&str, SystemTime)> {
        self.queries.get(path_key(url)).into_iter().flatten().map(|(query, time)| (&**query, *time))
    }
}
