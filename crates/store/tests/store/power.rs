//! Power cuts: strace records a run's writes to sled's file, and any part of those since the last sync is then lost.
//! `CUTS=20` asks for more at each sync.

use std::fs;
use std::process::Command;

use fastrand::Rng;
use frontier_store::SledStore;

use crate::folder::copy_of;
use crate::kills::{COMMITS, FOLDER, VICTIM, assert_whole, commit_next};

const PAGE: usize = 4096;

enum Event {
    Write { at: usize, bytes: Vec<u8> },
    Truncate(usize),
    Sync,
    LongCommit(Vec<u8>),
    Committed,
}

/// Reads a line such as `12 pwrite64(3, "\x01\x02", 2, 96) = 2`.
fn event(line: &str) -> Option<Event> {
    let (call, rest) = line.split_once('(')?;
    let last = || rest.rsplit_once(')')?.0.rsplit(' ').next()?.parse().ok();
    let bytes = || {
        let digits = rest.split('"').nth(1).unwrap().as_bytes().chunks(4);
        let digit = |digit: u8| char::from(digit).to_digit(16).unwrap() as u8;
        digits.map(|byte| digit(byte[2]) << 4 | digit(byte[3])).collect::<Vec<_>>()
    };
    match call.rsplit(' ').next()? {
        "pwrite64" => Some(Event::Write { at: last()?, bytes: bytes() }),
        "ftruncate" => Some(Event::Truncate(last()?)),
        "fsync" | "fdatasync" => Some(Event::Sync),
        "write" if !rest.starts_with("1,") => Some(Event::LongCommit(bytes())),
        "write" => bytes().starts_with(b"committed").then_some(Event::Committed),
        _ => None,
    }
}

/// The file with some of the pages that have changed since it was synced.
fn cut(synced: &[u8], written: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut file = synced.to_vec();
    if rng.bool() {
        file.resize(written.len(), 0);
    }
    let kept = rng.choice([50, 95, 100]).unwrap();
    for (old, new) in file.chunks_mut(PAGE).zip(written.chunks(PAGE)).filter(|_| rng.u8(..100) < kept) {
        let len = old.len().min(new.len());
        old[..len].copy_from_slice(&new[..len]);
    }
    file
}

#[test]
#[ignore = "needs strace"]
fn outside_a_power_cut_keeps_every_commit_whole() {
    let scratch = tempfile::tempdir().unwrap();
    let [dir, trace, out] =
        ["store", "trace", "out"].map(|name| scratch.path().canonicalize().unwrap().join(name));
    let status = Command::new("strace")
        .args(["-fz", "-xx", "-s1048576", "--trace=write,pwrite64,ftruncate,fsync,fdatasync"])
        .args([
            format!("-o{}", trace.display()),
            format!("-P{}", out.display()),
            format!("-P{}/sled/db", dir.display()),
            format!("-P{}/sled/long-commit", dir.display()),
        ])
        .arg(std::env::current_exe().unwrap())
        .args(VICTIM)
        .env(FOLDER, &dir)
        .env(COMMITS, "40")
        .stdout(fs::File::create(out).unwrap())
        .status();
    assert!(status.unwrap().success());

    let cuts = std::env::var("CUTS").map_or(1, |cuts| cuts.parse().unwrap());
    let [mut synced, mut written, mut long_commit] = [const { Vec::new() }; 3];
    let (mut promised, mut rng) = (0, Rng::with_seed(5));
    for event in fs::read_to_string(trace).unwrap().lines().filter_map(event) {
        match event {
            Event::Write { at, bytes } => {
                written.resize(written.len().max(at + bytes.len()), 0);
                written[at..][..bytes.len()].copy_from_slice(&bytes);
            }
            Event::Truncate(len) => written.resize(len, 0),
            Event::LongCommit(bytes) => long_commit = bytes,
            Event::Committed => promised += 1,
            Event::Sync => {
                for _ in (0..cuts).filter(|_| promised > 0) {
                    let copy = copy_of(&dir);
                    fs::write(copy.path().join("sled/db"), cut(&synced, &written, &mut rng)).unwrap();
                    fs::write(copy.path().join("sled/long-commit"), &long_commit).unwrap();
                    assert_whole(copy.path(), promised);
                    let commits = commit_next(&mut SledStore::open(&copy).unwrap()).unwrap();
                    assert_whole(copy.path(), commits);
                }
                synced.clone_from(&written);
            }
        }
    }
    assert_eq!(promised, 40);
}
