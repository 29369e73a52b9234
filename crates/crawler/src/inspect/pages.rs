//! Which URLs an export of content gives, and why it leaves the others out.

use frontier_content::{may_have_content, names_markdown};
use frontier_links::Destination;
use frontier_robots::Usage;
use frontier_scheduler::{Job, Standing};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::error::Error;
use crate::pipeline::BodyFilter;
use crate::record::{Change, Flag, Kind, Outcome, Record, string_enum};
use crate::session::Session;
use crate::state::{FetchInfo, JobData, LastCapture, StateLog};

/// How the names of parameters begin that say where a visitor came from.
const TRACKING_PARAMETERS: [&str; 5] = ["utm_", "fbclid", "gclid", "mc_", "ref="];
/// The names under which servers keep the page of a folder.
const INDEX_FILES: [&str; 3] = ["index.html", "index.htm", "index.php"];

string_enum! {
    /// Why an export of content leaves a page out.
    Omission {
        /// It is another spelling of a page.
        Duplicate = "duplicate",
        /// It is its site's "not found" page.
        Soft404 = "soft-404",
        /// Its host blocks the crawl, and it has never given content.
        Blocked = "blocked",
        /// It asks not to be listed.
        Noindex = "noindex",
        /// It asks not to be kept.
        Noarchive = "noarchive",
        /// A signal reserves it against the crawl's purpose.
        Reserved = "reserved",
        /// Its body was cut, could not be decoded, or was not kept because of its type or size.
        Incomplete = "incomplete",
        /// Its WARC file is missing or damaged.
        Unreadable = "unreadable",
    }
}

/// What a URL brings to an export.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Yield {
    /// Its record alone. Among pages, that is a deletion.
    Record,
    /// The capture that its record names. `same_as` is a shorter spelling of the URL that has the same content.
    Capture {
        same_as: Option<String>,
    },
    /// An earlier capture, since it is queued again or its last visit brought nothing.
    EarlierCapture,
    Nothing(Omission),
}

impl Yield {
    pub(crate) fn has_content(&self) -> bool {
        matches!(self, Self::Capture { .. } | Self::EarlierCapture)
    }
}

/// A URL, finished or queued.
pub(super) struct Candidate<'a> {
    pub(super) job: &'a Job,
    pub(super) record: Record,
    /// Its latest answer, if that was a good one.
    pub(super) answer: Option<LastCapture>,
    pub(super) log: StateLog,
}

impl Session {
    /// `None` if it is no page, or has nothing to say. `is_feed` says that its record's `change` is to be acted on.
    pub(super) async fn yield_of(
        &self,
        Candidate { job, mut record, answer, log }: Candidate<'_>,
        is_feed: bool,
    ) -> Result<Option<(Record, Yield)>, Error> {
        let job_data = JobData::of(job);
        let earlier = job_data.previous(job.url());
        if !is_page(&record, job.url(), job_data.destination(), earlier) {
            return Ok(None);
        }
        let change = record.change.filter(|_| is_feed);
        if matches!(change, Some(Change::Gone | Change::Redirected | Change::Withdrawn)) {
            return Ok(Some((record, Yield::Record)));
        }
        // With `until`, a page may have been there then, and be gone by now.
        let is_there = log.is_present() || change.is_some() && !log.is_withdrawn();
        let earlier = earlier.filter(|_| is_there && answer.is_none());
        if let Some(earlier) = earlier {
            record.flags.clone_from(&earlier.flags);
            record.title.clone_from(&earlier.title);
            record.media_type.clone_from(&earlier.media_type);
            record.signals.extend(earlier.signals.pairs().map(|(key, value)| (key.into(), value.into())));
        }
        let yields = match (self.omission(&record, earlier.is_some() || has_succeeded(&record)), &answer) {
            (Some(omission), _) => Yield::Nothing(omission),
            (None, _) if earlier.is_some() => Yield::EarlierCapture,
            (None, Some(answer)) => self.unless_duplicate(job.url(), answer).await?,
            (None, None) if record.flags.contains(&Flag::Rendered) => Yield::Capture { same_as: None },
            (None, None) if change.is_some() => {
                record.change = Some(Change::Withdrawn);
                Yield::Record
            }
            (None, None) => return Ok(None),
        };
        Ok(Some((record, yields)))
    }

    /// `is_good` says that the record has the flags of a good answer, and not those of an error page.
    fn omission(&self, record: &Record, is_good: bool) -> Option<Omission> {
        let has = |flag| record.flags.contains(&flag);
        let signals: Usage = record.signals.iter().collect();
        let is_cut = |flag: &Flag| {
            use Flag::*;
            matches!(
                flag,
                Rejected
                    | Undecodable
                    | TruncatedLength
                    | TruncatedTime
                    | TruncatedDisconnect
                    | TruncatedStream
            )
        };
        Some(match record.outcome {
            Outcome::Duplicate => Omission::Duplicate,
            Outcome::Forbidden if !record.rule.as_ref()?.starts_with("Disallow:") => Omission::Reserved,
            _ if has(Flag::Soft404) => Omission::Soft404,
            _ if has(Flag::Blocked) => Omission::Blocked,
            _ if !is_good => return None,
            _ if has(Flag::Noarchive) => Omission::Noarchive,
            // The crawl may have got its purpose after the page was fetched.
            _ if has(Flag::Withheld) || BodyFilter(&self.settings).withholds(&[], &signals) => {
                Omission::Reserved
            }
            _ if has(Flag::Noindex) => Omission::Noindex,
            _ if record.flags.iter().any(is_cut) => Omission::Incomplete,
            _ => return None,
        })
    }

    /// The crawl fetches some duplicates before it has learned their rule.
    async fn unless_duplicate(&self, url: &Url, answer: &LastCapture) -> Result<Yield, Error> {
        let mut shortest = url.clone();
        let folder =
            INDEX_FILES.iter().find_map(|name| url.path().strip_suffix(name)).filter(|it| it.ends_with('/'));
        let is_tracking = |pair: &&str| TRACKING_PARAMETERS.iter().any(|start| pair.starts_with(start));
        let query: Vec<&str> =
            url.query().unwrap_or_default().split('&').filter(|it| !is_tracking(it)).collect();
        shortest.set_query(Some(&*query.join("&")).filter(|it| !it.is_empty()));
        let untracked = shortest.clone();
        shortest.set_path(folder.unwrap_or(url.path()));
        let mut spellings = vec![shortest, untracked];
        spellings.dedup();
        for spelling in spellings.iter().filter(|it| *it != url) {
            if self.gives(spelling, url, answer).await? {
                return Ok(Yield::Nothing(Omission::Duplicate));
            }
        }
        // `/news` may be the same as `/news?id=7` only today, so the page must agree by its canonical URL.
        let mut bare = url.clone();
        bare.set_query(None);
        let is_same = bare != *url && self.gives(&bare, url, answer).await?;
        Ok(Yield::Capture { same_as: is_same.then(|| bare.into()) })
    }

    /// Whether `other` is exported, and has the content of this answer.
    async fn gives(&self, other: &Url, url: &Url, answer: &LastCapture) -> Result<bool, Error> {
        let Some(Standing::Settled(report)) = self.scheduler.standing(other).await? else { return Ok(false) };
        let info = FetchInfo::of(&report)?;
        let is_same = info.last_capture.as_ref().is_some_and(|it| it.content.is_same(&answer.content));
        Ok(is_same && report.job.url() != url && self.omission(&self.record(&report, info), true).is_none())
    }
}

fn has_succeeded(record: &Record) -> bool {
    matches!(record.status, Some(200..300 | 304))
}

/// Whether it has, or had, a type that can have content. One that has never answered goes by how it was linked.
fn is_page(record: &Record, url: &Url, destination: Destination, earlier: Option<&LastCapture>) -> bool {
    let types = [has_succeeded(record).then_some(&record.media_type), earlier.map(|it| &it.media_type)];
    let mut types = types.into_iter().flatten().map(Option::as_deref).peekable();
    match record.kind {
        Kind::Robots | Kind::Check => false,
        kind if types.peek().is_none() => kind == Kind::Page,
        Kind::Sitemap => types.any(|name| name.is_some_and(|name| name.contains("html"))),
        _ if names_markdown(url) => true,
        // Servers send scripts, styles and their errors about images as HTML or as plain text.
        Kind::Guess => false,
        Kind::Asset if destination == Destination::Any => {
            let is_text_file = url.path().ends_with(".txt");
            types.any(|name| may_have_content(name) && (is_text_file || name != Some("text/plain")))
        }
        Kind::Asset if destination != Destination::Download => false,
        _ => types.any(may_have_content),
    }
}
