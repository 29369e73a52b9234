//! An answer, as far as it matters for telling a block.

use std::fmt;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::Signature;
use crate::fingerprint::stable_hash;

/// The headers by which services say that they have sent a challenge in place of a page, and a part of their value.
const CHALLENGE_HEADERS: [(&str, &str); 4] = [
    ("cf-mitigated", "challenge"),
    ("x-vercel-mitigated", "challenge"),
    ("x-amzn-waf-action", "challenge"),
    ("x-amzn-waf-action", "captcha"),
];

/// Whether a header says that the answer is a challenge. `header` gives the value for a lower-case name.
pub fn declares_challenge<'a>(header: impl Fn(&str) -> Option<&'a [u8]>) -> bool {
    CHALLENGE_HEADERS.iter().any(|(name, word)| {
        header(name).is_some_and(|value| String::from_utf8_lossy(value).to_ascii_lowercase().contains(word))
    })
}

/// A bare 404 below another folder may as well be an item's number.
fn names_not_found(url: &Url) -> bool {
    let path = url.path().to_ascii_lowercase().replace(['-', '_'], "");
    let (folder, file) = path.trim_end_matches('/').rsplit_once('/').unwrap_or_default();
    match file.split('.').next().unwrap_or_default() {
        "404" => folder.len() <= "/en".len() || folder.contains("error"),
        name => {
            ["notfound", "pagenotfound", "404notfound", "error404", "404error", "404page"].contains(&name)
        }
    }
}

/// What came of a request. Crawls store it, so a new variant goes at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    /// A success with a page or a short text.
    Page(Signature),
    /// A success with anything else, such as an image. No block looks like that.
    File,
    /// A 304.
    Unchanged,
    /// A redirect that keeps the URL's path, as to another scheme or host or to add a slash. It says nothing.
    Respelled,
    /// Any other redirect, with a hash of its target.
    Redirect(u64),
    /// An error that is final, with its status and its page.
    Refusal(u16, Signature),
    /// An error that is tried again, with its status.
    Failure(u16),
    /// A header [declares a challenge](declares_challenge).
    Challenge,
    /// No answer at all.
    Silence,
    /// A redirect to an address that is named as a "not found" page is, such as `/404.html`.
    RedirectToNotFound,
}

impl Answer {
    /// A redirect from one URL to another.
    pub fn redirect(from: &Url, to: &Url) -> Self {
        if from.path().trim_end_matches('/') == to.path().trim_end_matches('/') {
            return Self::Respelled;
        }
        if names_not_found(to) && !names_not_found(from) {
            return Self::RedirectToNotFound;
        }
        Self::Redirect(stable_hash(to, to.query(), from.path()))
    }

    /// Whether both have one status, one target or one page.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Page(one), Self::Page(other)) => one.is_like(other),
            (Self::Refusal(one, _), Self::Refusal(other, _)) => one == other,
            (Self::Failure(_), Self::Failure(_)) => true,
            _ => self == other,
        }
    }

    /// Like [`is_like`](Self::is_like), but two errors must have one page too.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Refusal(_, ours), Self::Refusal(_, theirs)) => self.is_like(other) && ours.is_like(theirs),
            _ => self.is_like(other),
        }
    }

    /// Whether the URL is tried again after it, and the host backs off.
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Failure(_) | Self::Silence)
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Page(_) => f.write_str("one and the same page"),
            Self::File | Self::Unchanged => f.write_str("content"),
            Self::Respelled | Self::Redirect(_) | Self::RedirectToNotFound => {
                f.write_str("a redirect to one place")
            }
            Self::Refusal(status, _) | Self::Failure(status) => write!(f, "status {status}"),
            Self::Challenge => f.write_str("a challenge for browsers"),
            Self::Silence => f.write_str("no answer"),
        }
    }
}
