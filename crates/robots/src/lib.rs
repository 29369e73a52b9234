//! robots.txt as RFC 9309 defines it, with the extensions that sites use.
//!
//! ```
//! use frontier_robots::{Robots, token};
//!
//! let file = b"User-agent: *\nDisallow: /cart\nCrawl-delay: 2.5\n";
//! let robots = Robots::parse(file, &[token("acmebot/1.0 (+https://acme.example/bot)")]);
//!
//! let verdict = robots.check_str("https://example.org/cart/1");
//! assert!(!verdict.allowed());
//! assert_eq!(verdict.line(), Some(2));
//! assert_eq!(robots.crawl_delay(), Some(std::time::Duration::from_millis(2500)));
//! ```
//!
//! A file is compiled once, for one crawler, and only the lines that bind that crawler are kept. So checks are
//! quick and a cache of many sites is small, but asking about another crawler means parsing again.
//!
//! Any bytes parse. The crate does no I/O: fetching the file, and what a failed fetch means, are the caller's.

mod agent;
mod escape;
mod lint;
mod pace;
mod page;
mod pattern;
mod robots;
mod rules;
mod scan;
mod signal;
mod site;
mod sniff;
mod status;
mod target;
mod tdmrep;
mod token;
mod usage;
mod verdict;

pub use lint::{Finding, Level, lint};
pub use pace::{RequestRate, Window};
pub use page::PageRules;
pub use robots::Robots;
pub use signal::{Purpose, UnknownPurpose};
pub use sniff::is_robots_txt;
pub use status::{MAX_REDIRECTS, StatusMeaning};
pub use tdmrep::TdmRep;
pub use token::{is_token, token};
pub use usage::Usage;
pub use verdict::Verdict;

/// How much of a file is read: 1 MiB.
///
/// Input of this length or more is taken to be cut. If the cut falls inside a Disallow's pattern, what is left
/// of it outranks every Allow. If it falls inside an Allow, that line is dropped.
pub const MAX_BYTES: usize = 1 << 20;
