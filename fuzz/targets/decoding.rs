//! A `Content-Encoding` on the first line, then a body.
#![no_main]

use std::io::Read;

const LIMIT: u64 = 256 << 10;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (first, body) = input.split_at(input.iter().position(|byte| *byte == b'\n').map_or(0, |at| at + 1));
    let mut decoded = Vec::new();
    frontier_coding::gzip_end(body, LIMIT);
    let _ = frontier_coding::decode(&String::from_utf8_lossy(first), body, LIMIT).read_to_end(&mut decoded);
    assert!(decoded.len() as u64 <= LIMIT);
});
