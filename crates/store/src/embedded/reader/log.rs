//! sled's file `db`: a log of messages, cut into segments that lie in any order and are used again.
//!
//! A position in the log is an LSN, as sled calls it. LSNs only grow.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::fields::Fields;
use crate::embedded::fault::Fault;

/// The size of a segment, which is sled's default.
pub(in crate::embedded) const SEGMENT: u64 = 512 << 10;
const HEADER: usize = sled::SEG_HEADER_LEN;
/// No message starts after this offset in its segment.
const LAST_START: usize = SEGMENT as usize - sled::MAX_MSG_HEADER_LEN;
/// A header holds its numbers with these bits flipped.
const FLIPPED: u64 = i64::MAX as u64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A change that was called off.
    Nothing,
    /// The segment holds no more.
    Cap,
    /// The messages from here to the LSN in the body count only together.
    Batch,
    Free,
    /// A whole page.
    Base,
    /// A change to a page.
    Link,
}

/// Where a message is.
#[derive(Debug, Clone, Copy)]
pub(super) struct Place {
    pub(super) lsn: u64,
    pub(super) len: u64,
}

pub(super) struct Message<'a> {
    pub(super) kind: Kind,
    pub(super) page: u64,
    pub(super) place: Place,
    /// The body only names a file in `blobs/`.
    is_blob: bool,
    body: &'a [u8],
}

impl<'a> Message<'a> {
    /// `None` unless `bytes` begin with a whole message that was written for this segment.
    fn parse(bytes: &'a [u8], lsn: u64) -> Option<Self> {
        let mut fields = Fields(bytes);
        let checksum = fields.fixed(4).ok()?;
        let code = fields.byte().ok()?;
        let len = fields.number().ok()?;
        let segment = fields.number().ok()?;
        let page = fields.number().ok()?;
        let head = &bytes[..bytes.len() - fields.0.len()];
        let body = fields.bytes(len).ok()?;
        let kind = match code {
            1 => Kind::Nothing,
            2 => Kind::Cap,
            3 => Kind::Batch,
            4 => Kind::Free,
            5..=9 => Kind::Base,
            10 | 11 => Kind::Link,
            _ => return None,
        };
        let mut crc = crc32fast::Hasher::new();
        crc.update(body);
        crc.update(&head[4..]);
        let place = Place { lsn, len: head.len() as u64 + len };
        let is_blob = matches!(code, 7 | 9 | 11);
        (segment == lsn / SEGMENT && u64::from(!crc.finalize()) == checksum).then_some(Self {
            kind,
            page,
            place,
            is_blob,
            body,
        })
    }
}

#[derive(Debug, Clone, Copy)]
struct Segment {
    offset: u64,
    /// The LSN up to which sled took the log to be on the disk when it began this segment.
    stable: u64,
}

fn header(lsn: u64, stable: u64) -> Vec<u8> {
    let numbers = [lsn, stable].map(|number| (number ^ FLIPPED).to_le_bytes()).concat();
    [&(!crc32fast::hash(&numbers)).to_le_bytes()[..], &numbers].concat()
}

pub(super) fn segment_of(lsn: u64) -> u64 {
    lsn - lsn % SEGMENT
}

pub(super) struct Log {
    dir: PathBuf,
    file: File,
    pub(super) len: u64,
    /// By their first LSNs.
    segments: BTreeMap<u64, Segment>,
}

impl Log {
    pub(super) fn open(dir: &Path) -> Result<Self, Fault> {
        let file = File::open(dir.join("db"))?;
        let mut log = Self { dir: dir.into(), len: file.metadata()?.len(), file, segments: BTreeMap::new() };
        let mut bytes = Vec::new();
        for offset in (0..log.len.saturating_sub(HEADER as u64 - 1)).step_by(SEGMENT as usize) {
            log.read(offset, HEADER as u64, &mut bytes)?;
            let mut fields = Fields(&bytes[4..]);
            let lsn = fields.fixed(8)? ^ FLIPPED;
            let stable = fields.fixed(8)? ^ FLIPPED;
            if bytes == header(lsn, stable) && lsn.is_multiple_of(SEGMENT) && lsn <= FLIPPED {
                // The first segment has -1.
                let stable = stable.cast_signed().max(0).cast_unsigned();
                if log.segments.insert(lsn, Segment { offset, stable }).is_some() {
                    return Err(Fault::damaged("sled/db holds a segment twice"));
                }
            }
        }
        Ok(log)
    }

    /// Reads less at the end of the file.
    fn read(&self, offset: u64, len: u64, bytes: &mut Vec<u8>) -> io::Result<()> {
        bytes.resize(len.min(self.len.saturating_sub(offset)) as usize, 0);
        (&self.file).seek(SeekFrom::Start(offset))?;
        (&self.file).read_exact(bytes)
    }

    fn offset_of(&self, place: Place) -> Option<u64> {
        let offset = self.segments.get(&segment_of(place.lsn))?.offset + place.lsn % SEGMENT;
        (place.len <= self.len.checked_sub(offset)?).then_some(offset)
    }

    pub(super) fn holds(&self, place: Place) -> bool {
        self.offset_of(place).is_some()
    }

    pub(super) fn body(&self, place: Place) -> Result<Vec<u8>, Fault> {
        let garbled = || Fault::damaged("a part of sled/db does not match its checksum");
        let mut bytes = Vec::new();
        self.read(self.offset_of(place).ok_or_else(garbled)?, place.len, &mut bytes)?;
        let message = Message::parse(&bytes, place.lsn).ok_or_else(garbled)?;
        if !message.is_blob {
            bytes.drain(..bytes.len() - message.body.len());
            return Ok(bytes);
        }
        let name = format!("blobs/{}", Fields(message.body).fixed(8)?);
        match fs::read(self.dir.join(&name)).as_deref().map(<[u8]>::split_first_chunk) {
            Ok(Some((crc, rest @ [_kind, body @ ..]))) if crc32fast::hash(rest).to_le_bytes() == *crc => {
                Ok(body.into())
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(io::Error::from(error.kind()).into())
            }
            _ => Err(Fault::damaged(format_args!("sled/{name} is missing or garbled"))),
        }
    }

    /// The first LSNs of the segments, from that which holds `lsn`.
    pub(super) fn segments_from(&self, lsn: u64) -> impl Iterator<Item = u64> {
        self.segments.range(segment_of(lsn)..).map(|(lsn, _)| *lsn)
    }

    /// Shows `visit` a segment's messages. Says whether they fill it, and did not end at something else.
    pub(super) fn walk(
        &self,
        segment: u64,
        bytes: &mut Vec<u8>,
        mut visit: impl FnMut(Message),
    ) -> Result<bool, Fault> {
        let Some(Segment { offset, .. }) = self.segments.get(&segment) else { return Ok(false) };
        self.read(*offset, SEGMENT, bytes)?;
        let mut at = HEADER;
        while at <= LAST_START {
            let Some(message) = Message::parse(&bytes[at..], segment + at as u64) else { return Ok(false) };
            if message.kind == Kind::Cap {
                break;
            }
            at += message.place.len as usize;
            visit(message);
        }
        Ok(true)
    }

    /// Where the log ends, if all before the segment `tail` is on the disk: at the first gap, or at the start of
    /// the batch that the gap is in.
    pub(super) fn end(&self, tail: u64) -> Result<u64, Fault> {
        let mut end = tail;
        let mut batch_end = 0;
        let mut segment = tail;
        let mut bytes = Vec::new();
        while self.walk(segment, &mut bytes, |Message { kind, place, body, .. }| {
            if kind == Kind::Batch {
                batch_end = Fields(body).fixed(8).unwrap_or(u64::MAX);
            }
            if place.lsn + place.len > batch_end {
                end = place.lsn + place.len;
            }
        })? {
            segment += SEGMENT;
        }
        Ok(end)
    }

    /// The most that any header says is on the disk.
    pub(super) fn stable(&self) -> u64 {
        self.segments.values().map(|segment| segment.stable).max().unwrap_or(0)
    }

    /// The last segment that a header says is on the disk, and that is.
    pub(super) fn tail(&self) -> u64 {
        let named = self.segments.values().map(|segment| segment_of(segment.stable));
        named.filter(|lsn| self.segments.contains_key(lsn)).max().unwrap_or(0)
    }

    /// Whether a segment from `lsn` on is missing while a part of the file is blank. sled blanks a free segment
    /// when it opens, and otherwise only writes over it.
    pub(super) fn may_have_lost_a_segment(&self, lsn: u64) -> bool {
        let unbroken = (segment_of(lsn)..).step_by(SEGMENT as usize);
        (self.segments.len() as u64) < self.len.div_ceil(SEGMENT)
            && self.segments_from(lsn).zip(unbroken).any(|(found, next)| found != next)
    }

    /// sled looks for the log's end from the last segment that a header calls stable, and takes the log for empty if
    /// that is missing. This makes the headers name `tail`, and puts the file on the disk.
    pub(super) fn mend_headers(&self, tail: u64) -> io::Result<()> {
        let mut file = File::options().write(true).open(self.dir.join("db"))?;
        let is_named = segment_of(self.stable()) == tail;
        for (lsn, segment) in &self.segments {
            if !is_named && (*lsn == tail || segment_of(segment.stable) > tail) {
                file.seek(SeekFrom::Start(segment.offset))?;
                file.write_all(&header(*lsn, tail))?;
            }
        }
        file.sync_data()
    }
}
