//! A `Content-Encoding` on the first line, then a body.
#![no_main]

use std::io::Read;

const LIMIT: u64 = 256 << 10;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (first, body) = input.split_at(input.iter().position(|byte| *byte == b'\n').map_or(0, |at| at + 1));
    let mut decoded = Vec::new();
    frontier_coding::gzip_end(body, LIMIT);
    let encoding = String::from_utf8_lossy(first);
    let _ = frontier_coding::decode(&encoding, body, LIMIT).read_to_end(&mut decoded);
    assert!(frontier_coding::decode_at_once(&encoding, body, LIMIT).is_none_or(|it| it == decoded));
    assert!(decoded.len() as u64 <= LIMIT);
});
