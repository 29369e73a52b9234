#![doc = include_str!("../README.md")]

mod audit;
mod backend;
mod builder;
mod capturing;
mod crawl;
mod credentials;
mod directory;
mod error;
mod fetcher;
mod holdings;
mod inspect;
mod journal;
mod keeping;
mod memos;
mod note;
mod office;
mod pages;
mod policy;
mod probe;
mod reading;
mod record;
mod refresh;
mod rereading;
mod scope;
mod seeds;
mod settings;
mod state;
mod steering;
mod trail;
mod visit;

pub use audit::Verification;
pub use builder::Builder;
pub use crawl::{Crawl, Ending, Handle, Summary};
pub use error::Error;
pub use frontier_scheduler::{HostSettings, Purpose, Url, http};
pub use frontier_sitemap::Entry as SitemapEntry;
pub use holdings::{Archive, Mirrored, Packed};
pub use inspect::{
    Count, Explanation, Filter, Host, HostState, Inspector, Moment, Overview, PaceSource, Progress, Records,
    Status, Totals, Worker,
};
pub use pages::{Page, Pages};
pub use probe::{fetch_robots, list_sitemaps};
pub use record::{Change, Flag, Kind, Outcome, Record};
pub use seeds::{Seeds, parse_url};
pub use settings::{Assets, Changes, Life, Scope, Secret, Setting, Settings, Shape, Size, parse_duration};
pub use steering::Order;
