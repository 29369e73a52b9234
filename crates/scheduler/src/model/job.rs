//! A URL in the frontier.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use frontier_judge::{Lead, Target};
use frontier_robots::TdmRep;
use url::Url;

use super::history::History;
use super::host::Host;
use super::identity::{Fingerprint, UrlKey, has_session};
use super::robots_file::RobotsResult;
use super::traps::{LinkPath, TrapLimits};
use super::url_state::State;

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
    /// A robots.txt or a tdmrep.json, or a hop on the way to one.
    Robots,
}

/// Who has named a sitemap. Its entries may lie on those hosts, and on its own.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Naming {
    /// How many indexes lie above it.
    pub(crate) level: u8,
    /// The robots.txt or the seed that named it, or the index above it, first.
    pub(crate) by: Url,
    pub(crate) also_by: BTreeSet<Host>,
}

impl Naming {
    pub(crate) fn new(by: Url) -> Self {
        Self { level: 0, by, also_by: BTreeSet::new() }
    }

    pub(crate) fn hosts(&self) -> impl Iterator<Item = &str> {
        self.also_by.iter().map(Host::as_str).chain([Host::name_of(&self.by)])
    }

    pub(crate) fn includes(&self, host: &str) -> bool {
        Host::name_of(&self.by) == host || self.also_by.contains(host)
    }

    /// Adds the other's hosts. Says whether any was new.
    pub(crate) fn merge(&mut self, other: &Self) -> bool {
        let new: Vec<Host> = other.hosts().filter(|host| !self.includes(host)).map(Host::stored).collect();
        let grew = !new.is_empty();
        self.also_by.extend(new);
        self.level = self.level.min(other.level);
        grew
    }
}

/// A page whose temporary redirects are being followed. If one of them sets a cookie, it is asked for again.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Detour {
    pub(crate) page: Job,
    pub(crate) cookie_set: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Task {
    Page,
    Asset,
    Sitemap(Box<Naming>),
    /// A request on the way to the robots.txt or the tdmrep.json at `of`.
    Robots {
        of: Box<Url>,
    },
    /// No request: tells the job's origin what its robots.txt came to on another host.
    /// It travels through the queue because that host may belong to another worker.
    Deliver(Box<RobotsResult>),
    /// No request: the operator wants this host's rules read again.
    Reread,
    /// No request: stands at the end of a host's queue until its answers have their verdict, so that no run ends,
    /// and no kill forgets the host, before that.
    Review,
    /// A page that is asked for again, to tell whether its host is blocked. It is never stored.
    Check,
    /// No request: offers this job to the store once the host's demands have passed. An urgent one goes before all
    /// else in its host's queue, and another after all else.
    Forward {
        job: Box<Job>,
        replaces: State,
    },
}

impl Task {
    pub(crate) fn sitemap_named_by(url: Url) -> Self {
        Self::Sitemap(Box::new(Naming::new(url)))
    }
}

/// A URL in the frontier, with what is known about it.
#[derive(Debug, Clone, PartialEq)]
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
    pub(crate) path: LinkPath,
    pub(crate) lead: Lead,
    pub(crate) detour: Option<Box<Detour>>,
    /// How often it has been asked for again, with a cookie that a redirect set.
    pub(crate) cookie_rounds: u8,
    /// It has answered with a temporary redirect that set a cookie.
    pub(crate) sets_cookie: bool,
    pub(crate) history: Option<Arc<History>>,
}

impl Job {
    pub(crate) fn new(mut url: Url, task: Task, key: UrlKey) -> Self {
        url.set_fragment(None);
        if url.authority().contains('@') {
            // Credentials are never stored. Only a URL with no host refuses these calls.
            let _ = (url.set_username(""), url.set_password(None));
        }
        Self {
            fingerprint: key.of(&url),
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
            path: LinkPath::default(),
            lead: Lead::Unknown,
            detour: None,
            cookie_rounds: 0,
            sets_cookie: false,
            history: None,
        }
    }

    /// The same job at another URL.
    pub(crate) fn continued_at(&self, url: Url, key: UrlKey) -> Self {
        let Self { url, fingerprint, .. } = Self::new(url, Task::Page, key);
        let referrer = Some(self.url.as_str().into());
        let history = self.history.clone().filter(|_| fingerprint == self.fingerprint);
        Self {
            url,
            fingerprint,
            referrer,
            history,
            tries: 0,
            cookie_rounds: 0,
            sets_cookie: false,
            ..self.clone()
        }
    }

    /// Rules often forbid session parameters, so such a URL takes its page's identity only once they have allowed it.
    pub(crate) fn go_by_spelling(&mut self, key: UrlKey) {
        if has_session(&self.url) {
            self.fingerprint = key.of_spelling(&self.url);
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

    /// The hash by which the store knows the URL, in any of its spellings.
    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    /// What it is fetched for.
    pub fn kind(&self) -> Kind {
        match self.task {
            Task::Page | Task::Check => Kind::Page,
            Task::Asset => Kind::Asset,
            Task::Sitemap(_) => Kind::Sitemap,
            Task::Robots { .. } | Task::Deliver(_) | Task::Reread | Task::Review | Task::Forward { .. } => {
                Kind::Robots
            }
        }
    }

    /// The page, sitemap, robots.txt or redirect that led here.
    pub fn referrer(&self) -> Option<&str> {
        self.referrer.as_deref()
    }

    /// For a sitemap or a robots.txt hop, the URL whose site it speaks for.
    pub fn site(&self) -> Option<&Url> {
        match &self.task {
            Task::Sitemap(naming) => Some(&naming.by),
            Task::Robots { of } => Some(of),
            _ => None,
        }
    }

    /// The fewest links from a seed. Seeds and sitemap entries have depth 0.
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

    /// Whether a page is only asked for again, to tell whether its host is blocked. Its answer yields no page.
    pub fn is_check(&self) -> bool {
        self.task == Task::Check
    }

    /// Whether it is a page behind another page's fragment, from an [`Amendment`](crate::Amendment). It has a report,
    /// but is never queued, since no server sees a fragment.
    pub fn is_route(&self) -> bool {
        self.url.fragment().is_some()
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

    /// Replaces that data. What a [`Journal`](crate::Journal) sets is stored, and stays with a forbidden URL while it is parked.
    pub fn set_data(&mut self, data: Vec<u8>) {
        self.data = data.into();
    }

    /// Whether the URL has been asked for before this job.
    pub fn is_revisit(&self) -> bool {
        self.history().answered.is_some() || self.history().misses > 0
    }

    pub(crate) fn history(&self) -> &History {
        static NONE: LazyLock<History> = LazyLock::new(History::default);
        self.history.as_deref().unwrap_or(&NONE)
    }

    pub(crate) fn history_mut(&mut self) -> &mut History {
        Arc::make_mut(self.history.get_or_insert_default())
    }

    /// The default trap limits, as far as they give way for it: to a sitemap that names it, or to what the page that
    /// does has [shown](crate::Page::set_shown).
    pub fn default_trap_limits(&self) -> TrapLimits {
        TrapLimits::after(if self.is_named_outright() { Lead::Content } else { self.lead })
    }

    /// Whether it is a page that the user or a sitemap has named.
    pub(crate) fn is_named_outright(&self) -> bool {
        self.depth == 0 && self.kind() == Kind::Page
    }

    pub(crate) fn target(&self) -> Target<'_> {
        let is_asset = self.kind() == Kind::Asset;
        Target { url: &self.url, referrer: self.referrer(), lead: self.lead, is_asset }
    }

    /// Whether the seen set knows it. Work on robots.txt, and messages to a host, skip the seen set.
    pub(crate) fn is_listed(&self) -> bool {
        self.kind() != Kind::Robots
    }

    pub(crate) fn is_for_tdmrep(&self) -> bool {
        matches!(&self.task, Task::Robots { of } if of.path() == TdmRep::PATH)
    }

    pub(crate) fn spends_budget(&self) -> bool {
        matches!(self.task, Task::Page | Task::Asset)
    }

    pub(crate) fn goes_before_pages(&self) -> bool {
        self.urgent || ((self.kind() == Kind::Asset || self.cookie_rounds > 0) && self.tries == 0)
    }

    pub(crate) fn state_if_left_out(&self) -> State {
        if self.kind() == Kind::Asset { State::LeftOutAsset } else { State::LeftOut }
    }

    pub(crate) fn naming(&self) -> Option<&Naming> {
        if let Task::Sitemap(naming) = &self.task { Some(naming) } else { None }
    }

    /// Its depth as the seen set keeps it, where a lower one is news: one more than the true depth, so that 0 is
    /// left for a sitemap that its own host has named.
    pub(crate) fn seen_depth(&self) -> u8 {
        match self.naming() {
            Some(naming) if naming.includes(Host::name_of(&self.url)) => 0,
            _ => u8::try_from(self.depth.saturating_add(1)).unwrap_or(u8::MAX),
        }
    }

    /// Takes the depth that the seen set has, if that is lower. Says whether it was. A store may give 0 for unknown.
    pub(crate) fn lower_depth(&mut self, seen_depth: u8) -> bool {
        let is_lower = (1..self.seen_depth()).contains(&seen_depth);
        if is_lower {
            self.depth = u32::from(seen_depth - 1);
        }
        is_lower
    }

    pub(crate) fn waits_for_whole_queue(&self) -> bool {
        matches!(self.task, Task::Forward { .. } | Task::Review) && !self.urgent
    }

    /// Its place in the host's queue; the lowest goes first.
    pub(crate) fn rank(&self) -> u32 {
        match self.kind() {
            _ if self.waits_for_whole_queue() => (1 << 31) + 1,
            // A hop to a tdmrep.json that has had to wait for a robots.txt lets the work on that one pass.
            Kind::Robots => u32::from(self.tries > 0),
            _ if self.urgent => 2,
            _ if self.tries > 0 => 1 << 31,
            // A page goes while its cookie is fresh, but after any redirect that renews it.
            _ if self.cookie_rounds > 0 => 3,
            _ if self.history().goes_last => (1 << 31) - 1,
            Kind::Asset => 3,
            Kind::Page | Kind::Sitemap => {
                let lateness = u32::from(i8::MAX.abs_diff(self.priority));
                1 << 30
                    | lateness << 22
                    | u32::from(self.lead.is_weak()) << 21
                    | self.depth.min((1 << 21) - 1)
            }
        }
    }
}
