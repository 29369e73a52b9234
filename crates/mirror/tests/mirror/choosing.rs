//! Which capture becomes the copy.

use crate::*;

#[test]
fn the_newest_capture_wins_whichever_file_holds_it() {
    let mut site = Site::new();
    site.add("a.txt", TEXT, "old");
    site.add("a.txt", TEXT, "new");
    site.close_file();
    site.now -= Duration::from_secs(60);
    site.add("a.txt", TEXT, "oldest");
    site.close_file();
    site.warcs.reverse();
    let summary = site.build();
    assert_eq!((site.text("a.txt").as_str(), summary.files, summary.bytes), ("new", 1, 3));
    assert_eq!(summary.entry, None);
}

#[test]
fn nothing_less_than_a_whole_answer_replaces_a_copy() {
    let mut site = Site::new();
    site.options.max_body = 1000;
    site.add("a.txt", TEXT, "good");
    site.build();
    for status in
        ["404 Gone", "410 Gone", "500 Oops", "204 Nothing", "304 Same", "302 No\r\nLocation: /login"]
    {
        site.add("a.txt", status, "bad");
    }
    site.add("a.txt", "206 Part\r\nContent-Range: bytes 0-2/9", "bad");
    for reason in [Truncated::Length, Truncated::Time, Truncated::Disconnect, Truncated::Unspecified] {
        site.respond("a.txt", TEXT, b"", Some(reason));
    }
    site.add("a.txt", GZIPPED_TEXT, "not gzip");
    site.add("a.txt", GZIPPED_TEXT, &gzip("cut in the middle of its coding")[..20]);
    site.add("a.txt", GZIPPED_TEXT, gzip([b'x'; 1001]));

    site.add("a.txt", "200 OK\r\nContent-Encoding: xz", "unknown coding");
    for _kept_then_from_nothing in 0..2 {
        assert_eq!(site.build().files, 1);
        assert_eq!(site.files(), [("s.test/a.txt".into(), b"good".to_vec())].into());
        fs::remove_dir_all(site.root()).unwrap();
    }
}

#[test]
fn a_body_over_the_limit_is_taken_up_when_the_limit_grows() {
    let mut site = Site::new();
    let large = vec![b'x'; 700_000];
    site.add("a.txt", GZIPPED_TEXT, gzip(&large));
    site.options.max_body = 699_999;
    assert_eq!(site.build().files, 0);
    assert!(site.files().is_empty());
    site.options.max_body = 700_000;
    assert_eq!(site.build().bytes, 700_000);
    assert!(fs::read(site.path("a.txt")).unwrap() == large);
}

#[test]
fn the_limit_spares_a_body_that_was_sent_as_it_is() {
    let mut site = Site::new();
    site.options.max_body = 2;
    site.add("a.txt", TEXT, "all");
    site.build();
    assert_eq!(site.text("a.txt"), "all");
}

#[test]
fn a_range_that_is_the_whole_body_counts() {
    let mut site = Site::new();
    site.add("a.txt", "206 Part\r\nContent-Range: bytes 0-2/3", "all");
    site.build();
    assert_eq!(site.text("a.txt"), "all");
}

#[test]
fn revisits_lead_to_their_originals() {
    let mut site = Site::new();
    let first = site.add("a.txt", GZIPPED_TEXT, gzip("first"));
    site.add("a.txt", TEXT, "second");
    site.revisit("a.txt", "304 Same", &first);

    let shared = site.add("b.txt", TEXT, "shared");
    site.revisit("c", "200 OK\r\nContent-Type: text/css", &shared);
    site.revisit("d.txt", "404 Gone", &shared);

    let error = site.add("e.txt", "404 Gone", "error");
    site.revisit("e.txt", "304 Same", &error);
    let withheld = site.respond("f.txt", TEXT, b"", Some(Truncated::Unspecified));
    site.revisit("f.txt", TEXT, &withheld);

    assert_eq!(site.build().files, 3);
    assert_eq!(["a.txt", "b.txt", "c.css"].map(|name| site.text(name)), ["first", "shared", "shared"]);
}

#[test]
fn an_original_may_be_in_another_writers_later_file() {
    let mut site = Site::new();
    let original =
        Original::new("http://s.test/a.txt", site.now, Digest::of(Payload::Bytes(b"body")).unwrap());
    site.revisit("b.txt", TEXT, &original);
    assert_eq!(site.build().files, 0);
    site.add("a.txt", TEXT, "body");
    site.build();
    assert_eq!(site.text("b.txt"), "body");
}

#[test]
fn urls_of_one_identity_are_one_page_with_one_name() {
    let mut site = Site::new();
    site.options.identity = |url| url[..url::Position::AfterPath].into();
    site.add("a.txt?sid=1", TEXT, "old");
    site.add("a.txt?sid=2", TEXT, "new");
    site.add("/", HTML, r#"<a href="a.txt?sid=3">"#);
    assert_eq!(site.build().files, 2);
    assert_eq!(site.text("a.txt"), "new");
    assert!(site.text("index.html").ends_with(r#"<a href="a.txt">"#));
}

#[test]
fn a_gzip_file_stays_one_however_it_was_labelled() {
    let mut site = Site::new();
    let file = gzip("tar");
    site.add("a.tar.gz", "200 OK\r\nContent-Type: application/x-tar\r\nContent-Encoding: gzip", &file);
    site.add("b.tgz", "200 OK\r\nContent-Type: application/gzip\r\nContent-Encoding: gzip", gzip(&file));
    site.build();
    assert_eq!(["a.tar.gz", "b.tgz"].map(|name| fs::read(site.path(name)).unwrap()), [file.clone(), file]);
}

#[test]
fn a_transfer_coding_is_undone_and_a_repeated_type_keeps_its_charset() {
    let mut site = Site::new();
    site.add("a.txt", &format!("{TEXT}\r\nTransfer-Encoding: gzip, chunked"), gzip("plain"));
    site.add("b.html", &format!("{HTML}; charset=windows-1251\r\nContent-Type: text/html"), b"\xe0");
    site.build();
    assert_eq!(site.text("a.txt"), "plain");
    assert!(String::from_utf8_lossy(&site.files()["s.test/b.html"]).contains("windows-1251"));
}

#[test]
fn a_retracted_capture_gives_way_to_the_last_one_or_to_none() {
    let mut site = Site::new();
    site.add("/old.txt", TEXT, "real");
    site.add("/old.txt", TEXT, "banned");
    site.add("/new.txt", TEXT, "banned");
    site.build();
    assert_eq!(site.files().len(), 2);

    for offset in frontier_archive::capture_offsets(&site.warcs[0]).unwrap().split_off(1) {
        let (url, file_name) = ("http://s.test/", &frontier_archive::file_name("w000", 0));
        site.writer()
            .retract(frontier_archive::Retraction { url, file_name, offset, reason: "a block" })
            .unwrap();
    }
    site.build();
    assert_eq!(site.files(), [("s.test/old.txt".into(), b"real".into())].into());
}

#[test]
fn a_copy_can_be_made_as_it_was() {
    let mut site = Site::new();
    let then = site.add("/a.txt", TEXT, "first").started;
    site.add("/a.txt", TEXT, "second");
    site.add("/b.txt", TEXT, "later");
    site.build();
    let newest = site.files();

    site.options.as_of = Some(UNIX_EPOCH);
    assert!(matches!(site.try_build(), Err(Error::NothingYet)));
    assert_eq!(site.files(), newest);
    site.options.as_of = Some(then);
    site.build();
    assert_eq!(site.files(), [("s.test/a.txt".into(), b"first".into())].into());
    site.options.as_of = None;
    site.build();
    assert_eq!(site.files(), newest);
}
