//! WARC records, which are read, verified and made into a browsable copy.
#![no_main]

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fs, slice};

use flate2::Compression;
use flate2::write::GzEncoder;
use frontier_archive::{Error, Reader, verify};

/// Ends a record of the input. Random bytes would never get past gzip's checksum, so it is added here.
const BREAK: u8 = 0x1e;

fn gzip(record: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::none());
    // The first of two lengths wins, so a record may state a false one.
    let parts = record.windows(4).position(|it| it == b"\r\n\r\n").map(|at| record.split_at(at));
    match parts {
        Some((head, rest)) => {
            let length = format!("\r\nContent-Length: {}", rest.len() - 4);
            encoder.write_all(&[head, length.as_bytes(), rest, b"\r\n\r\n"].concat()).unwrap();
        }
        None => return record.into(),
    }
    encoder.finish().unwrap()
}

fn read(file: &Path) -> Result<(), Error> {
    let mut reader = Reader::open(file)?;
    while let Some(mut record) = reader.next_record()? {
        let _ = (record.date(), record.original(), record.payload_digest(), record.title(), record.status());
        let _ = (record.headers().count(), io::copy(&mut record, &mut io::sink()));
    }
    Ok(())
}

/// Legal on Windows, and not so like another that macOS would take them for one.
fn check_names(folder: &Path) {
    let paths: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    let mut seen = std::collections::HashSet::new();
    for path in paths {
        let name = path.file_name().unwrap().to_str().unwrap();
        assert!(!name.contains(|c: char| c < ' ' || "<>:\"\\|?*".contains(c)), "{name}");
        assert!(!name.ends_with(['.', ' ']) && seen.insert(name.to_lowercase()), "{name}");
        if path.is_dir() {
            check_names(&path);
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let (file, copy) = (folder.path().join("a-00000.warc.gz"), folder.path().join("copy"));
    fs::write(&file, Vec::from_iter(input.split(|byte| *byte == BREAK).flat_map(gzip))).unwrap();
    let _ = (read(&file), verify(slice::from_ref(&file), &[]));

    let mut options = frontier_mirror::Options::default();
    (options.identity, options.max_body) = (frontier_scheduler::identity, 1 << 20);
    if frontier_mirror::build(&[file], &copy, &options).is_ok() {
        check_names(&copy);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2, "a file was written outside the copy");
    }
});
