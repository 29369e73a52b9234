//! Checking an archive against itself, and against the URLs that a crawl has finished.

use std::collections::{BTreeMap, HashSet};

use frontier_archive::Verified;
use serde::Serialize;

use crate::error::Error;
use crate::record::Record;
use crate::state::{ArchiveWatermark, Directory, warc_files};

/// The result of [`Archive::verify`](crate::Archive::verify).
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// The WARC files that were read.
    pub files: u64,
    /// Their records, of every type.
    pub records: u64,
    /// The finished URLs whose records were looked for.
    pub urls: u64,
    /// What is wrong, each starting with the name of its file. Empty for a sound archive.
    pub problems: Vec<String>,
}

pub(crate) struct Verifier {
    verified: Verified,
    names: HashSet<String>,
    /// By file: how many records it lacks, and the URL of the first.
    lacking: BTreeMap<String, (u64, String)>,
    pub(crate) result: Verification,
}

impl Verifier {
    pub(crate) fn of(dirs: &[Directory]) -> Result<Self, Error> {
        let files = warc_files(dirs)?;
        let mut problems = Vec::new();
        let mut indexes = Vec::new();
        for dir in dirs.iter().filter(|dir| dir.captures().is_dir() || dir.index().exists()) {
            let manifest = dir.manifest()?;
            let checked = manifest
                .as_ref()
                .map(|it| ArchiveWatermark::read(dir).archive.check(&dir.captures(), &it.id));
            problems.extend(checked.and_then(Result::err).map(|error| error.to_string()));
            indexes.extend((manifest.is_some() || dir.index().exists()).then(|| dir.index()));
        }
        let verified = frontier_archive::verify(&files, &indexes)?;
        problems.extend(verified.problems.iter().map(ToString::to_string));
        let names = files.iter().filter_map(|file| Some(file.file_name()?.to_str()?.to_owned())).collect();
        let result = Verification { files: files.len() as u64, records: verified.records, urls: 0, problems };
        Ok(Self { verified, names, lacking: BTreeMap::new(), result })
    }

    pub(crate) fn look_for(&mut self, record: Record) {
        let Record { url, warc: Some(name), offset: Some(offset), length: Some(length), .. } = record else {
            return;
        };
        self.result.urls += 1;
        if !self.verified.has(&name, offset, length, &url) {
            self.lacking.entry(name).or_insert((0, url)).0 += 1;
        }
    }

    pub(crate) fn finish(mut self) -> Verification {
        for (name, (count, url)) in self.lacking {
            let fault = if self.names.contains(&name) { "lacks" } else { "is missing, and with it" };
            self.result
                .problems
                .push(format!("{name} {fault} the records of {count} finished URLs, such as {url}"));
        }
        self.result
    }
}
