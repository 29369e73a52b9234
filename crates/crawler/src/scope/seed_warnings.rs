//! Seeds that do not give the scope which was meant.

use frontier_scheduler::{Kind, Outcome, Report, Url};

use super::ScopeFilter;
use crate::settings::Scope;

impl ScopeFilter {
    /// Warns of the first of these seeds that has been removed.
    pub(crate) fn warn_of_removed(&self, seeds: &[Url]) {
        if let Some(seed) = seeds.iter().find(|seed| self.check_removed(seed, Kind::Page).is_err()) {
            tracing::warn!(
                "{} was removed from this crawl, and stays out; `frontier add URL` puts it back",
                frontier_scheduler::identity(seed)
            );
        }
    }

    /// Warns if the `report` of a seed, or of a URL that a seed redirects to, shows such a redirect.
    pub(crate) fn warn_of_redirect(&self, report: &Report) {
        let url = report.job.url();
        let by_folder = self.settings.scope == Scope::Prefix;
        match (&report.outcome, report.job.referrer()) {
            (Outcome::LeftOut { reason, .. }, Some(seed)) => {
                tracing::warn!("{seed} redirects to {url}, which is {reason}; add it as a seed to crawl it");
            }
            (Outcome::Fetched { status: 200..300, .. }, Some(seed))
                if by_folder && !self.seed_index().has_folder(url) =>
            {
                tracing::warn!(
                    "{seed} redirects to {url}, outside the seeds' folders; add that as a seed to crawl its folder"
                );
            }
            (Outcome::Redirected { to, .. }, _)
                if by_folder && to.strip_suffix('/') == Some(url.as_str()) =>
            {
                tracing::warn!(
                    "{url} lacks its final slash, so the scope is the folder above it. To stay below {to}, give that \
                     as the seed, with a new --dir"
                );
            }
            _ => {}
        }
    }
}
