//! Why a door gives a URL no turn.

use std::time::SystemTime;

use super::report::Outcome;
use super::status::Reason;
use crate::error::Error;

/// Why a URL gets no turn.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// robots.txt forbids it.
    #[error("{}", Outcome::Forbidden { line: *line, rule: rule.clone() })]
    #[non_exhaustive]
    Forbidden {
        /// The deciding line of robots.txt, or 0 if it is tdmrep.json that reserves the URL.
        line: u32,
        /// The rule on that line.
        rule: String,
    },
    /// robots.txt could not be read, so nothing may be fetched. It is tried again after an hour.
    #[error("{cause}")]
    #[non_exhaustive]
    RulesUnknown {
        /// What went wrong.
        cause: String,
    },
    /// The host must wait longer than [`Builder::max_wait`](crate::Builder::max_wait).
    #[error("its host must wait until {}, for {reason}", humantime::format_rfc3339_seconds(*until))]
    #[non_exhaustive]
    TooLong {
        /// When to ask again.
        until: SystemTime,
        /// What the host waits for.
        reason: Reason,
    },
    /// The filter refuses it, or its host is paused.
    #[error("left out: {reason}")]
    #[non_exhaustive]
    LeftOut {
        /// The filter's words.
        reason: String,
    },
    /// It is no URL, or the door cannot go on.
    #[error(transparent)]
    Error(#[from] Error),
}
