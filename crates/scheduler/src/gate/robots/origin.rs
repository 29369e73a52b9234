//! The robots.txt of one scheme, host and port. Its tdmrep.json is fetched, kept and renewed in the same way, as a
//! second [`Origin`] beside it.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use frontier_robots::{Robots, TdmRep};
use url::{Position, Url};

use crate::model::identity::{Fingerprint, UrlKey, has_session, identity_without};
use crate::model::policy::Policy;
use crate::model::report::Outcome;
use crate::model::robots_file::{RobotsFile, SavedRules};
use crate::model::status::Reason;
use crate::time::{Now, Tick};
use crate::wire::header_times::MAX_LIFETIME;

/// How long a robots.txt is kept whatever its headers say, so that it is not read before every page.
const MIN_LIFETIME: Duration = Duration::from_secs(600);
/// How long a last good copy stands in for a robots.txt that cannot be read, as RFC 9309 suggests.
const MAX_STAND_IN: Duration = Duration::from_secs(30 * 24 * 3600);
/// How soon a robots.txt that could not be read is asked for again. A site that is down gets 24 such requests a day.
pub(super) const RETRY_INTERVAL: Duration = Duration::from_secs(3600);

/// A compiled robots.txt, and for how long it may be used.
#[derive(Debug)]
pub(crate) struct Rules {
    pub(crate) robots: Arc<Robots>,
    /// What a tdmrep.json says. Its `robots` are empty.
    reservations: Option<Arc<TdmRep>>,
    /// The crawl's purpose needs the origin's tdmrep.json, and this robots.txt allows asking for it.
    pub(super) need_tdmrep: bool,
    pub(crate) digest: u64,
    /// They come from a robots.txt, and not from the lack of one.
    pub(super) are_real: bool,
    fetched: SystemTime,
    /// When they were fetched, or last made to stand in.
    pub(super) renewed: SystemTime,
    pub(super) lifetime: Duration,
    /// When they expire, on both clocks, since the steady one stands still while a machine sleeps.
    fresh_until: (Tick, SystemTime),
    /// New rules are good for one request even if they expire during the pause, or no page would ever go.
    pub(super) unused: bool,
}

impl Rules {
    pub(crate) fn compile(url: &Url, file: &RobotsFile, policy: &Policy, now: Now) -> Self {
        let tokens: Vec<&str> = policy.tokens.iter().map(String::as_str).collect();
        let reservations = is_tdmrep(url).then(|| TdmRep::parse(&file.body).unwrap_or_default().into());
        let robots = Robots::parse(if is_tdmrep(url) { &[] } else { &file.body }, &tokens);
        let lifetime = file
            .max_age
            .filter(|_| !is_tdmrep(url))
            .unwrap_or(MAX_LIFETIME)
            .clamp(MIN_LIFETIME, MAX_LIFETIME);
        // Rules from the future are of unknown age.
        let left = lifetime.saturating_sub(now.wall.duration_since(file.fetched).unwrap_or(lifetime));
        Self {
            need_tdmrep: policy.reads_tdmrep() && !is_tdmrep(url) && robots.check_str(TdmRep::PATH).allowed(),
            robots: Arc::new(robots),
            reservations,
            digest: xxhash_rust::xxh3::xxh3_64(&file.body),
            are_real: !file.body.is_empty(),
            fetched: file.fetched,
            renewed: file.fetched,
            lifetime,
            fresh_until: (now.steady + left, now.wall + left),
            unused: false,
        }
    }

    pub(super) fn are_usable(&self, now: Now) -> bool {
        self.unused || (now.steady < self.fresh_until.0 && now.wall < self.fresh_until.1)
    }

    pub(super) fn expire(&mut self) {
        self.fresh_until.0 = Tick::default();
        self.unused = false;
    }

    pub(super) fn are_too_old_to_stand_in(&self, now: Now) -> bool {
        now.since(self.fetched) >= MAX_STAND_IN
    }

    /// Keeps them for a while in place of a robots.txt that cannot be read, unless they are too old.
    pub(super) fn stand_in(&mut self, now: Now) -> bool {
        let left = MAX_STAND_IN.saturating_sub(now.since(self.fetched)).min(RETRY_INTERVAL);
        self.fresh_until = (now.steady + left, now.wall + left);
        self.unused = !left.is_zero();
        self.renewed = now.wall;
        self.unused
    }

    /// The [`Outcome::Forbidden`] for this URL, if it is.
    pub(crate) fn ban(&self, url: &Url, policy: &Policy) -> Option<Outcome> {
        #[cfg(test)]
        if crate::fault::Fault::SkipRules.is_planted() {
            return None;
        }
        if let Some(reservations) = &self.reservations {
            let rule = format!("tdmrep.json, which reserves {}", reservations.reserved_by(url)?);
            return Some(Outcome::Forbidden { line: 0, rule });
        }
        let by_purpose = || Some(self.robots.check_purpose(url.as_str(), policy.purpose?));
        let verdict =
            Some(self.robots.check(url)).filter(|verdict| !verdict.allowed()).or_else(by_purpose)?;
        (!verdict.allowed()).then(|| Outcome::Forbidden {
            line: verdict.line().unwrap_or_default(),
            rule: verdict.rule().unwrap_or_default(),
        })
    }

    /// The URL's identity under Clean-param, if that or a session parameter may set it apart from its spelling.
    pub(crate) fn cleaned(&self, url: &Url, key: UrlKey) -> Option<(String, Fingerprint)> {
        ((self.robots.has_clean_params() && url.query().is_some()) || has_session(url)).then(|| {
            let identity = identity_without(url, |name| self.robots.ignores_param(url.path(), name));
            let fingerprint = key.of_identity(&identity);
            (identity, fingerprint)
        })
    }

    /// The pause that they ask for between an exchange that ended `then` and one that starts `now`.
    pub(crate) fn period(&self, then: SystemTime, now: SystemTime) -> (Duration, Reason) {
        let rate =
            self.robots.request_interval(then).max(self.robots.request_interval(now)).unwrap_or_default();
        let delay = self.robots.crawl_delay().unwrap_or_default();
        if rate > delay { (rate, Reason::RequestRate) } else { (delay, Reason::CrawlDelay) }
    }
}

/// How the fetch of an origin's robots.txt stands.
#[derive(Debug, Clone, PartialEq, Default)]
pub(super) enum RobotsFetch {
    /// It is read when a job needs rules that are not there.
    #[default]
    None,
    /// It is read at the host's next turn, even if no job needs it.
    Wanted,
    /// A request or a hop is under way.
    Open,
    /// Every try failed. The origin's jobs get this outcome.
    Abandoned { outcome: Box<Outcome>, until: Tick },
}

#[derive(Debug)]
pub(crate) struct Origin {
    /// The URL of its robots.txt, or of its tdmrep.json.
    pub(super) url: Url,
    pub(super) rules: Option<Rules>,
    pub(super) fetch: RobotsFetch,
    pub(super) failures: u8,
}

impl Origin {
    pub(super) fn of(url: &Url, is_tdmrep: bool) -> Self {
        let mut url = url.clone();
        url.set_query(None);
        url.set_path(if is_tdmrep { TdmRep::PATH } else { "/robots.txt" });
        Self { url, rules: None, fetch: RobotsFetch::None, failures: 0 }
    }

    pub(crate) fn restore(saved: SavedRules, policy: &Policy, now: Now) -> Self {
        let rules = Some(Rules::compile(&saved.url, &saved.file, policy, now));
        Self { url: saved.url, rules, fetch: RobotsFetch::None, failures: 0 }
    }

    /// The [`Outcome::Forbidden`] that its rules give this URL, however old they are.
    pub(super) fn ban(&self, url: &Url, policy: &Policy) -> Option<Outcome> {
        self.rules.as_ref()?.ban(url, policy)
    }

    pub(super) fn name(&self) -> &str {
        &self.url[..Position::BeforePath]
    }

    pub(super) fn is_tdmrep(&self) -> bool {
        is_tdmrep(&self.url)
    }

    /// What the store knows its file by.
    pub(super) fn stored_name(&self) -> &str {
        if self.is_tdmrep() { self.url.as_str() } else { self.name() }
    }

    pub(super) fn key(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(self.stored_name().as_bytes())
    }

    pub(super) fn has_unused_rules(&self) -> bool {
        self.rules.as_ref().is_some_and(|rules| rules.unused)
    }

    pub(super) fn covers(&self, url: &Url) -> bool {
        self.name() == &url[..Position::BeforePath]
    }

    pub(super) fn usable_rules(&self, now: Now) -> Option<&Rules> {
        self.rules.as_ref().filter(|rules| rules.are_usable(now))
    }

    /// Whether the store knows all that matters of it.
    pub(super) fn is_settled(&self) -> bool {
        self.fetch == RobotsFetch::None && self.failures == 0 && !self.has_unused_rules()
    }
}

pub(super) fn is_tdmrep(file: &Url) -> bool {
    file.path() == TdmRep::PATH
}
