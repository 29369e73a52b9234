//! Kills a process that is opening or writing a sled store, or refuses its writes. `KILLS=500` asks for more rounds.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use frontier_scheduler::store::{Batch, Row, Spent, State, Store, StoreError};
use frontier_store::SledStore;

use crate::rows::{fingerprint, host, load_all, noise, record, row};

pub(crate) const FOLDER: &str = "FRONTIER_STORE_VICTIM";
pub(crate) const COMMITS: &str = "FRONTIER_STORE_COMMITS";
pub(crate) const VICTIM: [&str; 3] = ["--exact", "kills::a_kill_keeps_every_commit_whole", "--nocapture"];
const ROWS: u64 = 70;

/// Each commit finishes the rows of the one before it, and queues new ones. Some span several of sled's segments.
pub(crate) fn commit_next(store: &mut SledStore) -> Result<u64, StoreError> {
    let commit = store.census()?.spent.pages;
    let rows = load_all(store, &host("a")).rows;
    let size = if commit % 8 == 5 { 500 } else { 40 };
    let batch = Batch {
        removed: rows.iter().map(|(slot, _)| (host("a"), *slot)).collect(),
        records: (0..rows.len()).map(|n| record(&format!("{}/{n}", commit - 1), State::Fetched)).collect(),
        offers: (0..ROWS)
            .map(|n| Row { bytes: noise(n as usize * size), ..row("a", 1, &format!("{commit}/{n}")) })
            .collect(),
        spent: Spent { pages: 1, bytes: 0 },
        ..Batch::default()
    };
    store.commit(batch).map(|_| commit + 1)
}

fn write_until_killed(dir: &str) {
    println!("\nopening");
    let mut store = SledStore::open(dir).unwrap();
    for _ in 0..std::env::var(COMMITS).map_or(1000, |count| count.parse().unwrap()) {
        match commit_next(&mut store) {
            Ok(commits) => println!("committed {commits}"),
            Err(error) => {
                assert!(store.census().is_err(), "memory is ahead of the disk");
                return println!("{error}");
            }
        }
    }
}

pub(crate) fn assert_whole(dir: &Path, promised: u64) {
    let mut store = SledStore::open(dir).unwrap();
    let census = store.census().unwrap();
    let commits = census.spent.pages;
    assert!(commits >= promised, "{commits} commits of {promised}");
    let urls = (0..=commits).flat_map(|commit| (0..ROWS).map(move |n| fingerprint(&format!("{commit}/{n}"))));
    let known = store.sift(&urls.collect::<Vec<_>>()).unwrap().into_iter().flatten().count();
    assert_eq!((known as u64, census.urls.iter().sum()), (commits * ROWS, commits * ROWS));
    assert_eq!(load_all(&mut store, &host("a")).rows.len() as u64, commits.min(1) * ROWS);
}

#[test]
fn a_kill_keeps_every_commit_whole() {
    if let Ok(dir) = std::env::var(FOLDER) {
        return write_until_killed(&dir);
    }
    let mut rng = fastrand::Rng::with_seed(3);
    let (mut dir, mut promised) = (tempfile::tempdir().unwrap(), 0);
    for round in 0..std::env::var("KILLS").map_or(24, |kills| kills.parse().unwrap()) {
        if round % 8 == 0 {
            (dir, promised) = (tempfile::tempdir().unwrap(), 0);
        }
        let mut victim = Command::new(std::env::current_exe().unwrap())
            .args(VICTIM)
            .env(FOLDER, dir.path())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(victim.stdout.take().unwrap()).lines().map(Result::unwrap);
        let while_writing = round % 8 > 2 && rng.bool();
        let awaited = if while_writing { "committed" } else { "opening" };
        assert!(lines.any(|line| line.starts_with(awaited)), "the store did not open");
        promised += u64::from(while_writing);
        std::thread::sleep(Duration::from_micros(1 << rng.u32(8..17)).mul_f32(1.0 + rng.f32()));
        victim.kill().unwrap();
        victim.wait().unwrap();
        promised =
            lines.filter_map(|line| line.strip_prefix("committed ")?.parse().ok()).last().unwrap_or(promised);

        // Otherwise the next victim is the one to recover.
        if round % 4 == 3 {
            assert_whole(dir.path(), promised);
        }
    }
}

#[test]
#[cfg(unix)]
fn a_failed_write_stops_the_store_and_loses_no_commit() {
    let (dir, mut promised) = (tempfile::tempdir().unwrap(), 0);
    for blocks in [1500, 4100, 7777] {
        let output = Command::new("sh")
            .args(["-c", &format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" \"$@\"")])
            .arg(std::env::current_exe().unwrap())
            .args(VICTIM)
            .env(FOLDER, dir.path())
            .output()
            .unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success() && text.contains("run again to continue"), "{text}");
        promised += text.matches("committed").count() as u64;
        assert_whole(dir.path(), promised);
    }
    assert!(promised > 0);
}
