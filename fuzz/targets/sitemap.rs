//! A sitemap or feed, which must read the same however its bytes arrive.
#![no_main]

use std::io::Read;

use frontier_sitemap::{Entry, Reader, sniff};

fn entries(source: impl Read) -> Vec<Entry> {
    Reader::new(source).take(10_000).map_while(Result::ok).collect()
}

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    sniff(file);
    let whole = entries(file);
    assert!(whole.iter().all(|entry| !entry.loc.is_empty()));
    // How much a broken gzip stream yields before its error depends on the buffers.
    if !file.starts_with(&[0x1f, 0x8b]) {
        let (start, rest) = file.split_at(file.len() / 2);
        assert_eq!(entries(start.chain(rest)), whole);
    }
});
