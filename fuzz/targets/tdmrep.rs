//! A path on the first line, then a tdmrep.json.
#![no_main]

use frontier_robots::TdmRep;
use url::Url;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (path, file) = input.split_at(input.iter().position(|byte| *byte == b'\n').unwrap_or(0));
    let mut url: Url = "https://example.org/".parse().unwrap();
    url.set_path(&String::from_utf8_lossy(path));
    let Some(rules) = TdmRep::parse(file) else { return };
    let reserved = rules.reserved_by(&url);
    url.set_fragment(Some("top"));
    assert_eq!(rules.reserved_by(&url), reserved);
});
