//! Other people's readers on our files.

use std::ffi::OsStr;
use std::process::Command;

use frontier_archive::{PackInfo, pack};

use crate::*;

/// The program's output; it must succeed.
fn run(command: &str, paths: &[impl AsRef<OsStr>]) -> String {
    let mut words = command.split(' ');
    let output = Command::new(words.next().unwrap()).args(words).args(paths).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {command}: {error}"));
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{command}: {text}{}", String::from_utf8_lossy(&output.stderr));
    text
}

fn assert_valid_package(archive: &Archive) {
    let out = archive.path("a.wacz");
    pack(&archive.files(), &out, &PackInfo::default()).unwrap();
    let report = run("wacz validate -f", &[out]);
    assert!(report.contains("Validation succeeded"), "{report}");
}

#[test]
#[ignore = "needs gzip and warcio"]
fn outside_gzip_and_warcio_accept_every_record() {
    let spooled = Archive::of(0, [page("http://s.test/", &noise((4 << 20) + 1))]);
    for (archive, revisits) in [(Archive::varied(), 2), (spooled, 0)] {
        run("gzip -t", &archive.files());
        let report = run("warcio check -v", &archive.files());
        // It checks no digest of a revisit.
        let checked = archive.files().len() + 2 * archive.places.len() - revisits;
        assert_eq!(report.matches("digest pass").count(), checked, "{report}");
    }
}

#[test]
#[ignore = "needs cdxj-indexer"]
fn outside_cdxj_indexer_writes_the_same_index() {
    let (mut random, pieces) =
        (fastrand::Rng::with_seed(2), "a B / / . %2F %25 %41 %20 %C3%A9 ? & = + ; ~ , ' ( ) www.");
    let pieces: Vec<_> = pieces.split(' ').collect();
    let odd_urls = (0..500).map(|number| {
        let rest: String = (0..random.usize(..9)).map(|_| *random.choice(&pieces).unwrap()).collect();
        page(&format!("http://www.h{number}.test/{rest}"), b"")
    });
    for archive in [Archive::varied(), Archive::of(1 << 20, odd_urls)] {
        let (ours, theirs) =
            (fs::read_to_string(archive.index()).unwrap(), run("cdxj-indexer -s", &archive.files()));
        ours.lines().zip(theirs.lines()).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
        assert_eq!(ours.lines().count(), theirs.lines().count());
    }
}

#[test]
#[ignore = "needs wacz"]
fn outside_wacz_accepts_a_package() {
    assert_valid_package(&Archive::varied());
    assert_valid_package(&Archive::of(
        1 << 30,
        (0..1001).map(|number| page(&format!("http://s.test/{number}"), b"")),
    ));
}

/// Hashing this much takes too long in a debug build.
#[cfg(not(debug_assertions))]
#[test]
#[ignore = "needs wacz and 13 GB of temporary space"]
fn outside_wacz_accepts_a_package_past_4_gib() {
    let block = noise(1 << 20);
    let large = (0..4100).map(|number| page(&format!("http://s.test/{number}"), &block));
    let archive = Archive::of(u64::MAX, large);
    assert!(archive.places[4099].offset > 1 << 32);
    assert_valid_package(&archive);
}
