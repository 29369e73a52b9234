//! The bytes of each version, which never change.

use std::time::{Duration, UNIX_EPOCH};

use frontier_archive::{Digest, Payload, Place};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::codec::{Unreadable, from_json};
use super::fetch_info::FetchInfo;
use super::job_data::JobData;
use super::last_capture::LastCapture;
use super::refresh_pass::RefreshPass;
use super::steering::Steering;
use super::stored_settings::StoredSettings;
use super::{checkpoint, fetch_info, job_data};
use crate::record::{Change, Flag};

/// The SHA-256 of nothing.
const DIGEST: &[u8] = b"\xe3\xb0\xc4\x42\x98\xfc\x1c\x14\x9a\xfb\xf4\xc8\x99\x6f\xb9\x24\
                        \x27\xae\x41\xe4\x64\x9b\x93\x4c\xa4\x95\x99\x1b\x78\x52\xb8\x55";
/// A last capture's signals, no signature, and its content.
const TAIL: &[u8] = b"\x01\x06search\x02no\x00\x00\x00";

fn last_capture_v1() -> Vec<u8> {
    [b"\x01\x01e\x01\x01m\x01\x03a/b", DIGEST, b"\x01\xac\x02\x07\x01\x01T\x01\x02\x01"].concat()
}

fn last_capture(signals: &[(&str, &str)]) -> LastCapture {
    LastCapture {
        etag: Some(b"e".into()),
        last_modified: Some(b"m".into()),
        media_type: Some("a/b".into()),
        digest: Digest::of(Payload::Bytes(&[])).unwrap(),
        archived: Some(UNIX_EPOCH + Duration::new(300, 7)),
        title: Some("T".into()),
        flags: vec![Flag::Noarchive],
        gone: true,
        signals: signals.iter().copied().collect(),
        signature: None,
        content: Default::default(),
    }
}

fn fetch_info_v1() -> Vec<u8> {
    let start = b"\x80\x01\x01\x03c/d\x01\x09\x01\x01w\x04\x05\x06\x01";
    [start, &last_capture_v1()[..], b"\x01\x03\x0a\x00\x01\x02\x03\x04\x05\x06\x07\x08\x09\x01\x01k\x01v"]
        .concat()
}

fn job_data_v1() -> Vec<u8> {
    [b"\x80\x01\x02\x03\x04\x05\x06\x01\x01\x08", &last_capture_v1()[..]].concat()
}

#[test]
fn fetch_info_is_read_in_each_version_and_written_in_the_last() {
    use Flag::*;
    let old = FetchInfo {
        pass: 128,
        media_type: Some("c/d".into()),
        size: Some(9),
        stated_size: None,
        capture: Some(("w".into(), Place { file: 4, offset: 5, length: 6 })),
        last_capture: Some(last_capture(&[])),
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
    assert_eq!(fetch_info::decode(&fetch_info_v1()), Ok(old.clone()));

    let new =
        FetchInfo { stated_size: Some(10), last_capture: Some(last_capture(&[("search", "no")])), ..old };
    let v2 = [b"\x80\x00\x02", &fetch_info_v1()[..], b"\x01\x0a", TAIL].concat();
    assert_eq!((new.encode(), fetch_info::decode(&v2)), (v2, Ok(new)));
}

#[test]
fn each_change_keeps_its_number() {
    use Change::*;
    for (number, change) in (0..).zip([New, Changed, Unchanged, Gone, Redirected, Withdrawn]) {
        assert_eq!(fetch_info::decode(&[0, 0, 0, 0, 0, 1, number, 0, 0]).unwrap().change, Some(change));
    }
}

#[test]
fn job_data_is_read_in_each_version_and_written_in_the_last() {
    let with = |signals| JobData {
        path: frontier_scheduler::LinkPath { shapes: [128, 2, 3, 4], repeats: 5, nesting: 6 },
        guessed: true,
        nofollow: false,
        linked_from_seed: false,
        action: None,
        state_log: Default::default(),
        embedding: None,
        headers: Vec::new(),
        rendering: None,
        previous: Some(Box::new((8, last_capture(signals)))),
    };
    assert_eq!(job_data::decode(&job_data_v1()), Ok(with(&[])));

    let new =
        JobData { nofollow: true, action: Some(frontier_judge::Action::Edit), ..with(&[("search", "no")]) };
    let v2 = [b"\x80\x00\x02", &job_data_v1()[..], TAIL, b"\x01\x00\x01\x02\x00\x00\x00\x00\x00"].concat();
    assert_eq!((new.encode(), job_data::decode(&v2)), (v2, Ok(new)));
}

#[test]
fn a_checkpoint_and_a_watermark_keep_their_bytes() {
    let v1 = b"\x80\x01\x020123456789abcdef\x03\x04";
    let read = checkpoint::decode(v1).unwrap();
    assert_eq!((read.log, read.commits), (3, 4));
    let written = checkpoint::encode(&read);
    assert_eq!(written, [b"\x80\x00\x01", &v1[..]].concat());
    assert_eq!(checkpoint::decode(&written).unwrap().archive, read.archive);

    let text = br#"{"archive":{"files":128,"length":2,"warcinfo":[48,49,50,51,52,53,54,55,56,57,97,98,99,100,101,102]},"commits":4,"closed":true}"#;
    let watermark = checkpoint::decode_watermark(text).unwrap();
    assert_eq!((&watermark.archive, watermark.commits, watermark.closed), (&read.archive, 4, true));
    assert_eq!(checkpoint::encode_watermark(watermark), text);
}

#[test]
fn metadata_keeps_its_names() {
    fn keeps<T: Serialize + DeserializeOwned>(text: &str) {
        assert_eq!(serde_json::to_string(&from_json::<T>(text.as_bytes()).unwrap()).unwrap(), text);
    }
    keeps::<StoredSettings>(r#"{"format":1,"settings":"depth = 2"}"#);
    for stage in ["Queueing", "Fetching", "Over"] {
        keeps::<RefreshPass>(&format!(r#"{{"number":1,"stage":"{stage}"}}"#));
    }
    keeps::<Steering>(r#"{"hosts":{"a.org":{"paused":true,"delay":{"secs":1,"nanos":2}}},"excluded":["x"]}"#);
}

#[test]
fn a_damaged_or_newer_record_is_an_error_and_only_no_bytes_are_a_default() {
    assert_eq!(
        (fetch_info::decode(&[]), job_data::decode(&[])),
        (Ok(FetchInfo::default()), Ok(JobData::default()))
    );
    let info = fetch_info_v1();
    let job_data = job_data_v1();
    assert!((1..info.len()).all(|cut| fetch_info::decode(&info[..cut]).is_err()));
    assert!((1..job_data.len()).all(|cut| job_data::decode(&job_data[..cut]).is_err()));
    assert!(fetch_info::decode(&[&info[..], b"\0"].concat()).is_err());
    assert!(checkpoint::decode(&[]).is_err() && from_json::<bool>(b"tr").is_err());

    let newer = b"\x80\x00\x09true";
    for error in [
        fetch_info::decode(newer).err(),
        job_data::decode(newer).err(),
        checkpoint::decode(newer).err(),
        from_json::<bool>(newer).err(),
    ] {
        assert_eq!(error, Some(Unreadable::Version(9)));
    }
}
