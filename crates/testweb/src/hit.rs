//! What a server saw, and judgements on it.

use std::ops::Deref;
use std::time::{Duration, Instant};

/// One request, as the server saw it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hit {
    /// The path and query, as sent.
    pub target: String,
    /// The request line and the headers, as sent.
    pub head: String,
    /// The number of the connection that carried it, counted from 0 over the whole server.
    pub connection: usize,
    /// The id of its stream, if it came over HTTP/2. Its `head` is then written in the syntax of HTTP/1.1.
    pub stream: Option<u32>,
    /// When its head had arrived.
    pub arrived: Instant,
    /// When the answer's last bytes set off, or the client was seen to leave. `None` until then.
    pub ended: Option<Instant>,
    /// The answer's status. `None` for raw bytes and for no answer.
    pub status: Option<u16>,
}

impl Hit {
    /// The target without its query.
    pub fn path(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(path, _)| path)
    }

    /// The headers' names and values, in order.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.head
            .lines()
            .skip(1)
            .filter_map(|line| line.split_once(':'))
            .map(|(name, value)| (name, value.trim()))
    }

    /// The first header of this name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers().find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }
}

/// Requests in order of arrival. Collect the hits of several sites to judge them as one host.
#[derive(Clone, Debug, Default)]
pub struct Hits(Vec<Hit>);

impl Hits {
    /// Every target, in order.
    pub fn targets(&self) -> Vec<&str> {
        self.iter().map(|hit| hit.target.as_str()).collect()
    }

    /// The requests for `target`.
    pub fn of(&self, target: &str) -> Self {
        self.iter().filter(|hit| hit.target == target).cloned().collect()
    }

    /// For each request but the first, the time since the one before ended; zero if they overlap.
    pub fn pauses(&self) -> Vec<Duration> {
        let pause = |pair: &[Hit]| Some(pair[1].arrived.saturating_duration_since(pair[0].ended?));
        self.windows(2).map(|pair| pause(pair).unwrap_or_default()).collect()
    }

    /// The most requests that were being answered at one time.
    pub fn most_at_once(&self) -> usize {
        let open_at = |time| {
            self.iter().filter(|hit| hit.arrived <= time && hit.ended.is_none_or(|end| end >= time)).count()
        };
        self.iter().map(|hit| open_at(hit.arrived)).max().unwrap_or(0)
    }

    /// Panics unless `target` was requested.
    #[track_caller]
    pub fn assert_fetched(&self, target: &str) -> &Self {
        assert!(!self.of(target).is_empty(), "{target} was not requested: {:?}", self.targets());
        self
    }

    /// Panics if any requested target starts with `prefix`.
    #[track_caller]
    pub fn assert_never(&self, prefix: &str) -> &Self {
        let targets = self.targets();
        assert!(
            !targets.iter().any(|target| target.starts_with(prefix)),
            "{prefix} was requested: {targets:?}"
        );
        self
    }

    /// Panics unless `target` was requested exactly once.
    #[track_caller]
    pub fn assert_once(&self, target: &str) -> &Self {
        let count = self.of(target).len();
        assert!(count == 1, "{target} was requested {count} times: {:?}", self.targets());
        self
    }

    /// Panics unless there are two requests or more, each at least `least` after the last one ended.
    #[track_caller]
    pub fn assert_paced(&self, least: Duration) -> &Self {
        assert!(self.len() >= 2, "too few requests to show a pace: {:?}", self.targets());
        for (pause, pair) in self.pauses().into_iter().zip(self.windows(2)) {
            let (before, after) = (&pair[0].target, &pair[1].target);
            assert!(pause >= least, "{after} came {pause:?} after {before}, sooner than {least:?}");
        }
        self
    }

    /// Panics unless robots.txt was answered before anything else was requested.
    #[track_caller]
    pub fn assert_robots_first(&self) -> &Self {
        let is_first = self.first().is_some_and(|first| {
            first.target == "/robots.txt"
                && self.get(1).is_none_or(|next| first.ended.is_some_and(|end| end <= next.arrived))
        });
        assert!(is_first, "robots.txt did not come first: {:?}", self.targets());
        self
    }
}

impl Deref for Hits {
    type Target = [Hit];

    fn deref(&self) -> &[Hit] {
        &self.0
    }
}

impl FromIterator<Hit> for Hits {
    fn from_iter<I: IntoIterator<Item = Hit>>(hits: I) -> Self {
        let mut hits = Vec::from_iter(hits);
        hits.sort_by_key(|hit| hit.arrived);
        Self(hits)
    }
}

impl IntoIterator for Hits {
    type Item = Hit;
    type IntoIter = std::vec::IntoIter<Hit>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
