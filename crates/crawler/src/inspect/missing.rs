//! What a crawl lacks, by cause, with the one thing to do about each.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::status::{Host, HostState};
use crate::record::{Flag, Kind, Outcome, Record, string_enum};
use crate::scope::{ACTION_HINT, NOFOLLOW_HINT};

/// How the reasons of URLs begin that lie outside the site which was asked for, and so are not missing.
const ELSEWHERE: [&str; 10] = [
    "on a host that was removed",
    "a seed that was removed",
    "in the folder of a seed that was removed",
    "on another host",
    "in another domain",
    "outside the seeds' folders",
    "not a seed",
    "not at a public address",
    "the sitemap of another host",
    "a sitemap",
];

string_enum! {
    /// Why URLs are missing, the gravest first.
    Cause {
        /// Their host answers with something other than its content.
        Blocked = "blocked",
        /// Their host has stopped answering.
        Unreachable = "unreachable",
        /// They answer with 401 or 403, or redirect to a login page.
        NeedsLogin = "needs-login",
        /// They were given up, or their robots.txt could not be read.
        Failed = "failed",
        /// robots.txt forbids them.
        Forbidden = "forbidden",
        /// Only pages that say `nofollow` link to them.
        Nofollow = "nofollow",
        /// They would act as the user whose credentials the crawl has.
        Action = "action",
        /// A setting or a trap limit leaves them out, though they belong to the site.
        LeftOut = "left-out",
        /// Many pages like them brought nothing new.
        SetAside = "set-aside",
        /// They were fetched, but scripts make their content.
        BuiltByScripts = "built-by-scripts",
        /// They were rendered, but are incomplete.
        RenderedInPart = "rendered-in-part",
    }
}

impl Cause {
    fn of(record: &Record) -> Option<Self> {
        let reason = record.reason.as_deref().unwrap_or_default();
        Some(match record.outcome {
            _ if record.kind == Kind::Guess => return None,
            _ if record.needs_login() => Self::NeedsLogin,
            Outcome::Fetched if record.flags.contains(&Flag::RenderedInPart) => Self::RenderedInPart,
            // An application may answer with its shell for any file.
            Outcome::Fetched if record.flags.contains(&Flag::Rendered) || record.kind == Kind::Asset => {
                return None;
            }
            Outcome::Fetched if record.flags.contains(&Flag::BuiltByScripts) => Self::BuiltByScripts,
            Outcome::Failed | Outcome::Postponed => Self::Failed,
            Outcome::Forbidden => Self::Forbidden,
            Outcome::OutOfScope if reason.ends_with(NOFOLLOW_HINT) => Self::Nofollow,
            Outcome::OutOfScope if reason.ends_with(ACTION_HINT) => Self::Action,
            Outcome::OutOfScope if ELSEWHERE.iter().any(|start| reason.starts_with(start)) => return None,
            Outcome::Trap if record.shape.is_some() => Self::SetAside,
            Outcome::OutOfScope | Outcome::Trap => Self::LeftOut,
            _ => return None,
        })
    }

    fn advice(self) -> &'static str {
        match self {
            Self::Blocked => {
                "Run the same command later, with a longer --delay, or ask the site's owner to let you in."
            }
            Self::Unreachable => "Run the same command once the site is back.",
            Self::NeedsLogin => "If you have a login, give --cookies or --user, with --retry-failed.",
            Self::Failed => "Run it again later, with --retry-failed.",
            Self::Forbidden => "Only the site's owner can allow them.",
            Self::Nofollow => {
                "On a site of your own, or for an archive with a mandate, give --ignore-nofollow."
            }
            Self::Action => "Give one as a seed, or match it with --include, if it is safe to follow.",
            Self::LeftOut => "Change the setting that is named below, and the crawl takes them up.",
            Self::SetAside => {
                "If they are real, give --keep-shape with a shape that is named below, or --no-learn."
            }
            Self::BuiltByScripts => {
                "Continue with --render auto, which needs Chromium or Chrome and fetches nothing twice."
            }
            Self::RenderedInPart => "`frontier why` with its URL says what each one lacks.",
        }
    }
}

/// The URLs that are missing for one cause.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Missing {
    /// Why.
    pub cause: Cause,
    /// How many.
    pub urls: u64,
    /// The first such URL, or the first such host.
    pub example: String,
    /// What to do about it, in a sentence.
    pub advice: String,
}

#[derive(Default)]
pub(super) struct MissingCounter(BTreeMap<Cause, Missing>);

impl MissingCounter {
    pub(super) fn add_record(&mut self, record: &Record) {
        if let Some(cause) = Cause::of(record) {
            self.add(cause, 1, &record.url);
        }
    }

    pub(super) fn add_host(&mut self, host: &Host) {
        match host.state {
            HostState::Blocked => self.add(Cause::Blocked, host.queued, &host.host),
            HostState::Unreachable => self.add(Cause::Unreachable, host.queued, &host.host),
            _ => {}
        }
    }

    pub(super) fn add(&mut self, cause: Cause, urls: u64, example: &str) {
        let first = || Missing { cause, urls: 0, example: example.into(), advice: cause.advice().into() };
        self.0.entry(cause).or_insert_with(first).urls += urls;
    }

    pub(super) fn finish(self) -> Vec<Missing> {
        self.0.into_values().collect()
    }
}
