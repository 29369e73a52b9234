//! What a URL has been over time, from which the feed tells how it differs between two moments.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use frontier_judge::Content;
use frontier_scheduler::{Job, Kind, Outcome, Report, identity};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::fetch_info::FetchInfo;
use super::last_capture::LastCapture;
use crate::record::{Change, Flag};

/// The states kept for a URL. Against a time before them, it counts as different.
const MAX_STEPS: usize = 8;

/// Later than any worker's clock.
const FAR_AHEAD: Duration = Duration::from_hours(24 * 365);

/// Whether a page that answers with this status is no longer there. Other errors may pass.
pub(crate) fn means_gone(status: u16) -> bool {
    matches!(status, 400..=407 | 410 | 451)
}

fn unix_millis(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}

/// A variant is stored as its place, so a new one goes at the end.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum State {
    Present(Content, Listing),
    Gone,
    /// With a hash of the target.
    Redirected(u64),
    Withdrawn,
    /// It is older than the steps that are kept.
    Forgotten,
}

/// Whether a page lets itself be exported. An index must hear when that changes, though its text may not.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Listing {
    Allowed,
    Refused,
}

impl State {
    fn present(content: Content, flags: &[Flag]) -> Self {
        let refuses = flags.iter().any(|flag| matches!(flag, Flag::Noindex | Flag::Noarchive));
        Self::Present(content, if refuses { Listing::Refused } else { Listing::Allowed })
    }

    /// `None` if the report says nothing of the page, as a timeout, a server's error or a block does.
    fn of(report: &Report, info: &FetchInfo, rendered: Option<Content>) -> Option<Self> {
        let has = |flag| info.flags.contains(&flag);
        match &report.outcome {
            Outcome::Forbidden { .. } => Some(Self::Withdrawn),
            _ if has(Flag::Blocked) => None,
            _ if has(Flag::Soft404) => Some(Self::Gone),
            Outcome::Redirected { to, .. } => {
                let target = identity(&to.parse().ok()?);
                (target != identity(report.job.url())).then(|| Self::Redirected(xxh3_64(target.as_bytes())))
            }
            Outcome::Fetched { status, .. } if means_gone(*status) => Some(Self::Gone),
            Outcome::Fetched { status: 200..300 | 304, .. } if has(Flag::Withheld) => Some(Self::Withdrawn),
            Outcome::Fetched { .. } if let Some(content) = rendered => {
                Some(Self::present(content, &info.flags))
            }
            Outcome::Fetched { .. } => {
                info.last_capture.as_ref().map(|it| Self::present(it.content, &it.flags))
            }
            _ => None,
        }
    }

    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Present(content, listing), Self::Present(other, now)) => {
                content.is_same(other) && listing == now
            }
            _ => self == other && *self != Self::Forgotten,
        }
    }
}

/// The states of a URL since it first gave content. It is kept in the URL's `JobData`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct StateLog {
    /// The URL's fingerprint, since a redirect hands the job's data on to another URL.
    url: u64,
    /// When each state began, in milliseconds since 1970, oldest first.
    steps: Vec<(u64, State)>,
}

impl StateLog {
    /// The log of this job, from the one that its data holds and its last capture.
    pub(super) fn of(job: &Job, held: &Self, previous: Option<&LastCapture>) -> Self {
        let url = job.fingerprint().0;
        if held.url == url {
            return held.clone();
        }
        // Version 1 kept only the last capture.
        let mut log = Self::default();
        if let Some(previous) = previous.filter(|it| is_listed(job, Some(it))) {
            let at = previous.archived.unwrap_or(UNIX_EPOCH);
            log.push(url, at, State::present(previous.content, &previous.flags));
            previous.gone.then(|| log.push(url, at, State::Gone));
        }
        log
    }

    pub(super) fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    pub(super) fn observe(
        &mut self,
        report: &Report,
        info: &FetchInfo,
        previous: Option<&LastCapture>,
        rendered: Option<Content>,
        at: SystemTime,
    ) {
        let Some(state) = State::of(report, info, rendered).filter(|_| !report.job.is_check()) else {
            return;
        };
        let now = info.last_capture.as_ref();
        let has_same_body = rendered.is_none()
            && now.zip(previous).is_some_and(|(now, previous)| now.digest == previous.digest);
        match (self.steps.last_mut(), state) {
            (None, State::Present(..)) if is_listed(&report.job, now) => {
                self.push(report.job.fingerprint().0, at, state)
            }
            (None, _) => {}
            (Some((_, State::Present(last, listing))), State::Present(content, now))
                if has_same_body && *listing == now =>
            {
                *last = content
            }
            (Some((_, last)), _) if last.is_same(&state) => *last = state,
            (Some(_), _) => self.push(self.url, at, state),
        }
    }

    /// Goes back to the state before an answer that has proved to be a block or a "not found" page.
    pub(super) fn take_back(&mut self, answered: SystemTime, now: SystemTime) {
        match self.steps.iter().rposition(|(at, _)| *at < unix_millis(answered)) {
            None => *self = Self::default(),
            Some(before) if before + 1 < self.steps.len() => self.push(self.url, now, self.steps[before].1),
            Some(_) => {}
        }
    }

    fn push(&mut self, url: u64, at: SystemTime, state: State) {
        self.url = url;
        // The clock may have been set back.
        let at = self.steps.last().map_or(0, |(last, _)| *last).max(unix_millis(at));
        self.steps.push((at, state));
        if self.steps.len() > MAX_STEPS + 1 {
            self.steps.remove(1);
            self.steps[0].1 = State::Forgotten;
        }
    }

    /// When the latest state began.
    pub(crate) fn last_step(&self) -> Option<SystemTime> {
        self.steps.last().map(|(at, _)| UNIX_EPOCH + Duration::from_millis(*at))
    }

    pub(crate) fn is_present(&self) -> bool {
        matches!(self.steps.last(), Some((_, State::Present(..))))
    }

    pub(crate) fn is_withdrawn(&self) -> bool {
        matches!(self.steps.last(), Some((_, State::Withdrawn)))
    }

    /// As [`change`](Self::change), up to the latest state if there is no `until`.
    pub(crate) fn change_since(&self, since: SystemTime, until: Option<SystemTime>) -> Option<Change> {
        self.change(since, until.unwrap_or_else(|| SystemTime::now() + FAR_AHEAD))
    }

    /// How the state at `until` differs from that at `since`. A step at either moment counts as coming after it.
    fn change(&self, since: SystemTime, until: SystemTime) -> Option<Change> {
        let before =
            |time| self.steps.iter().rfind(|(at, _)| *at < unix_millis(time)).map(|(_, state)| *state);
        let (then, now) = (before(since), before(until)?);
        Some(match (then, now) {
            _ if since >= until || then.is_some_and(|then| then.is_same(&now)) => return None,
            (_, State::Gone) => Change::Gone,
            (_, State::Redirected(_)) => Change::Redirected,
            (_, State::Withdrawn) => Change::Withdrawn,
            (Some(State::Present(..) | State::Forgotten), _) => Change::Changed,
            _ => Change::New,
        })
    }
}

/// The feed has pages and assets. What was named as a sitemap may have been a page.
fn is_listed(job: &Job, capture: Option<&LastCapture>) -> bool {
    match job.kind() {
        Kind::Robots => false,
        Kind::Sitemap => capture.is_some_and(LastCapture::is_html),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time(seconds: u64) -> SystemTime {
        UNIX_EPOCH + Duration::from_secs(seconds)
    }

    fn present(hash: u64) -> State {
        State::Present(Content::of_hash(hash), Listing::Allowed)
    }

    /// The states begin at the seconds 10, 20 and so on.
    fn log(states: impl IntoIterator<Item = State>) -> StateLog {
        let mut log = StateLog::default();
        (1..).zip(states).for_each(|(step, state)| log.push(1, time(10 * step), state));
        log
    }

    #[test]
    fn only_the_states_at_the_two_moments_count() {
        let log = log([present(1), present(2), State::Gone, present(1), State::Withdrawn]);
        for (since, until, change) in [
            (0, 10, None),
            (10, 25, Some(Change::New)),
            (15, 25, Some(Change::Changed)),
            (15, 35, Some(Change::Gone)),
            (15, 45, None),
            (35, 45, Some(Change::New)),
            (45, 99, Some(Change::Withdrawn)),
            (55, 99, None),
        ] {
            assert_eq!(log.change(time(since), time(until)), change, "{since} to {until}");
        }
    }

    #[test]
    fn a_state_that_is_forgotten_hides_no_change() {
        let log = log((0..30).map(|step| present(step % 2)));
        assert_eq!(log.steps.len(), MAX_STEPS + 1);
        assert_eq!(log.change(time(5), time(999)), Some(Change::New));
        assert_eq!(log.change(time(15), time(999)), Some(Change::Changed));
        assert_eq!(log.change(time(15), time(25)), Some(Change::Changed));
        assert_eq!(log.change(time(285), time(999)), None);
    }

    #[test]
    fn a_block_is_taken_back_for_those_who_saw_it_too() {
        let mut log = log([present(1), present(2)]);
        log.take_back(time(19), time(30));
        assert_eq!(log.change(time(15), time(99)), None);
        assert_eq!(log.change(time(25), time(99)), Some(Change::Changed));
    }
}
