use frontier_robots::MAX_BYTES;

use crate::{for_everyone, forbidden, parse};

const FILE: &str = "User-agent: *\nDisallow: /café\n";

#[test]
fn a_whole_or_partial_bom_is_skipped() {
    for len in 0..=3 {
        let robots = parse([&b"\xEF\xBB\xBF"[..len], FILE.as_bytes()].concat());
        assert_eq!(forbidden(&robots, "/café /tea"), "/café", "{len} bytes");
    }
}

#[test]
fn utf16_with_a_bom_is_read_in_both_byte_orders() {
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let file: Vec<u8> = format!("\u{FEFF}{FILE}").encode_utf16().flat_map(order).collect();
        assert_eq!(forbidden(&parse(file), "/café /tea"), "/café");
    }
}

#[test]
fn every_line_end_counts_one_line() {
    for end in ["\n", "\r\n", "\r"] {
        let robots = parse(["# note", "User-agent: *", "", "Disallow: /a # why", "Disallow: /b"].join(end));
        assert_eq!(["/a", "/b"].map(|path| robots.check_str(path).line()), [Some(4), Some(5)], "{end:?}");
    }
}

#[test]
fn keys_may_be_misspelt_in_any_case_and_spacing() {
    for agent in ["USER-AGENT:*", " user-agent\t: * ", "Useragent: *", "User agent: *", "User-agent *"] {
        for rule in ["disallow:/x", "Dissallow: /x", "Disalow : /x", "Disallowed: /x", "\tDisallow /x"] {
            assert_eq!(forbidden(&parse(format!("{agent}\n{rule}")), "/x /y"), "/x", "{agent}, {rule}");
        }
    }
}

#[test]
fn a_key_that_only_begins_like_allow_allows_nothing() {
    for key in ["AllowAITraining", "Allowed", "allow-ai", "Allow not"] {
        assert_eq!(forbidden(&for_everyone(&format!("Disallow: /x\n{key}: /x")), "/x /y"), "/x", "{key}");
    }
}

#[test]
fn a_sentence_is_no_directive() {
    assert_eq!(forbidden(&for_everyone("Disallow /x and more\nDisallow/y\n# Disallow: /z"), "/x /y /z"), "");
}

#[test]
fn bytes_that_are_not_utf8_spoil_nothing_and_match_their_escapes() {
    let robots = parse(b"# \xFF\0\nUser-agent: *\n\x80\x81\nDisallow: /caf\xE9\nDisallow: /b");
    assert_eq!(forbidden(&robots, "/caf%e9 /caf /b"), "/caf%e9 /b");
}

#[test]
fn a_file_with_nothing_in_it_allows_everything() {
    for file in ["", "\n", "<!doctype html><title>Not found</title>"] {
        let robots = parse(file);
        assert_eq!((robots.check_str("/").allowed(), robots.group()), (true, None));
    }
}

/// A file in which the size limit falls between `before` and `after`.
fn cut_between(before: &str, after: &str) -> frontier_robots::Robots {
    let start = "User-agent: *\n#";
    parse(format!("{start}{}\n{before}{after}", "-".repeat(MAX_BYTES - start.len() - 1 - before.len())))
}

#[test]
fn one_mebibyte_is_read() {
    assert_eq!(MAX_BYTES, 1024 * 1024);
    assert_eq!(forbidden(&cut_between("Disallow: /in\n", "Disallow: /out\n"), "/in /out"), "/in");
}

#[test]
fn a_cut_line_never_allows_more_than_the_whole_would() {
    assert_eq!(forbidden(&cut_between("Disallow: /\nAllow: /p", "ublic"), "/private"), "/private");
    assert_eq!(forbidden(&cut_between("Allow: /a/b\nDisallow: /a", "/b/c"), "/a/b/c /z"), "/a/b/c");
    assert_eq!(forbidden(&cut_between("Disallow: /a$", "b"), "/a$b"), "/a$b");
    assert_eq!(forbidden(&cut_between("Disallow: /%6", "1"), "/a"), "/a");
    assert_eq!(forbidden(&cut_between("Disallow: /\nUser-agent: acmebot", "-news"), "/a"), "/a");
}
