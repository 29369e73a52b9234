//! The `warcinfo` record that starts each file.
//!
//! Besides provenance, it names the file before it, with that file's length and identity. So a small position
//! that describes only the last file vouches for all of them.

use std::io;
use std::path::Path;
use std::time::SystemTime;

use uuid::Uuid;

use crate::fields::{self, Fields, MAX_HEAD};
use crate::gzip::{self, Effort};
use crate::{Digest, Error, Kind, Position, Reader, file_name};

const SPECIFICATION: &str = "https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/";

/// Who made an archive and how, as the start of each file states it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Info {
    pub(crate) crawl_id: String,
    software: String,
    /// The crawl's settings, as names and values. Leave secrets out.
    pub settings: Vec<(String, String)>,
    /// Who runs the crawl.
    pub operator: Option<String>,
    /// The collection that the crawl is part of.
    pub collection: Option<String>,
    /// A statement of rights.
    pub rights: Option<String>,
    /// A capture that would take a file past this many bytes starts a new one. The default is 1 GB.
    pub roll_size: u64,
}

impl Info {
    /// `crawl_id` starts each file's name, so it must differ between writers whose files may share a folder.
    /// It is 1 to 100 ASCII letters, digits, `-` and `_`.
    pub fn new(crawl_id: &str, software: &str) -> Self {
        Self {
            crawl_id: crawl_id.into(),
            software: software.into(),
            settings: Vec::new(),
            operator: None,
            collection: None,
            rights: None,
            roll_size: 1_000_000_000,
        }
    }

    /// The compressed first record of the file that follows `previous`.
    pub(crate) fn record(&self, id: Uuid, previous: &Position) -> io::Result<Vec<u8>> {
        let mut block = String::new();
        let mut add = |name: &str, value: &str| {
            block.extend([name, ": ", &value.replace(char::is_control, " "), "\r\n"]);
        };
        add("software", &self.software);
        add("format", "WARC File Format 1.1");
        add("conformsTo", SPECIFICATION);
        add("frontier-format", "2");
        add("crawl-id", &self.crawl_id);
        if let Some(number) = previous.last_file() {
            add("previous-file", &file_name(&self.crawl_id, number));
            add("previous-length", &previous.length.to_string());
            add("previous-warcinfo", &format!("<{}>", Uuid::from_bytes(previous.warcinfo).urn()));
        }
        for (name, value) in
            [("operator", &self.operator), ("isPartOf", &self.collection), ("rights", &self.rights)]
        {
            value.iter().for_each(|value| add(name, value));
        }
        for (name, value) in &self.settings {
            add("setting", &format!("{name}={value}"));
        }

        let mut fields = Fields::new("warcinfo", id, &fields::date(SystemTime::now())?);
        fields
            .add("WARC-Filename", file_name(&self.crawl_id, previous.files))
            .add("Content-Type", "application/warc-fields");
        let fields = fields.finish(Digest::of_bytes(block.as_bytes()), block.len() as u64);
        let mut record = Vec::new();
        gzip::append_record(&mut record, &[&fields, block.as_bytes()], Effort::Compress)?;
        Ok(record)
    }
}

/// What a file's `warcinfo` says of the file itself and of the one before it.
pub(crate) struct Link {
    pub(crate) id: Uuid,
    pub(crate) previous: Option<Previous>,
    /// Its names and values, a line each.
    pub(crate) block: String,
}

pub(crate) struct Previous {
    pub(crate) name: String,
    pub(crate) length: u64,
    pub(crate) id: Uuid,
}

impl Link {
    /// `None` if the file does not start with a `warcinfo` record.
    pub(crate) fn read(path: &Path) -> Result<Option<Self>, Error> {
        let mut reader = Reader::open(path)?;
        let Some(mut record) = reader.next_record()?.filter(|record| record.kind() == Kind::Warcinfo) else {
            return Ok(None);
        };
        let mut block = Vec::new();
        record.drain(|piece| block.extend(piece.iter().take(MAX_HEAD - block.len())))?;
        let block = String::from_utf8_lossy(&block);
        let previous = || {
            Some(Previous {
                name: fields::find(&block, "previous-file")?.into(),
                length: fields::find(&block, "previous-length")?.parse().ok()?,
                id: fields::parse_id(fields::find(&block, "previous-warcinfo")?)?,
            })
        };
        Ok(record.field("WARC-Record-ID").and_then(fields::parse_id).map(|id| Self {
            id,
            previous: previous(),
            block: block.to_string(),
        }))
    }

    /// Whether this crate wrote the file, which then keeps to more than the specification asks.
    pub(crate) fn is_ours(&self) -> bool {
        fields::find(&self.block, "crawl-id").is_some()
            && fields::find(&self.block, "conformsTo") == Some(SPECIFICATION)
    }
}
