//! A file that is read as an intermediate certificate, and as a signing key.
#![no_main]

use std::sync::LazyLock;

use frontier_fetch::{Client, Config, SigningKey};

static CLIENT: LazyLock<Client> = LazyLock::new(|| Client::new(Config::default()).unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    CLIENT.add_intermediates(&"http://ca.example/issuer".parse().unwrap(), bytes);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    if let Ok(key) = SigningKey::read(file.path()) {
        assert!(key.directory().contains(key.id()));
    }
});
