use crate::{links, rewritten};

const CAFE: &str = "Page:/caf%C3%A9?n=%E9";

#[test]
fn the_path_is_utf8_and_the_query_is_in_the_charset_of_the_page() {
    let page = |head: &str| [head.as_bytes(), b"<a href='/caf\xe9?n=\xe9'>"].concat();
    assert_eq!(links("text/html; Charset=\"latin1\"", page("<meta charset=utf-8>")), CAFE);
    assert_eq!(links("text/html; charset=nonsense", page("")), CAFE);
    assert_eq!(
        links("text/html; charset=latin1", "<a href='/?a=&#1103;&b=&#233;'>"),
        "Page:/?a=%26%231103%3B&b=%E9"
    );
    let cyrillic = "Page:/caf%D0%B9?n=%E9";
    assert_eq!(links("text/html", page("<!-- <meta charset=utf-8> --><meta charset=cp1251>")), cyrillic);
    let late = format!("<title>{}</title>", "x".repeat(2000));
    let equiv = "<meta http-equiv=Content-Type content='text/html;charset=cp1251'>";
    assert_eq!(links("text/html", page(&(late + equiv))), cyrillic);
    assert_eq!(links("application/xhtml+xml", page("<?xml version='1.0' encoding='cp1251'?>")), cyrillic);
    assert_eq!(links("text/css", b"@charset \"cp1251\";p{b:url(/\xe9)}"), "Asset:/%D0%B9");
}

#[test]
fn a_byte_order_mark_wins() {
    let page = "\u{feff}<a href='/é?é'>";
    assert_eq!(links("text/html; charset=latin1", page), "Page:/%C3%A9?%C3%A9");
    let utf16: Vec<u8> = page.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(links("text/html; charset=latin1", &utf16), "Page:/%C3%A9?%C3%A9");
    assert_eq!(rewritten("text/html", &utf16), "\u{feff}<a href='L/%C3%A9'>".as_bytes());
}

#[test]
fn a_copy_declares_its_charset() {
    let latin = "text/html; charset=latin1";
    for (content_type, body, expected) in [
        (
            latin,
            "<!doctype html><html><head id=h>",
            "<!doctype html><html><head id=h><meta charset=\"windows-1252\">",
        ),
        (
            latin,
            "<!-- c --><!DOCTYPE html><p>",
            "<!-- c --><!DOCTYPE html><meta charset=\"windows-1252\"><p>",
        ),
        (latin, "<meta charset=iso-8859-1>", "<meta charset=iso-8859-1>"),
        (latin, "<meta charset='utf-8'>", "<meta charset='windows-1252'>"),
        ("text/html", "é", "<meta charset=\"utf-8\">é"),
        ("text/html", "if (a<1) b()", "if (a<1) b()"),
        ("image/svg+xml", "<svg>é", "<svg>é"),
        (
            "image/svg+xml;charset=koi8-r",
            "<?xml version='1.0'?><svg>",
            "<?xml version=\"1.0\" encoding=\"koi8-r\"?><svg>",
        ),
        ("text/css", "p{content:'é'}", "@charset \"utf-8\";p{content:'é'}"),
        ("text/css", "p{}", "p{}"),
    ] {
        assert_eq!(String::from_utf8_lossy(&rewritten(content_type, body)), expected);
    }
    assert_eq!(rewritten("text/css", b"p{content:'\xe9'}"), b"p{content:'\xe9'}");
    let late = format!("<head><title>{}</title><meta charset=utf-8>", "x".repeat(2000));
    assert!(rewritten("text/html", late).starts_with(b"<head><meta charset=\"utf-8\"><title>"));
}

#[test]
fn legacy_and_invalid_bytes_stay() {
    // The second byte of this Shift_JIS character is a backslash.
    let css =
        |url: &str| [b"@charset \"sjis\";p{content:'\x95\x5c\xff';b:url(", url.as_bytes(), b")}"].concat();
    assert_eq!(rewritten("text/css", css("a")), css("L/d/a"));
    let html =
        |url: &str| [b"<meta charset=utf-8>\xff<a title=\xc3 href=", url.as_bytes(), b">\xfe"].concat();
    assert_eq!(rewritten("text/html", html("a")), html("L/d/a"));
}

#[test]
fn a_charset_that_is_declared_late_counts_and_one_that_is_not_is_detected() {
    let late = [format!("<body><p>{}", "x".repeat(2000)).as_bytes(), b"<a href=/\xe9><meta charset=cp1251>"]
        .concat();
    assert_eq!(links("text/html", late), "Page:/%D0%B9");
    let page = "<p>これは日本語で書かれた古いホームページです。<a href=/写>";
    for encoding in
        [encoding_rs::SHIFT_JIS, encoding_rs::EUC_JP, encoding_rs::ISO_2022_JP, encoding_rs::UTF_8]
    {
        assert_eq!(links("text/html", encoding.encode(page).0), "Page:/%E5%86%99", "{}", encoding.name());
    }
}
