//! A package's two lists of pages.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use crate::captures::{CaptureReader, Options, StoredCapture, web_url};
use crate::error::Context;
use crate::retraction::Retracted;
use crate::{Error, Kind, Record, disk, fields, names};

/// The most text of one page, since replay tools hold all of it to search it.
const MAX_TEXT_BYTES: usize = 256 << 10;

/// What a reader sees of a page.
#[derive(Clone, Debug, Default)]
pub struct PageText {
    /// Its title, for a record that states none.
    pub title: Option<String>,
    /// Its text, of which the first 256 KiB are kept.
    pub text: String,
}

/// Reads a page.
pub type ReadPage = fn(&mut StoredCapture<'_>) -> PageText;

/// A line of a list.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Page {
    id: String,
    pub(super) url: String,
    pub(super) ts: String,
    title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
}

impl Page {
    /// Another tool's file does not say what belongs in a list, so there any whole HTML page does.
    fn of(record: &Record<'_>, is_ours: bool) -> Option<Self> {
        let url = record.url()?;
        let is_html = |it: &[u8]| String::from_utf8_lossy(it).to_ascii_lowercase().contains("html");
        let is_page = || {
            record.status() == Some(200)
                && record.header("content-type").is_some_and(is_html)
                && !record.is_cut()
                && web_url(url).is_some_and(|url| url.path() != "/robots.txt")
        };
        (record.kind() == Kind::Response && if is_ours { record.listed() } else { is_page() })
            .then_some(())?;
        let id = record.field("WARC-Record-ID")?;
        Some(Self {
            id: fields::parse_id(id).map_or(id.into(), |id| id.to_string()),
            url: url.into(),
            ts: record.field("WARC-Date")?.into(),
            title: record.title().filter(|title| !title.is_empty()),
            text: None,
        })
    }
}

/// Each page after its file's number and its offset, since a later record may retract it.
pub(super) struct Candidates(BufWriter<File>);

pub(super) struct Lists {
    pub(super) entry: File,
    pub(super) extra: File,
    pub(super) count: u64,
    /// The newest version of the entry page, if there is only one.
    pub(super) main_page: Option<Page>,
}

impl Candidates {
    pub(super) fn new(spool_dir: &Path) -> io::Result<Self> {
        Ok(Self(BufWriter::new(tempfile::tempfile_in(spool_dir)?)))
    }

    pub(super) fn add(&mut self, file: usize, record: &Record<'_>, is_ours: bool) -> io::Result<()> {
        Page::of(record, is_ours)
            .map_or(Ok(()), |page| writeln!(self.0, "{}", json!([file, record.offset(), page])))
    }

    /// The pages that are not retracted, each with its file's name and its offset.
    fn standing<'a>(
        &'a mut self,
        files: &'a [PathBuf],
        retracted: &'a Retracted,
    ) -> io::Result<impl Iterator<Item = io::Result<(String, u64, Page)>>> {
        self.0.rewind()?;
        let read = |line: io::Result<String>| {
            let (file, offset, page): (usize, u64, Page) = serde_json::from_str(&line?)?;
            Ok((!retracted.contains(&files[file], offset))
                .then(|| (names::name_of(&files[file]), offset, page)))
        };
        Ok(BufReader::new(self.0.get_ref()).lines().map(read).filter_map(Result::transpose))
    }

    /// Writes the lists into temporary files beside `out`.
    pub(super) fn into_lists(
        mut self,
        files: &[PathBuf],
        retracted: &Retracted,
        seeds: &[Url],
        read_page: Option<ReadPage>,
        out: &Path,
    ) -> Result<Lists, Error> {
        let mut captures = CaptureReader::of_files(files, Options::default())?;
        let mut entries = HashSet::new();
        for seed in seeds {
            entries.extend(captures.current(seed, None)?.map(|page| page.url().to_string()));
        }
        let (mut first, mut has_entry) = (None, false);
        for page in self.standing(files, retracted).cannot("write", out)? {
            let (_, _, page) = page.cannot("write", out)?;
            has_entry |= entries.contains(&page.url);
            first.get_or_insert(page.url);
        }
        if !has_entry {
            entries = first.into_iter().collect();
        }

        let begin = |id: &str, title: &str| {
            let mut list = BufWriter::new(tempfile::tempfile_in(disk::parent(out))?);
            let head =
                json!({"format": "json-pages-1.0", "id": id, "title": title, "hasText": read_page.is_some()});
            writeln!(list, "{head}").map(|()| list)
        };
        let mut entry = begin("pages", "Seed Pages").cannot("write", out)?;
        let mut extra = begin("extra-pages", "Extra Pages").cannot("write", out)?;
        let (mut count, mut main_page) = (0, None);
        for page in self.standing(files, retracted).cannot("write", out)? {
            let (file, offset, mut page) = page.cannot("write", out)?;
            if let Some(read_page) = read_page
                && let Some(mut capture) = captures.at(&file, offset)?
            {
                let PageText { title, mut text } = read_page(&mut capture);
                let (url, payload) = (capture.url().clone(), capture.payload_id().map(String::from));
                drop(capture);
                // What a reader sees of a page that scripts build is not in the server's answer.
                let rendered = captures.rendered(&url, None)?;
                if let Some(mut rendered) = rendered.filter(|it| it.rendered_from() == payload.as_deref()) {
                    let shown = read_page(&mut rendered);
                    (page.title, text) = (shown.title.or(page.title), shown.text);
                }
                text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
                (page.title, page.text) = (page.title.or(title), Some(text));
            }
            page.title.get_or_insert_with(|| page.url.clone());
            let is_entry = entries.contains(&page.url);
            writeln!(if is_entry { &mut entry } else { &mut extra }, "{}", json!(page))
                .cannot("write", out)?;
            count += 1;
            if is_entry && entries.len() == 1 {
                main_page = Some(page);
            }
        }
        let [entry, extra] =
            [entry, extra].map(|list| list.into_inner().map_err(io::Error::from).cannot("write", out));
        Ok(Lists { entry: entry?, extra: extra?, count, main_page })
    }
}
