//! A robots.txt that the user gives as a file.

use std::io::Read;
use std::path::Path;

use frontier_robots::MAX_BYTES;

use crate::exit::Failure;

/// Reads one byte more than crawlers do, so that a file that is too long shows as such.
pub(super) fn read(file: impl Read, name: &Path) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    let read = file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.map(|_| bytes).map_err(|cause| Failure::error(format!("cannot read {}: {cause}", name.display())))
}
