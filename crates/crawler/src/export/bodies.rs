//! Reads bodies back from a crawl's archive, and makes their content.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use frontier_archive::captures::{CaptureReader, CaptureRef, Meaning, Options, StoredCapture};
use frontier_content::{Content, Form, MAX_BYTES};
use url::Url;

use crate::archive::Saved;
use crate::error::Error;
use crate::record::{Flag, Record};

/// The archived bodies of a crawl, running or not. It takes no lock, and its methods block.
#[derive(Debug, Clone)]
pub struct Bodies(CaptureReader);

/// An archived answer. A revisit has the body of its original, and for a 304 the head too.
#[derive(Debug)]
pub struct Body<'a>(StoredCapture<'a>);

impl Bodies {
    /// Opens the archive in `dir`, and those in `others` if the crawl is shared.
    pub fn open(dir: impl AsRef<Path>, others: &[PathBuf]) -> Result<Self, Error> {
        Saved::open(dir, others)?.captures().map(Self)
    }

    /// The URL's newest whole 2xx answer, or its target's if it has redirected since. With `as_of`, the newest up to
    /// that time.
    pub fn current(&mut self, url: &Url, as_of: Option<SystemTime>) -> Result<Option<Body<'_>>, Error> {
        self.0.refresh()?;
        Ok(self.0.current(url, as_of)?.map(Body))
    }

    /// The content of the URL's [current](Self::current) answer, as it was rendered if it was. The inner `None` is for one that is no page.
    pub fn content(
        &mut self,
        url: &Url,
        as_of: Option<SystemTime>,
        form: Form,
    ) -> Result<Option<Option<Content>>, Error> {
        let found = self.current(url, as_of)?.map(|body| body.0.reference());
        let found = self.0.rendered(url, as_of)?.map(|page| page.reference()).or(found);
        found.map(|capture| self.content_of(capture, form)).transpose()
    }

    /// The content of the answer that a record names. `None` if that is no page.
    pub(super) fn content_at(&mut self, record: &Record, form: Form) -> Result<Option<Content>, Error> {
        let missing = || Error::Storage("the archive does not have its body".into());
        if record.flags.contains(&Flag::Rendered) {
            let url = record.url.parse().map_err(|_| missing())?;
            return self.content(&url, None, form)?.ok_or_else(missing);
        }
        let (file, offset) = record.warc.as_ref().zip(record.offset).ok_or_else(missing)?;
        let capture = self.0.at(file, offset)?.ok_or_else(missing)?;
        let (reference, meaning) = (capture.reference(), capture.meaning());
        if meaning == Meaning::Content { self.content_of(reference, form) } else { Ok(None) }
    }

    /// All content is made here.
    fn content_of(&mut self, capture: CaptureRef, form: Form) -> Result<Option<Content>, Error> {
        Body(self.0.reopen(capture)?).read(|body| body.content(form))
    }
}

impl Body<'_> {
    /// The URL that gave this answer.
    pub fn url(&self) -> &Url {
        self.0.url()
    }

    /// The status line and the headers as they were sent, with the empty line after them.
    pub fn head(&self) -> &[u8] {
        self.0.http_head()
    }

    /// Reads the body, with its content coding undone.
    pub fn reader(&mut self) -> impl Read {
        self.0.decoded(Options::default().max_body)
    }

    /// Checks the rest of the body against its checksum.
    pub fn finish(self) -> Result<(), Error> {
        Ok(self.0.finish()?)
    }

    /// The first 32 MiB of the body, decoded from its charset. `None` if it is binary.
    pub fn text(self) -> Result<Option<String>, Error> {
        self.read(|body| body.text())
    }

    fn read<T>(mut self, make: impl FnOnce(frontier_content::Body) -> T) -> Result<T, Error> {
        let mut bytes = Vec::new();
        let unreadable = |cause: io::Error| Error::Storage(cause.to_string());
        self.reader().take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        let content_type =
            frontier_links::content_type(self.0.header_values("content-type")).map(String::from);
        let language =
            self.0.header_values("content-language").next().and_then(|it| String::from_utf8(it.into()).ok());
        let url = self.url().clone();
        self.finish()?;
        Ok(make(
            frontier_content::Body::new(&bytes, &url, content_type.as_deref())
                .content_language(language.as_deref()),
        ))
    }
}
