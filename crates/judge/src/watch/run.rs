//! URLs that have got alike answers.

use serde::{Deserialize, Serialize};

use super::verdict::Observation;
use crate::fingerprint::Remains;
use crate::{Answer, Signature};

/// The URLs that one run remembers, which bounds a host's record. A run that reaches it is checked.
pub(super) const MAX_MEMBERS: usize = 160;
/// So many alike answers in a row are worth a request, though the queue or the run has ended before suspicion.
const NOTABLE_STREAK: u16 = 5;
/// The same for pages that each used to be something else.
const NOTABLE_TURNS: usize = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Member {
    pub(super) id: u64,
    /// It used to give another page.
    pub(super) has_turned: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Run {
    pub(super) answer: Answer,
    pub(super) members: Vec<Member>,
    pub(super) last_url: String,
    /// What that URL gave. It may be only just like the first answer.
    pub(super) last_answer: Answer,
    /// The host's seed is among the members.
    pub(super) has_seed: bool,
    /// The most answers in a row that brought nothing new, up to one of this run.
    pub(super) longest_streak: u16,
    pub(super) past: Past,
    /// The least that is left of a member that has turned.
    remains: Option<Remains>,
}

/// What the members that have turned used to be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Past {
    Unknown,
    OnePage(Signature),
    /// With the first of them.
    SeveralPages(Signature),
}

impl Run {
    pub(super) fn new(answer: Answer) -> Self {
        let (members, last_url) = (Vec::new(), String::new());
        Self {
            answer,
            members,
            last_url,
            last_answer: answer,
            has_seed: false,
            longest_streak: 0,
            past: Past::Unknown,
            remains: None,
        }
    }

    pub(super) fn has(&self, id: u64) -> bool {
        self.members.iter().any(|member| member.id == id)
    }

    pub(super) fn add(&mut self, seen: &Observation<'_>) {
        let turned_from = seen.earlier.filter(|earlier| match &seen.answer {
            Answer::Page(now) => now.has_turned_from(earlier),
            _ => true,
        });
        self.past = match (&self.past, turned_from) {
            (Past::Unknown, Some(earlier)) => Past::OnePage(earlier),
            (Past::OnePage(first), Some(earlier)) if !first.is_like(&earlier) => Past::SeveralPages(*first),
            (past, _) => past.clone(),
        };
        if let (Answer::Page(now), Some(earlier)) = (&seen.answer, &turned_from)
            && let (Answer::Page(first), Past::OnePage(was) | Past::SeveralPages(was)) =
                (&self.answer, &self.past)
        {
            self.remains = self.remains.into_iter().chain(now.remains_of(earlier, first, was)).min();
        }
        self.members.push(Member { id: seen.id, has_turned: turned_from.is_some() });
        seen.url.clone_into(&mut self.last_url);
        self.last_answer = seen.answer;
    }

    /// Whether several URLs are in it, or one that has said what it is.
    pub(super) fn is_suspect(&self) -> bool {
        self.members.len() > 1 || self.answer == Answer::Challenge
    }

    /// Whether it is one URL's answer, and gives no cause for doubt.
    pub(super) fn is_plain(&self) -> bool {
        !self.is_suspect() && !self.awaits_verdict()
    }

    /// Whether it and `other` are pages with the same title and headings, as the questions of one CAPTCHA are.
    pub(super) fn is_titled_as(&self, other: &Answer) -> bool {
        matches!((&self.answer, other), (Answer::Page(ours), Answer::Page(theirs))
            if ours.has_headings() && ours.has_headings_of(theirs))
    }

    pub(super) fn turned(&self) -> impl Iterator<Item = u64> {
        self.members.iter().filter(|member| member.has_turned).map(|member| member.id)
    }

    /// What its pages were before, if they are one page under many URLs that has merely been edited.
    pub(super) fn edited_from(&self) -> Option<&Signature> {
        match (&self.answer, &self.past) {
            // A shell that turns into text has not been edited.
            (Answer::Page(_), Past::OnePage(earlier)) if !earlier.is_shell && self.turned().count() > 1 => {
                Some(earlier)
            }
            _ => None,
        }
    }

    /// Whether its pages have become alike, but each still has at least so much of itself.
    pub(super) fn has_own_pages(&self, with: Remains) -> bool {
        self.remains >= Some(with)
    }

    /// Whether it may yet prove to be a block, or pages that are gone.
    pub(super) fn awaits_verdict(&self) -> bool {
        self.is_notable()
            || (matches!(self.answer, Answer::Page(_) | Answer::RedirectToNotFound)
                && self.turned().next().is_some())
    }

    /// Whether it is worth a request before it is taken at its word.
    pub(super) fn is_notable(&self) -> bool {
        match self.answer {
            // These have tries of their own.
            Answer::Failure(_) | Answer::Silence => false,
            // Dead links are everywhere.
            Answer::Refusal(404 | 410, _) => self.has_seed && self.members.len() > 1,
            _ if self.edited_from().is_some() || self.has_own_pages(Remains::All) => false,
            _ if self.turned().count() >= NOTABLE_TURNS => true,
            Answer::Page(page) if page.is_nearly_blank() => false,
            _ => self.longest_streak >= NOTABLE_STREAK && self.is_suspect(),
        }
    }
}
