//! All that the gate knows of one host. Its methods are in one file for each stage of a job: `load` from the store,
//! `select`, `exchange`, then `settle`, `redirect`, `rules`, `blocks` and `learning`.

mod block_state;
mod blocks;
mod exchange;
mod learning;
mod learning_state;
mod load;
mod pace;
mod redirect;
mod rules;
mod select;
mod settle;
mod tdmrep;
mod waiters;
mod window;

use std::time::Duration;

use block_state::Blocks;
use learning_state::Learning;
use pace::Pace;
use waiters::Waiters;
use window::Window;

use super::context::Context;
use super::grant::Waiter;
use super::phase::Phase;
use super::protocol::{LoadedHost, QueuedJob};
use super::robots::RobotsState;
use crate::model::host::Host;
use crate::model::identity::Fingerprint;
use crate::model::job::Job;
use crate::model::policy::HostLimits;
use crate::model::refusal::Refusal;
use crate::model::saved_host::{HostStats, PaceStats, SavedHost};
use crate::model::status::{HostState, HostStatus, Reason};
use crate::store::{Claim, Slot};
use crate::time::{Now, Tick};

/// How much of a host has been read from the store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Loaded {
    Nothing,
    Pace,
    PaceAndRules,
}

/// The requests that a host has out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Activity {
    /// This many exchanges for pages, assets and sitemaps have not ended.
    Pages(u32),
    /// One exchange for a robots.txt has not.
    FetchingRules,
    /// It has, but the answer may bring a longer pause, so nothing goes until it has been read.
    ReadingRules,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Ownership {
    Ours,
    /// The store wants it back, once its exchanges are committed.
    Leaving,
}

/// A host's URLs that are forbidden or postponed.
#[derive(Debug, Clone, Copy, Default)]
struct Parked {
    exist: bool,
    /// Some are on their way back to the queue.
    are_returning: bool,
}

/// All that is known of a host before anything is loaded.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Unloaded {
    pub(super) queued: u32,
    parked: Parked,
}

/// What the store's reply holds for one host.
#[allow(clippy::large_enum_variant, reason = "most news are jobs, and a box would cost each an allocation")]
pub(super) enum StoreNews {
    Removed(Slot),
    Queued(QueuedJob),
    Loaded(Box<LoadedHost>),
    Lowered(Fingerprint, u8),
    Unparked(Claim),
    /// The budgets have been renewed.
    NewPass,
}

/// Differs whenever a host must be saved again.
#[derive(PartialEq)]
pub(super) struct LastingState {
    stats: HostStats,
    pace: (Option<Tick>, Tick, PaceStats),
    robots: (u8, usize),
}

/// One host's jobs, pace and rules.
#[derive(Debug)]
pub(super) struct HostQueue {
    host: Host,
    loaded: Loaded,
    ownership: Ownership,
    activity: Activity,
    pace: Pace,
    stats: HostStats,
    robots: RobotsState,
    blocks: Blocks,
    learning: Learning,
    window: Window,
    waiters: Waiters,
    /// Rows in the store, the window's included.
    queued: u64,
    parked: Parked,
    /// Grants that have not been settled and may spend the budget.
    reserved_pages: u32,
    /// The row of a job that has brought a cookie. Until that is committed nothing else goes, or the cookie might be
    /// spent before the page that it was fetched for is queued again.
    cookie_job: Option<Slot>,
}

impl HostQueue {
    pub(super) fn new(host: Host) -> Self {
        Self {
            host,
            loaded: Loaded::Nothing,
            ownership: Ownership::Ours,
            activity: Activity::Pages(0),
            pace: Pace::default(),
            stats: HostStats::default(),
            robots: RobotsState::default(),
            blocks: Blocks::default(),
            learning: Learning::default(),
            window: Window::default(),
            waiters: Waiters::default(),
            queued: 0,
            parked: Parked::default(),
            reserved_pages: 0,
            cookie_job: None,
        }
    }

    pub(super) fn unloaded(host: Host, Unloaded { queued, parked }: Unloaded) -> Self {
        Self { queued: queued.into(), parked, ..Self::new(host) }
    }

    /// `None` if that would lose something.
    pub(super) fn as_unloaded(&self) -> Option<Unloaded> {
        let is_blank =
            self.loaded == Loaded::Nothing && self.ownership == Ownership::Ours && self.waiters.is_empty();
        Some(Unloaded { queued: self.queued.try_into().ok().filter(|_| is_blank)?, parked: self.parked })
    }

    pub(super) fn name(&self) -> &Host {
        &self.host
    }

    pub(super) fn has_queued(&self) -> bool {
        self.queued > 0
    }

    /// Whether its next exchange may well hold a slot for long: it is new, slow or failing.
    pub(super) fn is_slow(&self) -> bool {
        self.pace.is_slow()
    }

    /// When its pace, and any block, next allow a request.
    pub(super) fn next_turn(&self, limits: HostLimits) -> Tick {
        self.pace.deadline(limits.delay).0.max(self.blocks.next_try())
    }

    fn pause(&self, limits: HostLimits) -> Duration {
        self.pace.pause(limits.delay).0
    }

    /// When its pace and its Visit-time next allow a page.
    fn due(&self, limits: HostLimits) -> (Tick, Reason) {
        let by_pace = self.pace.deadline(limits.delay);
        let by_pace = if self.blocks.next_try() > by_pace.0 {
            (self.blocks.next_try(), Reason::Block)
        } else {
            by_pace
        };
        let closed_until = self.robots.closed_until();
        if closed_until > by_pace.0 { (closed_until, Reason::VisitTime) } else { by_pace }
    }

    fn in_flight(&self) -> u32 {
        match self.activity {
            Activity::Pages(count) => count,
            Activity::FetchingRules => 1,
            Activity::ReadingRules => 0,
        }
    }

    /// Whether no job of its is out, or on its way to a commit.
    fn is_clear(&self) -> bool {
        self.activity == Activity::Pages(0) && self.window.held() == 0
    }

    fn pages_in_pass(&self, pass: u32) -> u64 {
        if self.stats.pass == pass { self.stats.pages } else { 0 }
    }

    /// Does what its next phase asks for. `is_far_off` says that its turn is a long way away.
    pub(super) fn enter(&mut self, phase: Phase, is_far_off: bool, cx: &mut Context) {
        if is_far_off || (phase == Phase::Idle && self.is_clear()) {
            self.evict(cx);
        }
        if let Some(wait) = phase.deadline().map(|due| due.since(cx.now.steady))
            && cx.policy.max_wait.is_some_and(|max| wait > max)
        {
            self.waiters
                .refuse_all(&Refusal::TooLong { until: cx.now.wall + wait, reason: self.due(cx.limits).1 });
        }
        if phase == Phase::Elsewhere && cx.phase != Phase::Elsewhere {
            debug_assert!(self.is_clear(), "a host is handed back with a job out");
            self.save_learner(cx);
            cx.sync.release(cx.id, &self.host, || self.save(cx.now));
            *self = Self::new(self.host.clone());
        }
    }

    /// Frees what can be loaded again.
    pub(super) fn evict(&mut self, cx: &mut Context) {
        self.window.evict();
        self.blocks.shrink();
        if self.loaded == Loaded::PaceAndRules && self.is_clear() && self.robots.evict() {
            self.save_learner(cx);
            self.learning = Learning::default();
            self.loaded = Loaded::Pace;
        }
    }

    pub(super) fn add_waiter(&mut self, job: Job, waiter: Box<dyn Waiter>) {
        self.waiters.push(job, waiter);
    }

    pub(super) fn drop_waiters(&mut self) {
        self.waiters = Waiters::default();
    }

    /// `None` until it has been loaded. Requests are counted as they begin, but saved only when they end.
    pub(super) fn lasting_state(&self) -> Option<LastingState> {
        (self.loaded != Loaded::Nothing).then(|| LastingState {
            stats: HostStats { requests: 0, ..self.stats },
            pace: self.pace.lasting_state(),
            robots: self.robots.lasting_state(),
        })
    }

    pub(super) fn save(&self, now: Now) -> SavedHost {
        debug_assert!(
            self.loaded != Loaded::Nothing,
            "a host that was never loaded would overwrite its state"
        );
        SavedHost {
            at: now.wall,
            saved_at: now.steady,
            stats: self.stats,
            pace: self.pace.save(now.steady),
            closed_for: self.robots.closed_until().since(now.steady),
            unused_rules: self.robots.unused_keys(),
            watch: self.blocks.saved_watch(),
            blocked_for: self.blocks.next_try().since(now.steady),
        }
    }

    fn restore(&mut self, saved: &SavedHost) {
        self.stats = saved.stats;
        self.pace = Pace::restore(&saved.pace, saved.saved_at);
        self.robots.restore(saved);
        self.blocks = Blocks::restore(saved);
    }

    pub(super) fn status(&self, limits: HostLimits, pass: u32, now: Now) -> HostStatus {
        let (pause, pause_reason) = self.pace.pause(limits.delay);
        let (due, reason) = self.due(limits);
        let wait = due.since(now.steady);
        let queued = self.queued.saturating_sub(self.stats.has_review.into());
        let state = match self.queued {
            0 if self.stats.has_postponed => HostState::Postponed,
            _ if limits.paused => HostState::Paused,
            0 => HostState::Done,
            _ if limits.max_pages.is_some_and(|max| self.pages_in_pass(pass) >= max) => HostState::OverBudget,
            _ if let Some(state) = self.blocks.state() => state,
            _ if wait > pause || (reason == Reason::BackOff && !wait.is_zero()) => HostState::Waiting(reason),
            _ => HostState::Active,
        };
        let at_once = if pause.is_zero() { limits.per_host } else { 1 };
        HostStatus {
            host: self.host.clone(),
            state,
            queued,
            parked: 0,
            requests: self.stats.requests,
            pause,
            pause_reason,
            asked: self.pace.asked(),
            shortest_gap: self.pace.shortest_gap(),
            wait,
            turn: (pause + self.pace.typical_response()) / at_once,
            seen: self.blocks.seen(),
        }
    }

    /// The status of a host as the store has it.
    pub(super) fn stored_status(
        claim: Claim,
        saved: Option<&SavedHost>,
        limits: HostLimits,
        pass: u32,
        now: Now,
    ) -> HostStatus {
        let mut host = Self { queued: claim.queued, ..Self::new(claim.host) };
        if let Some(saved) = saved {
            host.restore(saved);
            host.blocks.show_wait(saved);
        }
        HostStatus { parked: claim.parked, ..host.status(limits, pass, now) }
    }
}
