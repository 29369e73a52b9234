//! The crate through its public API.

mod faults;
mod formats;
mod limits;
mod quirks;

use std::io::{Read, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use frontier_sitemap::{Entry, Error, Reader};

/// The URLs, and the error that ended them.
fn read(source: impl Read) -> (Vec<String>, Option<Error>) {
    let (mut locs, mut error) = (Vec::new(), None);
    for item in Reader::new(source) {
        assert!(error.is_none(), "an item came after {error:?}");
        match item {
            Ok(entry) => locs.push(entry.loc),
            Err(fault) => error = Some(fault),
        }
    }
    (locs, error)
}

#[track_caller]
fn entries(file: impl AsRef<[u8]>) -> Vec<Entry> {
    Reader::new(file.as_ref()).collect::<Result<_, _>>().expect("the file is read to its end")
}

#[track_caller]
fn locs(file: impl AsRef<[u8]>) -> Vec<String> {
    entries(file).into_iter().map(|entry| entry.loc).collect()
}

fn url(loc: &str) -> String {
    format!("<url><loc>{loc}</loc></url>")
}

fn urlset(locs: &[&str]) -> String {
    format!("<urlset>{}</urlset>", locs.iter().copied().map(url).collect::<String>())
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).and_then(|()| encoder.finish()).expect("memory takes any write")
}
