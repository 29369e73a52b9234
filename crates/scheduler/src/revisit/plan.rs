//! From a survey to the visits that are due.

use std::time::Duration;

use foldhash::HashMap;

use super::dates::{Belief, Checks};
use super::links::Linked;
use super::page::{Due, Page, Role};
use crate::model::change_rate::{RevisitLimits, VisitRates};
use crate::model::history::{DateClaim, Millis};
use crate::model::host::Host;
use crate::model::identity::Fingerprint;

/// Sitemaps go first, so they are read seldom enough to take at most one in this many of their host's turns.
const TURNS_PER_SITEMAP: f64 = 4.0;

/// How the crawl comes back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Each sitemap is read, and no URL is visited twice, from this time on.
    Once(Millis),
    Watching,
}

/// What the sitemaps say of one URL.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Listing {
    pub(super) news_at: Millis,
    pub(super) is_dated: bool,
}

#[derive(Debug, Default)]
pub(super) struct HostPages {
    pub(super) pages: Vec<Page>,
    pub(super) turn: Duration,
    /// The rates of change of the pages that are queued for a revisit.
    pub(super) queued_changes: Vec<f64>,
    pub(super) awaits_sitemap: bool,
    /// By [`DateClaim`].
    pub(super) checks: [Checks; 2],
}

#[derive(Debug, Default)]
pub(crate) struct Plan {
    /// The soonest first.
    pub(crate) visits: Vec<Due>,
    /// Some pages wait for a sitemap or a sample that is queued.
    pub(crate) is_partial: bool,
    /// When the first visit that is not in the plan falls due.
    pub(crate) next: Option<Millis>,
}

pub(super) struct Planner<'a> {
    pub(super) limits: RevisitLimits,
    pub(super) linked: &'a Linked,
    pub(super) listed: &'a HashMap<Fingerprint, Listing>,
    pub(super) mode: Mode,
    pub(super) now: Millis,
    pub(super) until: Millis,
}

impl Planner<'_> {
    pub(super) fn plan(&self, hosts: HashMap<Host, HostPages>) -> Plan {
        let mut plan = Plan::default();
        for (host, pages) in hosts {
            self.plan_host(&host, pages, &mut plan);
        }
        plan.visits.sort_by_key(|due| (due.at, due.visited, due.url));
        plan
    }

    fn is_recent(&self, page: &Page) -> bool {
        match self.mode {
            Mode::Once(began) => page.visited >= began,
            Mode::Watching => page.visited + self.limits.min > self.now,
        }
    }

    /// When a page that there is news of may go.
    fn soonest(&self, page: &Page) -> Millis {
        match self.mode {
            Mode::Once(_) => page.visited.min(self.now),
            Mode::Watching => page.visited + self.limits.min,
        }
    }

    fn plan_host(&self, name: &Host, mut host: HostPages, plan: &mut Plan) {
        host.pages.retain(|page| page.role != Role::Asset || self.linked.contains(page.url));
        for page in &host.pages {
            if let Some((claim, was_right)) = page.check {
                host.checks[claim as usize].add(was_right, self.is_recent(page));
            }
        }
        let present = host.pages.iter().filter(|page| page.misses == 0);
        host.queued_changes.extend(present.map(|page| page.changes_per_second));
        let rates = VisitRates::fit(&host.queued_changes, host.turn.as_secs_f64().recip(), self.limits);
        let sitemaps = host.pages.iter().filter(|page| page.role == Role::Sitemap).count();
        let sitemap_interval =
            self.limits.bound(host.turn.as_secs_f64() * TURNS_PER_SITEMAP * sitemaps as f64);
        if let Mode::Once(_) = self.mode {
            host.pages.retain(|page| !self.is_recent(page));
        }

        let own_due = |page: &Page| match (page.chosen_due, page.role, self.mode) {
            (Some(due), ..) => due,
            (_, Role::Sitemap, Mode::Once(_)) if page.misses <= 1 => self.soonest(page),
            (_, Role::Sitemap, Mode::Watching) if page.misses <= 1 => page.visited + sitemap_interval,
            _ => page.visited + page.interval(rates, self.limits),
        };
        let awaits_sitemap = host.awaits_sitemap
            || host.pages.iter().any(|page| page.role == Role::Sitemap && own_due(page) <= self.now);
        plan.is_partial |= awaits_sitemap;
        let mut add = |page: &Page, at: Millis, claim, is_sample| {
            if at > self.until {
                plan.next = Some(plan.next.map_or(at, |next| next.min(at)));
                return;
            }
            plan.visits.push(Due {
                at,
                host: name.clone(),
                url: page.url,
                is_awaited: is_sample || page.role == Role::Sitemap,
                visited: page.visited,
                claim,
                is_unlinked: !self.linked.contains(page.url),
            });
        };

        let mut claimed: [Vec<&Page>; 2] = Default::default();
        for page in &host.pages {
            let listing = self.listed.get(&page.url).filter(|_| page.role != Role::Sitemap);
            match listing.and_then(|listing| claim_of(page, listing)) {
                _ if awaits_sitemap && listing.is_some() => {
                    add(page, page.visited + self.limits.max, None, false)
                }
                Some(claim) => claimed[claim as usize].push(page),
                None if !awaits_sitemap && self.has_link_news(page) => {
                    add(page, self.soonest(page), None, false)
                }
                None => add(page, own_due(page), None, false),
            }
        }

        let mut is_sampling = false;
        for (claim, mut pages) in [DateClaim::Changed, DateClaim::Unchanged].into_iter().zip(claimed) {
            let checks = host.checks[claim as usize];
            let belief = checks.belief(claim, self.mode == Mode::Watching);
            is_sampling |= checks.queued > 0 && matches!(belief, Belief::Sampling(_));
            pages.sort_by_cached_key(|page| (own_due(page), page.url));
            for (index, page) in pages.into_iter().enumerate() {
                let is_sample = matches!(belief, Belief::Sampling(size) if index < size);
                let at = match claim {
                    DateClaim::Changed if is_sample || belief == Belief::Believed => self.soonest(page),
                    DateClaim::Unchanged if !is_sample && belief != Belief::Doubted => {
                        page.visited + self.limits.max
                    }
                    _ => own_due(page),
                };
                add(page, at, Some(claim), is_sample);
            }
        }
        plan.is_partial |= is_sampling;
    }

    /// Whether a page has lost its last link, and may have been deleted; or had gone, and is linked again.
    fn has_link_news(&self, page: &Page) -> bool {
        page.role == Role::Page
            && match self.linked.contains(page.url) {
                true => page.was_unlinked && page.misses > 0,
                false => !page.was_unlinked && page.misses == 0,
            }
    }
}

/// What a page's entry says of it, unless the page's own history knows better.
fn claim_of(page: &Page, listing: &Listing) -> Option<DateClaim> {
    let goes_by_date = listing.is_dated
        && page.role == Role::Page
        && page.misses == 0
        && page.chosen_due.is_none()
        && !page.has_brought_links
        && page.check != Some((DateClaim::Unchanged, false));
    if listing.news_at > page.visited {
        Some(DateClaim::Changed)
    } else {
        goes_by_date.then_some(DateClaim::Unchanged)
    }
}
