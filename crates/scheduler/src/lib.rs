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

mod api;
#[cfg(feature = "benchmark")]
#[doc(hidden)]
pub mod benchmark;
mod error;
#[cfg(test)]
mod fault;
mod gate;
mod model;
mod revisit;
mod runtime;
mod shared_pace;
#[cfg(test)]
mod simulation;
pub mod store;
mod stored;
mod time;
mod wire;

pub use api::amend::Known;
pub use api::builder::Builder;
pub use api::door::{Door, Turn};
pub use api::exchange::Exchange;
pub use api::inspect::{Queue, Reports, Standing};
#[cfg(feature = "tower")]
pub use api::layer::{Polite, PoliteBody, PoliteLayer};
pub use api::linked_urls::LinkedUrls;
pub use api::page::Page;
pub use api::permit::Permit;
#[cfg(feature = "reqwest")]
pub use api::reqwest_client::ReqwestClient;
pub use api::revisit::{Revisits, UnlinkedAssets};
pub use api::scheduler::Scheduler;
pub use api::seeding::Seeding;
pub use error::Error;
pub use frontier_judge::{Fingerprinter, Rule, SetAside, Shown, Signature};
pub use frontier_robots::{PageRules, Purpose};
pub use http;
pub use model::amendment::Amendment;
pub use model::change_rate::{ChangeRate, RevisitLimits, VisitRates};
pub use model::failure::{Failure, FailureKind};
pub use model::host::Host;
pub use model::identity::{Fingerprint, identity};
pub use model::job::{Job, Kind};
pub use model::journal::{Entry, Journal, NotContent};
pub use model::link::{IntoLink, Link};
pub use model::policy::{HostSettings, Sitemaps};
pub use model::refusal::Refusal;
pub use model::report::{Outcome, Report, Skipped};
pub use model::status::{Counters, Ending, HostState, HostStatus, Reason};
pub use model::traps::{LinkPath, TrapLimits};
#[cfg(feature = "reqwest")]
pub use reqwest;
pub use url::Url;
#[cfg(feature = "links")]
pub use wire::links::LinkSource;
pub use wire::message::{Request, Response};
pub use wire::page_rules::page_rules;
