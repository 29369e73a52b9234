//! A [`Trail`] as it is stored with a queued URL.

use frontier_scheduler::LinkPath;
use frontier_scheduler::store::versioned;
use serde::{Deserialize, Serialize};

use super::note::{Pairs, VersionV1, pairs};
use super::{Unreadable, from_postcard};
use crate::trail::Trail;

#[derive(Serialize, Deserialize)]
struct TrailV1 {
    shapes: [u16; 4],
    repeats: u32,
    nesting: u8,
    guessed: bool,
    previous: Option<(u64, VersionV1)>,
}

#[derive(Serialize, Deserialize)]
struct TrailV2 {
    v1: TrailV1,
    previous_signals: Pairs,
}

pub(crate) fn encode(trail: &Trail) -> Vec<u8> {
    let Trail { path: LinkPath { shapes, repeats, nesting }, guessed, ref previous } = *trail;
    let previous_signals =
        previous.as_deref().map(|(_, version)| pairs(&version.signals)).unwrap_or_default();
    let previous = previous.as_deref().map(|(whose, version)| (*whose, VersionV1::of(version)));
    versioned::encode(
        2,
        &TrailV2 { v1: TrailV1 { shapes, repeats, nesting, guessed, previous }, previous_signals },
    )
}

/// A seed or a sitemap's entry has no bytes.
pub(crate) fn decode(bytes: &[u8]) -> Result<Trail, Unreadable> {
    let TrailV2 { v1, previous_signals } = match versioned::split(bytes) {
        _ if bytes.is_empty() => return Ok(Trail::default()),
        (1, fields) => TrailV2 { v1: from_postcard(fields)?, previous_signals: Vec::new() },
        (2, fields) => from_postcard(fields)?,
        (version, _) => return Err(Unreadable::Version(version)),
    };
    let TrailV1 { shapes, repeats, nesting, guessed, previous } = v1;
    let previous = previous.map(|(whose, version)| Box::new((whose, version.with(previous_signals))));
    Ok(Trail { path: LinkPath { shapes, repeats, nesting }, guessed, previous })
}
