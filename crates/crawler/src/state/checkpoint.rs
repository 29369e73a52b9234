//! How far the archive and the crawl log have been written, and how that is stored.

use std::fs;

use frontier_archive::Position;
use frontier_scheduler::store::versioned;
use serde::{Deserialize, Serialize};

use super::codec::{Unreadable, from_json, from_postcard};
use super::directory::Directory;
use crate::error::Error;

/// The file in `state/` that holds the [`ArchiveWatermark`].
pub(crate) const WATERMARK_FILE: &str = "archive-end";

/// The ends of the archive and the crawl log. It is part of each commit, and recovery cuts both back to it.
#[derive(Default)]
pub(crate) struct Checkpoint {
    pub(crate) archive: Position,
    pub(crate) log: u64,
    pub(crate) commits: u64,
}

/// How far the archive reaches at least, kept in a file of its own. Opening the store changes its files, so this
/// lets a damaged directory be refused untouched.
#[derive(Default)]
pub(crate) struct ArchiveWatermark {
    pub(crate) archive: Position,
    pub(crate) commits: u64,
    /// The last run closed its archive and brought the index up to date.
    pub(crate) closed: bool,
}

impl ArchiveWatermark {
    /// Reads the watermark. It is not synced while a crawl runs, so a damaged one gives the default, and the
    /// checkpoint decides.
    pub(crate) fn read(dir: &Directory) -> Self {
        fs::read(dir.state(WATERMARK_FILE))
            .ok()
            .and_then(|bytes| decode_watermark(&bytes).ok())
            .unwrap_or_default()
    }

    pub(crate) fn write(self, dir: &Directory, durable: bool) -> Result<(), Error> {
        dir.replace(WATERMARK_FILE, &encode_watermark(self), durable)
    }
}

#[derive(Serialize, Deserialize)]
struct CheckpointV1 {
    /// Opaque outside the archive crate: the number of files, and the length and first id of the last.
    archive: Position,
    log: u64,
    commits: u64,
}

/// Stored as JSON.
#[derive(Serialize, Deserialize)]
struct WatermarkV1 {
    archive: Position,
    commits: u64,
    closed: bool,
}

pub(crate) fn encode(checkpoint: &Checkpoint) -> Vec<u8> {
    let Checkpoint { ref archive, log, commits } = *checkpoint;
    versioned::encode(1, &CheckpointV1 { archive: archive.clone(), log, commits })
}

pub(crate) fn decode(bytes: &[u8]) -> Result<Checkpoint, Unreadable> {
    let CheckpointV1 { archive, log, commits } = match versioned::split(bytes) {
        (1, fields) => from_postcard(fields)?,
        (version, _) => return Err(Unreadable::Version(version)),
    };
    Ok(Checkpoint { archive, log, commits })
}

/// A later version of the watermark may go only into a directory of a later format, since `verify` writes one for
/// a killed crawl without migrating it.
pub(super) fn encode_watermark(ArchiveWatermark { archive, commits, closed }: ArchiveWatermark) -> Vec<u8> {
    // Writing numbers to memory cannot fail.
    serde_json::to_vec(&WatermarkV1 { archive, commits, closed }).unwrap_or_default()
}

pub(super) fn decode_watermark(bytes: &[u8]) -> Result<ArchiveWatermark, Unreadable> {
    from_json(bytes).map(|WatermarkV1 { archive, commits, closed }| ArchiveWatermark {
        archive,
        commits,
        closed,
    })
}
