//! A content type on the first line, then a body that is read as HTML, XML, CSS and a script. That line is read as
//! the other headers too.
#![no_main]

use frontier_links::{
    Format, HeaderLinks, Options, Source, find, find_in_headers, refresh_target, rewrite_all,
};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (first, body) = input.split_at(input.iter().position(|byte| *byte == b'\n').map_or(0, |at| at + 1));
    let first = String::from_utf8_lossy(first);
    let (content_type, url) = (Some(first.trim()), "https://example.org/a/b?c".parse().unwrap());
    let _ = (Format::of(content_type, &url, body), refresh_target(&first, &url));
    let headers = HeaderLinks::new([first.as_bytes()], [first.as_bytes()]);
    assert!(headers.markup().is_ascii());
    find_in_headers(&headers, &url);
    let lines = || first.split(';').map(str::as_bytes);
    let _ = (frontier_links::charset(lines()), frontier_links::parameter(&first, "filename"));
    frontier_links::ReferrerPolicy::of_header(lines());
    for format in [Format::Html, Format::Xml, Format::Css, Format::Script] {
        let source = Source::new(format, body, &url, content_type);
        let mut options = Options::default();
        options.guess_in_scripts = true;
        options.fingerprint = true;
        options.link_texts = true;
        for link in find(&source, &options).links {
            assert!(matches!(link.url.scheme(), "http" | "https") && link.url.fragment().is_none());
        }
        let mut asked = 0;
        let copy = rewrite_all(&source, &headers, |_| {
            asked += 1;
            (asked % 2 == 0).then(|| "../it's (1).html".into())
        });
        // A script that needs its header's charset becomes UTF-8, with a byte order mark.
        assert!(
            format != Format::Script || asked > 0 || copy == body || copy.starts_with("\u{feff}".as_bytes())
        );
    }
});
