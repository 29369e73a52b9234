//! Content codings, sound and not.
#![allow(clippy::unwrap_used, reason = "a failure in a helper is a failed test")]

use std::io::{self, Read};

use flate2::Compression;
use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
use frontier_coding::{decode, is_encoded};

type Encoder = fn(&[u8]) -> Vec<u8>;

const CODINGS: [(&str, Encoder); 6] = [
    ("gzip", gzip),
    ("deflate", |data| all(ZlibEncoder::new(data, Compression::fast()))),
    ("Deflate", |data| all(DeflateEncoder::new(data, Compression::fast()))),
    ("br", |data| all(brotli::CompressorReader::new(data, 4096, 1, 22))),
    ("zstd", |data| zstd::encode_all(data, 1).unwrap()),
    ("identity, x-gzip , zstd", |data| zstd::encode_all(&*gzip(data), 1).unwrap()),
];

fn gzip(data: &[u8]) -> Vec<u8> {
    all(GzEncoder::new(data, Compression::fast()))
}

fn all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

fn sample(lines: u32) -> Vec<u8> {
    (0..lines).flat_map(|number| format!("line {}\n", number * 7919).into_bytes()).collect()
}

/// What could be read, and how it ended.
fn attempt(coding: &str, body: &[u8], limit: u64) -> (Vec<u8>, Option<io::ErrorKind>) {
    let mut bytes = Vec::new();
    let error = decode(coding, body, limit).read_to_end(&mut bytes).err();
    (bytes, error.map(|error| error.kind()))
}

#[test]
fn every_coding_is_decoded() {
    let plain = sample(10_000);
    for (name, encode) in CODINGS {
        assert!(is_encoded(name), "{name}");
        assert!(attempt(name, &encode(&plain), plain.len() as u64) == (plain.clone(), None), "{name}");
        assert_eq!(attempt(name, b"", 0), (vec![], None));
    }
    assert!(!is_encoded("identity, utf-8"));
}

#[test]
fn a_bomb_stops_at_the_limit() {
    let zeros = vec![0; 2 << 20];
    for (name, encode) in CODINGS {
        assert_eq!(
            attempt(name, &encode(&zeros), 1000),
            (vec![0; 1000], Some(io::ErrorKind::FileTooLarge)),
            "{name}"
        );
    }
    let much_of_nothing = gzip(&gzip(b"").repeat(60_000));
    assert_eq!(attempt("gzip, gzip", &much_of_nothing, 1000).1, Some(io::ErrorKind::FileTooLarge));
}

#[test]
fn a_window_too_large_for_the_web_is_refused() {
    let mut zstd = zstd::stream::read::Encoder::new(&b"text"[..], 1).unwrap();
    zstd.window_log(27).unwrap();
    assert!(attempt("zstd", &all(zstd), 100).1.is_some());

    let params =
        brotli::enc::BrotliEncoderParams { quality: 3, large_window: true, lgwin: 25, ..Default::default() };
    let large = all(brotli::CompressorReader::with_params(&b"text"[..], 4096, &params));
    assert!(attempt("br", &large, 100).1.is_some());
}

#[test]
fn cut_data_yields_its_start_and_an_error() {
    let plain = sample(50_000);
    for (name, encode) in CODINGS {
        let sent = encode(&plain);
        let (start, error) = attempt(name, &sent[..sent.len() * 3 / 4], u64::MAX);
        assert!(error.is_some() && !start.is_empty() && plain.starts_with(&start), "{name}");
    }
}

#[test]
fn what_browsers_forgive_is_forgiven() {
    let sound = gzip(b"text");
    let unsummed = &sound[..sound.len() - 8];
    for (name, body) in [
        ("gzip", unsummed.to_vec()),
        ("gzip", [unsummed, b"wrongsum"].concat()),
        ("gzip", [&sound[..], b"<!-- served in 3 ms -->"].concat()),
        ("gzip", [gzip(b"te"), gzip(b"xt")].concat()),
        ("deflate", sound.clone()),
        ("utf-8", b"text".to_vec()),
    ] {
        assert_eq!(attempt(name, &body, 100), (b"text".to_vec(), None), "{name} {body:?}");
    }
}

#[test]
fn what_cannot_be_decoded_is_never_an_empty_body() {
    for name in ["gzip", "br", "zstd", "compress", "gzip,gzip,gzip,gzip,gzip"] {
        assert!(attempt(name, b"User-agent: *\nDisallow: /\n", 100).1.is_some(), "{name}");
    }
}

#[test]
fn no_damage_panics_or_passes_the_limit() {
    let mut random = fastrand::Rng::with_seed(3);
    for (name, encode) in CODINGS {
        let sound = encode(&sample(100));
        for _ in 0..200 {
            let mut body = sound.clone();
            body[random.usize(..sound.len())] = random.u8(..);
            assert!(attempt(name, &body, 2000).0.len() <= 2000);
        }
    }
}
