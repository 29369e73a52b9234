//! A crawl frontier for your own spider. It says which request may go and when; you send it and read the page.
//!
//! ```no_run
//! # #[cfg(all(feature = "reqwest", feature = "links"))]
//! # async fn crawl() -> Result<(), Box<dyn std::error::Error>> {
//! use frontier_scheduler::{ReqwestClient, Scheduler};
//!
//! let client = ReqwestClient::new()?;
//! let scheduler = Scheduler::builder("acmebot/1.0 (+https://acme.example/bot)").only_hosts(["example.org"]).build()?;
//! scheduler.add(["https://example.org/"]).await?;
//! while let Some(permit) = scheduler.next().await? {
//!     let Some(page) = permit.fetch(|request| client.get(request)).await? else { continue };
//!     println!("{} {}", page.status(), page.url());
//!     let links = page.links();
//!     page.finish(links).await?;
//! }
//! # Ok(()) }
//! ```
//!
//! No permit is for a URL that robots.txt forbids, and none comes sooner than its site asked. With a durable
//! [store](Builder::store), a crawl that is killed continues where it was. robots.txt, sitemaps, redirects and
//! retries pass through the same loop and are absorbed, so the spider sees only pages. The cost is that the client
//! must send exactly one request for each [`Permit`]: it may neither follow redirects nor retry.
//!
//! A spider that has a queue already asks a [`Door`] for each URL's turn instead.
//!
//! | Feature | Adds |
//! |---|---|
//! | `reqwest` | `ReqwestClient`: HTTPS, redirects off, public addresses only, bodies bounded and decoded |
//! | `links` | `Page::links`, for HTML, SVG and CSS |
//! | `tower` | `PoliteLayer`, over a [`Door`] |
//!
//! None is on by default, and the crate then has no HTTP client and no database. It needs a tokio runtime with
//! timers, and runs the store on one thread of its own.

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
mod flight;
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
mod seed_origins;
mod seeder;
mod shared_pace;
mod sift;
#[cfg(test)]
mod simulation;
mod status;
pub mod store;
mod stored;
mod time;
mod traps;
mod waits;
mod work;

pub use builder::Builder;
#[cfg(feature = "reqwest")]
pub use client::ReqwestClient;
pub use door::{Door, Refusal, Turn};
pub use error::Error;
pub use exchange::Exchange;
pub use frontier_robots::{PageRules, Purpose};
pub use host::Host;
pub use http;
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
pub use traps::{LinkPath, TrapLimits};
pub use url::Url;
