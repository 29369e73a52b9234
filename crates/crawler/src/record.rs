//! One URL and what became of it, as the crawl log and `export` give it.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// Defines an enum whose variants have a word each, in JSON and on a terminal.
macro_rules! string_enum {
    ($(#[doc = $doc:literal])+ $name:ident { $($(#[doc = $help:literal])+ $variant:ident = $word:literal,)+ }) => {
        $(#[doc = $doc])+
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[doc = $help])+ #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// Its word in JSON.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}
pub(crate) use string_enum;

string_enum! {
    /// What became of a URL.
    Outcome {
        /// The server gave a final answer, which may be a 404.
        Fetched = "fetched",
        /// The server pointed elsewhere.
        Redirected = "redirected",
        /// It is queued, or being fetched.
        Queued = "queued",
        /// A try failed, and it is queued again. Only the crawl log has this.
        Retrying = "retrying",
        /// It was given up.
        Failed = "failed",
        /// robots.txt forbids it.
        Forbidden = "forbidden",
        /// Its robots.txt could not be read, so it waits for the next run.
        Postponed = "postponed",
        /// A setting leaves it out.
        OutOfScope = "out-of-scope",
        /// It looks like part of an endless space of URLs.
        Trap = "trap",
        /// It is another spelling of a page, by what its site's pages showed, a session parameter, Clean-param or Host.
        Duplicate = "duplicate",
        /// A browser has run it, with no request. Only the crawl log has this.
        Rendered = "rendered",
    }
}

impl Outcome {
    pub(crate) fn left_out_for(reason: &str) -> Self {
        if frontier_scheduler::TrapLimits::is_reason(reason) { Self::Trap } else { Self::OutOfScope }
    }
}

string_enum! {
    /// What a URL is fetched for.
    Kind {
        /// A page.
        Page = "page",
        /// Something that a page needs.
        Asset = "asset",
        /// An asset that a script only seemed to name.
        Guess = "guess",
        /// A sitemap.
        Sitemap = "sitemap",
        /// A robots.txt, or a hop on the way to one.
        Robots = "robots",
        /// A page that is asked for again, to tell whether its host blocks the crawl. Only the crawl log has this.
        Check = "check",
    }
}

string_enum! {
    /// Something to know about an answer.
    Flag {
        /// It asks not to be listed.
        Noindex = "noindex",
        /// It asks that its links not be followed.
        Nofollow = "nofollow",
        /// It asks not to be kept.
        Noarchive = "noarchive",
        /// Its body was not kept, because of `noarchive`, or a Content-Signal or Content-Usage header.
        Withheld = "withheld",
        /// Its body was not kept, because of its type or size.
        Rejected = "rejected",
        /// Its body passed `max-body`, as sent or as decoded.
        TruncatedLength = "truncated-length",
        /// Its body stalled or passed the timeout.
        TruncatedTime = "truncated-time",
        /// The connection broke before its body ended, or the server sent only a part of it.
        TruncatedDisconnect = "truncated-disconnect",
        /// Its content coding could not be undone to the end.
        Undecodable = "undecodable",
        /// It has more links or text than is read.
        ReadInPart = "read-in-part",
        /// It is an endless stream, of which a sample was kept.
        TruncatedStream = "truncated-stream",
        /// It is an empty frame that scripts fill.
        BuiltByScripts = "built-by-scripts",
        /// It was part of a block, and is kept only as evidence.
        Blocked = "blocked",
        /// It is the site's "not found" page under a status of success, and is kept only as evidence.
        Soft404 = "soft-404",
        /// It is, or has, a manifest, an import map or a playlist that cannot be read.
        Malformed = "malformed",
        /// It is too large or too deeply nested to be analysed, so its content is all of its text. Only an
        /// [export of content](crate::Export::content) has this.
        TooComplex = "too-complex",
        /// It is the playlist of a live stream, whose segments are left out.
        LiveStream = "live-stream",
        /// What its scripts build is kept too.
        Rendered = "rendered",
        /// Its rendering failed, met a limit, or lacks a script or data that it asked for.
        RenderedInPart = "rendered-in-part",
    }
}

string_enum! {
    /// What a refresh found.
    Change {
        /// There was no such page before.
        New = "new",
        /// Its content differs.
        Changed = "changed",
        /// The server answered 304, or sent the same content.
        Unchanged = "unchanged",
        /// It was there, and the server now answers with a 4xx status or its "not found" page.
        Gone = "gone",
        /// It was there, and the server now points elsewhere.
        Redirected = "redirected",
        /// It was there, and is now forbidden, or may not be kept. Only the [feed](crate::Filter::since) has this.
        Withdrawn = "withdrawn",
    }
}

/// One URL and what became of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// When, in UTC as RFC 3339 writes it. A queued URL has none.
    pub time: Option<String>,
    /// The URL as it was first found.
    pub url: String,
    /// What became of it.
    pub outcome: Outcome,
    /// The HTTP status, if there was an answer.
    pub status: Option<u16>,
    /// What it is fetched for.
    pub kind: Kind,
    /// Links from a seed.
    pub depth: u32,
    /// The page, sitemap, robots.txt or redirect that it was first found on.
    pub referrer: Option<String>,
    /// Why it failed, waits or was left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The line of robots.txt that forbids it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The rule on that line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// Where it redirects to, or what it is a duplicate of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    /// If it is set aside, the shape of URL that the reason was learned for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shape: Option<String>,
    /// If it is set aside, pages that showed the reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
    /// The media type, without parameters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub media_type: Option<String>,
    /// The bytes of the body, as sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    /// The page's title.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The name of the WARC file that has its record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warc: Option<String>,
    /// Where the record starts in that file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
    /// The record's length in that file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub length: Option<u64>,
    /// What the latest refresh found. In the [feed](crate::Filter::since), how it differs from then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    /// What else there is to know about the answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<Flag>,
    /// The Content-Signal and Content-Usage pairs that apply to it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub signals: BTreeMap<String, String>,
    /// How it was rendered, if it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rendering: Option<Box<Rendering>>,
}

/// How a page was rendered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rendering {
    /// How often a browser opened it.
    pub rounds: u8,
    /// How many different requests it made, its own included.
    pub requests: u64,
    /// The limit that it met, or how it failed.
    pub problem: Option<String>,
    /// How many of its requests got an error or no answer.
    pub lacking_count: u64,
    /// The first 50 of those.
    pub lacking: Vec<Lacking>,
}

/// What a rendered page asked for and did not get.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Lacking {
    /// The URL, after the method if that is not GET.
    pub url: String,
    /// Why.
    pub reason: String,
}

pub(crate) fn timestamp(at: SystemTime) -> Option<String> {
    jiff::Timestamp::try_from(at).ok().map(|time| format!("{time:.3}"))
}

/// The names of pages where a site asks for a login, without their hyphens and underscores.
const LOGIN_PAGES: [&str; 5] = ["login", "signin", "logon", "wplogin", "sso"];

pub(crate) fn is_login_page(url: &str) -> bool {
    let is_named_so = |segment: &str| {
        let stem = segment.split('.').next().unwrap_or_default().replace(['-', '_'], "");
        LOGIN_PAGES.contains(&stem.to_ascii_lowercase().as_str())
    };
    url::Url::parse(url).is_ok_and(|url| url.path().split('/').any(is_named_so))
}

impl Record {
    /// Whether it answered with 401 or 403, or redirected to a login page.
    pub(crate) fn needs_login(&self) -> bool {
        match self.outcome {
            Outcome::Fetched => matches!(self.status, Some(401 | 403)),
            Outcome::Redirected => self.to.as_deref().is_some_and(is_login_page) && !is_login_page(&self.url),
            _ => false,
        }
    }

    /// Whether a link to it leads to an error. A wrong guess in a script is no broken link.
    pub fn is_broken(&self) -> bool {
        self.kind != Kind::Guess && (self.outcome == Outcome::Failed || self.status >= Some(400))
    }
}
