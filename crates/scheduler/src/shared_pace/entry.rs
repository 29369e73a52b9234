//! What the crawls of a machine know of one host together, and whose turn it is. Times are nanoseconds since 1970.

use std::time::{Duration, SystemTime};

use crate::model::status::Reason;
use crate::time::FOREVER;

/// For how long an exchange counts as going on, unless its turn is renewed. A killed crawl costs the others this much.
const LEASE: u64 = 2_000_000_000;
/// How late a crawl that has lined up may be before its place is gone.
const GRACE: u64 = 500_000_000;
/// How soon a crawl looks again, when it cannot know how long another will take.
const POLL: u64 = 50_000_000;

fn nanos(span: Duration) -> u64 {
    span.min(FOREVER).as_nanos() as u64
}

pub(super) fn nanos_since_1970(time: SystemTime) -> u64 {
    let span = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    u64::try_from(span.as_nanos()).unwrap_or(u64::MAX)
}

/// A crawl's pause on a host, by who wants it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Pauses {
    /// The user's delay. Between two crawls the shorter holds, so that a slow crawl does not bind a later one.
    pub(crate) own: Duration,
    /// What the site asks for, by its rules, its errors or its slowness. Between two crawls the longer holds.
    pub(crate) asked: Duration,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Entry {
    /// The hash of the host's name.
    pub(super) key: u64,
    written: u64,
    /// The crawl that had the last exchange.
    sender: u64,
    /// While that exchange goes on, this is the end of its lease.
    last_end: u64,
    own_pause: u64,
    asked_pause: u64,
    retry_at: u64,
    /// The crawl that goes next, when its last exchange ended, and until when its place is kept.
    waiter: u64,
    waiter_since: u64,
    waiter_until: u64,
}

impl Entry {
    pub(super) const BYTES: usize = 80;

    pub(super) fn new(key: u64, now: u64) -> Self {
        Self { key, written: now, ..Self::default() }
    }

    fn fields(&mut self) -> [&mut u64; Self::BYTES / 8] {
        [
            &mut self.key,
            &mut self.written,
            &mut self.sender,
            &mut self.last_end,
            &mut self.own_pause,
            &mut self.asked_pause,
            &mut self.retry_at,
            &mut self.waiter,
            &mut self.waiter_since,
            &mut self.waiter_until,
        ]
    }

    /// If the clock has been set back since it was written, its times go back too.
    pub(super) fn decode(bytes: &[u8; Self::BYTES], now: u64) -> Self {
        let mut entry = Self::default();
        for (field, word) in entry.fields().into_iter().zip(bytes.as_chunks().0) {
            *field = u64::from_le_bytes(*word);
        }
        let back = entry.written.saturating_sub(now);
        for time in [&mut entry.last_end, &mut entry.retry_at, &mut entry.waiter_until] {
            *time = time.saturating_sub(back);
        }
        Self { written: now, ..entry }
    }

    pub(super) fn encode(mut self) -> [u8; Self::BYTES] {
        let mut bytes = [0; Self::BYTES];
        for (field, word) in self.fields().into_iter().zip(bytes.as_chunks_mut().0) {
            *word = field.to_le_bytes();
        }
        bytes
    }

    /// From when on it binds nobody.
    pub(super) fn expiry(&self) -> u64 {
        self.last_end
            .saturating_add(self.own_pause.max(self.asked_pause))
            .max(self.retry_at)
            .max(self.waiter_until)
    }

    /// Whether it may bind a crawl that has no pause of its own.
    pub(super) fn has_demands(&self, now: u64) -> bool {
        self.asked_pause > 0 || self.retry_at > now
    }

    /// How long this crawl must wait before it asks again, unless it may go.
    pub(super) fn wait_for(
        &self,
        crawl: u64,
        pauses: Pauses,
        since: u64,
        now: u64,
    ) -> Option<(Duration, Reason)> {
        if self.retry_at > now {
            return Some((Duration::from_nanos(self.retry_at - now), Reason::RetryAfter));
        }
        let pause = self.asked_pause.max(nanos(pauses.asked)).max(self.own_pause.min(nanos(pauses.own)));
        let due = self.last_end.saturating_add(pause);
        // A crawl's gate keeps the pause after its own exchanges, on a better clock.
        let wait = if pause == 0 {
            return None;
        } else if self.sender != crawl && self.last_end > now {
            pause.max(POLL)
        } else if self.sender != crawl && due > now {
            due - now
        } else if self.yields_to_waiter(crawl, since, now) {
            POLL
        } else {
            return None;
        };
        Some((Duration::from_nanos(wait), Reason::OtherCrawl))
    }

    fn yields_to_waiter(&self, crawl: u64, since: u64, now: u64) -> bool {
        self.waiter != crawl && self.waiter_until > now && self.waiter_since < since
    }

    pub(super) fn line_up(&mut self, crawl: u64, since: u64, wait: Duration, now: u64) {
        if !self.yields_to_waiter(crawl, since, now) {
            self.waiter = crawl;
            self.waiter_since = since;
            self.waiter_until = now.saturating_add(nanos(wait)).saturating_add(GRACE);
        }
    }

    pub(super) fn begin(&mut self, crawl: u64, pauses: Pauses, now: u64) {
        // A crawl that has not read the rules yet must not make the others forget what they ask.
        self.end(
            crawl,
            Pauses { asked: pauses.asked.max(Duration::from_nanos(self.asked_pause)), ..pauses },
            now,
        );
        self.renew(crawl, now);
        if self.waiter == crawl {
            self.waiter_until = 0;
        }
    }

    pub(super) fn renew(&mut self, crawl: u64, now: u64) {
        self.sender = crawl;
        self.last_end = now.saturating_add(LEASE);
    }

    pub(super) fn end(&mut self, crawl: u64, pauses: Pauses, now: u64) {
        self.sender = crawl;
        self.last_end = now;
        self.own_pause = nanos(pauses.own);
        self.asked_pause = nanos(pauses.asked);
    }

    pub(super) fn hold(&mut self, wait: Duration, now: u64) {
        self.retry_at = self.retry_at.max(now.saturating_add(nanos(wait)));
    }
}
