//! How far a page's rendering has come, and what it used. It is kept in the page's `JobData`.

use frontier_judge::Content;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::last_capture::LastCapture;
use crate::record::{Flag, Lacking, Rendering};

/// The most requests that a record lists as lacking.
const MAX_LACKING: usize = 50;

/// A hash that differs when a URL's answer does, as a script would see it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Version(u64);

impl Version {
    /// A page's content leaves out its scripts, so for a page it is the bytes that count.
    pub(crate) fn of_body(capture: &LastCapture) -> Self {
        match capture.signature.is_some() || capture.content == Content::default() {
            true => Self::of(&capture.digest),
            false => Self::of(&capture.content),
        }
    }

    pub(crate) fn of(facts: &impl Serialize) -> Self {
        Self(xxh3_64(&postcard::to_stdvec(facts).unwrap_or_default()))
    }
}

/// What came of a request. A variant is stored as its place, so a new one goes at the end.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Got {
    Answer {
        version: Version,
        status: u16,
    },
    /// It is queued.
    Pending,
    /// The crawl has no answer, and says why. It may get one later.
    Refused(String),
    /// A page never gets this, for the reason given.
    Barred(String),
    /// It is queued, and the page does not wait for it.
    Aside,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Asked {
    pub(crate) url: String,
    pub(crate) got: Got,
}

/// The rendered page that is in the archive.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shown {
    pub(crate) document: Version,
    pub(crate) content: Content,
    pub(crate) title: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Stage {
    #[default]
    Going,
    Whole,
    InPart,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct RenderState {
    /// The page's fingerprint, since a redirect hands the job's data on to another URL.
    pub(crate) page: u64,
    /// The server's answer that is being rendered.
    pub(crate) document: Version,
    pub(crate) stage: Stage,
    /// The rounds that have ended, so that a kill uses up none.
    pub(crate) rounds: u8,
    pub(crate) asked: Vec<Asked>,
    /// How many of those the crawl had never seen.
    pub(crate) new_urls: u16,
    /// The limit that it met, or how it failed.
    pub(crate) problem: Option<String>,
    pub(crate) with_screenshot: bool,
    /// It outlasts the start of the next rendering, which is compared with it.
    pub(crate) shown: Option<Shown>,
}

impl RenderState {
    /// The flags of the page while `document` is its answer.
    pub(crate) fn flags(&self, document: Version) -> impl Iterator<Item = Flag> + use<> {
        let is_shown = self.shown.as_ref().is_some_and(|shown| shown.document == document);
        let is_in_part = self.document == document && self.stage == Stage::InPart;
        is_shown.then_some(Flag::Rendered).into_iter().chain(is_in_part.then_some(Flag::RenderedInPart))
    }

    pub(crate) fn to_public(&self) -> Rendering {
        let lacking = |Asked { url, got }: &Asked| {
            let reason = match got {
                Got::Answer { status: status @ 400.., .. } => format!("answered with status {status}"),
                Got::Answer { .. } | Got::Aside => return None,
                Got::Pending => "still queued".into(),
                Got::Refused(reason) | Got::Barred(reason) => reason.clone(),
            };
            Some(Lacking { url: url.clone(), reason })
        };
        let lacking = self.asked.iter().filter_map(lacking);
        Rendering {
            rounds: self.rounds,
            requests: self.asked.len() as u64,
            problem: self.problem.clone(),
            lacking_count: lacking.clone().count() as u64,
            lacking: lacking.take(MAX_LACKING).collect(),
        }
    }
}
