//! A body that is read as HTML and XHTML, and made into text and Markdown.
#![no_main]

use frontier_content::{Body, Form};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let url = "https://example.org/a/b?c".parse().unwrap();
    for (content_type, form) in [("text/html", Form::Markdown), ("application/xhtml+xml", Form::Text)] {
        let content = Body::new(body, &url, Some(content_type)).content(form).unwrap_or_default();
        assert!(!content.text.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')));
    }
});
