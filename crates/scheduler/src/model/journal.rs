//! Files that are written with each commit.

use std::any::Any;
use std::io::Read;

use super::link::Link;
use super::report::Report;
use crate::error::StoreError;

pub(crate) type Attachment = Box<dyn Any + Send>;

/// Files that must agree with the frontier, such as an archive or a log.
///
/// The scheduler calls [`write`](Self::write) on the store's thread just before each commit, and commits the
/// checkpoint that it returns. After a crash, whatever lies past the last checkpoint belongs to jobs that will
/// run again.
pub trait Journal: Send + 'static {
    /// Tells this journal's checkpoint from those of other workers on the same store.
    fn id(&self) -> String;

    /// Goes back to the last committed checkpoint, or to the start if there is none.
    fn recover(&mut self, checkpoint: Option<&[u8]>) -> Result<(), StoreError>;

    /// Writes the entries in order, makes them durable, and returns the new checkpoint.
    fn write(&mut self, entries: &mut [Entry]) -> Result<Vec<u8>, StoreError>;

    /// The links of a page that was written earlier, for when it turns out to lie nearer to a seed. They are given as
    /// to [`Page::finish`](crate::Page::finish). With `None`, the page is fetched again if the filter limits depth.
    fn links(&mut self, _report: &Report) -> Option<Vec<Link>> {
        None
    }

    /// The whole, decoded body of an answer that was written earlier, for when a further host names it as a sitemap.
    /// With `None`, it is fetched again.
    fn body(&mut self, _report: &Report) -> Option<Box<dyn Read + Send>> {
        None
    }

    /// Makes all that has been written ready for readers, for [`Scheduler::publish`](crate::Scheduler::publish). Says
    /// whether there was anything new.
    fn publish(&mut self) -> Result<bool, StoreError> {
        Ok(false)
    }

    /// Called once after the last commit, unless a write or a commit failed.
    fn close(&mut self) -> Result<(), StoreError> {
        Ok(())
    }
}

/// One exchange or decision. There is one for robots.txt, sitemaps, redirects and failed tries too.
#[derive(Debug)]
#[non_exhaustive]
pub struct Entry {
    /// What happened. The journal may fill in its `note`, which is stored with it.
    pub report: Report,
    /// What was given to [`Exchange::attach`](crate::Exchange::attach).
    pub attachment: Option<Box<dyn Any + Send>>,
    /// Why the answer must not stand for its URL. If that is found only after the answer's commit, the entry comes a
    /// second time: with the report's stored `note`, and no attachment.
    pub not_content: Option<NotContent>,
    /// No request was made. It is a stored report again, with the attachment of an [`Amendment`](crate::Amendment), or
    /// that of one of its routes, with none.
    pub is_amendment: bool,
}

impl Entry {
    pub(crate) fn new(report: Report) -> Self {
        Self { report, attachment: None, not_content: None, is_amendment: false }
    }
}

/// What an answer was, if not its URL's content.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum NotContent {
    /// Part of a block, or a challenge.
    Block,
    /// The site's "not found" page, under a status of success.
    NotFound,
    /// The answer to a [check](crate::Job::is_check).
    Check,
}
