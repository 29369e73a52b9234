//! What a watch is shown, and what it says.

use serde::{Deserialize, Serialize};

use crate::{Answer, Signature};

/// One answer of the host.
#[derive(Clone, Copy, Debug)]
pub struct Observation<'a> {
    /// The caller's number for the URL, by which a [`Ruling`] names it.
    pub id: u64,
    /// The URL.
    pub url: &'a str,
    /// What it gave.
    pub answer: Answer,
    /// The last good page that it gave before, if that is known.
    pub earlier: Option<Signature>,
    /// Whether it is a seed, or what a seed redirects to.
    pub is_seed: bool,
    /// Whether it was asked for as an image, a style sheet or the like.
    pub is_asset: bool,
    /// Whether other requests to the host are out, so that earlier answers may come after this one.
    pub may_overtake: bool,
}

/// What an answer turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    /// Part of a block. Ask for the URL again once that has lifted.
    Blocked,
    /// Part of a block that seems to be over already. Ask for the URL again, and count that as a try.
    Passing,
    /// The site's "not found" page. The URL is gone.
    NotFound,
}

/// Says that a URL's latest answer was not its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ruling {
    /// The [`Observation::id`].
    pub id: u64,
    /// What it was.
    pub finding: Finding,
}

/// What may be sent to the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next<'a> {
    /// Anything.
    Any,
    /// Only a request for this URL, with no validators. Give its answer to [`Watch::on_check`](crate::Watch::on_check).
    Check(&'a str),
    /// Only one request for a queued URL, since no page is known to be good, or that one may be lost. Give its answer to
    /// [`Watch::on_trial`](crate::Watch::on_trial).
    Trial,
}

/// A block, or a host that does not answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    /// What the host gives in place of its content, the decisive answer first.
    pub(super) answers: Vec<Answer>,
    pub(super) check: Option<String>,
}

impl Block {
    /// What the host gives in place of its content.
    pub fn answer(&self) -> Answer {
        self.answers.first().copied().unwrap_or(Answer::Silence)
    }

    /// The page that used to be good and no longer is, if there is one.
    pub fn checked_url(&self) -> Option<&str> {
        self.check.as_deref()
    }

    pub(super) fn covers(&self, answer: &Answer) -> bool {
        answer.is_failure()
            || *answer == Answer::Challenge
            || self.answers.iter().any(|it| it.is_like(answer))
    }
}
