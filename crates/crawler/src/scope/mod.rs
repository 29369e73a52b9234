//! Which URLs belong to the crawl.

mod linked;
mod name_map;
mod origins;
mod ports;
mod removed;
mod seed_index;
mod seed_warnings;
mod sync;
mod traps;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use frontier_fetch::Reach;
use frontier_judge::Action;
use frontier_scheduler::{Job, Kind};
use regex::RegexSet;
use url::{Host, Url};

pub(crate) use self::origins::origin_names;
pub(crate) use self::seed_index::SeedIndex;
pub(crate) use self::sync::{LoadedScope, ScopeSync};
pub(crate) use self::traps::pattern_of;
use crate::error::Error;
use crate::settings::{Assets, Scope, Settings, patterns};
use crate::state::{JobData, Removal};

/// The end of the reason of every refusal that `allow-private` would lift.
pub(crate) const PRIVATE_HINT: &str = "(allow-private)";

/// The ends of the reasons for links that are left out for what their page or their text says.
pub(crate) const NOFOLLOW_HINT: &str = "(ignore-nofollow)";
pub(crate) const ACTION_HINT: &str = "in a crawl with credentials (include)";

/// Decides which URLs belong to the crawl. New seeds and exclusions change it while the crawl runs.
#[derive(Debug)]
pub(crate) struct ScopeFilter {
    settings: Arc<Settings>,
    include: RegexSet,
    exclude: RwLock<RegexSet>,
    seed_index: RwLock<SeedIndex>,
    has_credentials: AtomicBool,
    removed: RwLock<BTreeMap<String, Removal>>,
}

impl ScopeFilter {
    pub(crate) fn new(settings: Arc<Settings>) -> Result<Self, Error> {
        let include = patterns("include", &settings.include)?;
        let exclude = patterns("exclude", &settings.exclude)?;
        Ok(Self {
            settings,
            include,
            exclude: exclude.into(),
            seed_index: RwLock::default(),
            removed: RwLock::default(),
            has_credentials: false.into(),
        })
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(crate) fn seed_index(&self) -> RwLockReadGuard<'_, SeedIndex> {
        self.seed_index.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Has links left out that would act as the user whose credentials this run sends.
    pub(crate) fn note_credentials(&self) {
        self.has_credentials.store(true, Ordering::Relaxed);
    }

    pub(crate) fn has_credentials(&self) -> bool {
        self.has_credentials.load(Ordering::Relaxed)
    }

    pub(crate) fn widen(&self, block: &[u8]) {
        self.seed_index.write().unwrap_or_else(PoisonError::into_inner).add_block(block);
    }

    /// Excludes these patterns as well as those of the settings, in place of the last ones.
    pub(crate) fn also_exclude(&self, more: &[String]) -> Result<(), Error> {
        let all = patterns("exclude", &[&self.settings.exclude, more].concat())?;
        *self.exclude.write().unwrap_or_else(PoisonError::into_inner) = all;
        Ok(())
    }

    pub(crate) fn set_removed(&self, removed: BTreeMap<String, Removal>) {
        *self.removed.write().unwrap_or_else(PoisonError::into_inner) = removed;
    }

    pub(crate) fn is_removed_host(&self, host: &str) -> bool {
        let removed = self.removed.read().unwrap_or_else(PoisonError::into_inner);
        removed.get(host).is_some_and(|removal| removal.kept.is_empty())
    }

    fn check_removed(&self, url: &Url, kind: Kind) -> Result<(), String> {
        let by_folder = self.settings.scope == Scope::Prefix && kind == Kind::Page;
        removed::check(&self.removed.read().unwrap_or_else(PoisonError::into_inner), url, by_folder)
    }

    /// A hash that differs whenever the filter may admit a URL that it refused before.
    pub(crate) fn fingerprint(&self) -> u64 {
        let it = &*self.settings;
        let exclude = self.exclude.read().unwrap_or_else(PoisonError::into_inner);
        let reach =
            (it.scope, it.assets, it.depth, it.reads_sitemaps(), it.allow_private, self.seed_index().len());
        let traps = (it.max_url_length, it.max_repeated_segments, it.max_repeated_pairs, it.max_number_chain);
        let kept = (&it.accept_type, &it.reject_type, it.reject_larger, it.legal_deposit);
        let links = (it.ignore_nofollow, it.forget_secrets);
        let text =
            format!("{reach:?} {traps:?} {:?} {:?} {kept:?} {links:?}", it.include, exclude.patterns());
        let removed = self.removed.read().unwrap_or_else(PoisonError::into_inner);
        let text = removed.values().fold(text, |text, removal| format!("{text} {removal:?}"));
        xxhash_rust::xxh3::xxh3_64(text.as_bytes())
    }

    /// The addresses that this URL may be at. A seed's own host may be at any, but only at the seed's port and the
    /// usual two.
    pub(crate) fn reach(&self, url: &Url) -> Reach {
        if self.settings.allow_private || self.seed_index().has_port(url) {
            Reach::Any
        } else {
            Reach::Public
        }
    }

    /// The scheduler's filter. A reason names its setting.
    pub(crate) fn judge(&self, job: &Job) -> Result<(), String> {
        let url = job.url();
        self.check_exclude(url)?;
        self.check_removed(url, job.kind())?;
        job.site().map_or(Ok(()), |site| self.check_removed(site, job.kind()))?;
        if job.is_seed() {
            return Ok(());
        }
        let job_data = JobData::of(job);
        match job.kind() {
            Kind::Asset => self.check_asset(url)?,
            Kind::Sitemap => self.check_sitemap(job.site().unwrap_or(url))?,
            _ if job.stands_for_seed() && self.seed_index().has_host(url) => {}
            _ if self.is_linked_file(job, &job_data) => {}
            _ => self.check_page(url, job.depth())?,
        }
        self.check_address(url)?;
        if !job.stands_for_seed() {
            self.check_action(url, job_data.action)?;
        }
        if job_data.nofollow && !self.settings.ignore_nofollow {
            return Err(format!("linked from a page that says nofollow {NOFOLLOW_HINT}"));
        }
        traps::limits(&self.settings, job).check(url, &job_data.path)
    }

    /// `by_text` is what the link's text has said.
    fn check_action(&self, url: &Url, by_text: Option<Action>) -> Result<(), String> {
        let applies = self.has_credentials()
            && self.seed_index().trusts_host(url)
            && !self.include.is_match(url.as_str());
        let action = applies.then(|| by_text.or_else(|| frontier_judge::action(url, &[]))).flatten();
        action.map_or(Ok(()), |action| Err(format!("a link that {action}, {ACTION_HINT}")))
    }

    /// What a link to this page from a seed would meet.
    pub(crate) fn judge_link(&self, url: &Url) -> Result<(), String> {
        self.check_removed(url, Kind::Page)?;
        self.check_exclude(url).and_then(|()| self.check_page(url, 1)).and_then(|()| self.check_address(url))
    }

    /// Checks the address and port as far as that needs no lookup. The fetcher checks again, with one.
    fn check_address(&self, url: &Url) -> Result<(), String> {
        let is_private = match url.host() {
            Some(Host::Ipv4(address)) => !frontier_fetch::is_public(address.into()),
            Some(Host::Ipv6(address)) => !frontier_fetch::is_public(address.into()),
            _ => false,
        };
        if (!is_private && url.port().is_none()) || self.seed_index().lacks_origins() {
            return Ok(());
        }
        self.check_port(url)?;
        if !is_private || self.reach(url) == Reach::Any {
            Ok(())
        } else if self.seed_index().has_host(url) {
            Err(format!("at a private address, on a port that no seed names {PRIVATE_HINT}"))
        } else {
            Err(format!("not at a public address {PRIVATE_HINT}"))
        }
    }

    pub(crate) fn check_exclude(&self, url: &Url) -> Result<(), String> {
        let exclude = self.exclude.read().unwrap_or_else(PoisonError::into_inner);
        let first = (!exclude.is_empty()).then(|| exclude.matches(url.as_str()).into_iter().next()).flatten();
        first.map_or(Ok(()), |index| Err(format!("matches {} (exclude)", exclude.patterns()[index])))
    }

    pub(crate) fn has_host(&self, url: &Url) -> bool {
        match self.settings.scope {
            Scope::Any => true,
            Scope::Domain => self.seed_index().has_domain(url),
            Scope::Page | Scope::Prefix | Scope::Host => self.seed_index().has_host(url),
        }
    }

    fn check_asset(&self, url: &Url) -> Result<(), String> {
        match self.settings.assets {
            Assets::None => Err("an asset (assets none)".into()),
            Assets::Scope if !self.has_host(url) => Err("an asset on another host (assets scope)".into()),
            Assets::Scope | Assets::Any => Ok(()),
        }
    }

    /// `site` is the robots.txt or the seed that the sitemap speaks for.
    fn check_sitemap(&self, site: &Url) -> Result<(), String> {
        if !self.has_host(site) {
            Err("the sitemap of another host (scope)".into())
        } else if site.path() == "/robots.txt" && !self.settings.reads_sitemaps() {
            let implied =
                "a sitemap, which is not read with a depth or the scope page unless asked (sitemaps)";
            Err(if self.settings.sitemaps.is_some() { "a sitemap (no-sitemaps)" } else { implied }.into())
        } else {
            Ok(())
        }
    }

    fn check_page(&self, url: &Url, depth: u32) -> Result<(), String> {
        let Settings { scope, depth: max_depth, .. } = *self.settings;
        Err(match (scope, max_depth) {
            (Scope::Domain, _) if !self.has_host(url) => "in another domain (scope domain)".into(),
            _ if !self.has_host(url) => "on another host (scope)".into(),
            (Scope::Page, _) if depth > 0 => "not a seed (scope page)".into(),
            (Scope::Prefix, _) if !self.seed_index().has_folder(url) => {
                "outside the seeds' folders (scope prefix)".into()
            }
            (_, Some(max)) if depth > max => format!("too far from a seed (depth {max})"),
            _ if !self.include.is_empty() && !self.include.is_match(url.as_str()) => {
                "no pattern matches (include)".into()
            }
            _ => return Ok(()),
        })
    }
}
