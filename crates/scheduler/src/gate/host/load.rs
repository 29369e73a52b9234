//! What a host does with the store's news.

use super::learning_state::Learning;
use super::{HostQueue, Loaded, Ownership, StoreNews};
use crate::gate::context::Context;
use crate::gate::phase::Phase;
use crate::gate::protocol::LoadedHost;
use crate::model::policy::HostLimits;
use crate::store::{Claim, Load, Slot};

/// A window holds the jobs for this long at the host's pace, so that loads are rare.
const WINDOW_SPAN_MS: u128 = 8_000;
/// The fewest jobs in a window: enough to pass over one that fails, and few enough for a million hosts.
const MIN_WINDOW: usize = 4;
/// The most, for a host with no pause.
const MAX_WINDOW: usize = 256;

impl HostQueue {
    pub(super) fn window_size(&self, limits: HostLimits) -> usize {
        match self.loaded {
            Loaded::Nothing => MIN_WINDOW,
            _ => ((WINDOW_SPAN_MS / self.pause(limits).as_millis().max(1)) as usize)
                .clamp(MIN_WINDOW, MAX_WINDOW),
        }
    }

    pub(in crate::gate) fn next_load(&self, limits: HostLimits) -> Load {
        Load {
            host: self.host.clone(),
            after: self.window.horizon().unwrap_or_default(),
            limit: self.window_size(limits),
            with_host: self.loaded != Loaded::PaceAndRules,
        }
    }

    pub(in crate::gate) fn on_store_news(&mut self, news: impl Iterator<Item = StoreNews>, cx: &mut Context) {
        for news in news {
            match news {
                StoreNews::Removed(slot) => {
                    self.window.release(slot);
                    self.cookie_job.take_if(|job| *job == slot);
                    self.queued = self.queued.saturating_sub(1);
                }
                StoreNews::Queued(job) => {
                    self.queued += 1;
                    self.window.merge(job);
                }
                StoreNews::Loaded(loaded) => self.on_loaded(*loaded, cx),
                StoreNews::Lowered(fingerprint, depth) => self.window.lower_depth(fingerprint, depth),
                StoreNews::Unparked(claim) => {
                    self.recount(&claim);
                    self.parked.are_returning = cx.sync.is_unparking(&self.host);
                }
                StoreNews::NewPass => {}
            }
        }
        self.window.trim(self.window_size(cx.limits));
    }

    fn on_loaded(&mut self, loaded: LoadedHost, cx: &mut Context) {
        let LoadedHost { load, jobs, saved, origins, learner, unsure } = loaded;
        if jobs.len() < load.limit && load.after == Slot::default() {
            self.queued = jobs.len() as u64;
        }
        self.window.extend(jobs, load.limit);
        if !load.with_host {
            return;
        }
        self.robots.on_loaded(origins);
        self.learning = Learning::restore(learner);
        if std::mem::replace(&mut self.loaded, Loaded::PaceAndRules) != Loaded::Nothing {
            return;
        }

        if let Some(saved) = &saved {
            self.restore(saved);
        }
        // Each run tries a blocked host once, without waiting out the back-off of the last.
        if self.blocks.is_due_a_try() {
            self.pace.shorten_back_off();
        }
        let unused = saved.as_ref().map_or(&[][..], |saved| &saved.unused_rules);
        self.robots.resume(unused, self.pause(cx.limits), self.parked.exist, cx.now);
        if self.stats.reread {
            self.robots.want_all_again(None);
        }
        if let Some(ago) = unsure {
            self.pace.restart_pause(cx.now.steady - ago);
        }
        // The run that read these rules may not have wanted their sitemaps.
        self.offer_sitemaps(cx);
        let reader = cx.policy.reader_stamp();
        if std::mem::replace(&mut self.stats.reader, reader) != reader || self.stats.has_postponed {
            self.unpark(cx);
        }
        // Two things that a first load changes must be saved even if nothing is sent: that the parked URLs were judged
        // again, and an unclean stop, of which a shared store tells only the next owner.
        if self.parked.are_returning || (unsure.is_some() && cx.sync.is_shared()) {
            cx.sync.mark_dirty(cx.id);
        }
    }

    /// Starts over with a queue that has rows which the window has not seen.
    pub(in crate::gate) fn recount(&mut self, claim: &Claim) {
        self.queued = claim.queued;
        self.parked.exist |= claim.parked > 0;
        self.window.evict();
    }

    pub(in crate::gate) fn on_wanted_back(&mut self, cx: &Context) {
        if cx.phase != Phase::Elsewhere {
            self.ownership = Ownership::Leaving;
        }
    }

    /// A saved state is dated by the wall clock, so it is saved again.
    pub(in crate::gate) fn on_clock_jump(&mut self, cx: &mut Context) {
        if self.loaded != Loaded::Nothing {
            cx.sync.mark_dirty(cx.id);
        }
    }
}
