//! Jobs, the reports on them, and robots.txt files, as they are stored.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use frontier_judge::{Lead, SetAside};
use serde::{Deserialize, Serialize};

use super::codec::{Stored, damaged, read, same_variants, url};
use crate::model::failure::{Failure, FailureKind};
use crate::model::history::History;
use crate::model::host::Host;
use crate::model::identity::Fingerprint;
use crate::model::job::{Detour, Job, Naming, Task};
use crate::model::report::{Outcome, Report};
use crate::model::robots_file::{RobotsFile, RobotsResult, SavedRules};
use crate::model::traps::LinkPath;
use crate::store::{State, StoreError, versioned};

#[derive(Serialize, Deserialize)]
struct JobV1<'a> {
    url: &'a str,
    fingerprint: [u8; 8],
    task: TaskV1<'a>,
    referrer: Option<&'a str>,
    depth: u32,
    priority: i8,
    from_seed: bool,
    urgent: bool,
    moved: bool,
    tries: u8,
    hops: u8,
    chain: Option<Vec<[u8; 8]>>,
    data: &'a [u8],
}

#[derive(Default, Serialize, Deserialize)]
struct JobTailV2<'a> {
    #[serde(borrow)]
    also_named_by: Vec<&'a str>,
    /// The shapes, repeats and nesting of a [`LinkPath`], unless it is the default.
    path: Option<([u16; 4], u32, u8)>,
    /// A stored job, and whether a cookie was set.
    detour: Option<(Vec<u8>, bool)>,
    cookie_rounds: u8,
    sets_cookie: bool,
    history: Option<Cow<'a, History>>,
    lead: Lead,
}

#[derive(Serialize, Deserialize)]
enum TaskV1<'a> {
    Page,
    Asset,
    Sitemap { level: u8, named_by: &'a str },
    Robots { of: &'a str },
    Deliver(RobotsResultV1<'a>),
    Reread,
    // Since version 2.
    Forward { job: Vec<u8>, replaces: u8 },
    Review,
}

#[derive(Serialize, Deserialize)]
enum RobotsResultV1<'a> {
    Read(#[serde(borrow)] RobotsFileV1<'a>),
    Failed(FailureKindV1, &'a str),
    TimedOut(FailureKindV1, &'a str),
    // Since version 2.
    Withheld { at: SystemTime },
}

#[derive(Serialize, Deserialize)]
struct RobotsFileV1<'a> {
    body: &'a [u8],
    fetched: SystemTime,
    max_age: Option<Duration>,
}

#[derive(Serialize, Deserialize)]
enum FailureKindV1 {
    Exchange,
    Unreachable,
    NoSuchName,
    Refused,
    Ours,
}

#[derive(Serialize, Deserialize)]
struct ReportV1<'a> {
    #[serde(borrow)]
    job: JobV1<'a>,
    outcome: OutcomeV1<'a>,
    at: SystemTime,
    note: &'a [u8],
}

#[derive(Serialize, Deserialize)]
enum OutcomeV1<'a> {
    Fetched { status: u16 },
    Redirected { status: u16, to: &'a str },
    Retrying { status: Option<u16>, cause: &'a str },
    Failed { status: Option<u16>, cause: &'a str },
    Forbidden { line: u32, rule: &'a str },
    Postponed { cause: &'a str },
    LeftOut { reason: &'a str },
    Folded { into: &'a str },
    Moved { to: &'a str },
    // Since version 2.
    SetAside(SetAside),
}

impl Stored for Job {
    fn encode(&self) -> Vec<u8> {
        versioned::encode(2, &split_job(self))
    }

    fn decode(bytes: &[u8]) -> Result<Self, StoreError> {
        let (job, tail) = read(bytes)?;
        join_job(job, tail)
    }
}

impl Stored for Report {
    fn encode(&self) -> Vec<u8> {
        let (job, tail) = split_job(&self.job);
        let report = ReportV1 { job, outcome: (&self.outcome).into(), at: self.at, note: &self.note };
        versioned::encode(2, &(report, tail))
    }

    fn decode(bytes: &[u8]) -> Result<Self, StoreError> {
        let (ReportV1 { job, outcome, at, note }, tail) = read(bytes)?;
        Ok(Self { job: join_job(job, tail)?, outcome: outcome.into(), at, note: note.into() })
    }
}

impl Stored for SavedRules {
    fn encode(&self) -> Vec<u8> {
        versioned::encode(2, &(self.url.as_str(), RobotsFileV1::from(&self.file)))
    }

    fn decode(bytes: &[u8]) -> Result<Self, StoreError> {
        let ((at, file), ()): ((&str, RobotsFileV1), ()) = read(bytes)?;
        Ok(Self { url: url(at)?, file: file.into() })
    }
}

fn split_job(job: &Job) -> (JobV1<'_>, JobTailV2<'_>) {
    let task = match &job.task {
        Task::Page | Task::Check => TaskV1::Page,
        Task::Asset => TaskV1::Asset,
        Task::Sitemap(naming) => TaskV1::Sitemap { level: naming.level, named_by: naming.by.as_str() },
        Task::Robots { of } => TaskV1::Robots { of: of.as_str() },
        Task::Deliver(result) => TaskV1::Deliver((&**result).into()),
        Task::Reread => TaskV1::Reread,
        Task::Review => TaskV1::Review,
        Task::Forward { job, replaces } => TaskV1::Forward { job: job.encode(), replaces: *replaces as u8 },
    };
    let fields = JobV1 {
        url: job.url.as_str(),
        fingerprint: job.fingerprint.0.to_le_bytes(),
        task,
        referrer: job.referrer.as_deref(),
        depth: job.depth,
        priority: job.priority,
        from_seed: job.from_seed,
        urgent: job.urgent,
        moved: job.moved,
        tries: job.tries,
        hops: job.hops,
        chain: job.chain.as_ref().map(|chain| chain.iter().map(|hop| hop.0.to_le_bytes()).collect()),
        data: &job.data,
    };
    let LinkPath { shapes, repeats, nesting } = job.path;
    let tail = JobTailV2 {
        also_named_by: job.naming().iter().flat_map(|naming| &naming.also_by).map(Host::as_str).collect(),
        path: (job.path != LinkPath::default()).then_some((shapes, repeats, nesting)),
        detour: job.detour.as_ref().map(|detour| (detour.page.encode(), detour.cookie_set)),
        cookie_rounds: job.cookie_rounds,
        sets_cookie: job.sets_cookie,
        history: job.history.as_deref().map(Cow::Borrowed),
        lead: job.lead,
    };
    (fields, tail)
}

fn join_job(job: JobV1, tail: JobTailV2) -> Result<Job, StoreError> {
    let fingerprint = |bytes| Fingerprint(u64::from_le_bytes(bytes));
    let task = match job.task {
        TaskV1::Page => Task::Page,
        TaskV1::Asset => Task::Asset,
        TaskV1::Sitemap { level, named_by } => {
            let also_by = tail.also_named_by.into_iter().map(Host::stored).collect();
            Task::Sitemap(Box::new(Naming { level, by: url(named_by)?, also_by }))
        }
        TaskV1::Robots { of } => Task::Robots { of: Box::new(url(of)?) },
        TaskV1::Deliver(result) => Task::Deliver(Box::new(result.into())),
        TaskV1::Reread => Task::Reread,
        TaskV1::Review => Task::Review,
        TaskV1::Forward { job, replaces } => Task::Forward {
            job: Box::new(Job::decode(&job)?),
            replaces: *State::ALL.get(usize::from(replaces)).ok_or_else(|| damaged("an unknown state"))?,
        },
    };
    let detour = match tail.detour {
        Some((page, cookie_set)) => Some(Box::new(Detour { page: Job::decode(&page)?, cookie_set })),
        None => None,
    };
    Ok(Job {
        url: url(job.url)?,
        fingerprint: fingerprint(job.fingerprint),
        task,
        referrer: job.referrer.map(Into::into),
        depth: job.depth,
        priority: job.priority,
        from_seed: job.from_seed,
        urgent: job.urgent,
        moved: job.moved,
        tries: job.tries,
        hops: job.hops,
        chain: job.chain.map(|chain| chain.into_iter().map(fingerprint).collect()),
        data: job.data.into(),
        path: tail
            .path
            .map(|(shapes, repeats, nesting)| LinkPath { shapes, repeats, nesting })
            .unwrap_or_default(),
        detour,
        cookie_rounds: tail.cookie_rounds,
        sets_cookie: tail.sets_cookie,
        history: tail.history.map(|history| history.into_owned().into()),
        lead: tail.lead,
    })
}

impl<'a> From<&'a RobotsResult> for RobotsResultV1<'a> {
    fn from(result: &'a RobotsResult) -> Self {
        match result {
            RobotsResult::Read(file) => Self::Read(file.into()),
            RobotsResult::Failed(failure) => Self::Failed(failure.kind.into(), &failure.cause),
            RobotsResult::TimedOut(failure) => Self::TimedOut(failure.kind.into(), &failure.cause),
            RobotsResult::Withheld { at } => Self::Withheld { at: *at },
        }
    }
}

impl From<RobotsResultV1<'_>> for RobotsResult {
    fn from(result: RobotsResultV1) -> Self {
        match result {
            RobotsResultV1::Read(file) => Self::Read(file.into()),
            RobotsResultV1::Failed(kind, cause) => Self::Failed(Failure::new(kind.into(), cause)),
            RobotsResultV1::TimedOut(kind, cause) => Self::TimedOut(Failure::new(kind.into(), cause)),
            RobotsResultV1::Withheld { at } => Self::Withheld { at },
        }
    }
}

impl<'a> From<&'a RobotsFile> for RobotsFileV1<'a> {
    fn from(file: &'a RobotsFile) -> Self {
        Self { body: &file.body, fetched: file.fetched, max_age: file.max_age }
    }
}

impl From<RobotsFileV1<'_>> for RobotsFile {
    fn from(file: RobotsFileV1) -> Self {
        Self { body: file.body.into(), fetched: file.fetched, max_age: file.max_age }
    }
}

same_variants!(FailureKind, FailureKindV1: Exchange, Unreachable, NoSuchName, Refused, Ours);

impl<'a> From<&'a Outcome> for OutcomeV1<'a> {
    fn from(outcome: &'a Outcome) -> Self {
        match *outcome {
            Outcome::Fetched { status } => Self::Fetched { status },
            Outcome::Redirected { status, ref to } => Self::Redirected { status, to },
            Outcome::Retrying { status, ref cause } => Self::Retrying { status, cause },
            Outcome::Failed { status, ref cause } => Self::Failed { status, cause },
            Outcome::Forbidden { line, ref rule } => Self::Forbidden { line, rule },
            Outcome::Postponed { ref cause } => Self::Postponed { cause },
            Outcome::LeftOut { ref reason } => Self::LeftOut { reason },
            Outcome::Folded { ref into } => Self::Folded { into },
            Outcome::Moved { ref to } => Self::Moved { to },
            Outcome::SetAside(ref why) => Self::SetAside((**why).clone()),
        }
    }
}

impl From<OutcomeV1<'_>> for Outcome {
    fn from(outcome: OutcomeV1) -> Self {
        match outcome {
            OutcomeV1::Fetched { status } => Self::Fetched { status },
            OutcomeV1::Redirected { status, to } => Self::Redirected { status, to: to.into() },
            OutcomeV1::Retrying { status, cause } => Self::Retrying { status, cause: cause.into() },
            OutcomeV1::Failed { status, cause } => Self::Failed { status, cause: cause.into() },
            OutcomeV1::Forbidden { line, rule } => Self::Forbidden { line, rule: rule.into() },
            OutcomeV1::Postponed { cause } => Self::Postponed { cause: cause.into() },
            OutcomeV1::LeftOut { reason } => Self::LeftOut { reason: reason.into() },
            OutcomeV1::Folded { into } => Self::Folded { into: into.into() },
            OutcomeV1::Moved { to } => Self::Moved { to: to.into() },
            OutcomeV1::SetAside(why) => Self::SetAside(Box::new(why)),
        }
    }
}
