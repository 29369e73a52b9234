//! Which URLs belong to the crawl.

mod homes;
mod origins;
mod ports;
mod surprises;
mod traps;
mod widening;

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use frontier_fetch::Reach;
use frontier_scheduler::{Job, Kind};
pub(crate) use homes::Homes;
pub(crate) use origins::origin_names;
use regex::RegexSet;
pub(crate) use traps::pattern_of;
use url::{Host, Url};

use crate::trail::Trail;
use crate::{Assets, Error, Scope, Settings};

/// Ends the reason of every refusal that `allow-private` would lift.
pub(crate) const PRIVATE_HINT: &str = "(allow-private)";

pub(crate) fn patterns(name: &str, texts: &[String]) -> Result<RegexSet, Error> {
    let refuse = |cause: regex::Error| {
        // The message is drawn over several lines, of which the last has the cause.
        let cause = cause.to_string();
        let cause = cause.lines().next_back().unwrap_or_default().trim_start_matches("error: ");
        Error::Setting(format!(
            "{name} takes a regular expression, such as \\.pdf$, not {}: {cause}",
            texts.join(" ")
        ))
    };
    RegexSet::new(texts).map_err(refuse)
}

/// The scope, which the operator may change while the crawl runs.
#[derive(Debug)]
pub(crate) struct Fence {
    settings: Arc<Settings>,
    include: RegexSet,
    exclude: RwLock<RegexSet>,
    homes: RwLock<Homes>,
}

impl Fence {
    pub(crate) fn new(settings: Arc<Settings>) -> Result<Self, Error> {
        let (include, exclude) =
            (patterns("include", &settings.include)?, patterns("exclude", &settings.exclude)?);
        Ok(Self { settings, include, exclude: exclude.into(), homes: RwLock::default() })
    }

    pub(crate) fn homes(&self) -> RwLockReadGuard<'_, Homes> {
        self.homes.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn widen(&self, block: &[u8]) {
        self.homes.write().unwrap_or_else(PoisonError::into_inner).take_in(block);
    }

    /// Excludes these patterns as well as those of the settings, in place of the last ones.
    pub(crate) fn also_exclude(&self, more: &[String]) -> Result<(), Error> {
        let all = patterns("exclude", &[&self.settings.exclude, more].concat())?;
        *self.exclude.write().unwrap_or_else(PoisonError::into_inner) = all;
        Ok(())
    }

    /// Differs whenever the fence may admit a URL that it refused before.
    pub(crate) fn stamp(&self) -> u64 {
        let it = &*self.settings;
        let exclude = self.exclude.read().unwrap_or_else(PoisonError::into_inner);
        let reach =
            (it.scope, it.assets, it.depth, it.reads_sitemaps(), it.allow_private, self.homes().len());
        let traps = [it.max_url_length, it.max_repeated_segments, it.max_repeated_pairs, it.max_number_chain];
        let kept = (&it.accept_type, &it.reject_type, it.reject_larger, it.legal_deposit);
        let text = format!("{reach:?} {traps:?} {:?} {:?} {kept:?}", it.include, exclude.patterns());
        xxhash_rust::xxh3::xxh3_64(text.as_bytes())
    }

    /// A seed's own host may be at any address, but only at the seed's port and the usual two.
    pub(crate) fn reach(&self, url: &Url) -> Reach {
        if self.settings.allow_private || self.homes().has_port(url) { Reach::Any } else { Reach::Public }
    }

    /// The scheduler's filter. A reason names its setting.
    pub(crate) fn judge(&self, job: &Job) -> Result<(), String> {
        let url = job.url();
        self.check_exclude(url)?;
        if job.is_seed() {
            return Ok(());
        }
        match job.kind() {
            Kind::Asset => self.check_asset(url)?,
            Kind::Sitemap => self.check_sitemap(job.site().unwrap_or(url))?,
            _ if job.stands_for_seed() && self.homes().has_host(url) => {}
            _ => self.check_page(url, job.depth())?,
        }
        self.check_address(url)?;
        traps::limits(&self.settings).check(url, &Trail::of(job).path)
    }

    /// What a link to this page from a seed would meet.
    pub(crate) fn judge_link(&self, url: &Url) -> Result<(), String> {
        self.check_exclude(url).and_then(|()| self.check_page(url, 1)).and_then(|()| self.check_address(url))
    }

    /// What can be told with no lookup. The fetcher checks again, with one.
    fn check_address(&self, url: &Url) -> Result<(), String> {
        let is_private = match url.host() {
            Some(Host::Ipv4(address)) => !frontier_fetch::is_public(address.into()),
            Some(Host::Ipv6(address)) => !frontier_fetch::is_public(address.into()),
            _ => false,
        };
        if (!is_private && url.port().is_none()) || self.homes().lacks_origins() {
            return Ok(());
        }
        self.check_port(url)?;
        if !is_private || self.reach(url) == Reach::Any {
            Ok(())
        } else if self.homes().has_host(url) {
            Err(format!("at a private address, on a port that no seed names {PRIVATE_HINT}"))
        } else {
            Err(format!("not at a public address {PRIVATE_HINT}"))
        }
    }

    fn check_exclude(&self, url: &Url) -> Result<(), String> {
        let exclude = self.exclude.read().unwrap_or_else(PoisonError::into_inner);
        let first = (!exclude.is_empty()).then(|| exclude.matches(url.as_str()).into_iter().next()).flatten();
        first.map_or(Ok(()), |index| Err(format!("matches {} (exclude)", exclude.patterns()[index])))
    }

    fn has_host(&self, url: &Url) -> bool {
        match self.settings.scope {
            Scope::Any => true,
            Scope::Domain => self.homes().has_domain(url),
            Scope::Page | Scope::Prefix | Scope::Host => self.homes().has_host(url),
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
            (Scope::Prefix, _) if !self.homes().has_folder(url) => {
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
