//! Which answers a page may read. The archive holds what no visitor's browser would have got for it.

use frontier_browser::{Request, Resource};
use frontier_fetch::Reach;
use url::Url;

use super::answers::Answer;
use crate::scope::{ScopeFilter, origin_names};

const ALLOW_ORIGIN: &str = "access-control-allow-origin";
const ALLOW_CREDENTIALS: &str = "access-control-allow-credentials";

/// The rules for one round of one page.
pub(super) struct Access<'a> {
    pub(super) scope: &'a ScopeFilter,
    pub(super) had_credentials: bool,
    pub(super) page: &'a Url,
    /// A paused request does not say which origin makes it. Once a frame has another than the page, any frame's may.
    pub(super) has_foreign_frame: bool,
}

fn is_same_origin(one: &Url, other: &Url) -> bool {
    origin_names(one).any(|name| origin_names(other).any(|other| other == name))
}

impl Access<'_> {
    /// Makes the answer of `url` fit for the request, or says why the page must not have it.
    pub(super) fn check(
        &mut self,
        request: &Request,
        url: &Url,
        answer: &mut Answer,
    ) -> Result<(), &'static str> {
        let origin = request.header("origin");
        let is_own = is_same_origin(self.page, url);
        // The browser keeps a frame's document, and the pixels of a plain picture, from the page.
        if request.resource == Resource::Document {
            self.has_foreign_frame |= !is_own;
            return Ok(());
        }
        if request.resource == Resource::Image && origin.is_none() {
            return Ok(());
        }
        let seed_index = self.scope.seed_index();
        let (is_seeds, is_trusted) = (seed_index.has_host(url), seed_index.trusts_host(url));
        drop(seed_index);
        if self.had_credentials && is_trusted {
            // `*` is no consent: a server that sends it expects browsers to leave out the credentials.
            let has_consent = origin.is_some()
                && answer.header(ALLOW_ORIGIN) == origin
                && answer.header(ALLOW_CREDENTIALS) == Some("true");
            let is_pages_own = is_own && (request.is_from_page || !self.has_foreign_frame);
            return (is_pages_own || has_consent)
                .then_some(())
                .ok_or("fetched with your credentials, for another origin");
        }
        // Anyone may read this. It may have been fetched for another origin or none, which its headers then fit.
        if let Some(origin) = origin.filter(|_| !is_seeds && self.scope.reach(url) == Reach::Public) {
            let granted = [(ALLOW_ORIGIN, origin), (ALLOW_CREDENTIALS, "true")];
            answer
                .headers
                .retain(|(name, _)| !granted.iter().any(|(other, _)| name.eq_ignore_ascii_case(other)));
            answer.headers.extend(granted.map(|(name, value)| (name.into(), value.into())));
        }
        Ok(())
    }
}
