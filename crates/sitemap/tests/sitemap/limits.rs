use std::io::{self, Read};

use frontier_sitemap::{Error, MAX_BYTES, Reader};

use crate::{gzip, locs, read, url, urlset};

const MIB: usize = 1 << 20;

#[test]
fn a_gzip_bomb_ends_at_the_limit_and_keeps_the_entries_before_it() {
    let start = gzip(format!("<urlset>{}", url("/a")));
    let bomb = [start, gzip(" ".repeat(MIB)).repeat(2000), gzip(url("/no"))].concat();
    let mut source = &bomb[..];
    let (locs, error) = read(&mut source);
    assert_eq!(locs, ["/a"]);
    assert!(matches!(error, Some(Error::TooLarge)), "{error:?}");
    assert!(source.len() > bomb.len() * 9 / 10);
}

#[test]
fn exactly_fifty_mebibytes_are_read() {
    assert_eq!(MAX_BYTES, 50 * MIB);
    let end = format!("{}</urlset>", url("/last"));
    let file = format!("<urlset>{}{end}", " ".repeat(MAX_BYTES - "<urlset>".len() - end.len()));
    assert_eq!(locs(&file), ["/last"]);
    assert!(
        matches!(read(file.as_bytes().chain(&b" "[..])), (locs, Some(Error::TooLarge)) if locs == ["/last"])
    );
}

#[test]
fn entries_come_before_the_source_is_read_to_its_end() {
    for start in ["<urlset><url><loc>http://a.org/</loc></url>", "http://a.org/\n"] {
        let mut endless = start.as_bytes().chain(io::repeat(b'\n')).take(u64::MAX);
        assert_eq!(Reader::new(&mut endless).next().unwrap().unwrap().loc, "http://a.org/");
        assert!(u64::MAX - endless.limit() < 100_000);
    }
}

#[test]
fn more_entries_than_the_protocol_allows_are_read() {
    assert_eq!(locs(urlset(&vec!["/a"; 50_001])).len(), 50_001);
}

#[test]
fn declared_entities_are_neither_expanded_nor_fetched() {
    let laughs: String = (1..30).map(|n| format!("<!ENTITY e{n} '&e{0};&e{0};'>", n - 1)).collect();
    let external = format!("<!ENTITY file SYSTEM 'file://{}'>", env!("CARGO_MANIFEST_PATH"));
    let file =
        format!("<!DOCTYPE urlset [<!ENTITY e0 'ha'>{laughs}{external}]>{}", urlset(&["/&e29;", "/&file;"]));
    assert_eq!(locs(file), ["/&e29;", "/&file;"]);
}

#[test]
fn a_url_over_16_kib_is_left_out() {
    let of_len = |len: usize| format!("http://a.org/{}", "a".repeat(len - 13));
    let all = [of_len(16 << 10), of_len((16 << 10) + 1), of_len(2 * MIB), of_len(14)];
    for file in [urlset(&all.each_ref().map(String::as_str)), all.join("\n")] {
        assert!(locs(file).iter().map(String::len).eq([16 << 10, 14]));
    }
}

#[test]
fn the_root_must_be_in_the_first_64_kib() {
    let after = |blanks: usize| read((" ".repeat(blanks) + &urlset(&["/a"])).as_bytes());
    assert_eq!(after(63 << 10).0, ["/a"]);
    assert!(matches!(after(64 << 10).1, Some(Error::NotASitemap)));
}

#[test]
fn a_huge_comment_text_or_tag_is_passed_over_wherever_it_ends() {
    let hidden = url("/no");
    for (open, close) in [("<!--", "-->"), ("<![CDATA[", "]]>"), ("", ""), ("<a b='", "'/>")] {
        for short in 0..6 {
            let filler = "x".repeat(MIB - open.len() - short);
            for end in [String::new(), format!("€€{}", if open.starts_with("<!") { &hidden } else { "" })]
            {
                let file = format!("<urlset>{}{open}{filler}{end}{close}{}</urlset>", url("/a"), url("/b"));
                assert_eq!(locs(file), ["/a", "/b"], "{open} {short} {end}");
            }
        }
    }
}

#[test]
fn elements_that_are_never_closed_do_not_end_the_file() {
    let deep = format!("<{}>", "a".repeat(100)).repeat(30_000);
    assert_eq!(locs(format!("<urlset><url><loc>/a</loc>{deep}</url>{}</urlset>", url("/b"))), ["/a", "/b"]);
}
