//! What a browser made of a page: `resource` records named `urn:dom:URL` and `urn:view:URL`.
//!
//! No server sent them, so they are not in the index, and replay tools run the page's own scripts.

use std::io;
use std::time::SystemTime;

use url::Url;
use uuid::Uuid;

use crate::fields::{self, Fields};
use crate::gzip::{self, Effort};
use crate::{Digest, Record};

/// The field with the [payload](crate::captures::StoredCapture::payload_id) of the answer that was rendered.
pub(crate) const RENDERED_FROM: &str = "Frontier-Rendered-From";

const PAGE_PREFIX: &str = "urn:dom:";

/// Begins a rendered page's line among the notes of a file. No index line begins so.
const NOTE_PREFIX: &str = "+ ";

/// The URL of the page that `url` shows: with its fragment if that is a route, as `#/guide` and `#!guide` are, and
/// otherwise without. An anchor within the route is dropped, and an empty route is none.
pub fn with_route(url: &Url) -> Url {
    let route = url.fragment().filter(|it| it.starts_with(['/', '!'])).and_then(|it| it.split('#').next());
    let mut page = url.clone();
    page.set_fragment(route.filter(|it| !it.trim_start_matches(['/', '!']).is_empty()));
    page
}

/// The records of a rendered page, ready for [`Writer::add_rendered`](crate::Writer::add_rendered).
#[derive(Debug)]
pub struct Rendered {
    pub(crate) url: String,
    /// The page's record, and then any screenshot's.
    pub(crate) bytes: Vec<u8>,
}

impl Rendered {
    /// `url` has the page's [route](with_route). `from` is the [payload](crate::captures::StoredCapture::payload_id) of
    /// the answer that was rendered, and the page is current only while that is.
    pub fn new(url: &Url, from: &str, html: &str, png: Option<&[u8]>) -> io::Result<Self> {
        let (url, date) = (fields::uri(url.as_str()).into_owned(), fields::date(SystemTime::now())?);
        let page = (PAGE_PREFIX, "text/html; charset=utf-8", html.as_bytes(), Effort::Compress);
        let picture = png.map(|png| ("urn:view:", "image/png", png, Effort::Store));
        let mut bytes = Vec::new();
        for (prefix, media_type, block, effort) in [page].into_iter().chain(picture) {
            let digest = Digest::of_bytes(block);
            let mut fields = Fields::new("resource", Uuid::new_v4(), &date);
            fields
                .add("WARC-Target-URI", format_args!("{prefix}{url}"))
                .add("Content-Type", media_type)
                .add("WARC-Payload-Digest", digest)
                .add(RENDERED_FROM, fields::uri(from));
            gzip::append_record(&mut bytes, &[&fields.finish(digest, block.len() as u64), block], effort)?;
        }
        Ok(Self { url, bytes })
    }

    /// The bytes that they take in the archive.
    #[expect(clippy::len_without_is_empty, reason = "it is never empty")]
    pub fn len(&self) -> u64 {
        self.bytes.len() as u64
    }
}

/// The URL of the page, if this record is a rendered one.
pub(crate) fn url_in<'a>(record: &'a Record<'_>) -> Option<&'a str> {
    record.url()?.strip_prefix(PAGE_PREFIX)
}

pub(crate) fn note(offset: u64, url: &str) -> String {
    format!("{NOTE_PREFIX}{offset} {url}")
}

/// The offset and the URL in a line that [`note`] made.
pub(crate) fn in_note(line: &str) -> Option<(u64, &str)> {
    let (offset, url) = line.strip_prefix(NOTE_PREFIX)?.split_once(' ')?;
    Some((offset.parse().ok()?, url))
}
