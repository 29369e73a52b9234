//! The ZIP file of a package, with the manifest that vouches for its entries.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::time::SystemTime;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use crate::digest::Hasher;
use crate::{Digest, fields};

const BUFFER: usize = 256 << 10;
/// From this size on an entry gets ZIP64 fields, with room for deflate to grow it.
const LARGE: u64 = 4_000_000_000;

pub(super) struct Package<'a> {
    zip: ZipWriter<BufWriter<&'a File>>,
    options: SimpleFileOptions,
    resources: Vec<Value>,
}

impl<'a> Package<'a> {
    pub(super) fn new(file: &'a File) -> Self {
        let now = DateTime::try_from(TimeZone::UTC.to_datetime(Timestamp::now()));
        let options = SimpleFileOptions::default().last_modified_time(now.unwrap_or_default());
        Self { zip: ZipWriter::new(BufWriter::with_capacity(BUFFER, file)), options, resources: Vec::new() }
    }

    /// Adds the `length` bytes that `write` makes, and lists them in the manifest.
    pub(super) fn add(
        &mut self,
        path: &str,
        method: CompressionMethod,
        length: u64,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        self.zip
            .start_file(path, self.options.compression_method(method).large_file(length >= LARGE))
            .map_err(to_io)?;
        let mut entry =
            BufWriter::with_capacity(BUFFER, Hashed { out: &mut self.zip, hasher: Hasher::default() });
        write(&mut entry)?;
        let hash = entry.into_inner()?.hasher.finish().to_string();
        // A data package allows only lower-case names.
        let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
        self.resources
            .push(json!({"name": name, "type": "file", "path": path, "hash": hash, "bytes": length}));
        Ok(())
    }

    /// Adds the whole of a file.
    pub(super) fn add_file(
        &mut self,
        path: &str,
        method: CompressionMethod,
        mut file: File,
    ) -> io::Result<()> {
        let length = file.metadata()?.len();
        file.rewind()?;
        self.add(path, method, length, |out| {
            io::copy(&mut BufReader::with_capacity(BUFFER, file.take(length)), out).map(drop)
        })
    }

    /// Writes the manifest, which is `about` and the list of entries, and gives the package's size.
    pub(super) fn finish(mut self, mut about: Value) -> io::Result<u64> {
        about["profile"] = "data-package".into();
        about["wacz_version"] = "1.1.1".into();
        about["created"] = fields::date(SystemTime::now())?.into();
        about["resources"] = self.resources.into();
        let manifest = format!("{about:#}\n");
        let digest =
            json!({"path": "datapackage.json", "hash": Digest::of_bytes(manifest.as_bytes()).to_string()});
        for (path, text) in
            [("datapackage.json", manifest), ("datapackage-digest.json", format!("{digest:#}\n"))]
        {
            self.zip.start_file(path, self.options).map_err(to_io)?;
            self.zip.write_all(text.as_bytes())?;
        }
        let file = self.zip.finish().map_err(to_io)?.into_inner()?;
        Ok(file.metadata()?.len())
    }
}

/// Keeps the kind of an I/O error, by which a full disk is known.
fn to_io(error: zip::result::ZipError) -> io::Error {
    match error {
        zip::result::ZipError::Io(error) => error,
        other => other.into(),
    }
}

struct Hashed<W> {
    out: W,
    hasher: Hasher,
}

impl<W: Write> Write for Hashed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.out.write(bytes)?;
        self.hasher.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
