//! A film's playlist, read as HLS and as DASH, and then again as the variant that it has named.
#![no_main]

use frontier_links::{Environment, Format, Options, Source, find, rewrite};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let url = "https://example.org/a/b?c".parse().unwrap();
    let mut options = Options::default();
    options.max_film_bytes = 1 << 20;
    let mut environment = Environment::default();
    for format in [Format::Dash, Format::Hls, Format::Hls] {
        let source = Source::loaded_in(&environment, format, body, &url, None);
        let found = find(&source, &options);
        // A film that is left out names only the next variant to try.
        assert!(found.links.len() <= if found.problem.is_some() { 1 } else { 60_064 });
        rewrite(&source, |url| (url.as_str().len() % 3 > 0).then(|| url.path().to_owned()));
        environment = found.environment;
    }
});
