//! A crawl frontier for a spider that has its own HTTP client and parser.

mod builder;
mod clerk;
mod driver;
mod error;
mod exchange;
mod gate;
mod host;
mod identity;
mod inspect;
mod job;
mod journal;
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
pub use error::Error;
pub use exchange::Exchange;
pub use frontier_robots::{PageRules, Purpose};
pub use host::Host;
pub use identity::{Fingerprint, identity};
pub use inspect::{Reports, Standing};
pub use job::{Job, Kind};
pub use journal::{Entry, Journal};
pub use link::{IntoLink, Link};
pub use message::{Failure, FailureKind, Request, Response};
pub use page::Page;
pub use permit::Permit;
pub use policy::{HostSettings, Sitemaps};
pub use report::{Outcome, Report, Skipped};
pub use scheduler::Scheduler;
pub use status::{Counters, Ending, HostState, HostStatus, Reason};
pub use url::Url;
