//! Fetching finished URLs again.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use frontier_scheduler::{Outcome, Report};
use tokio::task::JoinSet;
use url::Position;

use super::Session;
use crate::error::{Context, Error};
use crate::record::{Flag, Record};
use crate::state::{Directory, FetchInfo, RefreshPass, RefreshStage, meta};

/// How many orders to read a robots.txt are given at once, so that they share a commit.
const REREADS_PER_COMMIT: usize = 1000;

impl Session {
    /// Begins a refresh if one is `asked` for and the last is over. One that was stopped goes on in any case.
    pub(crate) async fn refresh(&self, asked: bool) -> Result<(), Error> {
        let mut pass: RefreshPass = meta::get(&self.scheduler, meta::REFRESH).await?;
        let counters = self.scheduler.counters();
        if asked
            && pass.stage == RefreshStage::Over
            && counters.fetched + counters.failed + counters.forbidden > 0
        {
            pass = RefreshPass { number: pass.number + 1, stage: RefreshStage::Queueing };
            meta::set(&self.scheduler, meta::REFRESH, &pass).await?;
            self.pass.store(pass.number, Ordering::Relaxed);
            self.wait_for_workers().await?;
        }
        if pass.stage != RefreshStage::Queueing {
            if asked && pass.stage == RefreshStage::Fetching {
                tracing::warn!(
                    "the last refresh is not over, so this run continues it; URLs left: {}",
                    counters.queued
                );
            }
            return Ok(());
        }
        self.scheduler.renew_budgets().await?;
        // One order has all of a host's origins read again, so a second would read them twice.
        let mut sites = BTreeMap::new();
        let stale = |report: &Report, info: &FetchInfo| {
            let was_asked =
                report.outcome.status().is_some() || matches!(report.outcome, Outcome::Failed { .. });
            if report.job.stands_for_seed() && was_asked {
                let url = report.job.url();
                sites.insert(self.scheduler.host_of(url), url[..Position::BeforePath].to_owned());
            }
            was_asked && info.pass < pass.number
        };
        self.requeue(stale).await?;
        for status in self.scheduler.hosts().await?.into_iter().filter(|status| status.parked > 0) {
            sites.entry(status.host).or_insert_with_key(ToString::to_string);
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
        meta::set(&self.scheduler, meta::REFRESH, &RefreshPass { stage: RefreshStage::Fetching, ..pass })
            .await
    }

    pub(crate) async fn end_refresh(&self, dir: &Directory) -> Result<(), Error> {
        let pass: RefreshPass = meta::get(&self.scheduler, meta::REFRESH).await?;
        if pass.stage != RefreshStage::Fetching {
            return Ok(());
        }
        std::fs::write(dir.refresh_marker(), "").cannot("write", &dir.refresh_marker())?;
        meta::set(&self.scheduler, meta::REFRESH, &RefreshPass { stage: RefreshStage::Over, ..pass }).await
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
