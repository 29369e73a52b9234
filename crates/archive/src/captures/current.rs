//! The rule for which of a URL's captures is its current one.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::stored::CaptureRef;

/// The most redirects that are followed from one URL, as in browsers.
pub const MAX_REDIRECTS: usize = 20;

/// The newest content and the newest redirect of each page, from captures that are added in any order.
///
/// A page is named by a hash of its identity, of the caller's choosing. `T` is what the caller keeps of a capture.
#[derive(Debug, Serialize, Deserialize)]
pub struct CurrentCaptures<T> {
    contents: Vec<T>,
    content_of: HashMap<u64, usize>,
    redirects: HashMap<u64, Redirect>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Redirect {
    to: u64,
    unix_millis: u64,
}

impl<T> Default for CurrentCaptures<T> {
    fn default() -> Self {
        Self { contents: Vec::new(), content_of: HashMap::default(), redirects: HashMap::default() }
    }
}

impl<T: AsRef<CaptureRef>> CurrentCaptures<T> {
    /// Keeps a capture that is [content](super::Meaning::Content), unless the page has a newer one.
    pub fn add_content(&mut self, page: u64, content: T) {
        let index = *self.content_of.entry(page).or_insert(self.contents.len());
        match self.contents.get_mut(index) {
            Some(old) if old.as_ref().unix_millis() > content.as_ref().unix_millis() => {}
            Some(old) => *old = content,
            None => self.contents.push(content),
        }
    }

    /// Keeps a redirect, unless the page has a newer one or redirects to itself.
    pub fn add_redirect(&mut self, from: u64, to: u64, unix_millis: u64) {
        if from != to && self.redirects.get(&from).is_none_or(|known| known.unix_millis <= unix_millis) {
            self.redirects.insert(from, Redirect { to, unix_millis });
        }
    }

    /// The page's current capture: the last content along its redirects.
    pub fn get(&self, page: u64) -> Option<&T> {
        let chain = std::iter::successors(Some(page), |&page| self.redirect(page));
        chain.take(1 + MAX_REDIRECTS).filter_map(|page| self.content(page)).last()
    }

    /// Each page's newest content, in the order that the pages first had any.
    pub fn contents(&self) -> &[T] {
        &self.contents
    }

    /// The pages that have had a redirect, in no order.
    pub fn redirected(&self) -> impl Iterator<Item = u64> {
        self.redirects.keys().copied()
    }

    /// Where the page redirects to, if that redirect is newer than its content.
    pub fn redirect(&self, page: u64) -> Option<u64> {
        let redirect = self.redirects.get(&page)?;
        let is_older = |content: &T| content.as_ref().unix_millis() < redirect.unix_millis;
        self.content(page).is_none_or(is_older).then_some(redirect.to)
    }

    /// As [`content`](Self::content), to change what is kept of it.
    pub fn content_mut(&mut self, page: u64) -> Option<&mut T> {
        self.content_of.get(&page).map(|&index| &mut self.contents[index])
    }

    /// The page's own newest content, wherever it redirects to.
    pub fn content(&self, page: u64) -> Option<&T> {
        self.content_of.get(&page).map(|&index| &self.contents[index])
    }
}
