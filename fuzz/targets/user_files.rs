//! A file that is read as seeds, as settings and as cookies.
#![no_main]

use std::sync::LazyLock;

use frontier_crawler::{Changes, Seeds, Settings, parse_duration, parse_url};
use frontier_fetch::{Client, Config};

static CLIENT: LazyLock<Client> = LazyLock::new(|| Client::new(Config::default()).unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Seeds::default().read("seeds", bytes, drop);
    let text = String::from_utf8_lossy(bytes);
    let _ = parse_duration(&text);
    if let Ok(url) = parse_url(&text) {
        // Seeds wait in a file, and are parsed again from there.
        assert_eq!(url.as_str().parse(), Ok(url.clone()));
    }

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let mut changes = Changes::default();
    if changes.read(file.path()).is_ok() {
        changes.apply(&mut Settings::default());
    }
    let _ = CLIENT.load_cookies(file.path());
});
