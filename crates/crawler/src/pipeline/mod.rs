//! What happens to one URL once it has a permit.
//!
//! [`visit`] calls the stages in order: [`fetcher`] sends the request, [`extract`] finds the links, [`follow`]
//! makes jobs of them, and [`capture`] prepares the WARC records. [`journal`] writes those just before the store commits the result.

mod body_filter;
mod capture;
mod credentials;
mod extract;
mod fetcher;
mod follow;
mod journal;
mod own_archive;
mod page;
mod rendered;
mod visit;

pub(crate) use self::body_filter::{BodyFilter, charset};
pub(crate) use self::capture::MAX_TITLE_CHARS;
pub(crate) use self::credentials::Credentials;
pub(crate) use self::extract::Extracted;
pub(crate) use self::fetcher::Fetcher;
pub(crate) use self::follow::Position;
pub(crate) use self::journal::CrawlJournal;
pub(crate) use self::page::Delivery;
pub use self::page::Page;
pub(crate) use self::rendered::RenderAttachment;
pub(crate) use self::visit::Visitor;
