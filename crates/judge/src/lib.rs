//! Fingerprints of web pages, and verdicts on whether a site's answers are its content. No I/O and no clock.
//!
//! ```
//! use frontier_judge::Fingerprinter;
//!
//! let page = |url: &str, text: &str| {
//!     let mut page = Fingerprinter::new(&url.parse().expect("a URL"));
//!     page.text(text.as_bytes());
//!     page.finish()
//! };
//! let first = page("https://example.org/tea", "We could not find /tea here. Request 5f3a9c0e71");
//! let second = page("https://example.org/jam", "We could not find /jam here. Request 0b77d2e4a8");
//! assert!(first.signature().is_like(&second.signature()));
//! ```
//!
//! Crawls store these hashes, so a change to how one is made is a change of format.

mod action;
mod answer;
mod fingerprint;
mod learn;
mod watch;

pub use action::{Action, action};
pub use answer::{Answer, declares_challenge};
pub use fingerprint::{Content, Fingerprint, Fingerprinter, Notice, Signature};
pub use learn::{Lead, Learner, Lesson, Rule, SetAside, Shown, Target, has_shape};
pub use watch::{Block, Finding, Next, Observation, Ruling, Watch};
