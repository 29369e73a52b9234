//! What a crawl fetched and what it left out, counted in bounded memory.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::UNIX_EPOCH;

use foldhash::HashMap;
use frontier_scheduler::Report;
use serde::{Deserialize, Serialize};

use super::missing::{Missing, MissingCounter};
use super::status::{HostState, Totals};
use crate::error::Error;
use crate::record::{Change, Flag, Kind, Outcome, Record};
use crate::scope::pattern_of;
use crate::session::Session;
use crate::state::FetchInfo;

/// The most records in a list, so that an overview of any crawl stays small.
const MAX_LISTED: usize = 1000;
/// The most entries in a list of counts; more would not be read.
const MAX_COUNTED: usize = 100;
/// The most names that one counter tells apart, which bounds its memory. Later ones count as "others".
const MAX_NAMES: usize = 20_000;
/// The most points of progress, which is enough for a plot.
const MAX_MOMENTS: usize = 400;

/// How often something occurred.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Count {
    /// What.
    pub name: String,
    /// The site or the pattern of URLs where, if that is counted apart.
    pub place: Option<String>,
    /// How many URLs.
    pub count: u64,
}

/// A point of a crawl's progress.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Moment {
    /// Milliseconds since 1970.
    pub unix_millis: u64,
    /// URLs whose latest answer had come by then.
    pub fetched: u64,
}

/// A crawl's results in brief. Lists of counts have the largest 100, and lists of records the first 1,000.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Overview {
    /// The User-Agent header that is sent.
    pub user_agent: String,
    /// The totals.
    pub totals: Totals,
    /// `false` if there was no time to count every URL, so that all below covers only the oldest.
    pub complete: bool,
    /// What the crawl lacks, by cause, the gravest first.
    pub missing: Vec<Missing>,
    /// Up to 400 points, oldest first.
    pub progress: Vec<Moment>,
    /// Answers by HTTP status.
    pub statuses: BTreeMap<u16, u64>,
    /// Successful answers for pages and assets, which leaves out sitemaps.
    pub successes: u64,
    /// Successful answers by media type.
    pub media_types: Vec<Count>,
    /// The rules of robots.txt that kept URLs out, each with its site.
    pub rules: Vec<Count>,
    /// How many of the forbidden URLs are assets.
    pub forbidden_assets: u64,
    /// Why URLs are out of scope.
    pub out_of_scope: Vec<Count>,
    /// The limits that traps hit, each with the pattern of its URLs.
    pub traps: Vec<Count>,
    /// What was learned of traps and duplicates, each with its shape of URL and the requests that it saved.
    pub learned: Vec<Count>,
    /// How many URLs are set aside by what was learned.
    pub requests_saved: u64,
    /// How many of those are duplicates.
    pub learned_duplicates: u64,
    /// Why URLs failed, or wait for the next run. Redirects that lead nowhere have the pattern of their URLs.
    pub failures: Vec<Count>,
    /// Answers by flag.
    pub flags: BTreeMap<Flag, u64>,
    /// How many links are [broken](Record::is_broken).
    pub broken_count: u64,
    /// The broken links.
    pub broken: Vec<Record>,
    /// The seeds, and targets of their redirects, that gave no page.
    pub fruitless_seeds: Vec<Record>,
    /// What the latest refresh found.
    pub changes: BTreeMap<Change, u64>,
    /// The pages that it found gone.
    pub gone: Vec<Record>,
}

impl Overview {
    pub(super) fn lists(&mut self) -> [&mut Vec<Record>; 3] {
        [&mut self.broken, &mut self.fruitless_seeds, &mut self.gone]
    }
}

#[derive(Default)]
struct Counter(HashMap<(String, Option<String>), u64>);

impl Counter {
    fn add(&mut self, name: impl Into<String>, place: Option<String>) {
        self.add_count((name.into(), place), 1);
    }

    fn merge(&mut self, counts: Vec<Count>) {
        counts.into_iter().for_each(|it| self.add_count((it.name, it.place), it.count));
    }

    fn add_count(&mut self, mut key: (String, Option<String>), count: u64) {
        if self.0.len() >= MAX_NAMES && !self.0.contains_key(&key) {
            key = ("others".into(), None);
        }
        *self.0.entry(key).or_default() += count;
    }

    fn largest(self, most: usize) -> Vec<Count> {
        let mut counts: Vec<_> =
            self.0.into_iter().map(|((name, place), count)| Count { name, place, count }).collect();
        counts.sort_by(|a, b| (b.count, &a.name, &a.place).cmp(&(a.count, &b.name, &b.place)));
        counts.truncate(most);
        counts
    }
}

/// Answers by time, in steps of `1 << shift` milliseconds.
#[derive(Default)]
struct Timeline {
    steps: BTreeMap<u64, u64>,
    shift: u32,
}

impl Timeline {
    fn add(&mut self, unix_millis: u64, count: u64) {
        *self.steps.entry(unix_millis >> self.shift).or_default() += count;
        while self.steps.len() > MAX_MOMENTS {
            self.shift += 1;
            for (step, count) in std::mem::take(&mut self.steps) {
                *self.steps.entry(step >> 1).or_default() += count;
            }
        }
    }

    fn moments(self) -> Vec<Moment> {
        let running = |fetched: &mut u64, (step, count)| {
            *fetched += count;
            Some(Moment { unix_millis: (step + 1) << self.shift, fetched: *fetched })
        };
        self.steps.iter().scan(0, running).collect()
    }
}

#[derive(Default)]
pub(super) struct Tally {
    overview: Overview,
    timeline: Timeline,
    missing: MissingCounter,
    media_types: Counter,
    rules: Counter,
    out_of_scope: Counter,
    traps: Counter,
    learned: Counter,
    failures: Counter,
}

impl Tally {
    fn add(&mut self, report: &Report, info: FetchInfo, session: &Session) {
        let change = info.change.filter(|_| info.pass == session.pass.load(Ordering::Relaxed));
        let record = session.record(report, info);
        let overview = &mut self.overview;
        let list =
            |records: &mut Vec<Record>| records.extend((records.len() < MAX_LISTED).then(|| record.clone()));
        let reason = || record.reason.clone().unwrap_or_default();
        match record.outcome {
            _ if record.shape.is_some() => {
                self.learned.add(reason(), record.shape.clone());
                overview.requests_saved += 1;
                overview.learned_duplicates += u64::from(record.outcome == Outcome::Duplicate);
            }
            Outcome::Fetched | Outcome::Redirected => {
                self.timeline
                    .add(report.at.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64, 1);
                if matches!(record.status, Some(200..300 | 304)) {
                    self.media_types.add(record.media_type.as_deref().unwrap_or("not stated"), None);
                    // What was named as a sitemap may have been a page.
                    overview.successes += u64::from(record.kind != Kind::Sitemap || record.title.is_some());
                }
            }
            Outcome::Forbidden => {
                let line = record.line.map(|line| format!(" (line {line})")).unwrap_or_default();
                let rule = format!("{}{line}", record.rule.as_deref().unwrap_or("?"));
                self.rules.add(rule, Some(report.job.url()[..url::Position::BeforePath].to_owned()));
                overview.forbidden_assets += u64::from(record.kind == Kind::Asset);
            }
            Outcome::OutOfScope => self.out_of_scope.add(reason(), None),
            Outcome::Trap => self.traps.add(reason(), Some(pattern_of(&record.url))),
            Outcome::Failed | Outcome::Postponed => {
                let is_redirect = matches!(record.status, Some(300..400));
                self.failures.add(reason(), is_redirect.then(|| pattern_of(&record.url)));
            }
            _ => {}
        }
        record.status.iter().for_each(|status| *overview.statuses.entry(*status).or_default() += 1);
        record.flags.iter().for_each(|flag| *overview.flags.entry(*flag).or_default() += 1);
        change.iter().for_each(|change| *overview.changes.entry(*change).or_default() += 1);
        if change == Some(Change::Gone) {
            list(&mut overview.gone);
        }
        self.missing.add_record(&record);
        if record.is_broken() {
            overview.broken_count += 1;
            list(&mut overview.broken);
        }
        if report.job.stands_for_seed()
            && record.status.is_none_or(|status| status >= 400)
            && record.to.is_none()
        {
            list(&mut overview.fruitless_seeds);
        }
    }

    /// The overview of these reports alone, with all of their counts, so that it can be [merged](Self::merge).
    pub(super) fn part(reports: &[Report], session: &Session) -> Result<Overview, Error> {
        let mut tally = Self::default();
        for report in reports {
            tally.add(report, FetchInfo::of(report)?, session);
        }
        Ok(tally.finish(usize::MAX))
    }

    pub(super) fn merge(&mut self, part: Overview) {
        fn add_counts<K: Ord>(all: &mut BTreeMap<K, u64>, part: BTreeMap<K, u64>) {
            part.into_iter().for_each(|(key, count)| *all.entry(key).or_default() += count);
        }
        let Overview {
            user_agent: _,
            totals: _,
            complete: _,
            missing,
            progress,
            statuses,
            successes,
            media_types,
            rules,
            forbidden_assets,
            out_of_scope,
            traps,
            learned,
            requests_saved,
            learned_duplicates,
            failures,
            flags,
            broken_count,
            broken,
            fruitless_seeds,
            changes,
            gone,
        } = part;
        missing.iter().for_each(|it| self.missing.add(it.cause, it.urls, &it.example));
        let mut before = 0;
        for Moment { unix_millis, fetched } in progress {
            self.timeline.add(unix_millis.saturating_sub(1), fetched.saturating_sub(before));
            before = fetched;
        }
        self.media_types.merge(media_types);
        self.rules.merge(rules);
        self.out_of_scope.merge(out_of_scope);
        self.traps.merge(traps);
        self.learned.merge(learned);
        self.failures.merge(failures);
        let all = &mut self.overview;
        all.successes += successes;
        all.requests_saved += requests_saved;
        all.learned_duplicates += learned_duplicates;
        all.forbidden_assets += forbidden_assets;
        all.broken_count += broken_count;
        add_counts(&mut all.statuses, statuses);
        add_counts(&mut all.flags, flags);
        add_counts(&mut all.changes, changes);
        for (list, records) in all.lists().into_iter().zip([broken, fruitless_seeds, gone]) {
            list.extend(records.into_iter().take(MAX_LISTED - list.len()));
        }
    }

    /// Which of the [lists](Overview::lists) take no more records.
    pub(super) fn full_lists(&mut self) -> [bool; 3] {
        self.overview.lists().map(|list| list.len() == MAX_LISTED)
    }

    /// The overview of the crawl, which is `complete` if every report has been merged.
    pub(super) async fn of_crawl(mut self, complete: bool, session: &Session) -> Result<Overview, Error> {
        let counters = session.scheduler.counters();
        if counters.queued > 0 {
            let is_held_up = |state| matches!(state, HostState::Blocked | HostState::Unreachable);
            session.hosts(is_held_up).await?.iter().for_each(|host| self.missing.add_host(host));
        }
        let user_agent = session.settings.full_user_agent();
        Ok(Overview { user_agent, totals: Totals::of(counters), complete, ..self.finish(MAX_COUNTED) })
    }

    fn finish(self, most_counted: usize) -> Overview {
        Overview {
            missing: self.missing.finish(),
            progress: self.timeline.moments(),
            media_types: self.media_types.largest(most_counted),
            rules: self.rules.largest(most_counted),
            out_of_scope: self.out_of_scope.largest(most_counted),
            traps: self.traps.largest(most_counted),
            learned: self.learned.largest(most_counted),
            failures: self.failures.largest(most_counted),
            ..self.overview
        }
    }
}
