//! The gate's side of the round trips to the store worker.

use super::Gate;
use super::host::StoreNews;
use super::hosts::Hosts;
use super::outage::Outage;
use super::phase::{HostId, Phase};
use super::protocol::{StoreReply, StoreRequest};
use super::schedule::Schedule;
use crate::model::amendment::Amending;
use crate::model::candidate::Candidate;
use crate::store::Claims;
use crate::time::Now;

impl Gate {
    pub(crate) fn offer(&mut self, candidates: Vec<Candidate>) {
        self.sync.offer(candidates);
    }

    pub(crate) fn amend(&mut self, amending: Amending) {
        self.sync.amend(amending);
    }

    pub(crate) fn set_memo(&mut self, key: String, value: Vec<u8>) {
        self.sync.set_memo(key, value);
    }

    pub(crate) fn renew_budgets(&mut self) {
        self.sync.renew_budgets();
    }

    pub(crate) fn lease_epoch(&self) -> u32 {
        self.sync.lease_epoch()
    }

    pub(crate) fn has_changes(&self) -> bool {
        self.sync.has_changes()
    }

    pub(crate) fn has_request(&self) -> bool {
        self.has_changes() || self.is_request_urgent()
    }

    /// Whether the store worker should not wait for more to share the commit's sync.
    pub(crate) fn is_request_urgent(&self) -> bool {
        let nothing_more_comes = || {
            self.admission.is_idle()
                && self.seedings == 0
                && !self.schedule.has_due_hosts()
                && !self.schedule.has_waiting_hosts()
        };
        self.sync.is_urgent() || self.schedule.has_loads() || (self.has_changes() && nothing_more_comes())
    }

    pub(crate) fn is_backlogged(&self) -> bool {
        self.sync.is_backlogged()
    }

    /// `claim_due` says that a shared store should be asked for hosts again.
    pub(crate) fn take_request(&mut self, claim_due: bool, now: Now) -> StoreRequest {
        let claim = claim_due.then(|| self.poll_resting(now));
        let ids = self.schedule.take_loads();
        let load = |id| (id, self.hosts.get(id).next_load(self.limits(self.hosts.name(id))));
        let loads = ids.into_iter().map(load).collect();
        let save = |id| (self.hosts.name(id).clone(), self.hosts.get(id).save(now));
        self.sync.take_request(claim, loads, save, now.steady)
    }

    pub(crate) fn on_reply(&mut self, mut reply: StoreReply, now: Now) {
        let pass = self.census().pass;
        let pending = self.sync.on_reply(reply.census);
        let claims = reply.claims.take();
        if reply.fenced || claims.as_ref().is_some_and(|claims| claims.lost) {
            self.on_lease_lost();
        } else {
            let mut news: Vec<_> =
                pending.removed.into_iter().map(|(id, slot)| (id, StoreNews::Removed(slot))).collect();
            self.collect_news(reply, pending.loading, &mut news);
            if pass != self.census().pass {
                news.extend(self.hosts.ids().map(|id| (id, StoreNews::NewPass)));
            }
            // A host hears all of its news at once. With only a part, it might take itself for idle.
            news.sort_by_key(|(id, _)| *id);
            let mut news = news.into_iter().peekable();
            while let Some(&(id, _)) = news.peek() {
                let own = std::iter::from_fn(|| news.next_if(|(next, _)| *next == id)).map(|(_, news)| news);
                self.with_host(id, now, |host, cx| host.on_store_news(own, cx));
            }
        }
        if let Some(claims) = claims {
            self.sync.on_claims(&claims, pending.began);
            self.on_claims(claims, now);
        }
    }

    fn collect_news(&mut self, reply: StoreReply, loading: Vec<HostId>, news: &mut Vec<(HostId, StoreNews)>) {
        // Before the run starts, its first claim will tell of the jobs that are queued.
        if self.sync.has_claimed() {
            news.extend(
                reply
                    .queued
                    .into_iter()
                    .map(|(host, job)| (self.find_or_add_host(&host), StoreNews::Queued(job))),
            );
        }
        for (id, loaded) in loading.into_iter().zip(reply.loaded_hosts) {
            self.schedule.set_phase(id, Phase::Busy);
            news.push((id, StoreNews::Loaded(Box::new(loaded))));
        }
        for (host, fingerprint, depth) in reply.lowered {
            news.extend(self.hosts.id_of(&host).map(|id| (id, StoreNews::Lowered(fingerprint, depth))));
        }
        for claim in reply.unparked {
            news.push((self.find_or_add_host(&claim.host), StoreNews::Unparked(claim)));
        }
    }

    fn on_claims(&mut self, claims: Claims, now: Now) {
        self.hosts.reserve(claims.gained.len());
        for claim in &claims.gained {
            let id = self.find_or_add_host(&claim.host);
            if self.schedule.phase(id) == Phase::Elsewhere {
                // The store does not know yet of a hand-back that waits for the next commit.
                if self.sync.is_releasing(&claim.host) {
                    continue;
                }
                self.schedule.set_phase(id, Phase::Idle);
            }
            self.with_host(id, now, |host, _| host.recount(claim));
        }
        for host in &claims.wanted_back {
            let id = self.find_or_add_host(host);
            self.with_host(id, now, |host, cx| host.on_wanted_back(cx));
        }
    }

    fn on_lease_lost(&mut self) {
        tracing::warn!("this worker's lease ran out; its hosts are claimed afresh");
        self.forget_hosts();
    }

    /// Voids every grant too.
    pub(crate) fn forget_hosts(&mut self) {
        self.sync.on_lease_lost();
        self.hosts = Hosts::default();
        self.schedule = Schedule::default();
        self.outage = Outage::default();
        self.admission.forget_hosts();
    }
}
