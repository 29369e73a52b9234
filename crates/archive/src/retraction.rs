//! Takes a capture back: it stays in the archive as evidence, but no longer stands for its URL.
//!
//! That an answer was a block page is often known only some answers later, and a WARC file is never rewritten.
//! So a `metadata` record names the capture.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use uuid::Uuid;

use crate::fields::{self, Fields};
use crate::gzip::{self, Effort};
use crate::{Digest, names};

/// The field that names the capture, by its file's name and its offset there.
pub(crate) const RETRACTS: &str = "Frontier-Retracts";
/// Begins a retraction's line among the notes of a file. No index line begins so.
const NOTE_PREFIX: &str = "! ";

/// Says that a capture was not its URL's content. See [`Writer::retract`](crate::Writer::retract).
#[derive(Clone, Copy, Debug)]
pub struct Retraction<'a> {
    /// The capture's URL.
    pub url: &'a str,
    /// The [name](crate::file_name) of the file that has the capture.
    pub file_name: &'a str,
    /// Where its `response` or `revisit` record starts.
    pub offset: u64,
    /// What the answer was instead, in a few words on one line.
    pub reason: &'a str,
}

impl Retraction<'_> {
    pub(crate) fn target(&self) -> String {
        format!("{} {}", self.file_name, self.offset)
    }

    pub(crate) fn record(&self) -> io::Result<Vec<u8>> {
        let block = format!("retracted: {}\r\n", self.reason.escape_debug());
        metadata_record(self.url, (RETRACTS, &self.target()), &block)
    }
}

/// A whole `metadata` record about `url`, with one field of our own.
pub(crate) fn metadata_record(url: &str, (name, value): (&str, &str), block: &str) -> io::Result<Vec<u8>> {
    let mut fields = Fields::new("metadata", Uuid::new_v4(), &fields::date(SystemTime::now())?);
    fields
        .add("WARC-Target-URI", fields::uri(url))
        .add("Content-Type", "application/warc-fields")
        .add(name, value);
    let fields = fields.finish(Digest::of_bytes(block.as_bytes()), block.len() as u64);
    let mut record = Vec::new();
    gzip::append_record(&mut record, &[&fields, block.as_bytes()], Effort::Store)?;
    Ok(record)
}

/// The line that notes a retraction of `target`.
pub(crate) fn note(target: &str) -> String {
    format!("{NOTE_PREFIX}{target}")
}

/// The target in a line that [`note`] made.
pub(crate) fn target_in(line: &str) -> Option<&str> {
    line.strip_prefix(NOTE_PREFIX)
}

/// The captures that have been taken back, by file name and offset.
#[derive(Debug, Default)]
pub(crate) struct Retracted(HashMap<String, HashSet<u64>>);

impl Retracted {
    /// Takes the value of a [`RETRACTS`] field, if there is one.
    pub(crate) fn add(&mut self, target: Option<&str>) {
        if let Some((name, offset)) = target.and_then(|target| target.rsplit_once(' ')) {
            self.0.entry(name.to_owned()).or_default().extend(offset.parse::<u64>());
        }
    }

    pub(crate) fn has_any_in(&self, file: &Path) -> bool {
        self.0.contains_key(&names::name_of(file))
    }

    /// Whether the record at `offset` of this file is one of them.
    pub(crate) fn contains(&self, file: &Path, offset: u64) -> bool {
        !self.0.is_empty()
            && self.0.get(&names::name_of(file)).is_some_and(|offsets| offsets.contains(&offset))
    }
}
