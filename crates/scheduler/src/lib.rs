//! A crawl frontier for a spider that has its own HTTP client and parser.

#[cfg(feature = "benchmark")]
#[doc(hidden)]
pub mod benchmark;
mod builder;
mod clerk;
#[cfg(feature = "reqwest")]
mod client;
mod door;
mod driver;
mod error;
mod exchange;
mod gate;
mod host;
mod identity;
mod inspect;
mod job;
mod journal;
#[cfg(feature = "tower")]
mod layer;
mod link;
mod message;
mod page;
mod permit;
mod policy;
mod recent;
mod report;
mod scheduler;
mod seeder;
#[cfg(test)]
mod simulation;
mod status;
pub mod store;
mod time;
mod work;

pub use builder::Builder;
#[cfg(feature = "reqwest")]
pub use client::ReqwestClient;
pub use door::{Door, Refusal, Turn};
pub use error::Error;
pub use exchange::Exchange;
pub use frontier_robots::{PageRules, Purpose};
pub use host::Host;
pub use identity::{Fingerprint, identity};
pub use inspect::{Queue, Reports, Standing};
pub use job::{Job, Kind};
pub use journal::{Entry, Journal};
#[cfg(feature = "tower")]
pub use layer::{Polite, PoliteBody, PoliteLayer};
pub use link::{IntoLink, Link};
pub use message::{Failure, FailureKind, Request, Response};
pub use page::Page;
pub use permit::Permit;
pub use policy::{HostSettings, Sitemaps};
pub use report::{Outcome, Report, Skipped};
#[cfg(feature = "reqwest")]
pub use reqwest;
pub use scheduler::Scheduler;
pub use status::{Counters, Ending, HostState, HostStatus, Reason};
pub use url::Url;
