//! What the crawler keeps with each queued URL.

use frontier_scheduler::{Job, LinkPath};
use url::Url;

use crate::note::Version;
use crate::state;

/// How a URL was reached. Seeds and sitemap entries have the default. [`state::trail`] stores it.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Trail {
    pub(crate) path: LinkPath,
    /// A script only seemed to name it.
    pub(crate) guessed: bool,
    /// What an earlier pass got from it. A redirect hands that on, so it says whose it is, by the
    /// very spelling that a revisit record has to name.
    pub(crate) previous: Option<Box<(u64, Version)>>,
}

fn spelling(url: &Url) -> u64 {
    xxhash_rust::xxh3::xxh3_64(url.as_str().as_bytes())
}

impl Trail {
    /// The URL is worth more than its trail, so one that cannot be read is reported and begun again.
    pub(crate) fn of(job: &Job) -> Self {
        state::trail::decode(job.data()).unwrap_or_else(|why| {
            tracing::warn!("{} is taken as newly found, since its stored trail {why}", job.url());
            Self::default()
        })
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        state::trail::encode(self)
    }

    pub(crate) fn previous(&self, url: &Url) -> Option<&Version> {
        self.previous.as_deref().filter(|(whose, _)| *whose == spelling(url)).map(|(_, version)| version)
    }

    pub(crate) fn with_previous(self, url: &Url, version: Option<Version>) -> Self {
        Self { previous: version.map(|version| Box::new((spelling(url), version))), ..self }
    }
}
