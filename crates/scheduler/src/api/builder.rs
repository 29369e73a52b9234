//! The settings of a scheduler, and its opening.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use frontier_robots::Purpose;

use super::door::Door;
use super::scheduler::Scheduler;
use crate::error::Error;
use crate::model::change_rate::RevisitLimits;
use crate::model::failure::Failure;
use crate::model::host::Host;
use crate::model::job::Job;
use crate::model::journal::Journal;
use crate::model::link::url_of_host;
use crate::model::policy::{HostSettings, Policy, Sitemaps};
use crate::model::traps::TrapLimits;
use crate::runtime::core::Core;
use crate::shared_pace::{self, SharedPace};
use crate::store::{MemoryStore, Store};
use crate::stored::memos;
use crate::time::WallClock;
use crate::wire::message::{Request, Response};

/// The settings of a [`Scheduler`]. None of them turns robots.txt off or shortens what a site asks for.
#[must_use]
pub struct Builder {
    user_agent: String,
    policy: Policy,
    hosts: Vec<(String, HostSettings)>,
    scope: Option<Vec<String>>,
    store: Box<dyn Store>,
    journal: Option<Box<dyn Journal>>,
    wall: WallClock,
    shares_pace: bool,
}

impl Scheduler {
    /// Starts from the `User-Agent` to send, such as `acmebot/1.0 (+https://acme.example/bot)`.
    pub fn builder(user_agent: impl Into<String>) -> Builder {
        Builder::new(user_agent.into())
    }
}

impl Builder {
    fn new(user_agent: String) -> Self {
        Self {
            user_agent,
            policy: Policy::default(),
            hosts: Vec::new(),
            scope: None,
            store: Box::new(MemoryStore::default()),
            journal: None,
            wall: Arc::new(SystemTime::now),
            shares_pace: false,
        }
    }

    fn with(mut self, change: impl FnOnce(&mut Policy)) -> Self {
        change(&mut self.policy);
        self
    }

    /// Where the frontier is kept. The default is memory.
    pub fn store(self, store: impl Store) -> Self {
        Self { store: Box::new(store), ..self }
    }

    /// Files to write just before each commit.
    pub fn journal(self, journal: impl Journal) -> Self {
        Self { journal: Some(Box::new(journal)), ..self }
    }

    /// The names that robots.txt may call us by, in order of preference. The default is the user agent up to
    /// its first `/` or blank.
    pub fn tokens(self, tokens: impl IntoIterator<Item: Into<String>>) -> Self {
        self.with(|policy| policy.tokens = tokens.into_iter().map(Into::into).collect())
    }

    /// What the pages are for. A `Content-Signal` or `Content-Usage` line that says no to it forbids a URL.
    ///
    /// For a purpose that [is mining](Purpose::is_mining), each origin's `/.well-known/tdmrep.json` is read too, and
    /// forbids what it reserves.
    pub fn purpose(self, purpose: impl Into<Option<Purpose>>) -> Self {
        self.with(|policy| policy.purpose = purpose.into())
    }

    /// Our own least pause between two exchanges with a host; 1 s by default. Unless it is zero, the pause is
    /// also at least twice the last response time, up to 30 s.
    pub fn delay(self, delay: Duration) -> Self {
        self.with(|policy| policy.delay = delay)
    }

    /// Requests at once to a host while it has no pause at all; 1 by default.
    pub fn per_host(self, requests: u32) -> Self {
        self.with(|policy| policy.per_host = requests)
    }

    /// Permits out at once; 256 by default.
    pub fn concurrency(self, permits: usize) -> Self {
        self.with(|policy| policy.concurrency = permits.max(1))
    }

    /// Requests at once to one address, for spiders that call [`Permit::at`](crate::Permit::at); 16 by default.
    pub fn per_address(self, requests: usize) -> Self {
        self.with(|policy| policy.per_address = requests.max(1))
    }

    /// Requests a second to one address, for spiders that call [`Permit::at`](crate::Permit::at); 0 for no limit. By
    /// default it is 50, and there is none for hosts whose delay is zero.
    pub fn per_address_rate(self, requests: impl Into<Option<u32>>) -> Self {
        self.with(|policy| policy.per_address_rate = requests.into())
    }

    /// Shares each host's turns and deadlines with this user's other crawls on this machine, the `frontier` command
    /// included, through a file of at most 2 MB in `$XDG_STATE_HOME/frontier`. If that cannot be written, a warning is
    /// logged and the crawl goes on.
    pub fn share_pace(self, on: bool) -> Self {
        Self { shares_pace: on, ..self }
    }

    /// The limits that end endless sites, or `None` for none. They do not apply to seeds. The default ones
    /// [give way](Job::default_trap_limits) to content, and any others bind.
    pub fn trap_limits(self, limits: impl Into<Option<TrapLimits>>) -> Self {
        self.with(|policy| policy.trap_limits = limits.into())
    }

    /// URLs of these shapes are never [set aside](crate::Outcome::SetAside), and those that were are queued again.
    /// A shape is a URL without its scheme, where `*` stands for any text, so `*` alone keeps all.
    pub fn keep_shapes(self, shapes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.with(|policy| policy.kept_shapes = shapes.into_iter().map(Into::into).collect())
    }

    /// Gives all hosts of a registrable domain one pace. A stored crawl cannot change it.
    pub fn pace_by_domain(self, on: bool) -> Self {
        self.with(|policy| policy.pace_by_domain = on)
    }

    /// Queues a mirror's URLs on the host that its `Host` line names, if that is in the same registrable domain
    /// and passes the filter.
    pub fn follow_host_line(self, on: bool) -> Self {
        self.with(|policy| policy.follow_host_line = on)
    }

    /// Whose sitemaps are read; by default those of the seeds' hosts.
    pub fn sitemaps(self, sitemaps: Sitemaps) -> Self {
        self.with(|policy| policy.sitemaps = sitemaps)
    }

    /// Further tries after a network error, 408, 429 or 5xx; 3 by default.
    pub fn retries(self, retries: u8) -> Self {
        self.with(|policy| policy.retries = retries)
    }

    /// The longest chain of redirects; 20 by default.
    pub fn max_redirects(self, hops: u8) -> Self {
        self.with(|policy| policy.max_redirects = hops)
    }

    /// A fetch that takes longer is dropped, and counts as a network error; 10 minutes by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.with(|policy| policy.timeout = timeout)
    }

    /// Ends the run when all work that is left is further away than this. By default it waits. A [`Door`]
    /// refuses a URL whose host must wait this long.
    pub fn max_wait(self, wait: impl Into<Option<Duration>>) -> Self {
        self.with(|policy| policy.max_wait = wait.into())
    }

    /// Ends the run when this many pages and assets have been answered, over all runs of a stored crawl.
    pub fn max_pages(self, pages: impl Into<Option<u64>>) -> Self {
        self.with(|policy| policy.max_pages = pages.into())
    }

    /// As [`max_pages`](Self::max_pages), for each host.
    pub fn max_pages_per_host(self, pages: impl Into<Option<u64>>) -> Self {
        self.with(|policy| policy.max_pages_per_host = pages.into())
    }

    /// Ends the run when this many bytes of bodies have been received, over all runs of a stored crawl.
    pub fn max_bytes(self, bytes: impl Into<Option<u64>>) -> Self {
        self.with(|policy| policy.max_bytes = bytes.into())
    }

    /// Makes [`Scheduler::next`] wait for more URLs instead of ending, until [`Scheduler::stop`].
    pub fn keep_open(self, on: bool) -> Self {
        self.with(|policy| policy.keep_open = on)
    }

    /// The bounds of the time between two visits to a URL, for [`Scheduler::recrawl`] and [`Scheduler::watch`].
    pub fn revisit_limits(self, limits: RevisitLimits) -> Self {
        self.with(|policy| policy.revisit_limits = limits)
    }

    /// The scope: `Err` leaves a job out, with a reason. It sees seeds, links, redirect targets, sitemaps and
    /// their entries, when they are found and again before they are sent.
    ///
    /// It must be quick, and must not call the scheduler. To learn whether it limits depth, the scheduler may show it
    /// a page that it has seen before, at other depths.
    pub fn filter(self, filter: impl Fn(&Job) -> Result<(), String> + Send + Sync + 'static) -> Self {
        self.with(|policy| policy.filter = Some(Arc::new(filter)))
    }

    /// Leaves out all other hosts than these, named as `example.org` or by one of their URLs, with any scheme or
    /// port and with or without `www.`. Their sitemaps may lie elsewhere. A [`filter`](Self::filter) applies too.
    pub fn only_hosts(self, hosts: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self { scope: Some(hosts.into_iter().map(|host| host.as_ref().to_owned()).collect()), ..self }
    }

    /// Settings for one host, named as `example.org` or by one of its URLs. Those for hosts that share a pace add up
    /// to the [strictest](HostSettings::strictest).
    pub fn host(mut self, host: &str, settings: HostSettings) -> Self {
        self.hosts.push((host.into(), settings));
        self
    }

    /// Replaces the wall clock, for tests. Pauses run on tokio's clock, which tests can pause.
    pub fn wall_clock(self, clock: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        Self { wall: Arc::new(clock), ..self }
    }

    /// Opens the frontier. No request is due until the first call of [`Scheduler::next`].
    pub fn build(self) -> Result<Scheduler, Error> {
        let Self { user_agent, mut policy, hosts, scope, mut store, journal, wall, shares_pace } = self;
        if policy.tokens.is_empty() {
            policy.tokens.push(frontier_robots::token(&user_agent).into());
        }
        let is_name = |token: &String| frontier_robots::is_token(token);
        let header =
            user_agent.parse().ok().filter(|_| user_agent.is_ascii() && policy.tokens.iter().all(is_name));
        policy.user_agent = header.ok_or(Error::BadUserAgent(user_agent))?;
        if let Some(names) = scope {
            let name = |name: &String| Ok(Host::name_of(&url_of_host(name)?).to_owned());
            policy.only_hosts = Some(names.iter().map(name).collect::<Result<_, Error>>()?);
        }
        let mut settings = foldhash::HashMap::<Host, HostSettings>::default();
        for (name, own) in hosts {
            let so_far = settings.entry(policy.host_of(&url_of_host(&name)?)).or_default();
            *so_far = so_far.strictest(own);
        }
        policy.url_key = memos::url_key(&mut *store)?;
        let shared_pace = shares_pace.then(|| SharedPace::new(shared_pace::default_path(), wall.clone()));

        Ok(Scheduler(Arc::new(Core::start(policy, settings, store, journal, shared_pace, wall)?)))
    }

    /// Opens a [`Door`] instead, for a spider that has its own queue. `client` fetches robots.txt, with redirects off.
    ///
    /// A store keeps each host's rules and pace across restarts. Budgets, trap limits, sitemaps, `Host` and `Clean-param` belong to
    /// the queue, and have no effect here.
    pub fn door<F>(mut self, client: impl Fn(Request) -> F + Send + Sync + 'static) -> Result<Door, Error>
    where
        F: Future<Output = Result<Response, Failure>> + Send + 'static,
    {
        if self.store.claim_interval().is_some() || self.store.census()?.urls.iter().any(|count| *count > 0) {
            return Err(Error::StoreNotForDoor);
        }
        let unlimited = self.max_pages(None).max_bytes(None).trap_limits(None);
        let scheduler = unlimited.keep_open(true).sitemaps(Sitemaps::None).build()?;
        Ok(Door::new(scheduler, Arc::new(move |request| Box::pin(client(request)))))
    }
}

impl std::fmt::Debug for Builder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Builder").field("user_agent", &self.user_agent).finish_non_exhaustive()
    }
}
