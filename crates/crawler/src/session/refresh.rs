//! Fetching finished URLs again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use frontier_scheduler::{Ending, Outcome, Report, Revisits, Standing};
use tokio::task::JoinSet;
use url::{Position, Url};

use super::Session;
use crate::error::{Context, Error};
use crate::record::{Flag, Record};
use crate::state::{Directory, FetchInfo, RefreshPass, RefreshStage, meta};

/// How many orders to read a robots.txt are given at once, so that they share a commit.
const REREADS_PER_COMMIT: usize = 1000;
/// For how long a refresh that was interrupted is continued as a whole. A nightly job that is always killed before
/// some host is done must still refresh the others.
const CONTINUE_WITHIN: Duration = Duration::from_secs(12 * 3600);

impl Session {
    /// Makes every finished URL due if a refresh is `asked` for, except on hosts that have not finished the last.
    pub(crate) async fn refresh(&self, asked: bool) -> Result<(), Error> {
        let mut pass: RefreshPass = meta::get(&self.scheduler, meta::REFRESH).await?;
        if asked && self.has_finished_urls() {
            let joins = self.has_live_workers().await?;
            if let Some(next) = self.next_refresh(&pass, joins).await? {
                pass = next;
                self.begin_pass(&pass).await?;
                self.wait_for_workers().await?;
            } else if pass.stage != RefreshStage::Queueing {
                let left = self.scheduler.counters().queued;
                tracing::warn!("the last refresh is not over, so this run continues it; URLs left: {left}");
                if !joins {
                    self.scheduler.renew_budgets().await?;
                }
            }
        }
        if pass.stage == RefreshStage::Queueing { self.queue_refresh(pass).await } else { Ok(()) }
    }

    /// Begins the revisits of a recrawl or a watch, if the settings ask for either.
    pub(crate) async fn begin_revisits(&self) -> Result<Option<Revisits>, Error> {
        if !self.settings.recrawl && !self.settings.watch {
            return Ok(None);
        }
        if self.has_finished_urls() && !self.has_live_workers().await? {
            let pass: RefreshPass = meta::get(&self.scheduler, meta::REFRESH).await?;
            if pass.stage != RefreshStage::Fetching {
                self.begin_pass(&RefreshPass { number: pass.number + 1, ..pass }).await?;
            }
            if self.settings.recrawl {
                self.scheduler.renew_budgets().await?;
            }
        }
        // A record that cannot be read only costs its conditional request.
        let data = |report: &Report| FetchInfo::of(report).unwrap_or_default().into_job_data(report);
        if self.settings.watch {
            return Ok(Some(self.scheduler.watch(data)));
        }
        let mut revisits = self.scheduler.recrawl(data);
        revisits.queue_due().await?;
        Ok(Some(revisits))
    }

    /// Makes these URLs due if they are finished, and gives those that the crawl does not know.
    pub(crate) async fn fetch_again(&self, urls: Vec<Url>) -> Result<Vec<Url>, Error> {
        let mut unknown = Vec::new();
        for url in urls {
            let mut next = Some(url.clone());
            // A page that is known by another spelling, or by a redirect, is fetched under that.
            for hop in 0..=self.settings.max_redirects {
                let Some(at) = next.take() else { break };
                match self.scheduler.standing(&at).await? {
                    Some(Standing::Settled(report)) => {
                        if let Outcome::Folded { into: to, .. }
                        | Outcome::Moved { to, .. }
                        | Outcome::Redirected { to, .. } = &report.outcome
                        {
                            next = to.parse().ok().filter(|to| *to != at);
                        }
                        if was_asked(&report) {
                            let data = FetchInfo::of(&report)?.into_job_data(&report);
                            self.scheduler.requeue_one(report, data).await?;
                        } else if hop == 0 && matches!(report.outcome, Outcome::LeftOut { .. }) {
                            unknown.push(at);
                        }
                    }
                    None if hop == 0 => unknown.push(at),
                    _ => {}
                }
            }
        }
        Ok(unknown)
    }

    fn has_finished_urls(&self) -> bool {
        let counters = self.scheduler.counters();
        counters.fetched + counters.failed + counters.forbidden > 0
    }

    async fn begin_pass(&self, pass: &RefreshPass) -> Result<(), Error> {
        meta::set(&self.scheduler, meta::REFRESH, pass).await?;
        self.pass.store(pass.number, Ordering::Relaxed);
        Ok(())
    }

    /// The refresh to begin after `last`, or `None` if that is only to go on.
    async fn next_refresh(&self, last: &RefreshPass, joins: bool) -> Result<Option<RefreshPass>, Error> {
        let is_recent = last.began.is_none_or(|began| began.elapsed().unwrap_or_default() < CONTINUE_WITHIN);
        let began = Some(SystemTime::now());
        let next = RefreshPass {
            number: last.number + 1,
            stage: RefreshStage::Queueing,
            began,
            ..RefreshPass::default()
        };
        match last.stage {
            RefreshStage::Queueing => return Ok(None),
            RefreshStage::Fetching if joins || is_recent => return Ok(None),
            RefreshStage::Over => return Ok(Some(next)),
            _ => {}
        }
        let hosts = self.scheduler.hosts().await?;
        let mut unfinished = BTreeSet::new();
        for status in hosts.iter().filter(|status| status.queued > 0) {
            let mut queue = self.scheduler.queue(status.host.clone());
            while let Some(job) = queue.next().await? {
                if job.is_revisit() {
                    unfinished.insert(status.host.to_string());
                    break;
                }
            }
        }
        Ok(match last.stage {
            RefreshStage::OverBudget => Some(RefreshPass { catching_up: unfinished, ..next }),
            _ if unfinished.len() == hosts.len() => None,
            _ => Some(RefreshPass { continuing: unfinished, ..next }),
        })
    }

    async fn queue_refresh(&self, pass: RefreshPass) -> Result<(), Error> {
        self.scheduler.renew_budgets().await?;
        let unlinked = self.scheduler.unlinked_assets().await?;
        // One order has all of a host's origins read again, so a second would read them twice.
        let mut sites = BTreeMap::new();
        let mut is_stale = |report: &Report, info: &FetchInfo, catching_up: bool| {
            let url = report.job.url();
            let host = self.scheduler.host_of(url);
            if !was_asked(report)
                || pass.continuing.contains(host.as_str())
                || pass.catching_up.contains(host.as_str()) != catching_up
            {
                return false;
            }
            if report.job.stands_for_seed() && self.scope.judge(&report.job).is_ok() {
                sites.insert(host, url[..Position::BeforePath].to_owned());
            }
            info.pass < pass.number && !unlinked.contains(&report.job)
        };
        self.requeue(|report, info| is_stale(report, info, false)).await?;
        if !pass.catching_up.is_empty() {
            let data = |report: &Report| {
                let info = FetchInfo::of(report).ok()?;
                is_stale(report, &info, true).then(|| info.into_job_data(report))
            };
            self.scheduler.requeue_last(data).await?;
        }
        for status in self.scheduler.hosts().await?.into_iter().filter(|status| status.parked > 0) {
            if !self.scope.is_removed_host(status.host.as_str()) {
                sites.entry(status.host).or_insert_with_key(ToString::to_string);
            }
        }

        // robots.txt may name new sitemaps, or allow what it forbade.
        let mut sites = sites.into_values().peekable();
        while sites.peek().is_some() {
            let reread = |site: String| {
                let scheduler = self.scheduler.clone();
                async move { scheduler.reread_robots(&site).await }
            };
            let orders: JoinSet<_> = sites.by_ref().take(REREADS_PER_COMMIT).map(reread).collect();
            orders.join_all().await.into_iter().collect::<Result<(), _>>()?;
        }
        let pass = RefreshPass {
            number: pass.number,
            stage: RefreshStage::Fetching,
            began: pass.began,
            ..RefreshPass::default()
        };
        meta::set(&self.scheduler, meta::REFRESH, &pass).await
    }

    /// Notes how a run has left the latest refresh.
    pub(crate) async fn end_refresh(&self, dir: &Directory, interrupted: bool) -> Result<(), Error> {
        let pass: RefreshPass = meta::get(&self.scheduler, meta::REFRESH).await?;
        let stage = match pass.stage {
            RefreshStage::Queueing | RefreshStage::Over => return Ok(()),
            _ if self.scheduler.counters().queued == 0 => RefreshStage::Over,
            _ if self.scheduler.ending() == Some(Ending::Budget) => RefreshStage::OverBudget,
            _ if interrupted => return Ok(()),
            _ => RefreshStage::CutShort,
        };
        if stage != RefreshStage::CutShort {
            std::fs::write(dir.refresh_marker(), "").cannot("write", &dir.refresh_marker())?;
        }
        meta::set(&self.scheduler, meta::REFRESH, &RefreshPass { stage, ..pass }).await
    }

    pub(crate) async fn retry_failed(&self) -> Result<(), Error> {
        let again = |report: &Report, info: &FetchInfo| {
            let may_end_whole = |flag: &Flag| match flag {
                Flag::TruncatedTime | Flag::TruncatedDisconnect => true,
                Flag::TruncatedLength => info.size < Some(self.settings.max_body.0),
                _ => false,
            };
            matches!(report.outcome, Outcome::Failed { .. })
                || Record::settled(report, FetchInfo::default()).needs_login()
                || info.flags.iter().any(may_end_whole)
        };
        self.requeue(again).await?;
        Ok(())
    }
}

fn was_asked(report: &Report) -> bool {
    report.outcome.status().is_some() || matches!(report.outcome, Outcome::Failed { .. })
}
