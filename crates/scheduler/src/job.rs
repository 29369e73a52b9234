use std::sync::Arc;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::gate::Reading;
use crate::identity::{Fingerprint, has_session};

/// What a URL is fetched for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A page.
    Page,
    /// Something that a page needs. It goes before pages, and adds no depth.
    Asset,
    /// A sitemap, which the scheduler reads itself.
    Sitemap,
    /// A robots.txt, or a hop on the way to one.
    Robots,
}

/// Stored by position: add variants only at the end.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Task {
    Page,
    Asset,
    /// Entries may lie on the sitemap's own host, or on that of `named_by`.
    Sitemap {
        level: u8,
        named_by: Box<Url>,
    },
    /// A request on the way to the robots.txt at `of`.
    Robots {
        of: Box<Url>,
    },
    /// No request: tells the job's origin what its robots.txt came to on another host.
    /// It travels through the queue because that host may belong to another worker.
    Deliver(Box<Reading>),
    /// No request: the operator wants this host's rules read again.
    Reread,
}

/// A URL in the frontier, with what is known about it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub(crate) url: Url,
    pub(crate) fingerprint: Fingerprint,
    pub(crate) task: Task,
    pub(crate) referrer: Option<Arc<str>>,
    pub(crate) depth: u32,
    pub(crate) priority: i8,
    /// Stays set through a seed's redirects.
    pub(crate) from_seed: bool,
    /// Goes before the host's pages.
    pub(crate) urgent: bool,
    /// Came here by a `Host` line, and moves no further.
    pub(crate) moved: bool,
    pub(crate) tries: u8,
    pub(crate) hops: u8,
    /// The chain of redirects so far, without this URL.
    pub(crate) chain: Option<Box<[Fingerprint]>>,
    pub(crate) data: Box<[u8]>,
}

impl Job {
    pub(crate) fn new(mut url: Url, task: Task) -> Self {
        url.set_fragment(None);
        if url.authority().contains('@') {
            // Credentials are never stored. Only a URL with no host refuses these calls.
            let _ = (url.set_username(""), url.set_password(None));
        }
        Self {
            fingerprint: Fingerprint::of(&url),
            url,
            task,
            referrer: None,
            depth: 0,
            priority: 0,
            from_seed: false,
            urgent: false,
            moved: false,
            tries: 0,
            hops: 0,
            chain: None,
            data: Box::default(),
        }
    }

    /// The same job at another URL.
    pub(crate) fn continued_at(&self, url: Url) -> Self {
        let Self { url, fingerprint, .. } = Self::new(url, Task::Page);
        Self { url, fingerprint, referrer: Some(self.url.as_str().into()), tries: 0, ..self.clone() }
    }

    /// Rules often forbid session parameters, so such a URL takes its page's identity only once they have allowed it.
    pub(crate) fn go_by_spelling(&mut self) {
        if has_session(&self.url) {
            self.fingerprint = Fingerprint::of_spelling(&self.url);
        }
    }

    /// How often the chain of redirects that led here has passed this page.
    pub(crate) fn visits_to(&self, page: Fingerprint) -> usize {
        self.chain.iter().flatten().filter(|earlier| **earlier == page).count()
    }

    /// The URL as it was first found, which is what is sent.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// What it is fetched for.
    pub fn kind(&self) -> Kind {
        match self.task {
            Task::Page => Kind::Page,
            Task::Asset => Kind::Asset,
            Task::Sitemap { .. } => Kind::Sitemap,
            Task::Robots { .. } | Task::Deliver(_) | Task::Reread => Kind::Robots,
        }
    }

    /// The page, sitemap, robots.txt or redirect that led here.
    pub fn referrer(&self) -> Option<&str> {
        self.referrer.as_deref()
    }

    /// For a sitemap or a robots.txt hop, the URL whose site it speaks for.
    pub fn site(&self) -> Option<&Url> {
        match &self.task {
            Task::Sitemap { named_by: site, .. } | Task::Robots { of: site } => Some(site),
            _ => None,
        }
    }

    /// Links from a seed. Seeds and sitemap entries have depth 0.
    pub fn depth(&self) -> u32 {
        self.depth
    }

    /// Within a host, a higher priority goes first.
    pub fn priority(&self) -> i8 {
        self.priority
    }

    /// Whether this URL was given to [`Scheduler::add`](crate::Scheduler::add).
    pub fn is_seed(&self) -> bool {
        self.from_seed && self.hops == 0
    }

    /// Whether this URL is a seed, or was reached from one by redirects alone.
    pub fn stands_for_seed(&self) -> bool {
        self.from_seed
    }

    /// How many tries have failed.
    pub fn tries(&self) -> u8 {
        self.tries
    }

    /// How many redirects led here.
    pub fn hops(&self) -> u8 {
        self.hops
    }

    /// The spider's own bytes, from [`Link::data`](crate::Link::data). They follow redirects.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// Whether the seen set knows it. Work on robots.txt skips the seen set.
    pub(crate) fn is_listed(&self) -> bool {
        self.kind() != Kind::Robots
    }

    pub(crate) fn spends_budget(&self) -> bool {
        matches!(self.kind(), Kind::Page | Kind::Asset)
    }

    pub(crate) fn goes_before_pages(&self) -> bool {
        self.urgent || (self.kind() == Kind::Asset && self.tries == 0)
    }

    /// Its place in the host's queue; the lowest goes first.
    pub(crate) fn rank(&self) -> u32 {
        match self.kind() {
            Kind::Robots => 0,
            _ if self.urgent => 1,
            _ if self.tries > 0 => 1 << 31,
            Kind::Asset => 2,
            Kind::Page | Kind::Sitemap => {
                let lateness = u32::from(i8::MAX.abs_diff(self.priority));
                1 << 30 | lateness << 22 | self.depth.min((1 << 22) - 1)
            }
        }
    }
}
