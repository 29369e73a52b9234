//! A content type on the first line, then a body that is read as HTML, CSS and a script.
#![no_main]

use frontier_links::{Format, Options, Source, find, refresh_target, rewrite};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (first, body) = input.split_at(input.iter().position(|byte| *byte == b'\n').map_or(0, |at| at + 1));
    let first = String::from_utf8_lossy(first);
    let (content_type, url) = (Some(first.trim()), "https://example.org/a/b?c".parse().unwrap());
    let _ = (Format::of(content_type, &url, body), refresh_target(&first, &url));
    for format in [Format::Html, Format::Css, Format::Script] {
        let source = Source::new(format, body, &url, content_type);
        let mut options = Options::default();
        options.guess_in_scripts = true;
        options.fingerprint = true;
        options.link_texts = true;
        for link in find(&source, &options).links {
            assert!(matches!(link.url.scheme(), "http" | "https") && link.url.fragment().is_none());
        }
        let copy = rewrite(&source, |url| (url.as_str().len() % 2 == 0).then(|| "../it's (1).html".into()));
        // UTF-16 and ISO-2022-JP become UTF-8, with a byte order mark.
        assert!(format != Format::Script || copy == body || copy.starts_with("\u{feff}".as_bytes()));
    }
});
