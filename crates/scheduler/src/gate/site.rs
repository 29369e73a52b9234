//! All that the gate knows of one host.

use std::time::{Duration, SystemTime};

use url::Url;

use super::origin::{Inquiry, Origin, Rules};
use super::pace::{Pace, SavedPace};
use super::redirect::CookieRounds;
use super::window::Window;
use crate::host::Host;
use crate::policy::{HostSettings, Policy, Sitemaps};
use crate::status::{HostState, HostStatus, Reason};
use crate::store::{self, Claim, StoreError};
use crate::stored::Stored;
use crate::time::{Now, Tick};
use crate::waits::MAX_LIFETIME;

/// The one state that a host is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// Nothing is queued.
    Idle,
    /// Its next job is in the store, and it waits for room to load it.
    Cold,
    Loading,
    /// It has a job that may go once this moment has come.
    Waiting(Tick),
    /// It has a job that may go now.
    Ready,
    /// An exchange must end first.
    Busy,
    /// Its robots.txt is being followed through the queues.
    AwaitingRules,
    /// Its address has no room.
    AwaitingAddress,
    Paused,
    OverBudget,
    /// It is another worker's.
    Elsewhere,
}

/// The lasting facts of a host, apart from its pace.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Ledger {
    pub(crate) seeded: bool,
    pub(crate) has_answered: bool,
    pub(crate) has_postponed: bool,
    /// The operator wants its rules read again, and that has not happened yet.
    pub(crate) reread: bool,
    /// Runs in a row that could not read a robots.txt.
    pub(crate) failed_runs: u8,
    /// The [`Policy::reader_stamp`] under which its URLs were parked.
    pub(crate) reader: u64,
    pub(crate) requests: u64,
    /// Pages fetched in `pass`.
    pub(crate) pages: u64,
    pub(crate) pass: u32,
    pub(crate) cookie_rounds: CookieRounds,
}

impl Ledger {
    pub(super) fn pages_in(&self, pass: u32) -> u64 {
        if self.pass == pass { self.pages } else { 0 }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct SavedSite {
    pub(crate) at: SystemTime,
    /// `at` on the steady clock, worked out when it is loaded, since the wall clock may be set at any moment.
    pub(crate) saved_at: Tick,
    pub(crate) ledger: Ledger,
    pub(crate) pace: SavedPace,
    pub(crate) closed_for: Duration,
    /// The origins whose rules were unused, by [`Origin::key`].
    pub(crate) unused_rules: Vec<u64>,
}

impl SavedSite {
    pub(crate) fn of(state: &store::HostState, now: Now) -> Result<Self, StoreError> {
        let saved = Self::decode(&state.bytes)?;
        Ok(Self { saved_at: now.steady - state.age.unwrap_or(now.since(saved.at)), ..saved })
    }
}

/// How much of a host has been read from the store.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Known {
    Nothing,
    Pace,
    PaceAndRules,
}

#[derive(Debug)]
pub(super) struct Site {
    pub(super) host: Host,
    pub(super) phase: Phase,
    pub(super) known: Known,
    pub(super) pace: Pace,
    pub(super) ledger: Ledger,
    pub(super) window: Window,
    pub(super) origins: Vec<Origin>,
    /// Rows in the store, the window's included.
    pub(super) queued: u64,
    pub(super) has_parked: bool,
    /// Permits whose exchange has not ended.
    pub(super) out: u32,
    /// Permits that have not been settled and may spend the budget.
    pub(super) reserved: u32,
    /// A robots.txt answer may bring a longer pause, so nothing goes until it has been read.
    pub(super) reading_rules: bool,
    /// When its Visit-time opens.
    pub(super) closed_until: Tick,
    /// How often it has been found closed since its last page.
    pub(super) closures: u8,
    /// Its shelf is on its way back to the queue.
    pub(super) unparking: bool,
    /// A [`Task::Forward`](crate::job::Task::Forward) waits at the head of its queue, which no census counts.
    pub(super) holds_job: bool,
    pub(super) failed_this_run: bool,
    pub(super) leaving: bool,
    pub(super) unsaved: bool,
}

impl Site {
    pub(super) fn new(host: Host) -> Self {
        Self {
            host,
            phase: Phase::Idle,
            known: Known::Nothing,
            pace: Pace::default(),
            ledger: Ledger::default(),
            window: Window::default(),
            origins: Vec::new(),
            queued: 0,
            has_parked: false,
            out: 0,
            reserved: 0,
            reading_rules: false,
            closed_until: Tick::default(),
            closures: 0,
            unparking: false,
            holds_job: false,
            failed_this_run: false,
            leaving: false,
            unsaved: false,
        }
    }

    /// The index of this URL's origin, which is added if it is new.
    pub(super) fn origin_of(origins: &mut Vec<Origin>, url: &Url) -> usize {
        origins.iter().position(|origin| origin.covers(url)).unwrap_or_else(|| {
            origins.reserve_exact(1);
            origins.push(Origin::of(url));
            origins.len() - 1
        })
    }

    pub(super) fn wants_sitemaps(&self, policy: &Policy) -> bool {
        match policy.sitemaps {
            Sitemaps::None => false,
            Sitemaps::OfSeeds => self.ledger.seeded,
            Sitemaps::All => true,
        }
    }

    /// Whether no job of its is out, or on its way to a commit.
    pub(super) fn is_clear(&self) -> bool {
        self.out == 0 && !self.reading_rules && self.window.held() == 0
    }

    /// Brings the pace up to date with the rules and the time of day. Says whether it changed.
    pub(super) fn heed_rules(&mut self, now: Now) -> bool {
        let then = self.pace.last_end().map_or(now.wall, |end| now.wall_at(end));
        let periods =
            self.origins.iter().filter_map(|origin| Some(origin.rules.as_ref()?.period(then, now.wall)));
        periods
            .max_by_key(|(period, _)| *period)
            .is_some_and(|(period, reason)| self.pace.ask(period, reason))
    }

    pub(super) fn use_up_rules(&mut self) {
        for rules in self.origins.iter_mut().filter_map(|origin| origin.rules.as_mut()) {
            rules.unused = false;
        }
    }

    /// However long they go unused, rules allow nothing a day after the pause. Says whether these were that old.
    pub(super) fn use_up_if_old(&mut self, origin: usize, delay: Duration, now: Now) -> bool {
        let unused = self.origins[origin].rules.as_mut().filter(|rules| rules.unused);
        let old = |rules: &&mut Rules| {
            now.since(rules.renewed) >= MAX_LIFETIME.saturating_add(self.pace.pause(delay).0)
        };
        unused.filter(old).map(|rules| rules.unused = false).is_some()
    }

    pub(super) fn want_rules_again(&mut self) {
        self.ledger.reread = true;
        for origin in self.origins.iter_mut().filter(|origin| origin.inquiry != Inquiry::Open) {
            (origin.inquiry, origin.failures) = (Inquiry::Wanted, 0);
            origin.rules.iter_mut().for_each(Rules::expire);
        }
    }

    /// Frees what can be loaded again.
    pub(super) fn shed(&mut self) {
        self.window.shed();
        if self.known == Known::PaceAndRules && self.is_clear() && self.origins.iter().all(Origin::is_settled)
        {
            (self.origins, self.known) = (Vec::new(), Known::Pace);
        }
    }

    /// Enough tickets for a while at its pace.
    pub(super) fn window_size(&self, delay: Duration) -> usize {
        const SPAN_MS: u128 = 8_000;
        match self.known {
            Known::Nothing => 4,
            _ => (SPAN_MS / self.pace.pause(delay).0.as_millis().max(1)).clamp(4, 256) as usize,
        }
    }

    pub(super) fn save(&self, now: Now) -> SavedSite {
        SavedSite {
            at: now.wall,
            saved_at: now.steady,
            ledger: self.ledger,
            pace: self.pace.save(now.steady),
            closed_for: self.closed_until.since(now.steady),
            unused_rules: self
                .origins
                .iter()
                .filter(|origin| origin.has_unused_rules())
                .map(Origin::key)
                .collect(),
        }
    }

    pub(super) fn restore(&mut self, saved: &SavedSite) {
        self.ledger = saved.ledger;
        self.pace = Pace::restore(&saved.pace, saved.saved_at);
        self.closed_until = saved.saved_at + saved.closed_for;
    }

    /// When its pace and its Visit-time next allow a page.
    pub(super) fn due(&self, delay: Duration) -> (Tick, Reason) {
        let by_pace = self.pace.deadline(delay);
        if self.closed_until > by_pace.0 { (self.closed_until, Reason::VisitTime) } else { by_pace }
    }

    pub(super) fn status(&self, terms: Terms, pass: u32, now: Now) -> HostStatus {
        let (pause, pause_reason) = self.pace.pause(terms.delay);
        let (due, reason) = self.due(terms.delay);
        let wait = due.since(now.steady);
        let state = match self.queued {
            0 if self.ledger.has_postponed => HostState::Postponed,
            _ if terms.paused => HostState::Paused,
            0 => HostState::Done,
            _ if terms.max_pages.is_some_and(|max| self.ledger.pages_in(pass) >= max) => {
                HostState::OverBudget
            }
            _ if wait > pause || (reason == Reason::BackOff && !wait.is_zero()) => HostState::Waiting(reason),
            _ => HostState::Active,
        };
        let at_once = if pause.is_zero() { terms.per_host } else { 1 };
        HostStatus {
            host: self.host.clone(),
            state,
            queued: self.queued,
            parked: 0,
            requests: self.ledger.requests,
            pause,
            pause_reason,
            asked: self.pace.asked(),
            shortest_gap: self.pace.shortest_gap(),
            wait,
            turn: (pause + self.pace.typical_response()) / at_once,
        }
    }

    /// The status of a host as the store has it.
    pub(super) fn stored_status(
        claim: Claim,
        saved: Option<&SavedSite>,
        terms: Terms,
        pass: u32,
        now: Now,
    ) -> HostStatus {
        let mut site = Self { queued: claim.queued, ..Self::new(claim.host) };
        if let Some(saved) = saved {
            site.restore(saved);
        }
        HostStatus { parked: claim.parked, ..site.status(terms, pass, now) }
    }
}

/// The policy, with one host's own settings laid over it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Terms {
    pub(super) delay: Duration,
    pub(super) per_host: u32,
    pub(super) max_pages: Option<u64>,
    pub(super) paused: bool,
}

impl Terms {
    pub(super) fn new(policy: &Policy, own: HostSettings) -> Self {
        Self {
            delay: own.delay.unwrap_or(policy.delay),
            per_host: own.per_host.unwrap_or(policy.per_host).max(1),
            max_pages: own.max_pages.or(policy.max_pages_per_host),
            paused: own.paused,
        }
    }
}
