//! `robots`.

pub(crate) mod check;
pub(crate) mod lint;

use std::io::Read;
use std::path::Path;

use frontier_robots::MAX_BYTES;

use crate::failure::Failure;

fn read(file: impl Read, name: &Path) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    let read = file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.map(|_| bytes).map_err(|cause| Failure::error(format!("cannot read {}: {cause}", name.display())))
}
