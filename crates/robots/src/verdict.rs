//! The answer to a check.

use std::fmt;

use crate::scan::{Key, printable};

/// Whether a URL may be fetched, and the line that says so.
#[derive(Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct Verdict<'a> {
    allowed: bool,
    cause: Option<(u32, Key, &'a [u8])>,
}

impl<'a> Verdict<'a> {
    pub(crate) const NO_RULE: Self = Verdict { allowed: true, cause: None };
    pub(crate) const BAD_URL: Self = Verdict { allowed: false, cause: None };

    pub(crate) fn by_line(allowed: bool, line: u32, key: Key, value: &'a [u8]) -> Self {
        Verdict { allowed, cause: Some((line, key, value)) }
    }

    /// Whether the URL may be fetched.
    pub fn allowed(&self) -> bool {
        self.allowed
    }

    /// The deciding line, counted from 1. `None` if no line decided.
    pub fn line(&self) -> Option<u32> {
        self.cause.map(|(line, ..)| line)
    }

    /// The deciding line's text, such as `Disallow: /a`, with control characters escaped.
    pub fn rule(&self) -> Option<String> {
        self.cause.map(|(_, key, value)| format!("{}: {}", key.name(), printable(value)))
    }
}

impl fmt::Debug for Verdict<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Verdict");
        out.field("allowed", &self.allowed).field("line", &self.line()).field("rule", &self.rule()).finish()
    }
}
