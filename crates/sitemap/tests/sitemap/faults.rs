use std::io::{self, Read};

use fastrand::Rng;
use frontier_sitemap::{Error, sniff};

use crate::{gzip, locs, read, urlset};

const PAGES: [&str; 4] =
    ["https://a.org/one", "https://a.org/two?a&b", "https://a.org/três", "https://a.org/four"];

#[test]
fn a_cut_anywhere_keeps_the_whole_entries_and_no_part_of_one() {
    let file = urlset(&PAGES).replace('&', "&amp;");
    for len in "<urlset".len()..file.len() {
        let whole = file.match_indices("</loc>").filter(|(at, tag)| at + tag.len() <= len).count();
        let (locs, error) = read(&file.as_bytes()[..len]);
        assert_eq!(locs, PAGES[..whole], "cut at {len}");
        assert!(matches!(error, Some(Error::Cut)), "cut at {len}: {error:?}");
    }
}

#[test]
fn a_cut_gzip_list_gives_no_part_of_a_url() {
    let file = gzip(PAGES.join("\n") + "\n");
    let mut most = 0;
    for len in 2..file.len() {
        let (locs, error) = read(&file[..len]);
        assert_eq!(locs, PAGES[..locs.len()], "cut at {len}");
        assert!(matches!(error, Some(Error::Cut)), "cut at {len}: {error:?}");
        most = locs.len();
    }
    assert_eq!(most, PAGES.len());
}

struct Reset;

impl Read for Reset {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::ErrorKind::ConnectionReset.into())
    }
}

#[test]
fn a_failing_source_is_reported_after_the_entries_before_it() {
    for start in [
        "<urlset><url><loc>http://a.org/1</loc></url><url><loc>http://a.org/2",
        "http://a.org/1\nhttp://a.org/2",
    ] {
        let (locs, error) = read(start.as_bytes().chain(Reset));
        assert_eq!(locs, ["http://a.org/1"]);
        assert!(matches!(error, Some(Error::Io(error)) if error.kind() == io::ErrorKind::ConnectionReset));
    }
    assert!(matches!(read(Reset).1, Some(Error::Io(_))));
}

#[test]
fn broken_xml_is_reported_after_the_entries_before_it() {
    let (locs, error) = read("<urlset><url><loc>/a</loc></url><!oops><url></url></urlset>".as_bytes());
    assert_eq!(locs, ["/a"]);
    assert!(matches!(error, Some(Error::Malformed(_))), "{error:?}");
}

#[test]
fn a_byte_that_is_not_utf8_spoils_no_other_entry() {
    assert_eq!(
        locs(b"<urlset><url><title>\xE9</title><loc>/a</loc></url><url><loc>/b</loc></url></urlset>"),
        ["/a", "/b"]
    );
}

struct Drip<'a>(&'a [u8]);

impl Read for Drip<'_> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        self.0.by_ref().take(1).read(buf)
    }
}

#[test]
fn a_source_may_give_one_byte_at_a_time() {
    for file in [urlset(&PAGES).into(), gzip(urlset(&PAGES)), PAGES.join("\r\n").into()] {
        assert!(matches!(read(Drip(&file)), (locs, None) if locs == PAGES));
    }
}

#[test]
fn any_bytes_give_clean_entries_or_an_error() {
    let rng = &mut Rng::with_seed(1);
    let pieces: Vec<_> = "<url>|<url><loc>|</loc>|</url>|<entry><link href=|<item><link>|</urlset>|<feed>|<rss>|<![CDATA[|]]>|\
                          <!--|-->|<?xml |<!DOCTYPE |<|>|/>|&|&#|27;|'|é|\n|http://a"
        .split('|')
        .collect();
    let mut seen = 0;
    for _ in 0..3000 {
        let mut file = Vec::from(["<urlset>", "<feed>", "<rss>", ""][rng.usize(..4)]);
        (0..rng.usize(..25)).for_each(|_| file.extend(pieces[rng.usize(..pieces.len())].bytes()));
        file.insert(rng.usize(..=file.len()), rng.u8(..));
        let (locs, error) = read(&file[..]);
        assert!(locs.iter().all(|loc| !loc.is_empty() && !loc.contains(char::is_control)), "{locs:?}");
        assert!(!(sniff(&file) && matches!(error, Some(Error::NotASitemap))));
        seen += locs.len();
    }
    assert!(seen > 100);
}
