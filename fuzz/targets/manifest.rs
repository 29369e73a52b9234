//! A web app manifest, which stays sound JSON when it is rewritten.
#![no_main]

use frontier_links::{Format, Options, Source, find, rewrite};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let url = "https://example.org/a/b?c".parse().unwrap();
    let read = |body: &[u8]| find(&Source::new(Format::Manifest, body, &url, None), &Options::default());
    let copy = rewrite(&Source::new(Format::Manifest, body, &url, None), |_| Some("a\"\\.png".into()));
    assert_eq!(read(&copy).problem, read(body).problem);
});
