//! What verification found wrong, kept to a readable amount.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::Error;

const MAX_FOR_A_FILE: u64 = 10;

/// One thing wrong with an archive. It displays as one line that starts with the file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// The file that is wrong or missing.
    pub file: PathBuf,
    /// Where the record starts, if the problem lies in one.
    pub offset: Option<u64>,
    /// What is wrong.
    pub what: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = self.offset.map(|offset| format!(", record at byte {offset}")).unwrap_or_default();
        // Names may come from a damaged index, and go to a terminal.
        f.write_str(&format!("{}{at}: {}", self.file.display(), self.what).replace(char::is_control, "?"))
    }
}

#[derive(Default)]
pub(crate) struct Problems {
    kept: Vec<Problem>,
    counts: BTreeMap<PathBuf, u64>,
}

impl Problems {
    pub(crate) fn add(&mut self, file: &Path, offset: Option<u64>, what: impl Into<String>) {
        let count = self.counts.entry(file.into()).or_default();
        *count += 1;
        if *count <= MAX_FOR_A_FILE {
            self.kept.push(Problem { file: file.into(), offset, what: what.into() });
        }
    }

    /// Notes an error that is a fault of the archive, and returns any other.
    pub(crate) fn absorb(&mut self, error: Error) -> Result<(), Error> {
        match error {
            Error::Damaged { path, offset, reason } => self.add(&path, Some(offset), reason),
            Error::Io { path, cause, .. } if cause.kind() == std::io::ErrorKind::NotFound => {
                self.missing(&path)
            }
            Error::Io { path, cause, .. } => self.add(&path, None, format!("it cannot be read: {cause}")),
            other => return Err(other),
        }
        Ok(())
    }

    pub(crate) fn missing(&mut self, file: &Path) {
        if !self.names(file) {
            self.add(file, None, "the file is missing");
        }
    }

    pub(crate) fn names(&self, file: &Path) -> bool {
        self.counts.contains_key(file)
    }

    pub(crate) fn finish(mut self) -> Vec<Problem> {
        for (file, count) in self.counts.into_iter().filter(|(_, count)| *count > MAX_FOR_A_FILE) {
            self.kept.push(Problem {
                file,
                offset: None,
                what: format!("and {} more", count - MAX_FOR_A_FILE),
            });
        }
        self.kept.sort_by(|a, b| a.file.cmp(&b.file));
        self.kept
    }
}
