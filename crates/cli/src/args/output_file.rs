//! `-o`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::exit::Failure;

/// Refuses a file that exists and does not begin with `start`, as one of its `kind` does.
pub(crate) fn check_replaceable(path: &Path, start: &str, kind: &str) -> Result<(), Failure> {
    let mut found = Vec::new();
    if path.is_file() {
        // What cannot be read fails later, when it is written.
        let _ = File::open(path).and_then(|file| file.take(start.len() as u64).read_to_end(&mut found));
    }
    if start.as_bytes().starts_with(&found) {
        return Ok(());
    }
    Err(Failure::usage(format!(
        "{} exists and is no {kind}; delete it, or name another with -o",
        path.display()
    )))
}
