#![doc = include_str!("../README.md")]

// A module imports only from those above it.
mod error;

mod record;
mod seeds;

mod settings;

mod state;

mod scope;

mod pipeline;

mod probe;
mod session;

mod render;

mod archive;
mod inspect;

mod export;
mod run;

pub use archive::{Archive, Mirrored, Packed, Saved, Verification};
pub use error::Error;
pub use export::{Bodies, Body, Export, Row, Rows};
pub use frontier_content::{Content, Form};
pub use frontier_fetch::{SignatureForm, SigningKey};
pub use frontier_scheduler::{HostSettings, Purpose, Url, http};
pub use frontier_sitemap::Entry as SitemapEntry;
pub use inspect::{
    Cause, Count, Explanation, Filter, Host, HostState, Inspector, Missing, Moment, Omission, Overview,
    PaceSource, Progress, Records, Status, Totals,
};
pub use pipeline::Page;
pub use probe::{fetch_robots, list_sitemaps};
pub use record::{Change, Flag, Kind, Lacking, Outcome, Record, Rendering};
pub use run::{Builder, Crawl, Ending, Handle, Pages, Summary};
pub use seeds::{Seeds, parse_url};
pub use session::Order;
pub use settings::{
    Assets, Changes, Life, Render, Scope, Secret, Setting, Settings, Shape, Size, parse_duration,
};
pub use state::Worker;
