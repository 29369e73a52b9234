//! A run of the crawler: [`builder`] opens it, [`crawl`] drives it, and [`pages`] streams what it fetches.

mod builder;
mod crawl;
mod pages;
mod publish;
mod seeding;

pub use self::builder::Builder;
pub use self::crawl::{Crawl, Ending, Handle, Summary};
pub use self::pages::Pages;
