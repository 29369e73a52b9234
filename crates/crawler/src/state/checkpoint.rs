//! The journal's [`Checkpoint`] as it is stored with each commit, and its [`Seal`] as it is stored in `state/`.

use frontier_archive::Position;
use frontier_scheduler::store::versioned;
use serde::{Deserialize, Serialize};

use super::{Unreadable, from_json, from_postcard};
use crate::journal::{Checkpoint, Seal};

#[derive(Serialize, Deserialize)]
struct CheckpointV1 {
    /// Only the archive can read it: the number of files, and the length and first id of the last.
    archive: Position,
    log: u64,
    commits: u64,
}

/// In JSON.
#[derive(Serialize, Deserialize)]
struct SealV1 {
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

/// `verify` seals a killed crawl without migrating it, so a later version of the seal may go only into a directory
/// of a later format.
pub(crate) fn encode_seal(Seal { archive, commits, closed }: Seal) -> Vec<u8> {
    // Writing numbers to memory cannot fail.
    serde_json::to_vec(&SealV1 { archive, commits, closed }).unwrap_or_default()
}

pub(crate) fn decode_seal(bytes: &[u8]) -> Result<Seal, Unreadable> {
    from_json(bytes).map(|SealV1 { archive, commits, closed }| Seal { archive, commits, closed })
}
