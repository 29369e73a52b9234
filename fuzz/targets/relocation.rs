//! A document whose absolute URLs are pointed at another origin, as for serving.
#![no_main]

use frontier_links::{Format, Source, relocate, relocate_text};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let url = "https://example.org/a/b?c".parse().unwrap();
    let origin = || Some("http://127.0.0.1:8000/.frontier".to_owned());
    for format in [Format::Html, Format::Xml] {
        relocate(&Source::new(format, body, &url, None), |_, _| origin());
    }
    relocate_text(body, &url, |_| origin());
    assert!(relocate_text(body, &url, |_| None).is_none_or(|text| text == body));
});
