//! Queues the entries of a sitemap.

use std::io::Read;

use frontier_sitemap::Reader;
use http::HeaderValue;
use http::header::CONTENT_TYPE;
use tokio::task::spawn_blocking;

use crate::error::{Error, StoreError};
use crate::model::candidate::Candidate;
use crate::model::history::Named;
use crate::model::job::{Job, Kind};
use crate::runtime::core::Core;
use crate::wire::message::Response;
use crate::wire::sitemaps::SitemapEntries;

/// How much of a seed is read to tell whether it is a sitemap, as `frontier_sitemap::sniff` asks.
const SNIFF_BYTES: u64 = 8192;
/// Entries that are offered together. Between two slices, a store that is behind can catch up.
const SLICE: usize = 2000;

/// Gives the entries, if the answer was a sitemap. They are committed before the job is, so none can be lost.
#[tracing::instrument(name = "sitemap", level = "debug", skip_all, fields(url = job.url.as_str()))]
pub(crate) async fn read(core: &Core, job: &Job, response: &Response) -> Result<Option<Named>, Error> {
    let read_at = core.driver.now().wall.into();
    let open = response.opener();
    let lost = |error: tokio::task::JoinError| core.driver.fail(StoreError::from(error).into());
    if job.kind() != Kind::Sitemap {
        let open = open.clone();
        let sniff = move || {
            let mut prefix = Vec::new();
            // What was read before an error is enough to go by.
            let _ = open().take(SNIFF_BYTES).read_to_end(&mut prefix);
            frontier_sitemap::sniff(&prefix)
        };
        if !spawn_blocking(sniff).await.map_err(lost)? {
            return Ok(None);
        }
    }
    let _reader = core.sitemap_readers.acquire().await;
    let mut listing = SitemapEntries::new(job, core.policy.clone());
    let charset =
        frontier_links::charset(response.headers.get_all(CONTENT_TYPE).iter().map(HeaderValue::as_bytes));
    let mut entries =
        spawn_blocking(move || Reader::new(open()).charset(charset.as_deref())).await.map_err(lost)?;
    loop {
        let slice = spawn_blocking(move || {
            let read: Vec<_> = entries.by_ref().take(SLICE).collect();
            let candidates: Vec<Candidate> =
                read.iter().flatten().flat_map(|entry| listing.candidates(entry)).collect();
            (entries, listing, candidates, read.len() < SLICE, read.into_iter().find_map(Result::err))
        });
        let (candidates, ended, error);
        (entries, listing, candidates, ended, error) = slice.await.map_err(lost)?;
        core.driver.tell(|gate, _| gate.offer(candidates));
        core.driver.keep_up().await?;
        match error {
            Some(frontier_sitemap::Error::NotASitemap) => return Ok(None),
            None if !ended => continue,
            error => listing.warn(error.map(|error| error.to_string()).or_else(|| response.broken.clone())),
        }
        return Ok(Some(job.history().entries(listing.dates, read_at)));
    }
}
