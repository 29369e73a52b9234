//! What is written is what is read.

use std::io::{self, Read};

use frontier_archive::{Kind, Reader, capture_offsets};

use crate::*;

/// The stored head and the payload at a place.
fn read(archive: &Archive, number: usize) -> (String, Vec<u8>) {
    let place = archive.places[number];
    let mut reader = Reader::open_at(&archive.files()[place.file as usize], place.offset).unwrap();
    let (mut record, mut body) = (reader.next_record().unwrap().unwrap(), Vec::new());
    record.read_to_end(&mut body).unwrap();
    let head = String::from_utf8(record.http_head().to_vec()).unwrap();
    assert_eq!(record.finish().unwrap(), place.length);
    (head, body)
}

#[test]
fn a_capture_is_a_request_and_a_response_that_name_each_other() {
    let archive = Archive::of(u64::MAX / 2, [page("http://s.test/a b\r\nInjected: x", b"abc")]);
    let mut reader = Reader::open(&archive.files()[0]).unwrap();
    assert_eq!(reader.next_record().unwrap().unwrap().kind(), Kind::Warcinfo);
    let request = reader.next_record().unwrap().unwrap();
    assert_eq!((request.kind(), request.http_head()), (Kind::Request, REQUEST));
    let ids = ["WARC-Record-ID", "WARC-Concurrent-To"].map(|name| request.field(name).unwrap().to_owned());

    let response = reader.next_record().unwrap().unwrap();
    assert_eq!(["WARC-Concurrent-To", "WARC-Record-ID"].map(|name| response.field(name).unwrap()), ids);
    assert_eq!(response.url(), Some("http://s.test/a%20b%0D%0AInjected:%20x"));
    assert_eq!(response.field("WARC-Date"), Some("2023-11-14T22:13:20.123Z"));
    assert_eq!((response.date(), response.status()), (Some(time(0)), Some(200)));
    assert_eq!(response.field("warc-ip-address"), Some("192.0.2.1"));
    assert_eq!(response.title().unwrap(), "Caf\u{e9} 100%\r\nInjected: x");
    assert!(response.listed() && response.field("Injected").is_none());
    let sha256_of_abc = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(response.payload_digest().unwrap().to_string(), sha256_of_abc);
    assert!(reader.next_record().unwrap().is_none());
}

#[test]
fn bodies_of_every_size_come_back_from_memory_and_from_streams() {
    let text = |length| b"Some words. ".iter().copied().cycle().take(length).collect();
    let bodies = [text(0), text(1), noise(2048), noise(70_000), text((4 << 20) + 1)];
    let streamed = bodies.iter().map(|body: &Vec<u8>| {
        let open = || Box::new(io::Cursor::new(body.clone())) as Box<dyn Read>;
        let payload = Payload::Stream { len: body.len() as u64, open: &open };
        Capture::new("http://s.test/", time(0), REQUEST, PAGE)
            .response(payload, &std::env::temp_dir())
            .unwrap()
    });
    let archive =
        Archive::of(50_000, streamed.chain(bodies[..4].iter().map(|body| page("http://s.test/", body))));
    for (number, body) in bodies.iter().chain(&bodies[..4]).enumerate() {
        assert!(read(&archive, number).1 == *body, "body {number}");
    }
}

#[test]
fn a_stream_of_the_wrong_length_or_a_head_that_is_none_is_refused() {
    let open = || Box::new(&b"four"[..]) as Box<dyn Read>;
    let respond = |head, len| {
        Capture::new("http://s.test/", time(0), REQUEST, head)
            .response(Payload::Stream { len, open: &open }, Path::new(""))
    };
    assert!(respond(PAGE, 4).is_ok());
    assert!(respond(PAGE, 3).is_err() && respond(PAGE, 5).is_err() && respond(b"<html>", 4).is_err());
}

#[test]
fn stored_heads_agree_with_stored_bodies() {
    let archive = Archive::varied();
    assert_eq!(
        [2, 3, 5, 7].map(|number| read(&archive, number).0),
        [
            "HTTP/1.1 200 OK\r\nX-Crawler-Transfer-Encoding: chunked\r\n\r\n",
            "HTTP/1.1 200 OK\r\nX-Crawler-Content-Length: 99\r\n\r\n",
            "HTTP/1.0 404\r\nA: b c\r\nX-Crawler-Junk-Line: junk\r\nContent-Type: a/b\r\n\r\n",
            "",
        ]
    );
    let head = b"HTTP/1.1 103 Early\r\nLink: x\r\n\r\nHTTP/1.1 200 OK\r\ncontent-LENGTH:  2\r\n\r\n";
    let capture = Capture::new("http://s.test/", time(0), REQUEST, head);
    let archive = Archive::of(9999, capture.response(Payload::Bytes(b"ab"), Path::new("")));
    assert_eq!(read(&archive, 0).0, "HTTP/1.1 200 OK\r\ncontent-LENGTH:  2\r\n\r\n");
}

#[test]
fn cuts_and_revisits_are_marked() {
    let archive = Archive::varied();
    let marks = [3, 7, 8].map(|number| {
        let place = archive.places[number];
        let mut reader = Reader::open_at(&archive.files()[place.file as usize], place.offset).unwrap();
        let record = reader.next_record().unwrap().unwrap();
        let profile = record.field("WARC-Profile").and_then(|uri| uri.rsplit('/').next()).unwrap_or_default();
        (record.truncated(), profile.to_owned(), record.original().map(|original| original.started))
    });
    assert_eq!(
        marks,
        [
            (Some(Truncated::Time), String::new(), None),
            (None, "server-not-modified".into(), Some(time(0))),
            (None, "identical-payload-digest".into(), Some(time(0))),
        ]
    );
}

#[test]
fn provenance_is_kept_and_credentials_are_not() {
    let mut archive = Archive::of(0, []);
    assert!(archive.files().is_empty());
    let mut info = Info::new(ID, "test/1");
    (info.operator, info.collection) = (Some("A\r\nB".into()), Some("C".into()));
    (info.rights, info.settings) = (Some("D".into()), vec![("delay".into(), "1s".into())]);
    let request =
        b"GET / HTTP/1.1\r\nCOOKIE: secret\r\n secret\r\nAuthorization: secret\r\nAccept: */*\r\n\r\n";
    let mut writer = archive.open(info).unwrap();
    let capture = Capture::new("http://s.test/", time(0), request, PAGE);
    archive
        .places
        .push(writer.append(capture.response(Payload::Bytes(b""), Path::new("")).unwrap()).unwrap());
    writer.close().unwrap();

    let file = fs::File::open(&archive.files()[0]).unwrap();
    let text = io::read_to_string(flate2::read::MultiGzDecoder::new(file)).unwrap();
    for line in
        ["software: test/1", "operator: A  B", "isPartOf: C", "rights: D", "setting: delay=1s", "Accept: */*"]
    {
        assert!(text.lines().any(|found| found == line), "{line}");
    }
    assert!(!text.contains("secret"));
}

#[test]
fn files_roll_over_by_size_and_can_be_read_in_any_order() {
    let archive = Archive::of_three_files();
    for (number, path) in (0..).zip(archive.files()) {
        assert!(path.metadata().unwrap().len() <= 2400);
        let offsets = capture_offsets(&path).unwrap();
        assert!(
            archive
                .places
                .iter()
                .filter(|place| place.file == number)
                .map(|place| &place.offset)
                .eq(&offsets)
        );
        let mut reader = Reader::open(&path).unwrap();
        for which in [1, 0, 1] {
            reader.seek(offsets[which as usize] + 1).unwrap();
            assert!(matches!(reader.next_record(), Err(Error::Damaged { .. })));
            reader.seek(offsets[which as usize]).unwrap();
            let url = format!("http://s.test/{}", 2 * number + which);
            assert_eq!(reader.next_record().unwrap().unwrap().url(), Some(&*url));
        }
    }
}

#[test]
fn the_index_is_the_same_whatever_became_of_the_notes() {
    let archive = Archive::varied();
    let index = fs::read_to_string(archive.index()).unwrap();
    assert!(index.lines().count() == archive.places.len() && index.lines().is_sorted());
    let mut notes = snapshot(&archive.dir());
    notes.retain(|path, _| path.extension().unwrap() == "lines");
    assert_eq!(notes.len(), archive.files().len());
    let first = notes.values().next().unwrap();
    type Harm<'a> = &'a dyn Fn(&[u8]) -> Vec<u8>;
    let harms: [Harm; 4] = [
        &|_| Vec::new(),
        &|bytes| bytes[..bytes.len() - 9].to_vec(),
        &|bytes| String::from_utf8_lossy(bytes).replace("s.test", "x.test").into(),
        &|_| first.clone(),
    ];
    for harm in harms {
        notes.iter().for_each(|(path, bytes)| fs::write(path, harm(bytes)).unwrap());
        assert_eq!(fs::read_to_string(archive.index()).unwrap(), index);
    }
}

#[test]
fn an_extended_index_is_the_same_as_a_new_one() {
    let archive = Archive::varied();
    let whole = fs::read_to_string(archive.index()).unwrap();
    let (files, growing, index) = (archive.files(), archive.path("growing"), archive.path("extended.cdxj"));
    let extend = || frontier_archive::extend_index(&growing, &index, &archive.path("coverage")).unwrap();
    fs::create_dir(&growing).unwrap();
    for file in &files {
        fs::copy(file, growing.join(file.file_name().unwrap())).unwrap();
        extend();
    }
    assert!(files.len() > 2);
    assert_eq!(fs::read_to_string(&index).unwrap(), whole);
    fs::write(&index, "damaged\n").unwrap();
    extend();
    assert_eq!(fs::read_to_string(&index).unwrap(), whole);
}
