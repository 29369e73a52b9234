//! An import map on the first line, then a module that imports through it.
#![no_main]

use frontier_links::{Format, HeaderLinks, Options, Source, find, rewrite_all};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (map, module) = input.split_at(input.iter().position(|byte| *byte == b'\n').unwrap_or(input.len()));
    let url = "https://example.org/a/b?c".parse().unwrap();
    let page = [b"<script type=importmap>", map, b"</script><script type=module>", module].concat();
    let page = Source::new(Format::Html, &page, &url, Some("text/html; charset=utf-8"));
    let environment = find(&page, &Options::default()).environment;
    assert!(environment.imports.iter().map(|(key, target)| key.len() + target.len()).sum::<usize>() <= 2048);
    for source in [page, Source::loaded_in(&environment, Format::Script, module, &url, None)] {
        for link in find(&source, &Options::default()).links {
            assert!(matches!(link.url.scheme(), "http" | "https"));
        }
        rewrite_all(&source, &HeaderLinks::default(), |_| Some("it's/".into()));
    }
});
