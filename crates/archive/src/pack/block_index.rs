//! A large index as gzip members with a table of them, so that a replay tool fetches only the one that it needs.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use memchr::memmem;
use serde_json::json;

use crate::Digest;
use crate::sorter::write_line;

pub(super) const NAME: &str = "index.cdx.gz";
/// As in Webrecorder's own packages.
const LINES_IN_BLOCK: usize = 300;

pub(super) struct BlockIndex {
    blocks: File,
    table: File,
    offset: usize,
    lines: Vec<u8>,
    count: usize,
}

impl BlockIndex {
    pub(super) fn new(spool_dir: &Path) -> io::Result<Self> {
        let (blocks, mut table) = (tempfile::tempfile_in(spool_dir)?, tempfile::tempfile_in(spool_dir)?);
        writeln!(table, "!meta 0 {}", json!({"format": "cdxj-gzip-1.0", "filename": NAME}))?;
        Ok(Self { blocks, table, offset: 0, lines: Vec::new(), count: 0 })
    }

    /// Lines must come in order.
    pub(super) fn add(&mut self, line: &[u8]) -> io::Result<()> {
        if self.count == LINES_IN_BLOCK {
            self.end_block()?;
        }
        self.count += 1;
        write_line(&mut self.lines, line)
    }

    /// The blocks and their table. There must have been a line.
    pub(super) fn finish(mut self) -> io::Result<(File, File)> {
        self.end_block().map(|()| (self.blocks, self.table))
    }

    fn end_block(&mut self) -> io::Result<()> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(&self.lines)?;
        let block = encoder.finish()?;
        self.blocks.write_all(&block)?;
        let key_and_time = &self.lines[..memmem::find(&self.lines, b" {\"url\": ").unwrap_or(0)];
        let digest = Digest::of_bytes(&block).to_string();
        let place = json!({"offset": self.offset, "length": block.len(), "digest": digest, "filename": NAME});
        self.table.write_all(&[key_and_time, format!(" {place}\n").as_bytes()].concat())?;
        self.offset += block.len();
        self.count = 0;
        self.lines.clear();
        Ok(())
    }
}
