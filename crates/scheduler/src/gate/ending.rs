//! When a run is over.

use super::site::Phase;
use super::{Gate, Poll};
use crate::status::Ending;
use crate::store::State;
use crate::time::Now;

/// How many hosts are in the phases that decide it.
#[derive(Debug, Default)]
pub(super) struct Tally {
    pub(super) ready: usize,
    pub(super) cold: usize,
    pub(super) loading: usize,
    pub(super) awaiting_address: usize,
    /// Waiting for a time, for rules or for the operator.
    pub(super) waiting: usize,
    pub(super) over_budget: usize,
}

impl Tally {
    pub(super) fn shift(&mut self, from: Phase, to: Phase) {
        if let Some(count) = self.of(from) {
            *count -= 1;
        }
        if let Some(count) = self.of(to) {
            *count += 1;
        }
    }

    fn of(&mut self, phase: Phase) -> Option<&mut usize> {
        match phase {
            Phase::Ready => Some(&mut self.ready),
            Phase::Cold => Some(&mut self.cold),
            Phase::Loading => Some(&mut self.loading),
            Phase::AwaitingAddress => Some(&mut self.awaiting_address),
            Phase::Waiting(_) | Phase::AwaitingRules | Phase::Paused => Some(&mut self.waiting),
            Phase::OverBudget => Some(&mut self.over_budget),
            Phase::Idle | Phase::Busy | Phase::Elsewhere => None,
        }
    }
}

impl Gate {
    /// Whether the crawl's budget is used up, if this many more pages are fetched.
    pub(super) fn is_over_budget(&self, pages: u64) -> bool {
        let spent = [self.census.spent, self.footing.spending(), self.work.batch.spent];
        let pages = pages + spent.iter().map(|spent| spent.pages).sum::<u64>();
        let bytes: u64 = spent.iter().map(|spent| spent.bytes).sum();
        self.policy.max_pages.is_some_and(|max| pages >= max)
            || self.policy.max_bytes.is_some_and(|max| bytes >= max)
    }

    /// Whether nothing is in flight or uncommitted.
    pub(crate) fn is_quiet(&self) -> bool {
        self.unsettled == 0 && !self.has_changes() && !self.footing.is_committing()
    }

    /// Whether this worker is quiet and has nothing to do soon enough to wait for.
    pub(super) fn is_resting(&mut self, now: Now) -> bool {
        if !self.is_quiet() {
            return false;
        }
        let Tally { ready, cold, loading, awaiting_address, waiting, .. } = self.tally;
        let nothing_soon = match self.policy.max_wait {
            Some(max) => {
                self.next_deadline().is_none_or(|(due, _)| due > now.steady + max)
                    && (waiting == 0 || now.steady >= self.linger_until)
            }
            None => waiting == 0,
        };
        self.is_over_budget(0) || (ready + cold + loading + awaiting_address == 0 && nothing_soon)
    }

    pub(super) fn wait_or_end(&mut self, now: Now) -> Poll {
        if !self.policy.keep_open && self.is_resting(now) && self.footing.all_rest() {
            return Poll::End(self.ending());
        }
        let linger = Some(self.linger_until).filter(|until| *until > now.steady);
        let deadline = self.next_deadline().map(|(due, _)| due);
        Poll::Wait([deadline, linger, self.addresses.next_timer()].into_iter().flatten().min())
    }

    fn ending(&self) -> Ending {
        let [queued, postponed] =
            [State::Queued, State::Postponed].map(|state| self.census.urls[state as usize]);
        let hosts_have_budgets = self.tally.over_budget > 0 || self.policy.max_pages_per_host.is_some();
        if queued + postponed == 0 && !self.sites.iter().any(|site| site.holds_job) {
            Ending::Finished
        } else if self.is_over_budget(0) || (hosts_have_budgets && postponed == 0 && self.tally.waiting == 0)
        {
            Ending::Budget
        } else {
            Ending::Waiting
        }
    }
}
