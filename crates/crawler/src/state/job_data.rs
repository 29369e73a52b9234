//! What the crawler keeps with each queued URL, and how that is stored.

use frontier_judge::Action;
use frontier_links::Destination;
use frontier_scheduler::store::versioned;
use frontier_scheduler::{Job, LinkPath};
use serde::{Deserialize, Serialize};
use url::Url;

use super::codec::{Unreadable, from_postcard};
use super::embedding::{Embedding, EmbeddingV2};
use super::last_capture::{LastCapture, LastCaptureTailV2, LastCaptureV1};
use super::render_state::RenderState;
use super::state_log::StateLog;

/// How a URL was reached. Seeds and sitemap entries have the default. It is the scheduler's [`Job::data`].
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct JobData {
    pub(crate) path: LinkPath,
    /// Whether the URL is only a guess from a string in a script.
    pub(crate) guessed: bool,
    /// Whether the page that links to it says `nofollow`.
    pub(crate) nofollow: bool,
    /// Whether a seed links to it, so that it is read for entries if it is a feed.
    pub(crate) linked_from_seed: bool,
    /// What the link's text says that it does. Texts are read only in a crawl with credentials.
    pub(crate) action: Option<Action>,
    /// What an earlier pass got, with a hash of the URL that gave it. A redirect hands this data on, and a revisit
    /// record has to name the very same spelling.
    pub(crate) previous: Option<Box<(u64, LastCapture)>>,
    pub(crate) state_log: StateLog,
    /// How its document uses it, if it is an asset or a linked file.
    pub(crate) embedding: Option<Box<Embedding>>,
    /// The headers that a rendered page asked for it with.
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) rendering: Option<Box<RenderState>>,
}

fn url_hash(url: &Url) -> u64 {
    xxhash_rust::xxh3::xxh3_64(url.as_str().as_bytes())
}

impl JobData {
    /// A job's data. If that cannot be read, it is reported and replaced by the default, so that the URL is not lost.
    pub(crate) fn of(job: &Job) -> Self {
        decode(job.data()).unwrap_or_else(|why| {
            tracing::warn!("{} is taken as newly found, since its stored trail {why}", job.url());
            Self::default()
        })
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        encode(self)
    }

    pub(crate) fn destination(&self) -> Destination {
        self.embedding.as_ref().map_or(Destination::Any, |embedding| embedding.destination)
    }

    pub(crate) fn is_download(&self) -> bool {
        self.destination() == Destination::Download
    }

    pub(crate) fn previous(&self, url: &Url) -> Option<&LastCapture> {
        self.previous
            .as_deref()
            .filter(|(hash, _)| *hash == url_hash(url))
            .map(|(_, last_capture)| last_capture)
    }

    pub(crate) fn rendering(&self, job: &Job) -> Option<&RenderState> {
        self.rendering.as_deref().filter(|state| state.page == job.fingerprint().0)
    }

    pub(crate) fn with_previous(self, url: &Url, last_capture: Option<LastCapture>) -> Self {
        Self { previous: last_capture.map(|last_capture| Box::new((url_hash(url), last_capture))), ..self }
    }
}

#[derive(Serialize, Deserialize)]
struct JobDataV1 {
    shapes: [u16; 4],
    repeats: u32,
    nesting: u8,
    guessed: bool,
    previous: Option<(u64, LastCaptureV1)>,
}

#[derive(Serialize, Deserialize)]
struct JobDataV2 {
    v1: JobDataV1,
    previous_tail: LastCaptureTailV2,
    nofollow: bool,
    linked_from_seed: bool,
    action: Option<Action>,
    state_log: StateLog,
    embedding: Option<EmbeddingV2>,
    headers: Vec<(String, String)>,
    rendering: Option<Box<RenderState>>,
}

fn encode(job_data: &JobData) -> Vec<u8> {
    let JobData {
        path: LinkPath { shapes, repeats, nesting },
        guessed,
        nofollow,
        linked_from_seed,
        action,
        ref previous,
        ref state_log,
        ref embedding,
        ref headers,
        ref rendering,
    } = *job_data;
    let previous_tail =
        previous.as_deref().map(|(_, last_capture)| LastCaptureTailV2::of(last_capture)).unwrap_or_default();
    let previous = previous.as_deref().map(|(hash, last_capture)| (*hash, LastCaptureV1::of(last_capture)));
    versioned::encode(
        2,
        &JobDataV2 {
            v1: JobDataV1 { shapes, repeats, nesting, guessed, previous },
            previous_tail,
            nofollow,
            linked_from_seed,
            action,
            state_log: state_log.clone(),
            embedding: embedding.as_deref().map(EmbeddingV2::of),
            headers: headers.clone(),
            rendering: rendering.clone(),
        },
    )
}

/// No bytes give the default, since a seed or a sitemap's entry stores none.
pub(super) fn decode(bytes: &[u8]) -> Result<JobData, Unreadable> {
    let JobDataV2 {
        v1,
        previous_tail,
        nofollow,
        linked_from_seed,
        action,
        state_log,
        embedding,
        headers,
        rendering,
    } = match versioned::split(bytes) {
        _ if bytes.is_empty() => return Ok(JobData::default()),
        (1, fields) => JobDataV2 {
            v1: from_postcard(fields)?,
            previous_tail: Default::default(),
            nofollow: false,
            linked_from_seed: false,
            action: None,
            state_log: StateLog::default(),
            embedding: None,
            headers: Vec::new(),
            rendering: None,
        },
        (2, fields) => from_postcard(fields)?,
        (version, _) => return Err(Unreadable::Version(version)),
    };
    let JobDataV1 { shapes, repeats, nesting, guessed, previous } = v1;
    let previous = previous.map(|(hash, last_capture)| Box::new((hash, last_capture.with(previous_tail))));
    Ok(JobData {
        path: LinkPath { shapes, repeats, nesting },
        guessed,
        nofollow,
        linked_from_seed,
        action,
        previous,
        state_log,
        embedding: embedding.and_then(EmbeddingV2::read).map(Box::new),
        headers,
        rendering,
    })
}
