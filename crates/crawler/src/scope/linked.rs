//! What comes into scope by a way to it: the files that pages link, and the folders that seeds redirect to.

use frontier_links::names_file;
use frontier_scheduler::Job;
use url::Url;

use super::ScopeFilter;
use super::seed_index::SeedIndex;
use crate::record::is_login_page;
use crate::settings::{Assets, Scope};
use crate::state::JobData;

impl ScopeFilter {
    /// Whether the documents, images, audio and video that a page links on its own site belong to it.
    pub(crate) fn keeps_linked_files(&self) -> bool {
        self.settings.mirror && self.settings.assets != Assets::None
    }

    /// Whether the job is for such a file, or for where one has redirected to.
    pub(super) fn is_linked_file(&self, job: &Job, job_data: &JobData) -> bool {
        let url = job.url();
        // The entries of a sitemap have no depth, and no page that they could belong to.
        let is_redirect_to_file =
            || job.hops() > 0 && job.depth() > 0 && names_file(url) && self.has_host(url);
        self.keeps_linked_files()
            && (job_data.is_download() || is_redirect_to_file())
            && self.check_asset(url).is_ok()
    }

    /// Whether this job for a page is in the crawl only because it passes for a linked file.
    pub(crate) fn admits_only_as_file(&self, job: &Job, job_data: &JobData) -> bool {
        !job.stands_for_seed()
            && self.is_linked_file(job, job_data)
            && self.check_page(job.url(), job.depth()).is_err()
    }

    /// A block that adds the folder of the page where a seed's redirects have ended, if that is new.
    pub(crate) fn folder_after_redirect(&self, url: &Url) -> Option<Vec<u8>> {
        let seed_index = self.seed_index();
        // A site that only drops the seed's last slash means the same folder.
        let is_known = || url.join(&format!("{}/", url.path())).is_ok_and(|it| seed_index.has_folder(&it));
        let is_new = self.settings.scope == Scope::Prefix
            && seed_index.has_host(url)
            && !is_known()
            && !is_login_page(url.as_str())
            && !names_file(url);
        is_new.then(|| SeedIndex::block_of_folder(url))
    }

    /// The same for a seed's page that refreshes to `url`. It may be a notice or a timeout, so no folder above counts.
    pub(crate) fn folder_after_refresh(&self, seed: &Url, url: &Url) -> Option<Vec<u8>> {
        let (folder, _) = url.path().rsplit_once('/')?;
        (!seed.path().starts_with(&format!("{folder}/"))).then(|| self.folder_after_redirect(url))?
    }
}
