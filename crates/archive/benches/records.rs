//! The CPU time and size of a site's records, beside other compressors and digests on the same files.
//!
//! `cargo bench -p frontier-archive -- [FOLDER]`; the default is the manual of Debian's `python3.11-doc`.

use std::error::Error;
use std::hint::black_box;
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};
use std::{env, fs};

use cpu_time::ProcessTime;
use flate2::Compression;
use flate2::write::GzEncoder;
use frontier_archive::{Capture, Payload};
use libdeflater::{CompressionLvl, Compressor};
use sha2::Digest;

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> Outcome<()> {
    let folder = env::args().skip(1).find(|word| !word.starts_with('-'));
    let folder = folder.as_deref().unwrap_or("/usr/share/doc/python3.11/html");
    let mut bodies = Vec::new();
    read_files(Path::new(folder), &mut bodies)
        .map_err(|error| format!("{folder}: {error}; name a site's folder"))?;
    println!("{} files, {} bytes", bodies.len(), bodies.iter().map(Vec::len).sum::<usize>());

    let zlib = |level| {
        measure(&bodies, |body| {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::new(level));
            encoder.write_all(body)?;
            Ok(encoder.finish()?.len())
        })
    };
    let libdeflate = |level| {
        let mut compressor = Compressor::new(CompressionLvl::new(level).unwrap_or_default());
        let mut out = vec![0; compressor.gzip_compress_bound(bodies.iter().map(Vec::len).max().unwrap_or(0))];
        measure(&bodies, |body| Ok(compressor.gzip_compress(body, &mut out)?))
    };
    let ours = measure(&bodies, |body| {
        let (request, response) =
            (b"GET / HTTP/1.1\r\nHost: example.org\r\n\r\n", b"HTTP/1.1 200 OK\r\n\r\n");
        let capture = Capture::new("http://example.org/", SystemTime::now(), request, response);
        Ok(capture.response(Payload::Bytes(body), &env::temp_dir())?.len() as usize)
    })?;

    let peer = zlib(9)?;
    println!("{} bytes at zlib-rs level 9", peer.1);
    println!("{:44} CPU s  time  size (ratios to zlib-rs 9)", "");
    for (name, (time, size)) in [
        ("zlib-rs 9", peer),
        ("zlib-rs 2", zlib(2)?),
        ("zlib-rs 1", zlib(1)?),
        ("libdeflate 2", libdeflate(2)?),
        ("libdeflate 1", libdeflate(1)?),
        ("frontier: both records, with their digests", ours),
    ] {
        let ratios = (time.div_duration_f64(peer.0), size as f64 / peer.1 as f64);
        println!("{name:44} {:.3} {:.3} {:.3}", time.as_secs_f64(), ratios.0, ratios.1);
    }
    for (name, (time, _)) in [
        ("SHA-1", measure(&bodies, |body| Ok(black_box(sha1::Sha1::digest(body)).len()))?),
        ("SHA-256", measure(&bodies, |body| Ok(black_box(sha2::Sha256::digest(body)).len()))?),
    ] {
        println!("{name:44} {:.3} {:.3}", time.as_secs_f64(), time.div_duration_f64(peer.0));
    }
    Ok(())
}

/// The least CPU time of five runs over all bodies, and the sum of what `work` returns.
fn measure(bodies: &[Vec<u8>], mut work: impl FnMut(&[u8]) -> Outcome<usize>) -> Outcome<(Duration, usize)> {
    (0..5).try_fold((Duration::MAX, 0), |(least, _), _| {
        let start = ProcessTime::now();
        let size = bodies.iter().map(|body| work(body)).sum::<Outcome<_>>()?;
        Ok((start.elapsed().min(least), size))
    })
}

fn read_files(folder: &Path, bodies: &mut Vec<Vec<u8>>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        // The manual's pages do not link to the sources beside them.
        if path.is_dir() && !path.ends_with("_sources") {
            read_files(&path, bodies)?;
        } else if path.is_file() {
            bodies.push(fs::read(path)?);
        }
    }
    Ok(())
}
