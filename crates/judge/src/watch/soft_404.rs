//! Tells pages that have turned into their site's "not found" page, though it comes with status 200.

use serde::{Deserialize, Serialize};

use super::run::{Past, Run};
use crate::fingerprint::Remains;
use crate::{Answer, Notice, Signature};

/// So many pages must turn into one page before that is taken for "not found". Two may just have been merged.
const MIN_TURNED: usize = 3;
/// The pages that are kept in case more turn into them.
const MAX_CANDIDATES: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Soft404s {
    /// The site's "not found" page, once it is known.
    page: Option<Signature>,
    /// Pages that too few have turned into so far, and those URLs. The latest is last.
    candidates: Vec<(Signature, Vec<u64>)>,
}

impl Soft404s {
    /// Takes a run that was no block. Returns the URLs that are now known to be gone.
    pub(super) fn on_run(&mut self, run: &Run) -> Vec<u64> {
        let mut turned: Vec<u64> = run.turned().collect();
        let page = match run.answer {
            Answer::Page(page) => page,
            Answer::RedirectToNotFound => return turned,
            _ => return Vec::new(),
        };
        let says_so = |page: &Signature| page.notice() == Some(Notice::NotFound);
        let newly_says_so = says_so(&page)
            && match &run.past {
                Past::OnePage(earlier) => !says_so(earlier) && page.may_replace(earlier),
                _ => true,
            };
        // Products that are all sold out keep their names.
        let keeps_headings = matches!(&run.past, Past::OnePage(earlier) if page.has_headings_of(earlier));
        let is_this = |other: &Signature| {
            other.is_like(&page) && (!keeps_headings || newly_says_so || other.has_headings_of(&page))
        };
        if turned.is_empty() || self.page.as_ref().is_some_and(is_this) {
            return turned;
        }
        if (run.edited_from().is_some() || run.has_own_pages(Remains::Headings)) && !newly_says_so {
            return Vec::new();
        }
        if let Some(index) = self.candidates.iter().position(|(candidate, _)| is_this(candidate)) {
            turned.extend(self.candidates.remove(index).1);
            turned.sort_unstable();
            turned.dedup();
        }
        if newly_says_so || turned.len() >= MIN_TURNED {
            self.page = Some(page);
            return turned;
        }
        if self.candidates.len() == MAX_CANDIDATES {
            self.candidates.remove(0);
        }
        self.candidates.push((page, turned));
        Vec::new()
    }

    /// Forgets what the URL had turned into, since it has answered again.
    pub(super) fn forget(&mut self, id: u64) {
        self.candidates.iter_mut().for_each(|(_, turned)| turned.retain(|other| *other != id));
    }
}
