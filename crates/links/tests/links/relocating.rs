//! Moving absolute URLs to other origins.

use frontier_links::{Format, Source, Use, relocate, relocate_text};
use url::Url;

fn base() -> Url {
    "https://s.test/dir/".parse().unwrap()
}

/// Each origin becomes `http://l/USE/HOST`.
fn markup(body: &[u8], content_type: &str) -> Vec<u8> {
    let source = Source::new(Format::Html, body, &base(), Some(content_type));
    relocate(&source, |origin, usage: Use| Some(format!("http://l/{usage:?}/{}", origin.authority())))
}

fn text(text: &str) -> String {
    let new =
        relocate_text(text.as_bytes(), &base(), |origin| Some(format!("http://l/{}", origin.authority())));
    new.map_or(text.into(), |new| String::from_utf8(new).unwrap())
}

#[test]
fn absolute_urls_move_by_their_use() {
    for (old, new) in [
        ("<a href=' HTTPS://S.test:443/a?b&amp;c#d'>", "<a href=' http://l/Link/s.test/a?b&amp;c#d'>"),
        ("<img src=https&#x3A;&#x2F;&#x2F;c.test:81/a>", "<img src=\"http://l/Load/c.test:81/a\">"),
        ("<iframe src='//[::1]:81'></iframe>", "<iframe src='//l/Frame/[::1]:81'></iframe>"),
        ("<base href='https://s.test/app/'>", "<base href='http://l/Load/s.test/app/'>"),
        (
            "<meta http-equiv=refresh content='0;url=//c.test'>",
            "<meta http-equiv=refresh content='0;url=//l/Link/c.test'>",
        ),
        (
            "<img srcset='//c.test/a 1x, //d.test/b 2x'>",
            "<img srcset='//l/Text/c.test/a 1x, //l/Text/d.test/b 2x'>",
        ),
        ("<p data-x='[&quot;//c.test&quot;]'>", "<p data-x='[&quot;//l/Text/c.test&quot;]'>"),
        ("<style>p{top:url( //c.test/a)}</style>", "<style>p{top:url( //l/Text/c.test/a)}</style>"),
        (
            "<script integrity=a>f('//c.test')</script>",
            "<script data-original-integrity=a>f('//l/Text/c.test')</script>",
        ),
        (
            "<meta http-equiv=Content-Security-Policy>",
            "<meta data-original-http-equiv=Content-Security-Policy>",
        ),
        ("<script type=speculationrules></script>", "<script type=text/plain></script>"),
    ] {
        assert_eq!(String::from_utf8(markup(old.as_bytes(), "text/html")).unwrap(), new);
    }
}

#[test]
fn relative_urls_and_what_the_reader_sees_stay() {
    let page = "<base href=/app/><a href='/go?to=https://s.test/' title='https://s.test/'>https://s.test/</a>
        <pre>curl \"https://s.test/\"</pre><input value='https://s.test/'><svg xmlns:x='https://s.test/ns'></svg>
        <a href='mailto://s.test'><a href='https://me@s.test/'><a href='https://{{host}}/'>";
    assert_eq!(markup(page.as_bytes(), "text/html"), page.as_bytes());
}

#[test]
fn a_page_keeps_its_charset() {
    let moved = markup(b"<img src='//c.test/\x8e\xca\x90\x5e'>\x8e\xca", "text/html; charset=shift_jis");
    assert_eq!(moved, b"<img src='//l/Load/c.test/\x8e\xca\x90\x5e'>\x8e\xca");
}

#[test]
fn in_text_a_url_moves_only_where_it_stands_by_itself() {
    assert_eq!(text(r#"{"a":"https:\/\/c.test\/x"}"#), r#"{"a":"http:\/\/l\/c.test\/x"}"#);
    assert_eq!(text("f(`https://c.test${path}`)"), "f(`http://l/c.test${path}`)");
    assert_eq!(text("#EXTINF:2,\r\nhttps://c.test/0.ts"), "#EXTINF:2,\r\nhttp://l/c.test/0.ts");
    assert_eq!(text("<BaseURL>https://c.test/</BaseURL>"), "<BaseURL>http://l/c.test/</BaseURL>");
    for same in [
        "'see https://c.test'",
        "'/a?u=https://c.test'",
        "a(); //c.test",
        "'http://www.w3.org/2000/svg'",
        "'//'",
    ] {
        assert_eq!(text(same), same);
    }
}

#[test]
fn nothing_changes_where_no_origin_moves_whatever_the_bytes() {
    let pieces = [
        "<a href=",
        "<script>",
        "</script>",
        "'",
        "\"",
        "//",
        "\\/",
        "https:",
        "é",
        "[",
        "]",
        ">",
        "&",
        "s",
        " ",
    ];
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..5000 {
        let page = String::from_iter((0..14).map(|_| pieces[random.usize(..pieces.len())]));
        let source = Source::new(Format::Html, page.as_bytes(), &base(), Some("text/html; charset=utf-8"));
        assert_eq!(relocate(&source, |_, _| None), page.as_bytes());
        assert!(String::from_utf8(markup(page.as_bytes(), "text/html; charset=utf-8")).is_ok());
        text(&page);
    }
}
