//! When each finished URL is due again. No I/O and no clock.
//!
//! A URL's stored report holds all that is known of it. A [`Survey`] reads every report and queue once, and gives a
//! [`Plan`]. No URL is due sooner than the least interval after its visit, so a plan holds for that long unless a
//! sitemap brings news.

mod dates;
mod links;
mod page;
mod plan;
mod survey;

pub(crate) use links::Linked;
pub(crate) use page::Due;
pub(crate) use plan::{Mode, Plan};
pub(crate) use survey::Survey;
