//! Reads captures: from a URL to its current capture, decoded, through revisits, also while a crawl writes.
//!
//! ```
//! use frontier_archive::captures::{CaptureReader, Options};
//! # use frontier_archive::{Capture, Info, Payload, Position, Writer};
//! # let root = tempfile::tempdir()?;
//! # let warc_dir = root.path().join("warc");
//! # let mut writer = Writer::open(&warc_dir, root.path(), Info::new("demo", "demo"), &Position::default())?;
//! # let head = b"HTTP/1.1 200 OK\r\n\r\n";
//! # let capture = Capture::new("https://example.org/", std::time::SystemTime::now(), b"", head);
//! # writer.append(capture.response(Payload::Bytes(b"hello"), root.path())?)?;
//! # writer.sync()?;
//!
//! let mut captures = CaptureReader::of_folders(&[warc_dir], Options::default())?;
//! let mut capture = captures.current(&"https://example.org/".parse()?, None)?.expect("a capture");
//! assert_eq!(std::io::read_to_string(capture.decoded(1 << 20))?, "hello");
//! capture.finish()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A URL's current capture is its newest whole 2xx answer that can be decoded and is not [retracted](crate::Retraction).
//! A newer redirect leads on to its
//! target's, if that has one. [`CurrentCaptures`] holds that rule.
//!
//! The WARC files are the only source: `index.cdxj` is not read, since it is written only when a run ends.

mod current;
mod listing;
mod reader;
mod stored;
mod warc_set;

pub use current::{CurrentCaptures, MAX_REDIRECTS};
pub use listing::{Listed, Listing, web_url};
pub use reader::{CaptureReader, Options};
pub use stored::{CaptureRef, Meaning, StoredCapture};
pub use warc_set::Bookmark;
