//! The sled store's folder: opening it again, and refusing it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use frontier_scheduler::store::{Batch, Row, Store};
use frontier_store::{Error, SledStore};
use tempfile::{TempDir, tempdir};

use crate::model::Model;
use crate::rows::{fingerprint, host, load_all, offer, queue, records, row};

fn filled() -> TempDir {
    let dir = tempdir().unwrap();
    offer(&mut SledStore::open(&dir).unwrap(), [row("a", 1, "kept")]);
    dir
}

pub(crate) fn files(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(files(&path));
        } else {
            found.insert(path.clone(), fs::read(path).unwrap());
        }
    }
    found
}

pub(crate) fn copy_of(from: &Path) -> TempDir {
    let copy = tempdir().unwrap();
    for (path, bytes) in files(from) {
        let path = copy.path().join(path.strip_prefix(from).unwrap());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    copy
}

fn refusal(dir: &Path) -> Error {
    let before = files(dir);
    let error = SledStore::open(dir).unwrap_err();
    assert!(error.to_string().contains(dir.to_str().unwrap()), "{error}");
    assert!(files(dir) == before, "the folder was changed");
    error
}

#[test]
fn everything_is_there_after_each_reopening() {
    let dir = tempdir().unwrap();
    let mut model = Model::new(2, &mut SledStore::open(&dir).unwrap());
    for _ in 0..12 {
        let mut store = SledStore::open(&dir).unwrap();
        model.compare(&mut store);
        (0..4).for_each(|_| model.step(&mut store));
    }
}

/// Hosts' states are logged at first, and filed as they drop off the log, which holds 6 MiB.
#[test]
fn a_host_has_its_latest_state_whether_logged_or_filed() {
    let dir = filled();
    for round in 1..=5u8 {
        let hosts = vec![(host("large"), vec![round; 2 << 20]), (host(&round.to_string()), vec![])];
        SledStore::open(&dir).unwrap().commit(Batch { hosts, ..Batch::default() }).unwrap();
        let mut store = SledStore::open(&dir).unwrap();
        assert!(load_all(&mut store, &host("large")).state.unwrap().bytes == vec![round; 2 << 20]);
        assert_eq!(store.hosts(None).unwrap().len(), usize::from(round) + 2);
        assert_eq!(queue(&mut store, "a"), ["kept"]);
    }
}

#[test]
fn a_store_exists_once_it_is_made() {
    let parent = tempdir().unwrap();
    let dir = parent.path().join("deep/state");
    assert!(!SledStore::exists(&dir) && !dir.exists());
    let _store = SledStore::open(&dir).unwrap();
    assert!(SledStore::exists(&dir) && !SledStore::exists(&parent));
}

#[test]
fn a_folder_in_use_is_refused() {
    let dir = filled();
    let mut first = SledStore::open(&dir).unwrap();
    assert!(matches!(SledStore::open(&dir), Err(Error::InUse { .. })));
    assert_eq!(queue(&mut first, "a"), ["kept"]);
}

#[test]
fn a_newer_format_is_refused() {
    let dir = filled();
    fs::write(dir.path().join("format"), "frontier-store 3\nand more\n").unwrap();
    fs::remove_file(dir.path().join("lock")).unwrap();
    assert!(matches!(refusal(dir.path()), Error::NewerFormat { found: 3, .. }));
}

#[test]
fn what_is_not_ours_is_refused() {
    for name in ["notes.txt", "format", "sled"] {
        let dir = tempdir().unwrap();
        fs::write(dir.path().join(name), b"\xff mine").unwrap();
        assert!(matches!(refusal(dir.path()), Error::NotOurs { .. }));
        assert!(matches!(SledStore::open(dir.path().join(name)), Err(Error::NotOurs { .. })));
        assert!(matches!(SledStore::open(dir.path().join(name).join("below")), Err(Error::Io { .. })));
    }
}

#[test]
fn a_store_with_a_part_missing_is_not_started_afresh() {
    let dir = filled();
    fs::remove_file(dir.path().join("format")).unwrap();
    assert!(matches!(refusal(dir.path()), Error::NotOurs { .. }));

    let dir = filled();
    fs::remove_file(dir.path().join("sled/db")).unwrap();
    assert!(matches!(refusal(dir.path()), Error::Damaged { .. }));
}

#[test]
fn a_copy_taken_while_it_runs_has_every_commit() {
    let dir = tempdir().unwrap();
    let mut store = SledStore::open(&dir).unwrap();
    offer(&mut store, [row("a", 1, "kept")]);
    let copy = copy_of(dir.path());
    assert_eq!(queue(&mut SledStore::open(&copy).unwrap(), "a"), ["kept"]);
}

#[test]
fn an_interrupted_open_leaves_no_harm() {
    let dir = filled();
    fs::write(dir.path().join("sled/snap.00000000FFFFFFFF.generating"), "half").unwrap();
    assert_eq!(queue(&mut SledStore::open(&dir).unwrap(), "a"), ["kept"]);

    let first = tempdir().unwrap();
    fs::create_dir(first.path().join("sled")).unwrap();
    fs::write(first.path().join("sled/conf"), "segment_s").unwrap();
    fs::write(first.path().join("format.new"), "front").unwrap();
    assert!(!SledStore::exists(&first));
    assert_eq!(SledStore::open(&first).unwrap().census().unwrap(), Default::default());
}

#[test]
fn version_1_is_read_as_it_is_and_migrated_by_the_first_commit() {
    let dir =
        copy_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../cli/tests/stored/0.1.0/sled/state/frontier"));
    // All that a kill in the migration can leave.
    fs::write(dir.path().join("format.new"), "frontier-st").unwrap();
    let view = |store: &mut SledStore| {
        (records(store, 3), store.memos("").unwrap(), load_all(store, &host("pinned.test")))
    };
    let before = files(dir.path());
    let mut store = SledStore::open(&dir).unwrap();
    let stored = view(&mut store);
    assert!(!stored.0.is_empty() && !stored.2.rows.is_empty());
    store.close().unwrap();
    assert!(files(dir.path()) == before, "a question changed the store");

    offer(&mut store, [Row { depth: 3, ..row("a", 1, "new") }]);
    drop(store);
    assert_eq!(fs::read_to_string(dir.path().join("format")).unwrap(), "frontier-store 2\n");
    let mut store = SledStore::open(&dir).unwrap();
    assert_eq!(view(&mut store), stored);
    assert_eq!(store.depths(&[fingerprint("new")]).unwrap(), [3]);
}
