//! Places in an archive, and the check that what was committed is still there.

use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::error::Context;
use crate::info::Link;
use crate::{Error, path_of};

/// Where a `response` or `revisit` record is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The file's number; see [`file_name`](crate::file_name).
    pub file: u32,
    /// Where the record's gzip member starts.
    pub offset: u64,
    /// The length of that member.
    pub length: u64,
}

/// The durable end of an archive. The default is an archive with nothing written.
///
/// Its size does not depend on the number of files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub(crate) files: u32,
    /// The length of the last file.
    pub(crate) length: u64,
    /// The id of the last file's first record.
    pub(crate) warcinfo: [u8; 16],
}

impl Position {
    /// Checks that every file up to this position is in `dir`, has its length, and is the one that was written.
    ///
    /// It changes nothing, and reads only each file's first record.
    pub fn check(&self, dir: &Path, crawl_id: &str) -> Result<(), Error> {
        let (mut expected, mut id) = (self.length, Uuid::from_bytes(self.warcinfo));
        for number in (0..self.files).rev() {
            let path = path_of(dir, crawl_id, number);
            let found = match fs::metadata(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(Error::Missing { path }),
                other => other.cannot("read", &path)?.len(),
            };
            let link = match Link::read(&path) {
                Ok(Some(link)) if link.id == id => link,
                Ok(None) | Err(_) if found < expected => {
                    return Err(Error::WrongLength { path, expected, found });
                }
                Ok(_) => return Err(Error::Foreign { path }),
                Err(error) => return Err(error),
            };
            // Only the last file can have an uncommitted tail.
            if found < expected || found > expected && Some(number) != self.last_file() {
                return Err(Error::WrongLength { path, expected, found });
            }
            match link.previous {
                Some(previous) => (expected, id) = (previous.length, previous.id),
                None if number > 0 => return Err(Error::Foreign { path }),
                None => {}
            }
        }
        Ok(())
    }

    pub(crate) fn last_file(&self) -> Option<u32> {
        self.files.checked_sub(1)
    }
}
