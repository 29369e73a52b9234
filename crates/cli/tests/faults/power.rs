//! Power loss: strace ends the run at a chosen sync, and its trace says what had not reached the disk.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::fixture::{CRAWL, Fixture};
use crate::support::Running;
use crate::{each, under};

/// What is certain to be on disk of a file or folder that the run made.
#[derive(Default)]
struct Entry {
    written: u64,
    synced: u64,
    /// Its name when its folder was last synced.
    durable_name: Option<PathBuf>,
}

/// Reads lines such as `12 pwrite64(3</a/b>, ""..., 24, 96) = 24`.
fn replay(trace: &str, root: &Path) -> BTreeMap<PathBuf, Entry> {
    let mut entries = BTreeMap::<PathBuf, Entry>::new();
    for (call, rest) in trace.lines().filter_map(|line| line.split_once('(')) {
        let Some((arguments, result)) = rest.rsplit_once(" = ") else { continue };
        let described = |text: &str| PathBuf::from(text.split(['<', '>']).nth(1).unwrap_or_default());
        let quoted = |index: usize| root.join(arguments.split('"').nth(2 * index + 1).unwrap());
        let last =
            || arguments.trim_end_matches([')', ' ']).rsplit(' ').next().unwrap().parse::<u64>().unwrap();
        let path = described(arguments);
        match (call.split_whitespace().last().unwrap(), entries.get_mut(&path)) {
            ("openat", _) if arguments.contains("O_CREAT") => {
                _ = entries.entry(described(result)).or_default()
            }
            ("mkdir" | "mkdirat", _) => _ = entries.entry(quoted(0)).or_default(),
            ("write" | "writev", Some(file)) => file.written += result.parse::<u64>().unwrap(),
            ("pwrite64", Some(file)) => {
                file.written = file.written.max(last() + result.parse::<u64>().unwrap())
            }
            ("rename" | "renameat" | "renameat2", _) => {
                let mut moved = entries.remove(&quoted(0)).unwrap();
                // A file that replaces another may keep the name and lose its bytes.
                if entries.get(&quoted(1)).is_some_and(|old| old.durable_name.is_some()) {
                    moved.durable_name = Some(quoted(1));
                }
                entries.insert(quoted(1), moved);
            }
            ("fsync" | "fdatasync", Some(file)) if !path.is_dir() => file.synced = file.written,
            ("fsync", _) => {
                let children = entries.iter_mut().filter(|(child, _)| child.parent() == Some(&path));
                children.for_each(|(child, entry)| entry.durable_name = Some(child.clone()));
            }
            _ => {}
        }
    }
    entries
}

/// What a disk kept although nobody had asked it to yet.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Kept {
    Nothing,
    /// So a commit that was written before the bytes that it refers to were synced shows.
    Store,
    /// Names reached the disk, and bytes did not.
    Names,
}

fn discard(entries: BTreeMap<PathBuf, Entry>, kept: Kept) {
    for (path, entry) in entries.into_iter().rev().filter(|(path, _)| path.exists()) {
        if path.is_file() && !(kept == Kept::Store && path.ends_with("sled/db")) {
            fs::File::options().write(true).open(&path).unwrap().set_len(entry.synced).unwrap();
        }
        match entry.durable_name {
            _ if kept == Kept::Names => {}
            Some(name) => fs::rename(&path, name).unwrap(),
            None if path.is_dir() => fs::remove_dir_all(&path).unwrap(),
            None => fs::remove_file(&path).unwrap(),
        }
    }
}

#[test]
#[ignore = "needs strace"]
fn outside_a_crawl_survives_losing_all_that_was_not_synced() {
    let kinds = [Kept::Nothing, Kept::Store, Kept::Names];
    // strace counts each thread's calls apart. No run makes 9,999, so those lose power just after their end.
    let syncs = (1..=36).map(|count| ("fdatasync", count)).chain((1..=16).map(|count| ("fsync", count)));
    let cases = syncs.zip((0..).map(|index| kinds[(index + index / 3) % 3]));
    each(cases.chain(kinds.map(|kept| (("fsync", 9999), kept))), |((call, count), kept)| {
        let fixture = Fixture::brisk();
        let inject = format!("--inject={call}:signal=KILL:when={count}");
        let calls = "--trace=/^(openat|mkdir|rename|write|pwrite64|fsync|fdatasync)";
        let strace = ["strace", "-fyz", "-s0", "-otrace", calls, &inject];
        let finished = Running::of(&mut under(&fixture.workdir, &strace, CRAWL)).wait();
        assert!(finished.code.is_none() || finished.code == Some(0) && count > 9, "{finished:?}");

        let trace = fs::read_to_string(fixture.workdir.path("trace")).unwrap();
        let entries = replay(&trace, &fixture.workdir.path("").canonicalize().unwrap());
        assert!(entries.keys().any(|path| path.ends_with("crawl/state")), "{trace}");
        discard(entries, kept);
        fixture.finish();
    });
}
