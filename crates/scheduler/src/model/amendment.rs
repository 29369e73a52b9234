//! What a spider learns of a page after the page is finished.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

use url::Url;

use super::candidate::Candidate;
use super::history::LinkHash;
use super::job::Job;
use super::journal::Attachment;
use super::link::Link;
use super::report::Report;

/// What a finished page has turned out to lead to, as when its scripts are run. See
/// [`Scheduler::amend`](crate::Scheduler::amend).
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Amendment {
    /// Links to queue, as if they had been given to [`Page::finish`](crate::Page::finish).
    pub links: Vec<Link>,
    /// Pages that differ from this one only by their fragment. Each gets a report of its own, and is never
    /// [requested](Job::is_route).
    pub routes: Vec<Link>,
    /// All that the page needs or links to beyond its answer's own links. It replaces the last amendment's.
    pub linked: Vec<Url>,
    /// What the [`Journal`](crate::Journal) gets with the page's report.
    pub attachment: Option<Box<dyn Any + Send>>,
}

/// An amendment on its way to the store.
#[derive(Debug)]
pub(crate) struct Amending {
    pub(crate) job: Job,
    /// The time of the report that is amended. A later one makes the amendment void.
    pub(crate) at: SystemTime,
    pub(crate) candidates: Vec<Candidate>,
    pub(crate) routes: Vec<Report>,
    pub(crate) linked: Box<[LinkHash]>,
    pub(crate) attachment: Option<Attachment>,
    pub(crate) is_taken: Arc<AtomicBool>,
}
