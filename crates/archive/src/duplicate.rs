//! Says that a URL was not fetched because it is another spelling of one that was, so that links to it can lead there.

use std::io;

use crate::fields;
use crate::retraction::metadata_record;

/// The field of a `metadata` record that names the URL which was fetched.
pub(crate) const DUPLICATE_OF: &str = "Frontier-Duplicate-Of";
/// Begins such a record's line among the notes of a file. No index line begins so.
const NOTE_PREFIX: &str = "= ";

pub(crate) fn record(url: &str, original: &str) -> io::Result<Vec<u8>> {
    let original = fields::uri(original).to_string();
    metadata_record(url, (DUPLICATE_OF, &original), &format!("duplicate-of: {original}\r\n"))
}

pub(crate) fn note(url: &str, original: &str) -> String {
    format!("{NOTE_PREFIX}{} {}", fields::uri(url), fields::uri(original))
}

/// The URL and its original, in a line that [`note`] made.
pub(crate) fn in_note(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix(NOTE_PREFIX)?.split_once(' ')
}
