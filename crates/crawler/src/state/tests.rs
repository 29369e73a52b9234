//! The bytes of each version, which never change.

use std::time::{Duration, UNIX_EPOCH};

use frontier_archive::{Digest, Payload, Place};
use serde::Serialize;

use super::*;
use crate::note::{Note, Version};
use crate::office::Charter;
use crate::record::{Change, Flag};
use crate::refresh::Pass;
use crate::steering::Steering;
use crate::trail::Trail;

/// The SHA-256 of nothing.
const DIGEST: &[u8] = b"\xe3\xb0\xc4\x42\x98\xfc\x1c\x14\x9a\xfb\xf4\xc8\x99\x6f\xb9\x24\
                        \x27\xae\x41\xe4\x64\x9b\x93\x4c\xa4\x95\x99\x1b\x78\x52\xb8\x55";
const SIGNALS: &[u8] = b"\x01\x06search\x02no";

fn version_v1() -> Vec<u8> {
    [b"\x01\x01e\x01\x01m\x01\x03a/b", DIGEST, b"\x01\xac\x02\x07\x01\x01T\x01\x02\x01"].concat()
}

fn version(signals: &[(&str, &str)]) -> Version {
    Version {
        etag: Some(b"e".into()),
        last_modified: Some(b"m".into()),
        media_type: Some("a/b".into()),
        digest: Digest::of(Payload::Bytes(&[])).unwrap(),
        archived: Some(UNIX_EPOCH + Duration::new(300, 7)),
        title: Some("T".into()),
        flags: vec![Flag::Noarchive],
        gone: true,
        signals: signals.iter().copied().collect(),
    }
}

fn note_v1() -> Vec<u8> {
    let start = b"\x80\x01\x01\x03c/d\x01\x09\x01\x01w\x04\x05\x06\x01";
    [start, &version_v1()[..], b"\x01\x03\x0a\x00\x01\x02\x03\x04\x05\x06\x07\x08\x09\x01\x01k\x01v"].concat()
}

fn trail_v1() -> Vec<u8> {
    [b"\x80\x01\x02\x03\x04\x05\x06\x01\x01\x08", &version_v1()[..]].concat()
}

#[test]
fn a_note_is_read_in_each_version_and_written_in_the_last() {
    use Flag::*;
    let old = Note {
        pass: 128,
        media_type: Some("c/d".into()),
        size: Some(9),
        stated_size: None,
        capture: Some(("w".into(), Place { file: 4, offset: 5, length: 6 })),
        version: Some(version(&[])),
        change: Some(Change::Gone),
        flags: vec![
            Noindex,
            Nofollow,
            Noarchive,
            Withheld,
            Rejected,
            TruncatedLength,
            TruncatedTime,
            TruncatedDisconnect,
            Undecodable,
            ReadInPart,
        ],
        signals: [("k", "v")].into_iter().collect(),
    };
    assert_eq!(note::decode(&note_v1()), Ok(old.clone()));

    let new = Note { stated_size: Some(10), version: Some(version(&[("search", "no")])), ..old };
    let v2 = [b"\x80\x00\x02", &note_v1()[..], b"\x01\x0a", SIGNALS].concat();
    assert_eq!((note::encode(&new), note::decode(&v2)), (v2, Ok(new)));
}

#[test]
fn each_change_keeps_its_number() {
    use Change::*;
    for (number, change) in (0..).zip([New, Changed, Unchanged, Gone, Redirected]) {
        assert_eq!(note::decode(&[0, 0, 0, 0, 0, 1, number, 0, 0]).unwrap().change, Some(change));
    }
}

#[test]
fn a_trail_is_read_in_each_version_and_written_in_the_last() {
    let with = |signals| Trail {
        path: frontier_scheduler::LinkPath { shapes: [128, 2, 3, 4], repeats: 5, nesting: 6 },
        guessed: true,
        previous: Some(Box::new((8, version(signals)))),
    };
    assert_eq!(trail::decode(&trail_v1()), Ok(with(&[])));

    let (new, v2) = (with(&[("search", "no")]), [b"\x80\x00\x02", &trail_v1()[..], SIGNALS].concat());
    assert_eq!((trail::encode(&new), trail::decode(&v2)), (v2, Ok(new)));
}

#[test]
fn a_checkpoint_and_a_seal_keep_their_bytes() {
    let v1 = b"\x80\x01\x020123456789abcdef\x03\x04";
    let read = checkpoint::decode(v1).unwrap();
    assert_eq!((read.log, read.commits), (3, 4));
    let written = checkpoint::encode(&read);
    assert_eq!(written, [b"\x80\x00\x01", &v1[..]].concat());
    assert_eq!(checkpoint::decode(&written).unwrap().archive, read.archive);

    let text = br#"{"archive":{"files":128,"length":2,"warcinfo":[48,49,50,51,52,53,54,55,56,57,97,98,99,100,101,102]},"commits":4,"closed":true}"#;
    let seal = checkpoint::decode_seal(text).unwrap();
    assert_eq!((&seal.archive, seal.commits, seal.closed), (&read.archive, 4, true));
    assert_eq!(checkpoint::encode_seal(seal), text);
}

#[test]
fn memos_keep_their_names() {
    fn keeps<T: Serialize + DeserializeOwned>(text: &str) {
        assert_eq!(serde_json::to_string(&from_json::<T>(text.as_bytes()).unwrap()).unwrap(), text);
    }
    keeps::<Charter>(r#"{"format":1,"settings":"depth = 2"}"#);
    for stage in ["Queueing", "Fetching", "Over"] {
        keeps::<Pass>(&format!(r#"{{"number":1,"stage":"{stage}"}}"#));
    }
    keeps::<Steering>(r#"{"hosts":{"a.org":{"paused":true,"delay":{"secs":1,"nanos":2}}},"excluded":["x"]}"#);
}

#[test]
fn a_damaged_or_newer_record_is_an_error_and_only_no_bytes_are_a_default() {
    assert_eq!((note::decode(&[]), trail::decode(&[])), (Ok(Note::default()), Ok(Trail::default())));
    let (note, trail) = (note_v1(), trail_v1());
    assert!((1..note.len()).all(|cut| note::decode(&note[..cut]).is_err()));
    assert!((1..trail.len()).all(|cut| trail::decode(&trail[..cut]).is_err()));
    assert!(note::decode(&[&note[..], b"\0"].concat()).is_err());
    assert!(checkpoint::decode(&[]).is_err() && from_json::<bool>(b"tr").is_err());

    let newer = b"\x80\x00\x09true";
    for error in [
        note::decode(newer).err(),
        trail::decode(newer).err(),
        checkpoint::decode(newer).err(),
        from_json::<bool>(newer).err(),
    ] {
        assert_eq!(error, Some(Unreadable::Version(9)));
    }
}
