//! Web archives that survive a crash: WARC 1.1 files, a CDXJ index, WACZ packages and their verification.
//!
//! ```
//! use frontier_archive::{Capture, Info, Payload, Position, Reader, Writer};
//! use std::{io::Read, time::SystemTime};
//!
//! # let root = tempfile::tempdir()?;
//! let (dir, aside) = (root.path().join("warc"), root.path().join("aside"));
//! let mut writer = Writer::open(&dir, &aside, Info::new("demo", "acmebot/1.0"), &Position::default())?;
//!
//! let (request, response) = (b"GET / HTTP/1.1\r\n\r\n", b"HTTP/1.1 200 OK\r\n\r\n");
//! let capture = Capture::new("https://example.org/", SystemTime::now(), request, response);
//! let place = writer.append(capture.response(Payload::Bytes(b"hello"), root.path())?)?;
//! let position = writer.sync()?; // Store this, and give it to the next `Writer::open`.
//! writer.close()?;
//!
//! let mut reader = Reader::open_at(&frontier_archive::path_of(&dir, "demo", place.file), place.offset)?;
//! let mut body = String::new();
//! reader.next_record()?.expect("a record").read_to_string(&mut body)?;
//! assert_eq!(body, "hello");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Capture`] does all hashing and compressing, on any thread. The one [`Writer`] only appends and syncs.
//! The caller owns the commit point: whatever lies past the [`Position`] that it stored is moved aside on the next open.
//! [`captures`] reads an archive by URL.

mod capture;
pub mod captures;
mod cdxj;
mod chunks;
mod digest;
mod disk;
mod duplicate;
mod error;
#[cfg(test)]
mod faults;
mod fields;
mod gzip;
mod http;
mod index;
mod index_update;
mod info;
mod members;
mod names;
mod notes;
mod pack;
mod position;
mod problems;
mod reader;
mod recovery;
mod rendered;
mod retraction;
mod sorter;
mod stated_digest;
mod surt;
mod verify;
mod writer;

pub use capture::{Capture, Original, Payload, Prepared, Revisit, Truncated};
pub use digest::Digest;
pub use error::Error;
pub use index::{capture_offsets, update_index};
pub use index_update::extend_index;
pub use info::Info;
pub use names::{file_name, files, path_of};
pub use pack::{PackInfo, Packed, PageText, ReadPage, pack};
pub use position::{Place, Position};
pub use problems::Problem;
pub use reader::{Kind, Reader, Record};
pub use rendered::{Rendered, with_route};
pub use retraction::Retraction;
pub use verify::{Verified, verify};
pub use writer::Writer;
