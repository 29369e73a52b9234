//! From settings to a scheduler.

use std::time::Duration;

use frontier_scheduler::{Builder, RevisitLimits, Scheduler, Sitemaps};

use super::Settings;

/// Added to twice the client's timeout to give the scheduler's. The client's must come first, since it keeps what
/// has arrived.
const TIMEOUT_MARGIN: Duration = Duration::from_secs(600);
/// A run waits this long whatever `max_wait` says. The pause after a stale connection or a slow lookup is our own, and
/// must not end it.
const MIN_WAIT: Duration = Duration::from_millis(100);

impl Settings {
    /// The longest wait that does not end the run.
    pub(crate) fn longest_wait(&self) -> Duration {
        self.max_wait.max(MIN_WAIT)
    }

    /// The `concurrency`, or as much of it as the limit on open files allows.
    pub(crate) fn max_exchanges(&self) -> usize {
        frontier_fetch::affordable_exchanges(self.concurrency as usize)
    }

    /// A limit that is left at its default gives way to the other.
    pub(crate) fn revisit_limits(&self) -> RevisitLimits {
        RevisitLimits::new(self.least_revisit(), self.max_revisit)
    }

    pub(crate) fn least_revisit(&self) -> Duration {
        let is_default = self.min_revisit == Self::default().min_revisit;
        if is_default { self.min_revisit.min(self.max_revisit) } else { self.min_revisit }
    }

    pub(crate) fn scheduler_builder(&self) -> Builder {
        let builder = Scheduler::builder(self.full_user_agent())
            .purpose(self.purpose)
            .delay(self.delay)
            .per_host(self.per_host)
            .concurrency(self.max_exchanges())
            .per_address(self.per_address as usize)
            .per_address_rate(self.per_address_rate)
            .share_pace(true)
            // The scope filter applies the trap limits, after the reasons that a wider scope would lift.
            .trap_limits(None)
            .keep_shapes(self.keep_shape.iter().map(String::as_str).chain((!self.learn).then_some("*")))
            .pace_by_domain(self.pace_by_domain)
            .follow_host_line(self.follow_host_line)
            // The scope filter chooses the sitemaps, so that a wider scope can queue what it left out.
            .sitemaps(Sitemaps::All)
            .retries(self.retries)
            .max_redirects(self.max_redirects)
            .timeout(self.timeout.saturating_mul(2).saturating_add(TIMEOUT_MARGIN))
            .max_wait(self.longest_wait())
            .keep_open(self.watch)
            .revisit_limits(self.revisit_limits())
            .max_pages(self.max_pages)
            .max_pages_per_host(self.max_pages_per_host)
            .max_bytes(self.max_bytes.map(|size| size.0));
        self.hosts.iter().fold(builder, |builder, (host, own)| builder.host(host, *own))
    }
}
