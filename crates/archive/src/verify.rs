//! Checks an archive against itself and against its index.

use std::collections::HashMap;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{fmt, mem};

use serde::Deserialize;
use uuid::Uuid;

use crate::error::Context;
use crate::fields::{self, MAX_HEAD};
use crate::info::Link;
use crate::problems::{Problem, Problems};
use crate::stated_digest::{self, Verdicts};
use crate::{Digest, Error, Kind, Reader, Record, disk, names};

/// The result of [`verify`].
#[non_exhaustive]
pub struct Verified {
    /// The records read, of every type.
    pub records: u64,
    /// What is wrong, by file: the first 10 problems of each, then a count. Empty for a sound archive.
    pub problems: Vec<Problem>,
    /// Sorted fingerprints of the intact responses and revisits.
    captures: Vec<u64>,
}

impl Verified {
    /// Whether the file of this name holds, at this offset and length, an intact response or revisit for `url`.
    pub fn has(&self, file_name: &str, offset: u64, length: u64, url: &str) -> bool {
        let capture = fingerprint((file_name, offset, length, &*fields::uri(url)));
        self.captures.binary_search(&capture).is_ok()
    }
}

impl fmt::Debug for Verified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Verified");
        fields.field("records", &self.records).field("problems", &self.problems).finish_non_exhaustive()
    }
}

/// Reads every record of `files`, and reports what is cut, altered, empty or missing.
///
/// It checks gzip members, both digests, that each file is as long as the next one states, that each revisit's
/// original is among `files`, and that any `indexes` are sorted and together have exactly their lines. Nothing follows
/// a crawl's last file, so its loss, or a cut between two of its captures, shows only through an index or
/// [`Verified::has`].
///
/// Another tool's file is held only to the specification: it needs no `warcinfo`, and its digests are checked where it
/// states them in MD5, SHA-1, SHA-256 or SHA-512.
///
/// It keeps 40 bytes for each capture. Faults of the archive are problems; the error is for two files of one name.
pub fn verify(files: &[PathBuf], indexes: &[PathBuf]) -> Result<Verified, Error> {
    let mut audit = Audit { files, ..Audit::default() };
    for (number, path) in files.iter().enumerate() {
        if audit.numbers.insert(names::name_of(path), number).is_some() {
            return Err(Error::SameName { path: path.clone() });
        }
    }
    for number in 0..files.len() {
        audit.read_file(number).or_else(|error| audit.problems.absorb(error))?;
    }
    audit.check_chain();
    if !indexes.is_empty() {
        audit.check_indexes(indexes).or_else(|error| audit.problems.absorb(error))?;
    }
    audit.check_revisits();
    audit.captures.sort_unstable();
    Ok(Verified { records: audit.records, problems: audit.problems.finish(), captures: audit.captures })
}

fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// What a replay tool finds an original by.
fn original_key(url: &str, started: SystemTime, digest: Digest) -> u64 {
    fingerprint((url, started.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs(), digest))
}

/// What another tool's revisit of `url` finds its original by, with as much as it states.
fn loose_key(named: Option<&str>, url: &str, digest: Option<&str>) -> u64 {
    fingerprint((named.or(digest.is_none().then_some(url)), digest))
}

/// A fingerprint, and the record that it came from.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Mark {
    key: u64,
    file: usize,
    offset: u64,
}

#[derive(Default)]
struct Audit<'a> {
    files: &'a [PathBuf],
    numbers: HashMap<String, usize>,
    records: u64,
    problems: Problems,
    captures: Vec<u64>,
    originals: Vec<u64>,
    revisits: Vec<Mark>,
    lines: Vec<Mark>,
}

#[derive(Deserialize)]
struct IndexedPlace {
    filename: String,
    offset: String,
}

impl Audit<'_> {
    fn read_file(&mut self, file: usize) -> Result<(), Error> {
        let path = &self.files[file];
        let (mut reader, name) = (Reader::open(path)?, names::name_of(path));
        let is_ours = Link::read(path)?.is_some_and(|link| link.is_ours());
        let mut last = None;
        while let Some(record) = reader.next_record()? {
            last = Some(record.kind());
            self.check_record(record, file, &name, is_ours)?;
            self.records += 1;
        }
        match last {
            None => self.problems.add(path, None, "the file is empty"),
            Some(Kind::Warcinfo | Kind::Request) if is_ours => {
                self.problems.add(path, None, "the file is cut short")
            }
            Some(_) => {}
        }
        Ok(())
    }

    fn check_record(
        &mut self,
        mut record: Record<'_>,
        file: usize,
        name: &str,
        is_ours: bool,
    ) -> Result<(), Error> {
        let offset = record.offset();
        let (Verdicts { block, payload }, length) = stated_digest::check(&mut record)?;
        let (kind, entry, original) = (record.kind(), record.index_entry(), record.original());
        let fails = |verdict: Option<bool>| !verdict.unwrap_or(!is_ours);
        // wget's revisits state the digest of an empty block. The digest of a cut payload may be that of the whole.
        let has_block = is_ours || kind != Kind::Revisit;
        let is_part = record.truncated().is_some() || record.field("WARC-Segment-Number").is_some();
        let has_payload = kind == Kind::Response && (is_ours || !is_part);
        let needs_url = kind != Kind::Warcinfo && (is_ours || kind != Kind::Other);
        let fault = if has_block && fails(block) {
            Some("its block digest is wrong")
        } else if has_payload && fails(payload) {
            Some("its payload digest is wrong")
        } else if record.date().is_none() || needs_url && record.url().is_none() {
            Some("it lacks its date or its URL")
        } else if is_ours && kind == Kind::Revisit && original.is_none() {
            Some("it is a revisit that names no original")
        } else {
            None
        };
        if let Some(fault) = fault {
            self.problems.add(&self.files[file], Some(offset), fault);
        } else if let (Some(entry), Some(url), Some(date)) = (entry, record.url(), record.date()) {
            self.captures.push(fingerprint((name, offset, length, url)));
            self.lines.push(Mark {
                key: fingerprint(entry.line(name, offset, length).as_bytes()),
                file,
                offset,
            });
            if kind == Kind::Revisit {
                let key = match original.filter(|_| is_ours) {
                    Some(it) => original_key(&it.url, it.started, it.digest),
                    None => loose_key(record.refers_to_url(), url, record.refers_to_digest()),
                };
                self.revisits.push(Mark { key, file, offset });
            } else if is_ours {
                self.originals.extend(record.payload_digest().map(|digest| original_key(url, date, digest)));
            } else {
                let digest = record.field("WARC-Payload-Digest");
                let ways = [(Some(url), digest), (None, digest), (None, None)];
                self.originals.extend(ways.map(|(named, digest)| loose_key(named, url, digest)));
            }
        }
        Ok(())
    }

    /// Holds each file against what the next one says of it.
    fn check_chain(&mut self) {
        // A file whose first record cannot be read is already reported.
        let links: Vec<_> = self.files.iter().map(|path| Link::read(path).ok().flatten()).collect();
        for (path, link) in self.files.iter().zip(&links) {
            let Some(previous) = link.as_ref().and_then(|link| link.previous.as_ref()) else { continue };
            let Some(&number) = self.numbers.get(&previous.name) else {
                self.problems.missing(&disk::parent(path).join(&previous.name));
                continue;
            };
            let (path, id): (_, Option<Uuid>) =
                (&self.files[number], links[number].as_ref().map(|link| link.id));
            if id.is_some_and(|id| id != previous.id) {
                self.problems.add(path, None, "it is not the file that this crawl wrote");
            } else if let Some(found) =
                path.metadata().ok().map(|it| it.len()).filter(|&it| it != previous.length)
            {
                self.problems.add(
                    path,
                    None,
                    format!("it has {found} bytes, but {} were written", previous.length),
                );
            }
        }
    }

    fn check_revisits(&mut self) {
        self.originals.sort_unstable();
        for revisit in
            self.revisits.iter().filter(|revisit| self.originals.binary_search(&revisit.key).is_err())
        {
            let what = "it is a revisit whose original is not in the archive";
            self.problems.add(&self.files[revisit.file], Some(revisit.offset), what);
        }
    }

    fn check_indexes(&mut self, indexes: &[PathBuf]) -> Result<(), Error> {
        let damaged: Vec<bool> = self.files.iter().map(|path| self.problems.names(path)).collect();
        self.lines.sort_unstable();
        let mut indexed = vec![false; self.lines.len()];
        indexes.iter().try_for_each(|index| self.check_index(index, &damaged, &mut indexed))?;
        for (mark, _) in self.lines.iter().zip(indexed).filter(|(_, indexed)| !indexed) {
            let file = &self.files[mark.file];
            let index =
                indexes.iter().find(|index| file.starts_with(disk::parent(index))).unwrap_or(&indexes[0]);
            let what = format!("it lacks the record at byte {} of {}", mark.offset, names::name_of(file));
            self.problems.add(index, None, what);
        }
        Ok(())
    }

    fn check_index(&mut self, index: &Path, damaged: &[bool], indexed: &mut [bool]) -> Result<(), Error> {
        let mut source = BufReader::new(File::open(index).cannot("read", index)?);
        let (mut line, mut before) = (Vec::new(), Vec::new());
        for number in 1_u64.. {
            if source.by_ref().take(MAX_HEAD as u64).read_until(b'\n', &mut line).cannot("read", index)? == 0
            {
                break;
            }
            let text = line.trim_ascii_end();
            if text <= before.trim_ascii_end() {
                self.problems.add(index, None, format!("line {number} is repeated or out of order"));
            }
            match self.lines.binary_search_by_key(&fingerprint(text), |mark| mark.key) {
                Ok(at) => indexed[at] = true,
                Err(_) => self.report_stray_line(index, number, text, damaged),
            }
            mem::swap(&mut line, &mut before);
            line.clear();
        }
        Ok(())
    }

    /// Reports an index line that matches no record, unless the damage to its file explains that.
    fn report_stray_line(&mut self, index: &Path, number: u64, line: &[u8], damaged: &[bool]) {
        let json = line.splitn(3, |&byte| byte == b' ').nth(2).unwrap_or_default();
        let Ok(place) = serde_json::from_slice::<IndexedPlace>(json) else {
            return self.problems.add(index, None, format!("line {number} is not a CDXJ line"));
        };
        match self.numbers.get(&place.filename) {
            Some(&file) if damaged[file] => {}
            Some(&file) => {
                let what =
                    format!("it has no record that matches line {number} of {}", names::name_of(index));
                self.problems.add(&self.files[file], place.offset.parse().ok(), what);
            }
            None => {
                let dir = self.files.first().map_or(Path::new(""), |path| disk::parent(path));
                self.problems.missing(&dir.join(&place.filename));
            }
        }
    }
}
