//! Where the last long commit ended, in a file beside sled's.
//!
//! The segments of a commit all name its first one as the place to look for the log's end. If it spans three or more,
//! the next commit may write over that one before any header on the disk names a later one.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, Write};
use std::path::Path;

const FILE: &str = "long-commit";

/// Its last LSN.
pub(super) fn end(dir: &Path) -> io::Result<Option<u64>> {
    match fs::read(dir.join(FILE)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => Ok(bytes?.first_chunk().copied().map(u64::from_le_bytes)),
    }
}

pub(super) fn open(dir: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).open(dir.join(FILE))
}

/// The commit must be on the disk. The write is within one sector, so the disk has the old number or the new.
pub(super) fn record(mut file: &File, end: u64) -> io::Result<()> {
    file.rewind()?;
    file.write_all(&end.to_le_bytes())?;
    file.sync_data()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::embedded::reader::SEGMENT;
    use crate::embedded::tree::{Change, Tree};

    #[test]
    fn a_long_commit_outlives_its_first_segment() {
        let dir = tempfile::tempdir().unwrap();
        let db = dir.path().join("db");
        let set = |key: &[u8], value| [(key.to_vec(), Change::Set(value))].into_iter().collect();
        let mut tree = Tree::create(dir.path()).unwrap();
        // Nearly fills the second segment with writes to one node, which the long commit then replaces.
        let mut round = 0u8;
        while db.metadata().unwrap().len() < 2 * SEGMENT - 8000 {
            round = round.wrapping_add(1);
            tree.write(set(b"A", vec![round; 3000])).unwrap();
        }
        tree.write(set(b"B", vec![7; 1 << 20])).unwrap();
        drop(tree);

        let mut bytes = fs::read(&db).unwrap();
        bytes[SEGMENT as usize + 4096..][..4096].fill(0);
        fs::write(&db, bytes).unwrap();
        let mut tree = Tree::open(dir.path()).unwrap();
        assert!(tree.contains(b"B").unwrap());
        tree.begin_writing(|| Ok(())).unwrap();
        assert!(tree.get(b"B").unwrap() == Some(vec![7; 1 << 20]));
        assert!(tree.get(b"A").unwrap() == Some(vec![round; 3000]));
    }
}
