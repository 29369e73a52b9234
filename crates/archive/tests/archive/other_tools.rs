//! WARC files as other tools write them.

use std::io::Write;

use data_encoding::{BASE32, BASE64, HEXUPPER};
use flate2::write::GzEncoder;
use frontier_archive::captures::{CaptureReader, Options};
use frontier_archive::{PackInfo, pack, update_index, verify};
use sha1::{Digest as _, Sha1};

use crate::*;

const HEAD: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n";
const CHUNKED: &str = "HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n";
const CHUNKS: &str = "3;x=y\r\none\r\nA\r\n and a two\r\n0\r\nTrailer: x\r\n\r\n";

fn sha1(text: &str) -> String {
    format!("sha1:{}", BASE32.encode(&Sha1::digest(text)))
}

/// A record of WARC 1.0. Each of `fields` ends with CRLF.
fn record(kind: &str, path: &str, fields: &str, block: &str) -> String {
    let media_type = if kind == "resource" { "text/html" } else { "application/http;msgtype=response" };
    format!(
        "WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Record-ID: <urn:x:{kind}{path}>\r\nWARC-Date: 2020-01-02T03:04:05Z\r\n\
         WARC-Target-URI: <http://s.test/{path}>\r\nContent-Type: {media_type}\r\n{fields}\
         Content-Length: {}\r\n\r\n{block}\r\n\r\n",
        block.len()
    )
}

fn response(path: &str, head: &str, body: &str, payload_digest: &str) -> String {
    let block = format!("{head}{body}");
    let digests = format!("WARC-Block-Digest: {}\r\nWARC-Payload-Digest: {payload_digest}\r\n", sha1(&block));
    record("response", path, &digests, &block)
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

/// The records in a file that is compressed, and in one that is not, each in a folder of its own.
fn in_both_forms(records: &[String]) -> [(TempDir, Vec<PathBuf>); 2] {
    let compressed = records.iter().flat_map(|record| gzip(record)).collect();
    [("a.warc.gz", compressed), ("a.warc", records.concat().into_bytes())].map(|(name, bytes)| {
        let dir = TempDir::new().unwrap();
        fs::write(dir.path().join(name), bytes).unwrap();
        let files = frontier_archive::files(dir.path()).unwrap();
        assert_eq!(files.len(), 1);
        (dir, files)
    })
}

fn problems(files: &[PathBuf]) -> String {
    verify(files, &[]).unwrap().problems.iter().map(ToString::to_string).collect()
}

#[test]
fn sound_files_are_verified_read_indexed_and_packed() {
    let same = format!("WARC-Block-Digest: {}\r\nWARC-Payload-Digest: {}\r\n", sha1(""), sha1("first"));
    let not_modified = format!(
        "WARC-Profile: http://netpreserve.org/warc/1.0/revisit/server-not-modified\r\nWARC-Payload-Digest: {}\r\n",
        sha1("")
    );
    let records = [
        response("a", HEAD, "first", &sha1("first")),
        response("framed", CHUNKED, CHUNKS, &sha1(CHUNKS)),
        response("strict", CHUNKED, CHUNKS, &sha1("one and a two")),
        response("joined", CHUNKED, "no\nchunks", &sha1("no\nchunks")),
        response("hex", HEAD, "x", &format!("SHA-512:{}", HEXUPPER.encode(&sha2::Sha512::digest("x")))),
        response("base64", HEAD, "y", &format!("md5:{}", BASE64.encode(&md5::Md5::digest("y")))),
        response("unknown", HEAD, "z", "blake9:abc"),
        record("response", "bare", "", &format!("{HEAD}no digests")),
        record("resource", "file", &same.replace(&sha1(""), &sha1("first")), "first"),
        record("revisit", "a", &same, HEAD),
        record("revisit", "elsewhere", &same, HEAD),
        record("revisit", "named", &format!("{same}WARC-Refers-To-Target-URI: <http://s.test/a>\r\n"), HEAD),
        record("revisit", "bare", &not_modified, "HTTP/1.1 304 Not Modified\r\n\r\n"),
        // Answers that broke off, which the tool did not mark.
        response("a", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", "sec", &sha1("sec")),
        response("broken", CHUNKED, "3\r\none\r\n", &sha1("3\r\none\r\n")),
        record("request", "a", "", "GET /a HTTP/1.1\r\n\r\n"),
    ];
    for (dir, files) in in_both_forms(&records) {
        let index = dir.path().join("index.cdxj");
        update_index(dir.path(), &index).unwrap();
        assert!(
            fs::read_to_string(&index)
                .unwrap()
                .starts_with(r#"test,s)/a 20200102030405 {"url": "http://s.test/a","#)
        );
        assert_eq!(verify(&files, &[index]).unwrap().problems, []);

        let mut captures = CaptureReader::of_files(&files, Options::default()).unwrap();
        let mut body = |path: &str| {
            let capture = captures.current(&format!("http://s.test/{path}").parse().unwrap(), None).unwrap();
            capture.map(|mut it| std::io::read_to_string(it.decoded(99)).unwrap())
        };
        for (paths, expected) in [
            ("a file elsewhere named", Some("first")),
            ("framed strict", Some("one and a two")),
            ("joined", Some("no\nchunks")),
            ("bare", Some("no digests")),
            ("broken", None),
        ] {
            paths.split(' ').for_each(|path| assert_eq!(body(path).as_deref(), expected, "{path}"));
        }
        let packed = pack(&files, &dir.path().join("a.wacz"), &PackInfo::default()).unwrap();
        assert_eq!((packed.captures, packed.pages), (15, 6));
    }
}

#[test]
fn damage_is_still_found() {
    let sound = response("a", HEAD, "first", &sha1("first"));
    for (record, words) in [
        (sound.replace("first", "frist"), "its block digest is wrong"),
        (response("a", HEAD, "first", &sha1("other")), "its payload digest is wrong"),
        (response("a", CHUNKED, CHUNKS, &sha1("other")), "its payload digest is wrong"),
        (sound.replace("first", "first and more"), "record at byte 0"),
        (
            record("revisit", "a", &format!("WARC-Payload-Digest: {}\r\n", sha1("")), HEAD),
            "original is not in",
        ),
    ] {
        for (_dir, files) in in_both_forms(&[record]) {
            assert!(problems(&files).contains(words), "{words}: {}", problems(&files));
        }
    }
    let [_, (_dir, files)] = in_both_forms(std::slice::from_ref(&sound));
    for length in (0..sound.len() as u64 - 3).rev() {
        cut(&files[0], length);
        assert_ne!(problems(&files), "", "cut at {length}");
    }
}

#[test]
fn a_file_that_was_compressed_as_a_whole_is_explained() {
    let [(_dir, files), (_plain_dir, plain)] =
        in_both_forms(&[response("a", HEAD, "x", &sha1("x")).repeat(2)]);
    assert!(problems(&files).contains("gunzip"));
    assert_eq!(problems(&plain), "");
}
