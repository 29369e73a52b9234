//! A sled store whose file is damaged is never written to, and never answers with a mixture of old and new.

use std::fs;

use frontier_scheduler::store::{Batch, Store};
use frontier_store::{Error, SledStore};

use crate::folder::{copy_of, files};
use crate::kills::{assert_whole, commit_next};

#[test]
fn a_damaged_store_is_refused_untouched_or_is_whole_as_of_some_commit() {
    let (dir, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(9));
    // The second run leaves a snapshot, and more log after it.
    for _ in 0..2 {
        let mut store = SledStore::open(&dir).unwrap();
        (0..8).for_each(|_| _ = commit_next(&mut store).unwrap());
    }
    for round in 0..24 {
        let copy = copy_of(dir.path());
        let path = copy.path().join("sled/db");
        let mut bytes = fs::read(&path).unwrap();
        let at = rng.usize(..bytes.len());
        // Where sled puts what depends on its threads, so only the loss of everything is sure to hit live data.
        let is_all_lost = round == 0;
        match round % 4 {
            0 if is_all_lost => bytes.fill(0),
            0 => bytes[..at].fill(0),
            1 => bytes[at] ^= 1,
            2 => bytes[at >> 19 << 19..][..4].fill(0),
            _ => bytes.truncate(at),
        }
        fs::write(path, bytes).unwrap();
        let before = files(copy.path());
        let opened = SledStore::open(&copy).map(drop);
        assert!(files(copy.path()) == before, "round {round} changed the store");
        match opened {
            Ok(()) => {
                assert!(!is_all_lost);
                SledStore::open(&copy).unwrap().commit(Batch::default()).unwrap();
                assert_whole(copy.path(), 0);
            }
            Err(Error::Damaged { .. }) => {}
            Err(error) => panic!("round {round}: {error}"),
        }
    }
}
